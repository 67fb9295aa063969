"""Where two compilations part, and which rule parted them."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from tracedb.analysis.diff.rule_keys import RuleKeys
from tracedb.analysis.graphs import GraphHistory
from tracedb.analysis.history import History, State, Transition
from tracedb.ir.lines import Line, diff, essential, near_changes
from tracedb.ir.nodes import Nodes
from tracedb.ir.printing import graph_diff
from tracedb.ir.source_lines import without_debug_information
from tracedb.ir.vocabulary import DESCRIPTIVE, STAGE, without_device
from tracedb.model.passes import Pass, RuleMatch
from tracedb.query.result import Row

INPUT = "(input)"


class Compiled(NamedTuple):
    """A compilation, and the way through it that is compared."""

    history: History
    transitions: list[Transition]
    symbol: str = ""
    options: str | None = None


class Lead(NamedTuple):
    """A pass to look at on one side, and perhaps a rule in it, as that side names it."""

    compilation_id: int
    compilation: str
    seq: int
    label: str
    rule: str | None = None


class Divergence(NamedTuple):
    """`lines` gives the diff of the IR there, which is long work for a large graph.

    `passes` has each side's pass at that IR, and `rule_passes` the one in which the row's rule fired, if it did.
    """

    row: Row
    lines: Callable[[], list[Line]]
    passes: Sequence[Lead] = ()
    rule_passes: Sequence[Lead | None] = ()


class _Cause(NamedTuple):
    """The number of the rule that parted the sides, and the side and the pass in which it did."""

    key: int
    how: str
    side: int
    made_in: Pass


def divergence(a: Compiled, b: Compiled, rules: RuleKeys, *, lasting: bool = False) -> Divergence | None:
    """The first difference, or with `lasting` the first that does not go away again. None where there is none."""
    return _Comparison(a, b, rules).find(lasting)


class _Comparison:
    def __init__(self, a: Compiled, b: Compiled, rules: RuleKeys) -> None:
        self._sides, self._rules = (a, b), rules
        shapes: dict[Hashable, int] = {}
        self._identity = [_identities(side, shapes) for side in (a, b)]

    def find(self, lasting: bool) -> Divergence | None:
        a, b = self._sides
        if (a.history.compilation.language, type(a.history)) != (b.history.compilation.language, type(b.history)):
            return Divergence(self._row("the compilers differ"), list)
        ours, theirs = ([step for step in side.transitions if step.made_by] for side in (a, b))
        if not (ours and theirs):
            return Divergence(self._row("the IR was not recorded"), list)
        if lasting:
            if not self._differ(ours[-1].after, theirs[-1].after):
                return None
            alike = (
                at
                for at in reversed(_aligned(ours, theirs))
                if not self._differ(ours[at[0]].before, theirs[at[1]].before)
            )
            i, j = next(alike, (0, 0))
            ours, theirs = ours[i:], theirs[j:]
        if self._differ(ours[0].before, theirs[0].before):
            return self._at(self._row(INPUT), ours[0].before, theirs[0].before, (ours[0], theirs[0]))
        last, done = INPUT, (0, 0)
        for i, j in _aligned(ours, theirs):
            x, y = ours[i], theirs[j]
            assert x.made_by and y.made_by
            # Where only one side has a stage's own passes, just the stage's results can be compared.
            whole_stage = x.made_by.unit == STAGE and (i == done[0]) != (j == done[1])
            if not whole_stage and self._differ(x.before, y.before):
                # Passes that only one side ran are part of what happened here: an optimisation can be a pass.
                row = self._row_between(f"between {last} and {y.made_by.label}", ours[done[0] : i], theirs[done[1] : j])
                return self._at(
                    row, x.before, y.before, (_first_change(ours, done[0], i), _first_change(theirs, done[1], j))
                )
            if self._differ(x.after, y.after):
                # A pass can apply what the passes before it worked out on graphs of their own.
                ran = [_with_nested([*step.beside, made_by]) for step, made_by in ((x, x.made_by), (y, y.made_by))]
                cause = self._cause(ran)
                row = self._row(y.made_by.label, ran, cause)
                for side, one in (("a", x.made_by), ("b", y.made_by)):
                    row |= {f"{side}_seq": one.seq, f"{side}_pass_options": one.options}
                return self._at(row, x.after, y.after, (x, y))._replace(rule_passes=self._fired(ran, cause))
            last, done = y.made_by.label, (i + 1, j + 1)
        if self._differ(ours[-1].after, theirs[-1].after):
            row = self._row_between(f"after {last}", ours[done[0] :], theirs[done[1] :])
            steps = [_first_change(own, at, len(own)) for own, at in zip((ours, theirs), done, strict=True)]
            return self._at(row, ours[-1].after, theirs[-1].after, steps)
        return None

    def _differ(self, ours: State, theirs: State) -> bool:
        return self._identity[0](ours) != self._identity[1](theirs)

    def _at(self, row: Row, ours: State, theirs: State, steps: Sequence[Transition]) -> Divergence:
        a, b = (side.history for side in self._sides)
        leads = [self._lead(side, step.made_by) for side, step in enumerate(steps) if step.made_by]
        return Divergence(row, cache(lambda: _changes(a, ours, b, theirs)), leads)

    def _lead(self, side: int, one: Pass, rule: str | None = None) -> Lead:
        compilation = self._sides[side].history.compilation
        return Lead(compilation.id, compilation.name, one.seq, one.label, rule)

    def _fired(self, ran: list[list[Pass]], cause: _Cause | None) -> list[Lead | None]:
        """On the cause's side its very pass, and on the other the first in which the same rule fired."""

        def lead(side: int, key: int, passes: list[Pass]) -> Lead | None:
            own = (found for found in self._matches(side, passes) if self._rules.key[side][found[1].rule_id] == key)
            return next((self._lead(side, one, match.rule) for one, match in own), None)

        return [lead(n, cause.key, [cause.made_in] if n == cause.side else ran[n]) for n in (0, 1)] if cause else []

    def _matches(self, side: int, passes: Sequence[Pass]) -> list[tuple[Pass, RuleMatch]]:
        return [(one, match) for one in passes if one.rewrites for match in self._sides[side].history.matches(one)]

    def _row_between(self, place: str, *alone: list[Transition]) -> Row:
        passes = [[step.made_by for step in steps if step.made_by] for steps in alone]
        names = [[one.name for one in own] for own in passes]
        return self._row(place, passes) | {"a_only_passes": names[0], "b_only_passes": names[1]}

    def _row(self, place: str, passes: Sequence[Sequence[Pass]] = ((), ()), cause: _Cause | None = None) -> Row:
        a, b = self._sides
        counts: defaultdict[int, list[int]] = defaultdict(lambda: [0, 0])
        for side, own in enumerate(passes):
            for _, match in self._matches(side, _with_nested(own)):
                counts[self._rules.key[side][match.rule_id]][side] += 1
        return {
            "pass": place,
            "a_seq": None,
            "b_seq": None,
            "a_options": a.options,
            "b_options": b.options,
            "a_only_passes": [],
            "b_only_passes": [],
            "rules": self._rules.differing(counts, first=cause.key if cause else None),
            "a_pass_options": None,
            "b_pass_options": None,
            "a_compilation": a.history.compilation.name,
            "b_compilation": b.history.compilation.name,
            "b_compilation_id": b.history.compilation.id,
            "in_schedule": b.history.compilation.schedule_id is not None,
            "rule": cause and self._rules.rule[cause.key].name,
            "rule_text": cause and self._rules.rule[cause.key].text,
            "rule_fired": cause and cause.how,
        }

    def _cause(self, ran: list[list[Pass]]) -> _Cause | None:
        """The first rewrite of a node that both sides had, and that the other side did not rewrite likewise.

        Most rewrites that differ only follow from that one: they match nodes that the other side never had.
        """
        matches = [self._matches(side, own) for side, own in enumerate(ran)]
        done = [list(self._rewrites(side, own)) for side, own in enumerate(matches)]
        found = []
        for side, other in ((0, 1), (1, 0)):
            had = self._nodes_had(other, ran[other], [match for _, match in matches[other]])
            did = {rewrite for _, rewrite in done[other]}
            matched = {(key, before) for key, before, _ in did}
            for n, (one, (key, before, after)) in enumerate(done[side]):
                if before in had and (key, before, after) not in did:
                    how = "with another result" if (key, before) in matched else f"only in {'AB'[side]}"
                    found.append((key not in self._rules.one_sided, n, _Cause(key, how, side, one)))
        return min(found)[2] if found else None

    def _rewrites(
        self, side: int, matches: list[tuple[Pass, RuleMatch]]
    ) -> Iterator[tuple[Pass, tuple[int, Hashable, Hashable]]]:
        history, identity = self._sides[side].history, self._identity[side]
        for one, match in matches:
            if isinstance(history, GraphHistory) and (nodes := history.sides(match)):
                yield one, (self._rules.key[side][match.rule_id], identity(nodes[0]), identity(nodes[1]))

    def _nodes_had(self, side: int, passes: list[Pass], matches: list[RuleMatch]) -> set[Hashable]:
        if not isinstance(history := self._sides[side].history, GraphHistory):
            return set()
        roots = [root for one in passes for root in (history.before(one), history.after(one)) if root is not None]
        roots += [node for match in matches for node in history.sides(match) or ()]
        return set(map(self._identity[side], history.nodes.members(*roots)))


def _aligned(ours: list[Transition], theirs: list[Transition]) -> list[tuple[int, int]]:
    first, second = ([step.made_by.name for step in steps if step.made_by] for steps in (ours, theirs))
    runs = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    return [(i + n, j + n) for i, j, size in runs for n in range(size)]


def _first_change(steps: list[Transition], start: int, end: int) -> Transition:
    """Of the steps that only one side took. Without one, the step that took their result, or else the last."""
    return next((step for step in steps[start:end] if step.before != step.after), steps[min(end, len(steps) - 1)])


def _with_nested(passes: Sequence[Pass]) -> list[Pass]:
    found, waiting = set(), list(passes)
    while waiting:
        found.add(one := waiting.pop())
        waiting += one.nested
    return sorted(found, key=lambda one: one.seq)


def _identities(side: Compiled, shapes: dict[Hashable, int]) -> Callable[[State], Hashable]:
    """What is equal for two states of either side that are the same IR. The sides share `shapes`."""
    if not isinstance(history := side.history, GraphHistory):
        return cache(lambda state: essential(_text(side, state), history.compilation.language))
    nodes, plain = history.nodes, cache(without_device)
    numbers: list[int] = []

    def identity(state: State) -> int:
        for number in range(len(numbers), int(state) + 1):
            op, dtype, arg, tag, sources = nodes[number]
            head = op if op in DESCRIPTIVE else (op, dtype, plain(arg or ""), tag)
            numbers.append(shapes.setdefault((head, *map(numbers.__getitem__, sources)), len(shapes)))
        return numbers[int(state)]

    return identity


def _text(side: Compiled, state: State) -> str:
    """Without the kernel's own name, as two kernels of one run can be compared."""
    # A compiler can name a kernel after the function that it was split from, which earlier passes ran on.
    units = {unit for one in side.history.passes if one.unit for unit in one.unit.split(", ")}
    name = min((unit for unit in units if side.symbol.startswith(f"{unit}_")), key=len, default=side.symbol)
    text = side.history.content(str(state)) or ""
    text = without_debug_information(text) if STAGE in units else text
    return re.sub(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", "NAME", text) if name else text


def _changes(a: History, ours: State, b: History, theirs: State) -> list[Line]:
    if not (isinstance(a, GraphHistory) and isinstance(b, GraphHistory)):
        texts = [history.content(str(state)) or "" for history, state in ((a, ours), (b, theirs))]
        return list(near_changes(diff(texts[0], texts[1], a.compilation.language), 1))
    together = Nodes()
    roots = [together.adopt(a.nodes, int(ours)), together.adopt(b.nodes, int(theirs))]
    return list(near_changes(graph_diff(together, roots[0], roots[1], {}), 1))
