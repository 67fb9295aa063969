"""What the N of NAME#N counts: a name's compilations in turn, and one for whatever has none."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from tracedb.store.runs import Run


def numbered(reference: str) -> tuple[str, int | None]:
    """`Simplify#2` as its name and its number."""
    found = re.fullmatch(r"(.+)#([1-9][0-9]{0,8})", reference)
    return (found[1], int(found[2])) if found else (reference, None)


class Numbering:
    def __init__(self, connection: sqlite3.Connection, run: Run) -> None:
        self._connection, self._run = connection, run
        self._made: defaultdict[tuple[str, int | None], list[int]] = defaultdict(list)
        has_graphs = False
        for own, kernel_id, schedule_id, language in connection.execute(
            "SELECT id, kernel_id, schedule_id, language FROM main.compilation WHERE run_id = ? ORDER BY id", [run.id]
        ):
            for key in (("kernel", kernel_id), ("schedule", schedule_id), ("compilation", own)):
                self._made[key].append(own)
            has_graphs = has_graphs or bool(schedule_id and language)
        self._graphs = _graphs(connection, run) if has_graphs else {}

    def compilations(self, kind: str, row_id: int) -> Sequence[int | None]:
        """An id for each number that a kernel, schedule or compilation takes up. None stands for no compilation."""
        own = self._made.get((kind, row_id), [])
        if kind == "kernel" and self._made:
            own = own or self._made.get((kind, self._first_of_source.get(row_id, row_id)), [])
            own = [self._graphs[row_id], *own] if row_id in self._graphs else own
        return own or [None]

    @cached_property
    def _first_of_source(self) -> dict[int, int]:
        """One compilation can make several kernels in one source. It is filed under the first."""
        rows = self._connection.execute(
            "SELECT id, min(id) OVER (PARTITION BY source_hash) FROM main.kernel "
            "WHERE run_id = ? AND source_hash NOT NULL",
            [self._run.id],
        )
        return dict(rows)


def _graphs(connection: sqlite3.Connection, run: Run) -> dict[int, int]:
    """By kernel, the compilation of the first graph to call it, where that graph's IR is text."""
    rows = connection.execute(
        "SELECT s.kernel_id, min(c.id), c.language FROM main.compilation c "
        "CROSS JOIN main.schedule_call s ON s.schedule_id = c.schedule_id WHERE c.run_id = ? GROUP BY s.kernel_id",
        [run.id],
    )
    return {kernel_id: compilation_id for kernel_id, compilation_id, language in rows if language}
