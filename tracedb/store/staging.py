"""A run under construction.

Rows wait here in batches of columns, with ids that start at 1 and times on the source's clock. `inserting` puts each
into the database once, and shifts both. So a recorder holds no lock while it works, and a failed one leaves nothing
behind. Batches are kept in a temporary file, so that memory does not grow with the run.
"""

import operator
import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from tracedb.errors import TraceDBError
from tracedb.store import schema
from tracedb.store.columns import Lines, Values, as_list, checked, is_column
from tracedb.store.schema import Table
from tracedb.store.spool import Spool

_ROWS_PER_BATCH = 10_000
# Fewer rows than this are not worth a batch of their own.
_FEW_ROWS = 400
_CONTENT_BYTES_PER_BATCH = 2**20
_CONTENT_COLUMNS = ("hash", "bytes", "text", "data")


class UnfitValueError(TraceDBError):
    """A row that the schema does not allow. `reason` says why, without naming the table."""

    def __init__(self, table: Table, reason: object) -> None:
        super().__init__(f"a value does not fit the {table.name} table ({reason}).")
        self.reason = str(reason)


class Batch(NamedTuple):
    size: int
    columns: dict[str, Values]


class Derived(NamedTuple):
    """Tables that only repeat others. `stage` adds their rows, on a thread, while SQLite sorts the last index."""

    tables: tuple[Table, ...]
    stage: Callable[[], None]


class Staging:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        # Values for rows that were staged without them, by table and id.
        self.fills: defaultdict[Table, dict[int, dict[str, Any]]] = defaultdict(dict)
        self.derived: Derived | None = None
        self.spool = Spool()
        # Each batch's place in the spool, and those of its columns that were there already.
        self._stored: defaultdict[Table, list[tuple[tuple[int, int], dict[str, Values]]]] = defaultdict(list)
        self._waiting: dict[Table, dict[tuple[str, ...], list[Sequence[Any]]]] = defaultdict(dict)
        self._overrides: defaultdict[Table, dict[str, Any]] = defaultdict(dict)
        self._bounds: dict[tuple[Table, str], tuple[int, int]] = {}
        self._last_ns: int | None = None
        self._waiting_content_bytes = 0

    def close(self) -> None:
        self.spool.close()

    def add(self, table: Table, **row: Any) -> int:
        """Stage a row, and return its id where the table has ids."""
        count = self.counts[table.name] = self.counts[table.name] + 1
        if "id" in table.columns:
            row["id"] = count
        waiting = self._waiting[table].setdefault(tuple(row), [])
        waiting.append(tuple(row.values()))
        if len(waiting) >= _ROWS_PER_BATCH:
            self._flush(table)
        return count

    def add_content(self, digest: str, size: int, text: str | None, data: bytes | None) -> int:
        """Contents are batched by their size, as a few thousand could fill the memory."""
        self.extend(schema.runs.content, _CONTENT_COLUMNS, [(digest, size, text, data and bytes(data))])
        self._waiting_content_bytes += size
        if self._waiting_content_bytes >= _CONTENT_BYTES_PER_BATCH:
            self._flush(schema.runs.content)
            self._waiting_content_bytes = 0
        return self.counts["content"]

    def extend(self, table: Table, columns: tuple[str, ...], rows: Iterable[Sequence[Any]]) -> None:
        """Stage many rows. Ids, where the table has them, must continue from `counts`."""
        remaining = iter(rows)
        while batch := list(islice(remaining, _ROWS_PER_BATCH)):
            self.counts[table.name] += len(batch)
            waiting = self._waiting[table].setdefault(columns, [])
            waiting += batch
            if len(waiting) >= _ROWS_PER_BATCH:
                self._flush(table)

    def extend_columns(self, table: Table, count: int, columns: dict[str, Any]) -> range:
        """Stage `count` rows by column, and return their ids.

        A column is a list, a range, an `array`, a NumPy array (masked where NULL), or one value for every row.
        """
        ids = range(self.counts[table.name] + 1, self.counts[table.name] + 1 + count)
        columns = {"id": ids, **columns} if "id" in table.columns else columns
        if any(is_column(given) and len(given) != count for given in columns.values()):
            raise UnfitValueError(table, "its columns differ in length")
        if count < _FEW_ROWS:
            self.extend(table, tuple(columns), zip(*(as_list(given, count) for given in columns.values()), strict=True))
            return ids
        self._flush(table)
        self.counts[table.name] += count
        for start in range(0, count, 4 * _ROWS_PER_BATCH):
            part = slice(start, start + 4 * _ROWS_PER_BATCH)
            sliced = {name: given[part] if is_column(given) else given for name, given in columns.items()}
            self._store(table, len(ids[part]), sliced)
        return ids

    def extend_flat(self, table: Table, shared: dict[str, Any], columns: tuple[str, ...], values: Any) -> None:
        """Stage rows that are given end to end in one list, and that all have the `shared` values besides."""
        apart = {name: values[n :: len(columns)] for n, name in enumerate(columns)}
        self.extend_columns(table, len(values) // len(columns), shared | apart)

    def fill(self, table: Table, row_id: int, values: dict[str, Any]) -> None:
        """Give a staged row those of the values that it lacks."""
        known = {name: value for name, value in values.items() if value is not None}
        self.fills[table][row_id] = known | self.fills[table].get(row_id, {})

    def override(self, table: Table, columns: dict[str, Any]) -> None:
        """Give all rows of a table columns that were worked out late. Position 0 is for the row with id 1.

        They cannot be times or ids, which are checked when they are staged.
        """
        self._overrides[table] |= columns

    def read(self, table: Table, *columns: str) -> Iterator[list[list[Any]]]:
        """The rows so far, without what `fill` adds: for each batch, a list of values for each of the columns."""
        for size, values in self.batches(table):
            yield [values.get(name, Values(None)).as_list(size) for name in columns]

    def batches(self, table: Table) -> Iterator[Batch]:
        self._flush(table)
        for place, spooled in self._stored[table]:
            batch: Batch = pickle.loads(self.spool.read(place))
            batch.columns.update(spooled)
            for name, given in self._overrides[table].items():
                with _checking(table):
                    ids = batch.columns["id"]
                    own = _of_ids(given, ids.each if isinstance(ids.each, range) else ids.as_list(batch.size))
                    batch.columns[name] = checked(table.columns[name], own, batch.size).values
            yield batch

    def flush(self) -> None:
        for table in list(self._waiting):
            self._flush(table)

    def seal(self) -> None:
        """Finish staging, and check that every id names a row."""
        self.flush()
        for (table, name), (least, greatest) in self._bounds.items():
            if (target := table.ids_in(name)) and not 1 <= least <= greatest <= self.counts[target.name]:
                raise UnfitValueError(table, f"{name} refers to a row that is not in the run")

    def time_span(self) -> tuple[int, int] | tuple[None, None]:
        """The first and the last moment that any row mentions."""
        moments = [ns for (table, name), ends in self._bounds.items() if table.columns[name].instant for ns in ends]
        if not moments:
            return None, None
        return min(moments), max(moments if self._last_ns is None else [*moments, self._last_ns])

    def _flush(self, table: Table) -> None:
        for names, rows in self._waiting.pop(table, {}).items():
            with _checking(table):
                columns = dict(zip(names, zip(*rows, strict=True), strict=True))
            self._store(table, len(rows), columns)

    def _store(self, table: Table, size: int, given: dict[str, Any]) -> None:
        columns = {}
        with _checking(table):
            for name, one in given.items():
                columns[name], bounds = checked(table.columns[name], one, size)
                if bounds:
                    known = self._bounds.get((table, name), bounds)
                    self._bounds[table, name] = min(known[0], bounds[0]), max(known[1], bounds[1])
        if "id" in columns and (ids := columns["id"].each) is not None and not isinstance(ids, range):
            consecutive = range(ids[0], ids[0] + size)
            if ids[-1] == consecutive[-1] and all(map(operator.eq, ids, consecutive)):
                columns["id"] = Values(consecutive)
        if "dur_ns" in columns and "start_ns" in columns:
            self._note_last_end(size, columns["start_ns"], columns["dur_ns"])
        spooled = {name: columns.pop(name) for name in given if isinstance(columns[name].each, Lines)}
        with _checking(table):
            place = self.spool.write(pickle.dumps(Batch(size, columns), pickle.HIGHEST_PROTOCOL))
        self._stored[table].append((place, spooled))

    def _note_last_end(self, size: int, starts: Values, durations: Values) -> None:
        if any(one.each is None and one.same is None for one in (starts, durations)):
            return
        both: Iterable[Any]
        if hasattr(starts.each, "dtype") and hasattr(durations.each, "dtype"):
            both = _latest(starts.each, durations.each)
        else:
            both = (as_list(one.same if one.each is None else one.each, size) for one in (starts, durations))
        # A sum with NULL is NaN, which is never greater than anything and so never wins.
        self._last_ns = max(-(2**63) if self._last_ns is None else self._last_ns, *map(operator.add, *both))


def _latest(starts: Any, durations: Any) -> list[Sequence[int]]:
    """The starts and durations of the few rows that can end last. Floats cannot overflow, but are not exact."""
    import numpy as np

    ends = np.add(starts, durations, dtype=np.float64)
    late = ends >= ends.max() - 2**13
    return [starts[late].tolist(), durations[late].tolist()]


def _of_ids(given: Any, ids: Sequence[int]) -> Any:
    if not is_column(given):
        return given
    if isinstance(ids, range):
        return given[ids.start - 1 : ids.stop - 1]
    return given[[n - 1 for n in ids]] if hasattr(given, "dtype") else [given[n - 1] for n in ids]


@contextmanager
def _checking(table: Table) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, OverflowError, pickle.PicklingError) as error:
        raise UnfitValueError(table, error) from error
