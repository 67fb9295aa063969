"""A capture's passes and their matches, by column. Columns pass between processes many times faster than objects."""

from array import array
from collections import defaultdict
from dataclasses import dataclass
from itertools import count, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from tracedb.formats.pickles import expect
from tracedb.recorders.tinygrad.profile import Key, Keys
from tracedb.text import plain_name

RENDER = "linearize/render"

# A file and a line.
Place = tuple[str, int]


class Site(NamedTuple):
    """A call in tinygrad that runs a pass. A few dozen account for all passes."""

    name: str
    place: Place
    bottom_up: bool
    walk: bool
    enter_calls: bool | None  # None before 0.14


class Matches(NamedTuple):
    """Those of all passes, one pass after the other. `rules` index `places`."""

    before: "array[int]"
    after: "array[int]"
    rules: "array[int]"
    dur_ns: list[int | None]
    places: list[Place]


class Passes(NamedTuple):
    """`groups` has each compilation's name, key and number of passes. The other lists have a value for each pass."""

    groups: list[tuple[str, Key, int]]
    sites: list[Site]
    sinks: "array[int]"
    depths: "array[int]"
    counts: list[int]
    matches: Matches


@dataclass(slots=True)
class _Pickled:
    """A compilation, with its TrackedGraphRewrites."""

    name: str
    key: Key
    steps: list[Any]


def read_passes(keys: Any, rewrites: Any) -> Passes:
    groups = [
        _Pickled(plain_name(key.display_name), key, list(steps))
        for key, steps in zip(map(Keys().read, keys), rewrites, strict=True)
    ]
    _refile_searched_kernels(groups)
    steps = [step for group in groups for step in group.steps]
    calls = [
        (step.name, step.loc, step.bottom_up, getattr(step, "walk", False), getattr(step, "enter_calls", None))
        for step in steps
    ]
    sites = {call: _site(*call) for call in set(calls)}
    return Passes(
        [(group.name, group.key, len(group.steps)) for group in groups],
        list(map(sites.__getitem__, calls)),
        array("I", [step.sink for step in steps]),
        array("q", [step.depth for step in steps]),
        [len(step.matches) for step in steps],
        _matches([match for step in steps for match in step.matches]),
    )


def _site(name: Any, place: Any, bottom_up: Any, walk: Any, enter_calls: Any) -> Site:
    enters = None if enter_calls is None else bool(enter_calls)
    return Site(expect(name, str), _place(*place), bool(bottom_up), bool(walk), enters)


def _place(file: Any, line: Any) -> Place:
    return expect(file, str), expect(line, int)


def _matches(matches: list[Any]) -> Matches:
    before, after, places, seconds = (list(map(itemgetter(n), matches)) for n in range(4))
    numbers = defaultdict[Any, int](count().__next__)
    return Matches(
        array("I", before),
        array("I", after),
        array("I", list(map(numbers.__getitem__, places))),
        # A rule that raised is recorded with a time of integer 0.
        [round(took * 1e9) if type(took) is float else None for took in seconds],
        [_place(*place) for place in numbers],
    )


def _refile_searched_kernels(groups: list[_Pickled]) -> None:
    """Under BEAM, 0.12 gives a kernel's name and its later passes to the search's last candidate. Take them back."""
    unnamed: _Pickled | None = None
    for previous, group in pairwise(groups):
        if previous.name.startswith("get_program n"):
            unnamed = unnamed or previous
        elif previous.name != "test":
            unnamed = None
        renders = [n for n, step in enumerate(group.steps) if step.name == RENDER]
        if unnamed and len(renders) == 2:
            unnamed.name, unnamed.key = group.name, group.key
            unnamed.steps += group.steps[renders[0] + 1 :]
            group.name, group.key, group.steps = "test", Key("test", ("test",)), group.steps[: renders[0] + 1]
            unnamed = None
