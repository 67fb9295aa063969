"""Telling a run's first, slow steps from its steady ones."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from statistics import median_low
from typing import NamedTuple

from tracedb.model.run_summary import Marker, markers_of

# Steps of one program vary by some tens of percent. One that compiles or tunes takes several times as long.
_WARM_UP_FACTOR = 2
# Markers that cover less of a run are parts of a step, such as a layer.
_LEAST_COVERAGE = 0.5
_STEP_NAME = re.compile(r"step|iter|epoch|batch|\d$", re.IGNORECASE)
_PART_NAME = re.compile(r"layer|block|norm", re.IGNORECASE)


class Steps(NamedTuple):
    """`steady` is `--between` for the steps after the warm-up, and empty where there is no warm-up."""

    total: int
    typical_ns: int
    warm_up: int
    warm_up_ns: int
    steady: tuple[str, ...]
    steady_from_ns: int
    from_ns: int


def step_markers(connection: sqlite3.Connection, run_id: int, run_ns: int) -> tuple[list[Marker], list[int]]:
    """Of the markers that are named like steps and differ at most in a final number, those that take the longest.

    They come with their lengths. In a run of several ranks, they are those of the rank with the first marker.
    """
    families: defaultdict[str, list[Marker]] = defaultdict(list)
    # By a family, when the marker after its last step begins. By a rank, the family of its latest marker.
    following: dict[str, int] = {}
    latest: dict[int | None, str] = {}
    for marker in _of_first_rank(connection, run_id):
        if (family := latest.pop(marker.rank, None)) is not None:
            following[family] = marker.start_ns
        if _STEP_NAME.search(marker.name) and not _PART_NAME.search(marker.name):
            family = latest[marker.rank] = marker.name.rstrip("0123456789")
            families[family].append(marker)
            following[family] = run_ns
    timed = [(steps, _lengths(steps, following[family])) for family, steps in families.items() if len(steps) > 1]
    steps, lengths = max(timed, key=lambda one: sum(one[1]), default=([], []))
    return (steps, lengths) if sum(lengths) >= _LEAST_COVERAGE * run_ns else ([], [])


def find_steps(connection: sqlite3.Connection, run_id: int, run_ns: int) -> Steps | None:
    steps, lengths = step_markers(connection, run_id, run_ns)
    if not steps:
        return None
    typical_ns = median_low(lengths[1:])
    slow = list(takewhile(lambda length: length > _WARM_UP_FACTOR * typical_ns, lengths))
    first, last = steps[len(slow)], steps[-1]
    between: tuple[str, ...] = ()
    if slow:
        # An interval ends where a marker begins, so without a later one it lacks the last step.
        later = (one for one in _of_first_rank(connection, run_id) if one.start_ns >= last.start_ns + lengths[-1])
        closing = next((marker for marker in later if marker != last), last)
        between = tuple(_reference(connection, run_id, marker) for marker in dict.fromkeys((first, closing)))
    later_ns = median_low(lengths[len(slow) :])
    return Steps(len(steps), later_ns, len(slow), sum(slow), between, first.start_ns, steps[0].start_ns)


def _of_first_rank(connection: sqlite3.Connection, run_id: int) -> Iterator[Marker]:
    markers = markers_of(connection, run_id)
    if first := next(markers, None):
        yield first
        yield from (marker for marker in markers if marker.rank in (first.rank, None))


def _lengths(steps: Sequence[Marker], last_until_ns: int) -> list[int]:
    following = [*(step.start_ns for step in steps[1:]), last_until_ns]
    return [(step.end_ns or until) - step.start_ns for step, until in zip(steps, following, strict=True)]


def _reference(connection: sqlite3.Connection, run_id: int, marker: Marker) -> str:
    before = takewhile(lambda other: other != marker, markers_of(connection, run_id))
    earlier = sum((other.name, other.rank) == (marker.name, marker.rank) for other in before)
    return marker.name + (f"#{earlier + 1}" if earlier else "")
