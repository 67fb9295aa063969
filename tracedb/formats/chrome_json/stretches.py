"""Decoding many events at once, with a second process for over half of a large file.

A stretch of text that starts at an event and decodes as an array has also ended at one. The second process cannot know
that it starts at an event: it guesses, and the reader takes its result only on arriving at exactly that place.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from tracedb.forking import fork_pays, forked
from tracedb.formats.chrome_json.columns import Columns, Converter
from tracedb.formats.chrome_json.events import ExactEvent, TraceEvent
from tracedb.formats.source import Source

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

# Matches the end of one event, and has the start of the next as its group.
NEXT_EVENT = re.compile(r'\}(?=\s*,\s*(\{)\s*"(?:ph|name|cat|pid|tid|ts|dur|id|id2|args|bp|s|tts)"\s*:)')
# Compression makes a trace about this many times smaller.
_COMPRESSED = 12
_FEWEST_BYTES_TO_SHARE = 2**23
_PATIENCE_SECONDS = 2
_PIPE_BYTES = 2**20
_MOST_FAILURES = 16
# Below this many microseconds, a float tells every nanosecond from the next. PyTorch's times stay below it.
_EXACT_FLOATS = 2**43
_MANY = msgspec.json.Decoder(list[TraceEvent])
_MANY_EXACT = msgspec.json.Decoder(list[ExactEvent])
_TIME = attrgetter("ts")


class Stretch(NamedTuple):
    """Events that the second process decoded, and where their text lies in the file, in characters."""

    start: int
    end: int
    columns: Columns


class Decoder(Converter):
    def __init__(self) -> None:
        super().__init__()
        self._needs_exact_times = False

    def decode(self, text: str, start: int, stop: int) -> tuple[int, Columns] | None:
        """The events from `start` to the last that ends before `stop`, and that end. None if they are not valid."""
        for reach in (2**12, 2**17):
            # The next event's first key can lie after `stop`.
            found = NEXT_EVENT.finditer(text, max(start, stop - reach), stop + 100)
            if ends := [one.end() for one in found if one.end() <= stop]:
                try:
                    return ends[-1], self.columns(self._events(f"[{text[start : ends[-1]]}]"))
                except (msgspec.DecodeError, ArithmeticError):
                    break
        return None

    def _events(self, text: str) -> list[TraceEvent]:
        if not self._needs_exact_times:
            with suppress(msgspec.ValidationError):
                events = _MANY.decode(text)
                times = list(map(_TIME, events))
                if max(times) < _EXACT_FLOATS or not any(type(ts) is float and ts >= _EXACT_FLOATS for ts in times):
                    return events
        exact: list[TraceEvent] = [*_MANY_EXACT.decode(text)]
        self._needs_exact_times = True
        return exact


@contextmanager
def decoded_ahead(source: Source, piece: int) -> Iterator[Iterator[Stretch]]:
    """Stretches in the file's order. There are none where a second process would not pay, or cannot be started."""
    size = source.path.stat().st_size * (_COMPRESSED if source.is_compressed else 1)
    if size < _FEWEST_BYTES_TO_SHARE or not fork_pays():
        yield iter(())
        return
    import fcntl
    from multiprocessing.connection import Pipe

    receiver, sender = Pipe(duplex=False)
    with suppress(OSError):  # with room for several stretches, neither process waits for the other
        fcntl.fcntl(sender.fileno(), fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def send_its_share() -> None:
        receiver.close()
        sent = 0
        for start, end, columns in _its_share(source, piece):
            # Only the heads that are new.
            sender.send((start, end, columns._replace(heads=columns.heads[sent:])))
            sent = len(columns.heads)

    # The reader meets any error itself, and gives up on a child that hangs.
    with receiver, forked(send_its_share):
        sender.close()
        yield _received(receiver)


def _its_share(source: Source, piece: int) -> Iterator[Stretch]:
    """The last three fifths of every two pieces. The reader takes less, as it also gathers all the columns."""
    decoder, offset, failures = Decoder(), 0, 0
    for text in source.pieces(2 * piece):
        first = NEXT_EVENT.search(text, len(text) * 2 // 5)
        if first and (found := decoder.decode(text, first.start(1), len(text))):
            failures = 0
            yield Stretch(offset + first.start(1), offset + found[0], found[1])
        elif (failures := failures + 1) > _MOST_FAILURES:
            return  # the reader is waiting
        offset += len(text)


def _received(receiver: "Connection") -> Iterator[Stretch]:
    heads: list[tuple[Any, ...]] = []
    with suppress(EOFError, OSError):
        while receiver.poll(_PATIENCE_SECONDS):
            start, end, columns = receiver.recv()
            heads += columns.heads
            yield Stretch(start, end, columns._replace(heads=heads))
