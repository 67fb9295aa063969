"""Grouping rows that are held by column, also where they are more than fit in memory."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tracedb.store.arrays import Flags, Integers, groups
from tracedb.store.spool import Spool

Records = NDArray[np.void]

_RECORDS_AT_ONCE = 100_000


class Distinct(NamedTuple):
    """`number` is each row's group, and `first` each group's first row. Groups are in the order of their keys."""

    number: Integers
    first: Integers


def distinct(*keys: NDArray[Any]) -> Distinct:
    order = sorted_by(*keys)
    starts = changes(*(key[order] for key in keys))
    number = np.empty(len(order), np.int64)
    number[order] = np.cumsum(starts) - 1
    return Distinct(number, order[starts])


def sorted_by(*keys: NDArray[Any]) -> Integers:
    """The rows by the first key, then by the second, and in the end as they came."""
    return np.lexsort(keys[::-1])


def changes(*keys: NDArray[Any]) -> Flags:
    """For each row, whether a key differs from that of the row before."""
    changed = np.zeros(len(keys[0]), np.bool_)
    changed[:1] = True
    for key in keys:
        changed[1:] |= key[1:] != key[:-1]
    return changed


class Stretches:
    """Keeps the keys of rows, once for each stretch of adjacent rows that agree in them all."""

    def __init__(self) -> None:
        self._batches: list[list[Integers]] = []
        self.count = 0

    def add(self, *keys: Integers) -> Integers:
        """Returns each row's stretch."""
        starts = changes(*keys)
        self._batches.append([key[starts] for key in keys])
        before, self.count = self.count, self.count + int(starts.sum())
        return before + np.cumsum(starts) - 1

    def merged(self) -> tuple[Integers, list[Integers]]:
        """For each stretch the number of its keys, and the distinct keys by column."""
        keys = [np.concatenate(column) for column in zip(*self._batches, strict=True)]
        self._batches = []
        number, first = distinct(*keys)
        return number, [key[first] for key in keys]


class WaitingRecords:
    """Records that wait in a temporary file, until it is known which of them belong together.

    Each has an `owner`, which is a number from 0, and the fields that are given here with their NumPy types.
    """

    def __init__(self, **fields: str) -> None:
        self._type = np.dtype([("owner", "i4"), *fields.items()])
        self._spool = Spool()
        self._added: list[tuple[int, int]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def add(self, owner: Integers, **fields: NDArray[Any]) -> None:
        records = np.empty(len(owner), self._type)
        for name, column in {"owner": owner, **fields}.items():
            records[name] = column
        self._added.append(self._spool.write(records.tobytes()))

    def records(self) -> Iterator[Records]:
        return map(self._read, self._added)

    def grouped(self, group_of: Integers) -> Iterator[tuple[range, Records]]:
        """Successive ranges of groups, each with all their records. An owner in the group -1 is left out."""
        sizes = np.ones(int(group_of.max(initial=-1)) + 2, np.int64)
        for records in self.records():
            np.add.at(sizes, group_of[records["owner"]], 1)
        starts = changes((np.cumsum(sizes) - sizes)[:-1] // _RECORDS_AT_ONCE)
        range_of = np.append(np.cumsum(starts) - 1, -1)
        places = defaultdict(list)
        for place in self._added:
            records = self._read(place)
            for n, rows in groups(range_of[group_of[records["owner"]]]):
                places[n].append(place if len(rows) == len(records) else self._spool.write(records[rows].tobytes()))
        for n, edges in enumerate(pairwise([*np.flatnonzero(starts).tolist(), len(starts)])):
            yield range(*edges), np.concatenate([np.empty(0, self._type), *map(self._read, places[n])])

    def _read(self, place: tuple[int, int]) -> Records:
        return np.frombuffer(self._spool.read(place), self._type)
