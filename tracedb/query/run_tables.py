"""Which rows of each table make up some runs, and reading them a batch at a time for copying them elsewhere."""

import hashlib
import json
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tracedb.store.runs import Run
from tracedb.store.schema import RUN_TABLES, TABLES, Table
from tracedb.store.views import quoted

_ROWS_PER_BATCH = 122_880  # one of DuckDB's row groups
_BYTES_PER_BATCH = 16_000_000


class Selection(NamedTuple):
    """Columns of the rows whose first key column is within `span`. `shifts` has what to add to a column."""

    table: Table
    columns: Sequence[str]
    span: tuple[int, int] | None = None
    condition: str = "true"
    shifts: Mapping[str, int] = {}

    @property
    def rows(self) -> str:
        """As SQL, from FROM on."""
        within = f"{self.table.key[0]} BETWEEN {self.span[0]} AND {self.span[1]}" if self.span else "true"
        return f'FROM main."{self.table.name}" t WHERE {within} AND {self.condition}'


def owner_of(table: Table) -> Table:
    """The table whose ids are in a table's first key column, and which says of which run a row is."""
    return table.ids_in(table.key[0]) or table


def rows_of_runs(
    source: sqlite3.Connection, table: Table, columns: Collection[str], run_ids: Collection[int] | None
) -> Selection:
    """Without `run_ids`, the whole table."""
    whole = Selection(table, [name for name in table.columns if name in columns])
    if run_ids is None:
        return whole
    if table.name == "content":  # which runs share
        used = " UNION ".join(
            f"SELECT {column.name} {rows_of_runs(source, user, (), run_ids).rows}"
            for user in RUN_TABLES
            for column in user.columns.values()
            if column.refers_to == table.name
        )
        return whole._replace(condition=f"hash IN ({used})")
    owner = owner_of(table)
    owners = f'FROM main."{owner.name}" WHERE {owner.owner_link.name} IN ({", ".join(map(str, run_ids))})'
    low, high, count = source.execute(
        f"SELECT coalesce(min(id), 1), coalesce(max(id), 0), count(*) {owners}"
    ).fetchone()
    # Only runs that are not neighbours have others' ids between theirs. "+" keeps SQLite on the key, and from sorting.
    condition = "true" if count == high - low + 1 else f"+t.{table.key[0]} IN (SELECT id {owners})"
    return whole._replace(span=(low, high), condition=condition)


def tables_of_run(source: sqlite3.Connection, run: Run | None, first_id: int | None = None) -> list[Selection]:
    """A run's rows, or all runs'. With `first_id`, the ids of each table start there, and so do the links to them."""
    found = [rows_of_runs(source, table, table.columns, run and [run.id]) for _, table in sorted(TABLES.items())]
    if first_id is None:
        return found
    shift: dict[Table | None, int] = {one.table: first_id - one.span[0] for one in found if one.span}
    return [one._replace(shifts={name: shift.get(one.table.ids_in(name), 0) for name in one.columns}) for one in found]


def batches(source: sqlite3.Connection, selection: Selection) -> Iterator[Sequence[str]]:
    """The rows in the order of their key, a batch at a time, as one JSON array for each column."""
    table = selection.table
    # Qualified, so that the order is not that of a shifted column, which no index has.
    key = ", ".join(f"t.{quoted(name)}" for name in table.key)
    values = ", ".join(
        f"{quoted(name)} + {shift} AS {quoted(name)}" if (shift := selection.shifts.get(name)) else quoted(name)
        for name in selection.columns
    )
    rows = f"{selection.rows} ORDER BY {key}"
    # SQLite writes JSON five times as fast as Python, but has no blobs in it and rounds reals.
    if table.name == "content" or any(table.columns[name].type in ("REAL", "BLOB") for name in selection.columns):
        yield from _encoded_here(source.execute(f"SELECT {values} {rows}"))
        return
    # Given the span's start as well, SQLite could begin each batch's search there.
    end = f"{table.key[0]} <= {selection.span[1]}" if selection.span else "true"
    later = f"({key}) >= ({', '.join('?' * len(table.key))}) AND {end} AND {selection.condition}"
    arrays = ", ".join(f"json_group_array({quoted(name)})" for name in selection.columns)
    start: Sequence[Any] | None = ()
    while start is not None:
        batch = source.execute(f"SELECT {arrays} FROM (SELECT {values} {rows} LIMIT {_ROWS_PER_BATCH})", start)
        if (encoded := batch.fetchone())[0] != "[]":
            yield encoded
        start = source.execute(f"SELECT {key} {rows} LIMIT 1 OFFSET {_ROWS_PER_BATCH}", start).fetchone()
        rows = f"{Selection(table, (), condition=later).rows} ORDER BY {key}"


def _encoded_here(rows: sqlite3.Cursor) -> Iterator[Sequence[str]]:
    while True:
        batch, size = [], 0
        for row in rows:
            batch.append(row)
            size += sum(len(value) if isinstance(value, str | bytes) else 50 for value in row)
            if size > _BYTES_PER_BATCH:
                break
        if not batch:
            return
        yield [json.dumps(column, default=bytes.hex) for column in zip(*batch, strict=True)]


def run_digest(source: sqlite3.Connection, run: Run) -> str | None:
    """A hash of the run's input, or of its rows if it came from no file. None once the run has been removed."""
    row = source.execute("SELECT digest FROM run WHERE id = ?", [run.id]).fetchone()
    return None if row is None else row[0] or _digest_of_rows(source, run)


def _digest_of_rows(source: sqlite3.Connection, run: Run) -> str:
    """Empty columns are skipped, so that a new column in the schema changes no digest."""
    digest = hashlib.sha256()
    for selection in tables_of_run(source, run, first_id=1):
        for arrays in batches(source, selection):
            for column, array in zip(selection.columns, arrays, strict=True):
                if array.strip("[nul, ]"):
                    digest.update(f"{selection.table.name}.{column}={array}".encode())
    return digest.hexdigest()
