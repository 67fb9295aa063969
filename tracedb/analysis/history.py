"""A compilation's passes, and the states of its IR around them. `graphs` and `texts` hold the two kinds of IR."""

import sqlite3
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from tracedb.errors import NoMatchError
from tracedb.ir.lines import Line, split, tally
from tracedb.model.passes import Compilation, Pass, RuleMatch, matches_of, passes_of, stored_text
from tracedb.query.numbering import numbered
from tracedb.text import suggestion

# A graph's root, or a text's hash. Equal states are equal IR.
State = int | str


class Transition(NamedTuple):
    """A change of the compilation's own IR. `made_by` is None where no recorded pass made it.

    `beside` are the passes that ran on other IR since `previous`. `following` is the pass that took the result.
    """

    before: State
    after: State
    made_by: Pass | None
    previous: Pass | None = None
    following: Pass | None = None
    beside: Sequence[Pass] = ()


class History(ABC):
    def __init__(self, connection: sqlite3.Connection, compilation: Compilation) -> None:
        self.connection, self.compilation = connection, compilation
        self.passes = passes_of(connection, compilation.id)
        self.outermost: list[Pass] = []
        uses, so_far = Counter(one.name for one in self.passes), Counter[str]()
        running: list[Pass] = []
        for one in self.passes:
            so_far[one.name] += 1
            one.label = one.name if uses[one.name] == 1 else f"{one.name}#{so_far[one.name]}"
            while running and running[-1].depth >= one.depth:
                running.pop()
            (running[-1].nested if running else self.outermost).append(one)
            running.append(one)

    @abstractmethod
    def before(self, one: Pass) -> State | None:
        """The IR that a pass was given. None where that is not known."""

    @abstractmethod
    def after(self, one: Pass) -> State | None:
        """The IR that it made."""

    @abstractmethod
    def caveat(self, one: Pass) -> str | None:
        """Why the IR around a pass is missing or not exact."""

    @abstractmethod
    def lines(self, state: State) -> list[str]: ...

    @abstractmethod
    def diff(self, before: State, after: State, made_by: Pass | None) -> list[Line]: ...

    @abstractmethod
    def transitions(self) -> list[Transition]:
        """The way from the compilation's input to its result."""

    @abstractmethod
    def finder(self, op: str) -> Callable[[State], bool]:
        """A test for whether a state has an op."""

    @abstractmethod
    def uses(self, op: str, state: State) -> Collection[object]:
        """Where a state has the op, in a form that can be looked for in another state."""

    @abstractmethod
    def ops(self) -> Collection[str]:
        """Ops to suggest."""

    def size(self, state: State) -> int | None:
        """How many nodes it has. None for a text."""
        return None

    def count_changes(self, before: State, after: State, made_by: Pass) -> tuple[int, int]:
        """The lines that a pass added and removed."""
        return tally(self.diff(before, after, made_by))

    def matches(self, one: Pass) -> list[RuleMatch]:
        return matches_of(self.connection, one.id)

    def content(self, digest: str | None) -> str | None:
        return stored_text(self.connection, digest)

    def find_passes(self, reference: str | int) -> list[Pass]:
        """The passes with this number, label or name, else with this in their name. `name#2` takes the second."""
        wanted = str(reference).strip()
        if found := [one for one in self.passes if wanted in (str(one.seq), one.label)]:
            return found
        if wanted.isdecimal():
            raise NoMatchError(
                f"{self.compilation.name} has no pass {wanted}: they go from 0 to {len(self.passes) - 1}."
            )
        name, nth = numbered(wanted)
        folded = name.lower()
        found = [one for one in self.passes if folded in _short_names(one.name.lower())]
        found = found or [one for one in self.passes if folded in one.name.lower()]
        if not found:
            names = [one.name for one in self.passes]
            raise NoMatchError(f'no pass of {self.compilation.name} matches "{name}". {suggestion(name, names)}')
        if nth and nth > len(found):
            raise NoMatchError(f'"{name}" matches only {len(found)} of the passes of {self.compilation.name}.')
        return [found[nth - 1]] if nth else found


def failure_notes(passes: Iterable[Pass]) -> list[str]:
    notes = []
    for one in passes:
        if one.error:
            notes += [f"The compilation failed at {one.label}:", *(f"    {line}" for line in split(one.error))]
    return notes


def _short_names(name: str) -> set[str]:
    """`tl.Simplify` is also `Simplify`, `GVNPass` is `GVN`, and `CSE (cse)` is either part."""
    title, _, flag = name.removesuffix(")").rpartition(" (")
    return {name, name.rpartition(".")[2], name.removesuffix("pass"), title, flag} - {""}
