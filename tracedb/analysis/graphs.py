"""The history of a compilation whose IR is a graph. Only inputs and matches are stored; outputs are replayed."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from tracedb.analysis.history import History, State, Transition
from tracedb.ir.lines import Line
from tracedb.ir.printing import count_changes, graph_diff, graph_lines
from tracedb.ir.replay import Replayed, replay
from tracedb.ir.vocabulary import PROGRAM, op_name
from tracedb.model.nodes import StoredNodes
from tracedb.model.passes import Compilation, Pass, RuleMatch, rewritten_nodes


class GraphHistory(History):
    def __init__(self, connection: sqlite3.Connection, compilation: Compilation, stored: StoredNodes) -> None:
        super().__init__(connection, compilation)
        self.stored, self.nodes = stored, stored.nodes
        self._replayed: dict[Pass, Replayed] = {}
        self._members = lru_cache(maxsize=16)(self.nodes.members)

    def before(self, one: Pass) -> int | None:
        return None if one.input_id is None else self.stored.load(one.input_id)

    def after(self, one: Pass) -> int | None:
        return self._replay(one).root

    def caveat(self, one: Pass) -> str | None:
        return self._replay(one).caveat

    def replay_until(self, one: Pass, rewrites: int | None) -> Replayed:
        """The graph once so many of a pass's rewrites have been applied."""
        if (root := self.before(one)) is None:
            return Replayed(None, {}, "its graph was not recorded")
        matched = rewritten_nodes(self.connection, one.id)[:rewrites] if one.rewrites else []
        if len(ids := [node for pair in matched for node in pair if node is not None]) < 2 * len(matched):
            return Replayed(None, {}, "the nodes of its rewrites were not recorded, so it cannot be replayed")
        numbers = self.stored.load_all(ids)
        return replay(
            self.nodes, root, list(zip(numbers[::2], numbers[1::2], strict=True)), (one.traversal or "").split()
        )

    def size(self, state: State) -> int:
        """How many nodes a graph has."""
        return len(self._members(int(state)))

    def count_changes(self, before: State, after: State, made_by: Pass) -> tuple[int, int]:
        return count_changes(self.nodes, int(before), int(after), self._replay(made_by).became, self._members)

    def sides(self, match: RuleMatch) -> tuple[int, int] | None:
        if match.before is None or match.after is None:
            return None
        return self.stored.load(match.before), self.stored.load(match.after)

    def lines(self, state: State) -> list[str]:
        return graph_lines(self.nodes, int(state))

    def diff(self, before: State, after: State, made_by: Pass | None) -> list[Line]:
        return graph_diff(self.nodes, int(before), int(after), self._replay(made_by).became if made_by else {})

    def finder(self, op: str) -> Callable[[State], bool]:
        has_op = self.nodes.finder(op_name(op))
        return lambda state: has_op(int(state))

    def uses(self, op: str, state: State) -> Collection[object]:
        name = op_name(op)
        return {node for node in self.nodes.members(int(state)) if self.nodes.heads[node].op.upper() == name}

    def ops(self) -> Collection[str]:
        return dict.fromkeys(head.op for head in reversed(self.nodes.heads))

    def transitions(self) -> list[Transition]:
        own = [one for one in self.outermost if not (one.afterwards or one.aside)]
        start = self.before(own[0]) if own else None
        return list(self._steps(own, self._line(own, start), start))

    def transitions_to(self, ast: int | None) -> Iterator[Transition]:
        """A schedule's steps as far as the graph that the kernels were cut from. Each is replayed when reached."""
        enclosing = next((one for one in self.outermost if any(inner.wraps for inner in one.nested)), None)
        return self._inner_steps(enclosing, ast) if enclosing else iter(self.transitions())

    def last_program(self) -> int | None:
        """The program that the compilation made, or the one that it had when it failed."""
        failed = next((one for one in self.passes if one.error and one.rewrites), None)
        if failed and (sides := self.sides(self.matches(failed)[-1])):
            roots: Iterable[int | None] = sides[:1]
        else:
            roots = (self.after(one) for one in reversed(self.outermost) if not one.afterwards)
        return next((root for root in roots if root is not None and self.nodes[root].op == PROGRAM), None)

    def _replay(self, one: Pass) -> Replayed:
        if one not in self._replayed:
            if one.wraps and (line := list(self._chain(one))):
                caveat = (
                    "it only calls other passes, so its output is the last one's; the compiler's viewer shows its input"
                )
                self._replayed[one] = Replayed(self.after(line[-1]), {}, caveat)
            else:
                self._replayed[one] = self.replay_until(one, None)
        return self._replayed[one]

    def _steps(self, siblings: Sequence[Pass], line: Iterable[Pass], state: State | None) -> Iterator[Transition]:
        previous_seq, last = -1, None
        for one in line:
            if (before := self.before(one)) is None:
                continue
            beside = [other for other in siblings if previous_seq < other.seq < one.seq]
            if state is not None and state != before:
                yield Transition(state, before, None, last, one, beside)
            state, previous_seq, last = before, one.seq, one
            for step in self._inner_steps(one, None):
                yield step
                state, last = step.after, step.made_by or last
            if last is one or not one.wraps:
                after = self.after(one)
                yield Transition(state, state if after is None else after, one, beside=beside)
                state, last = state if after is None else after, one

    def _inner_steps(self, one: Pass, ast: int | None) -> Iterator[Transition]:
        if one.wraps:
            yield from self._steps(one.nested, self._chain(one), self.before(one))
            return
        wrappers = [inner for inner in one.nested if inner.wraps]
        if len(wrappers) > 1 and ast is not None:  # a schedule can lower several functions
            wrappers = [inner for inner in wrappers if self._holds(self.after(inner), ast)] or wrappers
        if wrappers and (start := self.before(wrappers[0])) is not None and (outer := self.before(one)) is not None:
            yield Transition(outer, start, one)  # it picked the body out of its call
            yield from self._inner_steps(wrappers[0], None)

    def _chain(self, wrapper: Pass) -> Iterator[Pass]:
        """The passes in a wrapper that hand its graph along. One that a later pass takes no notice of is left out."""
        state, waiting = self.before(wrapper), wrapper.nested
        while waiting:
            n = 0 if self.before(waiting[0]) == state else self._taker(waiting, state)
            yield waiting[n]
            state, waiting = self.after(waiting[n]), waiting[n + 1 :]

    def _taker(self, passes: Sequence[Pass], state: int | None) -> int:
        """The place of the first pass to be given this graph, else 0."""
        # Equal graphs are stored once, so a match among those already read saves reading the others.
        read = (n for n, one in enumerate(passes) if state is not None and self.stored.if_loaded(one.input_id) == state)
        return next(chain(read, (n for n, one in enumerate(passes) if self.before(one) == state)), 0)

    def _holds(self, root: int | None, ast: int) -> bool:
        body = self.nodes.sources[ast]
        return root is not None and any(self.nodes.sources[node] == body for node in self.nodes.members(root))

    def _line(self, siblings: Sequence[Pass], start: State | None) -> list[Pass]:
        """The passes that hand one graph along, found backwards, since a search tries many ways from one graph."""

        def feeder(n: int) -> int | None:
            given = self.before(siblings[n])
            return next((m for m in reversed(range(n)) if self.after(siblings[m]) == given), None)

        def connected(n: int) -> bool:
            return self.before(siblings[n]) == start or feeder(n) is not None

        def alike(m: int, n: int) -> bool:
            roots = [self.nodes[root] for root in map(self.before, (siblings[m], siblings[n])) if root is not None]
            return len({(root.op, root.arg is None) for root in roots}) == 1

        line = []
        at = next((n for n in reversed(range(len(siblings))) if connected(n) or alike(0, n)), None)
        while at is not None:
            line.append(siblings[at])
            earlier = feeder(at)
            if earlier is None and self.before(siblings[at]) != start:
                earlier = next((m for m in reversed(range(at)) if alike(m, at) or connected(m)), None)
            at = earlier
        return line[::-1]
