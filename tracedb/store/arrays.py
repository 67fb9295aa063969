"""Columns of integers as NumPy arrays, with `UNKNOWN` for NULL. Importing NumPy is slow, so import this late."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracedb.errors import TraceDBError
from tracedb.store.columns import filled, is_column
from tracedb.store.event_writer import UNKNOWN

__all__ = [
    "UNKNOWN",
    "Flags",
    "Integers",
    "by_start",
    "groups",
    "integers",
    "interleaved",
    "mapped",
    "objects",
    "picked",
    "side_by_side",
    "with_nulls",
]

Integers = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]


def integers(given: Any, count: int) -> Integers:
    """From a list with None, an array that may be masked, or one value for all rows."""
    if not is_column(given):
        return np.broadcast_to(integers([given], 1), count)
    if len(given) != count:
        raise TraceDBError(f"a column has {len(given):,} values for {count:,} rows.")
    if isinstance(given, range):
        return np.arange(given.start, given.stop, given.step)
    if hasattr(given, "mask") and given.dtype.kind == "i":
        return np.where(given.mask, np.int64(UNKNOWN), np.asarray(given))
    values = np.asarray(given.tolist() if hasattr(given, "mask") else given)
    if values.dtype.kind == "O":
        values = np.array([UNKNOWN if value is None else value for value in values.tolist()])
    if count and not np.can_cast(values.dtype, np.int64):
        raise TraceDBError("times, counts and ids must be integers of 64 bits.")
    return values.astype(np.int64, copy=False)


def side_by_side(count: int, *columns: Any) -> Integers:
    """A row for each of the columns' values."""
    return np.stack([integers(column, count) for column in columns], axis=1)


def interleaved(count: int, *columns: Any) -> memoryview:
    """The rows end to end, for an `array`."""
    return side_by_side(count, *columns).ravel().view(np.uint8).data


class _WithNulls(np.ndarray[Any, Any]):
    """As much of a masked array as staging needs. NumPy's own is slow to import."""

    @property
    def mask(self) -> Any:
        return np.asarray(self) == UNKNOWN

    def tolist(self) -> Any:
        return filled(self, None)


def with_nulls(values: Integers) -> Any:
    """The column as staging takes it."""
    unknown = values == UNKNOWN
    if not unknown.any():
        return values
    return None if unknown.all() else values.view(_WithNulls)


def objects(values: Sequence[Any]) -> NDArray[Any]:
    """An array of any values, to be indexed by an array of their numbers."""
    return np.fromiter(values, object, len(values))


def picked(values: NDArray[Any], rows: Integers) -> Any:
    """`values[rows]` as staging takes it. Where they are all the same it is one value, which costs nothing to store."""
    if values.dtype.kind == "i":
        return values[rows]  # staging sees that by itself
    used = values[np.flatnonzero(np.bincount(rows))].tolist() if len(values) <= len(rows) else values[rows].tolist()
    return used[0] if used.count(used[0]) == len(used) else values[rows]


def _narrowed(keys: Integers) -> NDArray[Any]:
    """Keys in the same order. NumPy sorts those of 16 bits in linear time."""
    if len(keys) > 1000 and keys.dtype.kind == "i" and int(keys.max()) - int(least := keys.min()) < 2**16:
        return np.asarray(keys - least, np.uint16)
    return keys


def by_start(starts: Integers, ends: Integers) -> Integers:
    """The order of spans: by start, then the longest first, then as they came. Durations can stand in for ends."""
    order = np.argsort(starts, kind="stable")
    # Starts come nearly in order and ends do not, so only the ends of equal starts are sorted.
    ordered, tied = starts[order], np.zeros(len(starts), bool)
    tied[1:] = ordered[1:] == ordered[:-1]
    tied[:-1] |= tied[1:]
    rows = order[tied]
    order[tied] = rows[np.lexsort((-ends[rows], starts[rows]))]
    return order


def groups(keys: Integers) -> Iterator[tuple[int, Integers]]:
    """Each key in order, with the rows that have it in theirs."""
    order = np.argsort(_narrowed(keys), kind="stable")
    ordered = keys[order]
    edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(keys)] if len(keys) else []
    del ordered
    for first, stop in pairwise(edges):
        yield int(keys[order[first]]), order[first:stop]


def mapped(function: Callable[..., Any], *columns: Integers, dtype: Any = np.int64) -> NDArray[Any]:
    """`function` of each row's values. It is called once for equal rows, in the order that they first come."""
    count = len(columns[0])
    varying = [_narrowed(column) for column in columns if count and (column != column[0]).any()]
    order = np.lexsort(varying) if varying else np.arange(count)
    new = np.zeros(count, bool)
    new[:1] = True
    for column in varying:
        ordered = column[order]
        new[1:] |= ordered[1:] != ordered[:-1]
    edges = np.flatnonzero(new)
    firsts = order[edges]
    by_coming = np.argsort(firsts)
    results = np.empty(len(firsts), dtype)
    arguments = (column[firsts[by_coming]].tolist() for column in columns)
    results[by_coming] = np.fromiter(map(function, *arguments), dtype, len(firsts))
    found = np.empty(count, dtype)
    found[order] = np.repeat(results, np.diff(edges, append=count))
    return found
