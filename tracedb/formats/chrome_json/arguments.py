"""The events' arguments, as compact JSON with a line for each event. They are most of a file, and wait in a spool."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from tracedb.formats.limits import LONGEST_VALUE, too_long
from tracedb.store.arrays import Flags, Integers
from tracedb.store.columns import Lines
from tracedb.store.spool import Spool

_ROWS_PER_BLOCK = 4096
_BYTES_PER_BLOCK = 2**21
_KEYS = msgspec.json.Decoder(dict[str, msgspec.Raw])


class _Block(NamedTuple):
    """`filled` says which of its rows have an object that is not empty."""

    first: int
    filled: Flags
    ends: Integers
    place: tuple[int, int]


class Arguments:
    """`others` counts the events whose arguments were not an object."""

    def __init__(self, path: Path, spool: Spool) -> None:
        self.others = 0
        self._path, self._spool = path, spool
        self._blocks: list[_Block] = []
        self._waiting: list[bytes] = []
        self._rows = self._waiting_rows = 0

    def add(self, lines: bytes, count: int) -> None:
        """Add those of the next `count` events."""
        self._waiting.append(lines)
        self._waiting_rows += count
        if self._waiting_rows >= _ROWS_PER_BLOCK or sum(map(len, self._waiting)) >= _BYTES_PER_BLOCK:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        lines = b"\n".join([*self._waiting, b""])
        ends = _line_ends(lines)
        starts = _line_starts(ends)
        if (ends - starts).max() > LONGEST_VALUE:
            raise too_long(self._path, "arguments of one event", LONGEST_VALUE)
        letters = np.frombuffer(lines, np.uint8)[starts]
        is_object, has_content = letters == ord("{"), (ends - starts > 2) & (letters != ord("n"))
        self.others += int((has_content & ~is_object).sum())
        self._blocks.append(_Block(self._rows, is_object & has_content, ends, self._spool.write(lines)))
        self._rows += self._waiting_rows
        self._waiting, self._waiting_rows = [], 0

    def of(self, wanted: Flags) -> Iterator[tuple[Integers, bytes]]:
        """In batches, the wanted rows that have arguments, and those: JSON objects with newlines between them."""
        return ((rows, read()) for rows, read in self._batches(wanted))

    def texts(self, wanted: Flags) -> Iterator[tuple[Integers, Lines]]:
        """The same, with a text for each row. They stay in the spool until they are used."""
        return ((rows, Lines(read, len(rows))) for rows, read in self._batches(wanted))

    def share(self, rows: Integers, from_rows: Integers) -> None:
        """Give events the arguments of others too, as a span has those of its begin and of its end."""
        receiver = np.full(self._rows, -1, np.int32)
        receiver[from_rows] = rows
        added: dict[int, bytes] = {}
        for givers, lines in self.of(receiver >= 0):
            added.update(zip(receiver[givers].tolist(), lines.split(b"\n"), strict=True))
        has_more = np.zeros(self._rows, bool)
        has_more[list(added)] = True
        for n, (first, filled, _, place) in enumerate(self._blocks):
            if not (here := has_more[first : first + len(filled)]).any():
                continue
            each = self._spool.read(place).split(b"\n")
            for row in np.flatnonzero(here).tolist():
                own = _KEYS.decode(each[row]) if filled[row] else {}
                each[row] = msgspec.json.encode(own | _KEYS.decode(added[first + row]))
            lines = b"\n".join(each)
            self._blocks[n] = _Block(first, filled | here, _line_ends(lines), self._spool.write(lines))

    def _batches(self, wanted: Flags) -> Iterator[tuple[Integers, Callable[[], bytes]]]:
        for block in self._blocks:
            if (chosen := wanted[block.first : block.first + len(block.filled)] & block.filled).any():
                yield block.first + np.flatnonzero(chosen), partial(_read, self._spool, block, chosen)


def _read(spool: Spool, block: _Block, chosen: Flags) -> bytes:
    lines, ends = spool.read(block.place), block.ends
    # Neighbours are cut out together.
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False))
    cuts = map(slice, _line_starts(ends)[edges[::2]].tolist(), ends[edges[1::2] - 1].tolist())
    return b"\n".join(map(lines.__getitem__, cuts))


def _line_ends(lines: bytes) -> Integers:
    return np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")).astype(np.int32)


def _line_starts(ends: Integers) -> Integers:
    return np.concatenate([[0], ends[:-1] + 1])
