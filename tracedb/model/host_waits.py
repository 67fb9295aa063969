"""What each host thread waited for at any moment, in a few bytes for each wait."""

import sqlite3
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

# Where spans overlap, the first of these counts.
_CAUSES = ("data loading", "compilation", "memory allocation", "synchronization")
NEVER = 2**63 - 1

Piece = tuple[str, int, int]  # a cause, from when and until when


@dataclass
class Calls:
    """The host spans of one name and cause on one rank."""

    cause: str
    rank: int | None
    name: str
    calls: int = 0
    total_ns: int = 0
    longest_ns: int = 0


@dataclass
class _Union:
    """Of spans that are added in the order of their starts."""

    cause: str
    starts: "array[int]" = field(default_factory=lambda: array("q"))
    ends: "array[int]" = field(default_factory=lambda: array("q"))

    def add(self, start_ns: int, end_ns: int) -> None:
        if self.ends and start_ns <= self.ends[-1]:
            self.ends[-1] = max(self.ends[-1], end_ns)
        elif end_ns > start_ns:
            self.starts.append(start_ns)
            self.ends.append(end_ns)


class HostWaits:
    """Read from the view `host_waits` and the table `compilation`, as the connection has them defined."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._of_threads: defaultdict[str, dict[str, _Union]] = defaultdict(dict)
        self._compiling: dict[int, _Union] = {}
        calls: dict[tuple[str, int | None, str], Calls] = {}
        for thread, cause, rank, name, start_ns, dur_ns in connection.execute(
            "SELECT device_id || '/' || coalesce(stream, ''), cause, rank, name, start_ns, dur_ns "
            "FROM host_waits ORDER BY start_ns"
        ):
            if cause not in (unions := self._of_threads[thread]):
                unions[cause] = _Union(cause)
            # Without a synchronization, the thread would have been as far ahead as it lasted.
            unions[cause].add(start_ns, min(start_ns + dur_ns * (2 if cause == "synchronization" else 1), NEVER))
            one = calls.get((cause, rank, name)) or calls.setdefault((cause, rank, name), Calls(cause, rank, name))
            one.calls += 1
            one.total_ns += dur_ns
            one.longest_ns = max(one.longest_ns, dur_ns)
        self.calls = sorted(calls.values(), key=lambda one: -one.longest_ns)

    def split(self, device_id: int, thread: str, from_ns: int, to_ns: int, otherwise: str) -> tuple[list[Piece], int]:
        """An interval's pieces by cause, and the first moment after it at which the thread waits."""
        unions = sorted(
            [*self._of_threads[thread].values(), self._compilations(device_id)],
            key=lambda union: _CAUSES.index(union.cause),
        )
        following = (one.starts[n] for one in unions if (n := bisect_right(one.ends, to_ns)) < len(one.ends))
        return list(_pieces(unions, from_ns, to_ns, otherwise)), min(following, default=NEVER)

    def _compilations(self, device_id: int) -> _Union:
        """Those of a device's rank, which hold up all of its threads."""
        if device_id not in self._compiling:
            union = self._compiling[device_id] = _Union("compilation")
            for start_ns, end_ns in self._connection.execute(
                "SELECT c.start_ns, c.start_ns + c.dur_ns FROM compilation c "
                "LEFT JOIN compiled_frame f ON f.compilation_id = c.id WHERE c.start_ns + c.dur_ns IS NOT NULL "
                "AND coalesce(f.rank = (SELECT rank FROM device WHERE id = ?), TRUE) ORDER BY c.start_ns",
                (device_id,),
            ):
                union.add(start_ns, end_ns)
        return self._compiling[device_id]


def _pieces(unions: Sequence[_Union], from_ns: int, to_ns: int, otherwise: str) -> Iterator[Piece]:
    if from_ns >= to_ns:
        return
    if not unions:
        yield otherwise, from_ns, to_ns
        return
    first, *rest = unions
    for n in range(bisect_right(first.ends, from_ns), len(first.ends)):
        if first.starts[n] >= to_ns:
            break
        yield from _pieces(rest, from_ns, first.starts[n], otherwise)
        yield first.cause, max(from_ns, first.starts[n]), min(to_ns, first.ends[n])
        from_ns = first.ends[n]
    yield from _pieces(rest, from_ns, to_ns, otherwise)
