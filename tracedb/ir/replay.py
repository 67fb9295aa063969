"""Rebuilding the graph that a pass made, from its input and the matches that it recorded."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from tracedb.ir.nodes import Nodes, SharedHead
from tracedb.ir.uop.types import derived_type, may_change_type
from tracedb.ir.vocabulary import CALLS, calls_a_body


class Replayed(NamedTuple):
    """`became` says what each node of the input turned into. `root` is None where the matches give no graph."""

    root: int | None
    became: Mapping[int, int]
    caveat: str | None = None


class _Loop(Exception):
    pass


def replay(nodes: Nodes, root: int, matches: Sequence[tuple[int, int]], traversal: Collection[str]) -> Replayed:
    """Apply all the matches in one visit of the graph, as the pass did.

    `traversal` may hold bottom_up (a node is matched before its sources), walk (a result is not visited again),
    enter_calls, and retypes (a node's type follows those of its sources).
    """
    if not matches:
        return Replayed(root, {})
    visit = _Visit(nodes, {before: after for before, after in matches if before != after}, traversal)
    try:
        result = visit.run(root)
    except _Loop:
        return Replayed(None, {}, "its rewrites form a loop when they are applied together, so it cannot be replayed")
    caveat = None
    if visit.untyped:
        caveat = f"the type of {', '.join(sorted(visit.untyped))} could not be worked out, and is shown as before"
    elif visit.matches_its_own_results(result):
        caveat = "its results hold nodes that it matched; the compiler's viewer can rewrite those a second time"
    return Replayed(result, visit.became, caveat)


class _Visit:
    def __init__(self, nodes: Nodes, replacements: dict[int, int], traversal: Collection[str]) -> None:
        self._nodes, self._replacements = nodes, replacements
        self._once, self._retypes = "walk" in traversal, "retypes" in traversal
        self._sources_first = self._once and "bottom_up" not in traversal
        self._enters_calls = "enter_calls" in traversal
        self.became: dict[int, int] = {}
        self.untyped: set[str] = set()
        self._retyped: set[int] = set()

    def run(self, root: int) -> int:
        # This loop is most of what `show` and `blame` cost, so it calls little.
        heads, sources, add = self._nodes.heads, self._nodes.sources, self._nodes.add
        became, replacements, retyped, once = self.became, self._replacements, self._retyped, self._once
        result_of = became.__getitem__
        # Nodes that need no visit of their own, since they turn into what another node turns into.
        turns_into = {} if self._sources_first else dict(replacements)
        # The way down to the node in hand: each node, and the rest of what the one above it needs.
        path: list[tuple[int, Iterator[int]]] = []
        entered: set[int] = set()
        needed = iter((root,))
        while True:
            for number in needed:
                if number in became:
                    continue
                if number in turns_into:
                    needs: tuple[int, ...] = () if once else (turns_into[number],)
                elif (needs := sources[number]) and heads[number].op in CALLS and self._skips_body(number):
                    became[needs[0]] = needs[0]
                if number in entered and any(other not in became for other in needs):
                    raise _Loop
                entered.add(number)
                path.append((number, needed))
                needed = iter(needs)
                break
            else:
                if not path:
                    return became[root]
                number, needed = path.pop()
                if number in became:
                    continue
                if number in turns_into:
                    self._settle(number, turns_into[number] if once else became[turns_into[number]])
                    continue
                result, old = number, sources[number]
                if (new := tuple(map(result_of, old))) != old:
                    head = heads[number] if retyped.isdisjoint(old) else self._new_head(number)
                    result = add(head, new)
                if self._sources_first:
                    self._settle(number, replacements.get(result, result))
                elif once or result == number:
                    became[number] = result
                elif result in turns_into or result in became or heads[number].op in CALLS:
                    turns_into[number] = result
                    path.append((number, needed))
                    needed = iter((result,))
                else:  # its sources are final and no rule matched it, so it is final too
                    became[number] = became[result] = result

    def matches_its_own_results(self, result: int) -> bool:
        """The viewer applies all matches so far after each one, which is harmless unless a result can match again."""
        several = self._sources_first and len(self._replacements) > 1
        return several and not self._replacements.keys().isdisjoint(self._nodes.members(result))

    def _skips_body(self, call: int) -> bool:
        """A pass leaves the body of a call alone, unless it says otherwise."""
        heads = self._nodes.heads
        return not self._enters_calls and calls_a_body(heads[call].op, heads[self._nodes.sources[call][0]].op)

    def _settle(self, number: int, result: int) -> None:
        self.became[number] = result
        if self._retypes and self._nodes.heads[number].dtype != self._nodes.heads[result].dtype:
            self._retyped.add(number)

    def _new_head(self, number: int) -> SharedHead:
        """With the type that follows from its sources' new types."""
        heads, old = self._nodes.heads, self._nodes.sources[number]
        head = heads[number]
        was, now = [heads[source].dtype for source in old], [heads[self.became[source]].dtype for source in old]
        if not may_change_type(head.op, was, now):
            return head
        if (derived := derived_type(head.op, head.dtype, now)) is None:
            self.untyped.add(head.op)
        elif derived != head.dtype:
            self._retyped.add(number)
        return self._nodes.head(head.op, derived or head.dtype, head.arg, head.tag)
