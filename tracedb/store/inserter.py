"""Inserting batches of staged rows into one table, with their ids and times shifted."""

import sqlite3
from collections.abc import Iterable
from itertools import repeat
from typing import Any

from tracedb.store import schema
from tracedb.store.columns import Lines, as_list
from tracedb.store.schema import Table
from tracedb.store.staging import Batch

# Many rows to a statement take half the time of one each. There are few sizes, so that each is compiled once.
_ROWS_PER_STATEMENT = (200, 10, 1)


class Inserter:
    """`shifts` has what to add to the columns of ids and times."""

    def __init__(self, table: Table, run_id: int, shifts: dict[str, int]) -> None:
        self.table, self._shifts = table, shifts
        self._of_run = {"run_id": run_id} if "run_id" in table.columns else {}

    def insert(self, connection: sqlite3.Connection, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self._insert(connection, batch)

    def _insert(self, connection: sqlite3.Connection, batch: Batch) -> None:
        each = {name: values.each for name, values in batch.columns.items() if values.each is not None}
        same = {name: values.same for name, values in batch.columns.items() if values.same is not None}
        if (
            isinstance(ids := each.get("id"), range)
            and self._shifted("id", ids.start) == last_id(connection, self.table) + 1
        ):
            del each["id"]  # SQLite gives the next ids by itself, and then appends without a search
        same = self._of_run | {name: self._shifted(name, value) for name, value in same.items()}

        # FAIL spares SQLite a journal for each statement. The caller undoes the whole transaction anyway.
        verb = "INSERT OR IGNORE" if self.table is schema.runs.content else "INSERT OR FAIL"
        names = ", ".join(f'"{name}"' for name in (*same, *each))
        slots = [f"?{n}" for n in range(1, len(same) + 1)]
        slots += [f"? + {self._shifts[name]}" if self._shifts.get(name) else "?" for name in each]
        row, first, width = f"({', '.join(slots)})", list(same.values()), len(each)
        flat = _end_to_end(list(each.values()), batch.size)

        def parameters(start: int, rows: int) -> list[Any]:
            part = flat[start * width : (start + rows) * width]
            listed: list[Any] = part if isinstance(part, list) else part.tolist()
            listed[:0] = first
            return listed

        done = 0
        for rows in _ROWS_PER_STATEMENT:
            if starts := range(done, batch.size - rows + 1, rows):
                statement = f'{verb} INTO "{self.table.name}" ({names}) VALUES {", ".join([row] * rows)}'
                connection.executemany(statement, map(parameters, starts, repeat(rows)))
                done += len(starts) * rows

    def fill(self, connection: sqlite3.Connection, row_id: int, values: dict[str, Any]) -> None:
        if values:
            settings = ", ".join(f'"{name}" = coalesce("{name}", ?)' for name in values)
            parameters = [self._shifted(name, value) for name, value in (values | {"id": row_id}).items()]
            connection.execute(f'UPDATE "{self.table.name}" SET {settings} WHERE id = ?', parameters)

    def _shifted(self, name: str, value: Any) -> Any:
        return value + self._shifts[name] if name in self._shifts else value


def last_id(connection: sqlite3.Connection, table: Table) -> int:
    return int(connection.execute(f'SELECT coalesce(max(id), 0) FROM "{table.name}"').fetchone()[0])


def _end_to_end(columns: list[Any], size: int) -> Any:
    """The rows' values in one list, or in one NumPy array where the columns are such arrays.

    Integers that stay packed until their statement runs are still in the processor's cache when it binds them.
    """
    if any(hasattr(one, "dtype") for one in columns) and not any(isinstance(one, list | Lines) for one in columns):
        from tracedb.store.arrays import side_by_side

        return side_by_side(size, *columns).ravel()
    flat: list[Any] = [None] * (size * len(columns))
    for n, values in enumerate(columns):
        flat[n :: len(columns)] = as_list(values, size)
    return flat
