"""Reading IR nodes from the database as they are needed."""

import json
import sqlite3
from collections.abc import Sequence
from functools import cache, partial

from tracedb.errors import TraceDBError
from tracedb.ir.nodes import Nodes, SharedHead

# Nodes are stored in the order that the compiler made them, so those of one graph lie together.
_PAGE = 16
# One text is much faster to fetch than its rows. Edges come in the order of their primary key, which is that of `seq`.
_READ_PAGE = """
    SELECT printf('[[%s], [%s], [%s]]', group_concat(id), group_concat(head_id), group_concat(
        (SELECT json_group_array(source_id) FROM ir_edge WHERE node_id = id AND source_id < node_id)
    )) FROM ir_node WHERE id BETWEEN ? AND ?
"""


class StoredNodes:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.nodes = Nodes()
        self._connection = connection
        self._numbers: dict[int, int] = {}
        # The head and sources of each node that came with a page, until it is asked for.
        self._unused: dict[int, tuple[int, list[int]]] = {}
        self._head = cache(partial(_read_head, connection, self.nodes))

    def load(self, root_id: int) -> int:
        """The number in `nodes` of a stored graph."""
        return self._numbers[root_id] if root_id in self._numbers else self.load_all([root_id])[0]

    def if_loaded(self, root_id: int | None) -> int | None:
        return None if root_id is None else self._numbers.get(root_id)

    def load_all(self, root_ids: Sequence[int]) -> list[int]:
        numbers, unused = self._numbers, self._unused
        found, reached = set(), list(root_ids)
        for node_id in reached:
            if node_id not in numbers and node_id not in found:
                if node_id not in unused:
                    self._read_page(node_id)
                found.add(node_id)
                reached += unused[node_id][1]
        add, head_of, number_of = self.nodes.add, self._head, numbers.__getitem__
        for node_id in sorted(found):  # sources have lower ids
            head, sources = unused.pop(node_id)
            numbers[node_id] = add(head_of(head), tuple(map(number_of, sources)))
        return list(map(number_of, root_ids))

    def _read_page(self, node_id: int) -> None:
        first = node_id - node_id % _PAGE
        ids, heads, sources = json.loads(self._connection.execute(_READ_PAGE, (first, first + _PAGE - 1)).fetchone()[0])
        if node_id not in ids:
            raise TraceDBError("an IR node is missing from the database. Ingest the run again with --replace.")
        self._unused.update(zip(ids, zip(heads, sources, strict=True), strict=True))


def _read_head(connection: sqlite3.Connection, nodes: Nodes, head_id: int) -> SharedHead:
    row = connection.execute(
        "SELECT op, dtype, coalesce(arg, text, '<' || bytes || ' bytes, ' || substr(hash, 1, 12) || '>'), tag "
        "FROM ir_head LEFT JOIN content ON hash = arg_hash WHERE id = ?",
        [head_id],
    )
    return nodes.head(*row.fetchone())
