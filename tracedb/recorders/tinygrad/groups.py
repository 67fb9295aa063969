"""The compilations in rewrites.pkl, and their times, which only the profile has."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from itertools import accumulate, islice, repeat

from tracedb.recorders.tinygrad.passes import Matches, Passes, Place, Site
from tracedb.recorders.tinygrad.profile import Key, Profile, Span
from tracedb.store.nesting import self_times


@dataclass(slots=True, eq=False)
class TrackedPass:
    """A pass. `sink` is the root of its input, and `count` is the number of its matches."""

    name: str
    site: Site
    sink: int
    depth: int
    count: int
    _first: int
    _all: Matches
    span: Span | None = None
    self_ns: int | None = None

    @property
    def matches(self) -> list[tuple[int, int, Place]]:
        """The node that each matched, what it became, and the rule."""
        found, own = self._all, slice(self._first, self._first + self.count)
        return list(
            zip(found.before[own], found.after[own], map(found.places.__getitem__, found.rules[own]), strict=True)
        )

    @property
    def last_match(self) -> tuple[int, int]:
        last = self._first + self.count - 1
        return self._all.before[last], self._all.after[last]


@dataclass(slots=True, eq=False)
class Group:
    """A compilation."""

    name: str
    key: Key
    steps: list[TrackedPass] = field(default_factory=list)
    span: Span | None = None

    def step(self, name: str) -> TrackedPass | None:
        for step in self.steps:
            if step.name == name:
                return step
        return None

    def ended_before(self, step: TrackedPass) -> bool:
        """Whether the times show that a pass filed here ran after the compilation."""
        return bool(step.span and self.span and step.span.start_ns >= (self.span.end_ns or 0))


def read_groups(passes: Passes) -> list[Group]:
    groups, sites, sinks, depths, counts, matches = passes
    names, firsts = [site.name for site in sites], accumulate(counts, initial=0)
    steps = map(TrackedPass, names, sites, sinks, depths, counts, firsts, repeat(matches))
    return [Group(name, key, list(islice(steps, size))) for name, key, size in groups]


def add_times(groups: list[Group], profile: Profile) -> bool:
    """Give compilations and passes their host spans. False, with nothing changed, for another run's profile."""
    spans = [span for span in profile.spans if span.device == "TINY" and span.end_ns is not None]
    waiting_groups: defaultdict[str | None, deque[Group]] = defaultdict(deque)
    for group in groups:
        waiting_groups[_identity(group.key)].append(group)
    waiting_steps = {group: deque(group.steps) for group in groups}

    found: dict[Group | TrackedPass, Span] = {}
    active: list[Group] = []
    newest = groups[:1]
    for span in spans:
        while active and (found[active[-1]].end_ns or 0) <= span.start_ns:
            active.pop()
        if span.key is None:
            # tinygrad files a pass under the running compilation, or else under the one that began last.
            for group in active[-1:] + newest:
                if waiting_steps[group] and waiting_steps[group][0].name == span.name:
                    found[waiting_steps[group].popleft()] = span
                    break
        elif (identity := _identity(span.key)) and not span.name.startswith("compile "):
            if not waiting_groups[identity]:
                return False
            newest = [waiting_groups[identity].popleft()]
            found[newest[0]] = span
            active += newest
    if groups and not found:
        return False

    own_times = dict(self_times((n, s.start_ns, (s.end_ns or 0) - s.start_ns) for n, s in enumerate(found.values())))
    for n, (item, span) in enumerate(found.items()):
        item.span = span
        if isinstance(item, TrackedPass):
            item.self_ns = own_times[n]
    return True


def _identity(key: Key) -> str | None:
    first = key.keys[0] if key.keys else None
    return first if isinstance(first, str) else None
