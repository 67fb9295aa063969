"""A lane of the timeline as a tree of blocks, so that a window of any width is read from a few of them.

A block of level 0 has consecutive spans, each as itself. A block above it covers `FAN_OUT` blocks, at a resolution that
leaves it about a screen's width of spans. A reader goes down only where a block is coarser than a pixel. Such a block
is wider than the window, so the cost follows neither the run's length nor how its events are spread.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from tracedb.errors import TraceDBError

LEAF_SPANS = 2048
FAN_OUT = 4
UNTIMED = -1

_BUCKETS = 1024
_Column = NDArray[Any]
_PACKED = msgspec.msgpack.Decoder(tuple[int, list[tuple[int, int, bytes]]])


class Spans(NamedTuple):
    """Columns, by start. A span with a `size` above 1 is a group of so many short events, with `idle` ns between them.

    `row` numbers an event within its run, and `kind` is the row of the first with the same name, category and kernel.
    A group has those of its longest.
    """

    start: _Column
    length: _Column
    kind: _Column
    row: _Column
    size: _Column
    idle: _Column


class Samples(NamedTuple):
    """A counter's values, each until the next. A group of short ones has their least and their greatest."""

    start: _Column
    length: _Column
    low: _Column
    high: _Column


class Arrows(NamedTuple):
    """The ends of arrows in a block: where the other end's span starts and in which lane, and its own span's place."""

    start: _Column
    lane: _Column
    position: _Column
    outgoing: _Column


Items = TypeVar("Items", Spans, Samples)
Columns = TypeVar("Columns", Spans, Samples, Arrows)


class Block(NamedTuple):
    level: int
    seq: int
    start_ns: int
    end_ns: int
    resolution_ns: int
    items: Spans | Samples


def ends_of(items: Spans | Samples) -> _Column:
    return np.asarray(items.start + np.maximum(items.length, 0))


def taken(columns: Columns, rows: Any) -> Columns:
    return type(columns)._make(column[rows] for column in columns)


def joined(parts: Sequence[Columns]) -> Columns:
    return parts[0] if len(parts) == 1 else type(parts[0])._make(map(np.concatenate, zip(*parts, strict=True)))


def coarsened(items: Items, resolution_ns: int) -> Items:
    """Spans that are shorter than the resolution, and start in the same stretch of that length, become one group.

    So a group is less than twice as long as the resolution, and a longer span or a longer gap is never touched.
    """
    if resolution_ns < 2 or len(items.start) < 2:
        return items
    buckets, is_long = items.start // resolution_ns, items.length >= resolution_ns
    opens = np.concatenate([[True], (buckets[1:] != buckets[:-1]) | is_long[1:] | is_long[:-1]])
    firsts = np.flatnonzero(opens)
    if len(firsts) == len(opens):
        return items
    lasts = np.append(firsts[1:], len(opens)) - 1
    start = items.start[firsts]
    length = np.where(firsts == lasts, items.length[firsts], ends_of(items)[lasts] - start)
    if isinstance(items, Samples):
        return Samples(start, length, np.minimum.reduceat(items.low, firsts), np.maximum.reduceat(items.high, firsts))
    busy = np.maximum(items.length, 0) - items.idle
    candidates = np.flatnonzero(busy == np.repeat(np.maximum.reduceat(busy, firsts), lasts - firsts + 1))
    longest = candidates[np.searchsorted(candidates, firsts)]
    idle = np.maximum(length, 0) - np.add.reduceat(busy, firsts)
    return Spans(start, length, items.kind[longest], items.row[longest], np.add.reduceat(items.size, firsts), idle)


def levels_for(spans: int) -> int:
    levels = 1
    while LEAF_SPANS * FAN_OUT ** (levels - 1) < spans:
        levels += 1
    return levels


def tree_of(items: Any) -> Iterator[Block]:
    """The blocks of a lane's `Spans` or `Samples`, from level 0 up."""
    below: list[Any] = [
        taken(items, slice(first, first + LEAF_SPANS)) for first in range(0, len(items.start), LEAF_SPANS)
    ]
    for level in range(levels_for(len(items.start))):
        if level:
            below = [joined(below[first : first + FAN_OUT]) for first in range(0, len(below), FAN_OUT)]
        for seq, own in enumerate(below):
            start_ns, end_ns = int(own.start[0]), int(own.start[-1]) + max(int(own.length[-1]), 0)
            resolution_ns = (end_ns - start_ns) // _BUCKETS + 1 if level else 0
            below[seq] = coarsened(own, resolution_ns)
            yield Block(level, seq, start_ns, end_ns, resolution_ns, below[seq])


def encoded(columns: Spans | Samples | Arrows, start_ns: int) -> bytes:
    """Each column is stored above its least value, in as few bytes as that needs. Times count from `start_ns`."""
    packed = []
    for n, given in enumerate(columns):
        column = given.view(np.int64) if given.dtype.kind == "f" else given
        least, most = (int(column[0]),) * 2 if column.strides == (0,) else (int(column.min()), int(column.max()))
        width = next(width for width in (1, 2, 4, 8) if most - least < 256**width)
        # Narrowing first wraps around, and the subtraction wraps back.
        above = column.astype(f"<u{width}") - least % 256**width if most > least else None
        packed.append((least if n else least - start_ns, width, b"" if above is None else above.tobytes()))
    return msgspec.msgpack.encode((len(columns.start), packed))


def decoded(kind: type[Columns], data: bytes, start_ns: int) -> Columns:
    """The data may have been copied from anyone's database."""
    try:
        count, packed = _PACKED.decode(data)
        if not 0 < count <= max(len(data), FAN_OUT * LEAF_SPANS) or len(packed) != len(kind._fields):
            raise ValueError("a block has the wrong size")
        values: Any = np.zeros((len(packed), count), np.int64)
        for column, (base, width, stored) in zip(values, packed, strict=True):
            if stored:
                column[:] = np.frombuffer(stored, f"<u{width}")
            column += base
    except (msgspec.MsgspecError, ValueError, TypeError, OverflowError) as error:
        raise TraceDBError(f"the run's timeline is damaged ({error}).", "Ingest its traces again.") from None
    values[0] += start_ns
    return kind._make((*values[:2], *values[2:].view(np.float64)) if kind is Samples else values)
