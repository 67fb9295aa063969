"""The lines of the user's program that kernels compute."""

import sqlite3
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from tracedb.query.intervals import Interval


class UserLine(NamedTuple):
    """`backward`: the kernel computes only the gradients of `ops`. `inferred`: the line is a deduction."""

    file: str
    line: int | None
    function: str | None
    code: str | None
    ops: list[str]
    backward: bool
    inferred: bool

    @property
    def place(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class LaunchGroup(NamedTuple):
    """A kernel's launches on a rank. With `has_origin`, an op asked for them, at `file` and `line` if known."""

    rank: int | None
    kernel_id: int
    has_origin: bool
    file: str | None
    line: int | None
    launches: int
    total_ns: int | None


class OperationGroup(NamedTuple):
    """The calls of an op from a line. `host_ns` is their own time on the host."""

    rank: int | None
    file: str | None
    line: int | None
    operation: str
    calls: int
    host_ns: int | None
    device_ns: int | None


_PLACE = (
    "LEFT JOIN origin g ON g.id = w.origin_id LEFT JOIN stack s ON s.id = g.stack_id "
    "LEFT JOIN location p ON p.id = s.location_id"
)


def launch_groups(connection: sqlite3.Connection, run_id: int, within: Interval | None) -> list[LaunchGroup]:
    """What `line_stats` is summed from, so without a search's candidates."""
    rows = connection.execute(
        "SELECT w.rank, kernel_id, w.origin_id NOT NULL, p.file, p.line, sum(launches), sum(total_ns) FROM ("
        "SELECT d.rank, l.kernel_id, w.origin_id, count(*) AS launches, sum(e.dur_ns) AS total_ns FROM launch l "
        "CROSS JOIN event e ON e.id = l.event_id JOIN device d ON d.id = e.device_id "
        "LEFT JOIN work_origin w ON w.event_id = e.id "
        f"WHERE l.run_id = ? AND {within.condition('e.id') if within else 'TRUE'} GROUP BY 1, 2, 3"
        f") w JOIN kernel k ON k.id = kernel_id {_PLACE} WHERE k.candidate IS NULL GROUP BY 1, 2, 3, 4, 5",
        [run_id],
    )
    return list(map(LaunchGroup._make, rows))


def operation_groups(connection: sqlite3.Connection, run_id: int, within: Interval | None) -> list[OperationGroup]:
    """Ops inside a compiled kernel are left out, as their time is the kernel's."""
    rows = connection.execute(
        "WITH launched AS MATERIALIZED (SELECT operation_id, sum(dur_ns) AS device_ns FROM cause c "
        "CROSS JOIN event e ON e.id = c.event_id WHERE c.run_id = ?1 AND category = 'kernel' GROUP BY 1) "
        "SELECT w.rank, p.file, p.line, n.name, sum(calls), sum(self_ns), sum(device_ns) FROM ("
        "SELECT d.rank, w.origin_id, e.name_id, count(*) FILTER (WHERE o.forwarded IS NULL) AS calls, "
        "sum(e.self_ns) AS self_ns, sum(device_ns) AS device_ns FROM operation o "
        "CROSS JOIN event e ON e.id = o.event_id JOIN device d ON d.id = e.device_id "
        "LEFT JOIN operation_origin w ON w.operation_id = o.id LEFT JOIN launched ON launched.operation_id = o.id "
        f"WHERE o.run_id = ?1 AND NOT coalesce(w.in_launch, 0) AND {within.condition('e.id') if within else 'TRUE'} "
        f"GROUP BY 1, 2, 3) w JOIN event_name n ON n.id = name_id {_PLACE} GROUP BY 1, 2, 3, 4",
        [run_id],
    )
    return list(map(OperationGroup._make, rows))


def has_user_lines(connection: sqlite3.Connection, run_id: int) -> bool:
    """Whether any op has a line of the user's."""
    query = "SELECT 1 FROM origin o CROSS JOIN stack s ON s.id = stack_id WHERE o.run_id = ? AND location_id NOT NULL"
    return connection.execute(query, [run_id]).fetchone() is not None


def user_files(connection: sqlite3.Connection, run_id: int) -> list[str]:
    query = "SELECT DISTINCT file FROM location WHERE run_id = ? AND NOT installed ORDER BY file"
    return [file for (file,) in connection.execute(query, [run_id])]


def known_lines(
    connection: sqlite3.Connection, run_id: int, file: str
) -> list[tuple[int | None, str | None, str | None]]:
    """The number, function and text of each line of a file that is in a stack."""
    return connection.execute(
        "SELECT line, max(function), max(code) FROM location WHERE run_id = ? AND file = ? GROUP BY line ORDER BY line",
        (run_id, file),
    ).fetchall()


def kernel_lines(connection: sqlite3.Connection, kernel_id: int) -> list[UserLine]:
    """In the order of the program's text. Empty where they are not known."""
    return _lines(connection, "k.kernel_id = ?", kernel_id).get(kernel_id, [])


def has_unknown_lines(connection: sqlite3.Connection, kernel_id: int) -> bool:
    """Whether it computes an op that has no known line."""
    query = (
        "SELECT 1 FROM kernel_origin JOIN origin o ON o.id = origin_id LEFT JOIN stack s ON s.id = o.stack_id "
        "WHERE kernel_id = ? AND s.location_id IS NULL"
    )
    return connection.execute(query, [kernel_id]).fetchone() is not None


def lines_by_kernel(connection: sqlite3.Connection, run_id: int) -> dict[int, list[UserLine]]:
    return _lines(connection, "k.kernel_id IN (SELECT id FROM kernel WHERE run_id = ?)", run_id)


def _lines(connection: sqlite3.Connection, condition: str, value: int) -> dict[int, list[UserLine]]:
    rows = connection.execute(
        "SELECT k.kernel_id, l.file, l.line, l.function, l.code, o.op, o.backward, o.basis FROM kernel_origin k "
        "JOIN origin o ON o.id = k.origin_id JOIN stack s ON s.id = o.stack_id "
        f"JOIN location l ON l.id = s.location_id WHERE {condition} ORDER BY 1, 2, 3, o.id",
        [value],
    )
    found = defaultdict(list)
    for (kernel_id, file, line), group in groupby(rows, lambda row: row[:3]):
        functions, codes, ops, backward, bases = zip(*(row[3:] for row in group), strict=True)
        named = list(dict.fromkeys(filter(None, ops)))
        found[kernel_id].append(
            UserLine(file, line, functions[0], codes[0], named, all(backward), "recorded" not in bases)
        )
    return dict(found)
