"""What the NAME of `show` and `blame` stands for: one kernel or schedule, with its compilation."""

import sqlite3
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from tracedb.analysis.histories import history_of
from tracedb.analysis.history import History
from tracedb.errors import NoMatchError
from tracedb.model.kernels import KernelCode, read_code
from tracedb.model.lines import UserLine, has_unknown_lines, kernel_lines
from tracedb.model.nodes import StoredNodes
from tracedb.model.passes import CallingFrame, Compilation, compilation_by_id, stack_of
from tracedb.model.runs import run_facts
from tracedb.query.names import EXACT, Entry, Match, Names
from tracedb.query.numbering import numbered
from tracedb.store.runs import Run, all_runs, find_run
from tracedb.text import listed

_MOST_LINES = 4


class _Choice(NamedTuple):
    match: Match
    entry: Entry
    compilation: Compilation | None


class Subject:
    """`compiled` passes over what has no passes, such as a kernel that is known from a profile alone."""

    def __init__(self, connection: sqlite3.Connection, name: str, run: str | int | None, *, compiled: bool) -> None:
        self.connection = connection
        self._stored = StoredNodes(connection)
        runs = all_runs(connection) if run in (None, "all") else [find_run(connection, str(run))]
        if not runs:
            raise NoMatchError("the database has no runs. Add one with `tracedb ingest`.")
        names = Names(connection, runs)
        nth = None
        # Read only as far as they are needed, since a file can have hundreds of runs.
        if not (best := next(matches := names.each_match(name), None)):
            name, nth = numbered(name)
            best = next(matches := names.each_match(name), None)
        if not best:
            where = f"run {runs[0].name}" if len(runs) == 1 else "any run"
            raise NoMatchError(f'no kernel matches "{name}" in {where}. {names.suggestion(name)}')
        for match in chain([best], matches):
            everything = [
                _Choice(match, entry, None if one is None else compilation_by_id(connection, match.run, one))
                for entry, one in names.choices(match)
            ]
            if choices := [found for found in everything if found.compilation or not compiled]:
                break
        else:
            from tracedb.recorders.registry import advice

            how = advice([run_facts(connection, best.run.id).recorder], "pass") or ""
            raise NoMatchError(f'"{name}" matches {best}, which has no passes. {how}'.rstrip())
        if nth and nth > len(choices):
            raise NoMatchError(f'"{name}" has only {len(choices)} to choose from in run {match.run.name}.')
        chosen = choices[(nth or 1) - 1]
        self.run: Run = match.run
        self.name, self._compilation = chosen.entry.name, chosen.compilation
        self.kernel_id = chosen.entry.id if chosen.entry.kind == "kernel" else None
        self.alternatives = [] if nth else [f"{name}#{n}" for n in range(2, len(choices) + 1)]
        # One log can follow a kernel through several languages, as Triton's does from MLIR to LLVM.
        later = [other.compilation for other in choices if other.entry is chosen.entry and not nth]
        self._stages = {one.language: one for one in reversed(later) if one}
        self.notes = self._notes(name, chosen, choices, nth, len(runs) > 1)
        if nth and (elsewhere := everything.index(chosen) + 1) != nth:
            self.notes.append(f'Only those with passes are counted here. Elsewhere this is "{name}#{elsewhere}".')

    @cached_property
    def history(self) -> History:
        if self._compilation is None:
            raise NoMatchError(f"{self.name} has no passes in run {self.run.name}.")
        return self._history(self._compilation)

    def stages(self) -> list[History]:
        """The history, and those that carry it on in other languages."""
        others = (one for one in sorted(self._stages.values()) if one != self._compilation)
        return [self.history, *map(self._history, others)]

    def turn_to_pass(self, reference: str | int) -> None:
        """Make `history` the first of the stages to have such a pass."""
        for history in self.stages():
            with suppress(NoMatchError):
                history.find_passes(reference)
                self.history = history
                return

    @property
    def has_passes(self) -> bool:
        return self._compilation is not None

    @cached_property
    def code(self) -> KernelCode | None:
        return None if self.kernel_id is None else read_code(self.connection, self.kernel_id)

    @cached_property
    def lines(self) -> list[UserLine]:
        return [] if self.kernel_id is None else kernel_lines(self.connection, self.kernel_id)

    def line_notes(self) -> list[str]:
        """The user's lines that a kernel computes. Where they are not known, the line that had it compiled."""
        caller = self._compilation.caller if self._compilation else None
        if self.kernel_id is None:
            is_schedule = self._compilation and self._compilation.schedule_id
            return [f"The schedule was caused by {caller}"] if caller and is_schedule else []
        if not self.lines:
            return ["The kernel's lines are not known." + (f" It was compiled for {caller}" if caller else "")]
        shown = self.lines if len(self.lines) <= _MOST_LINES + 1 else self.lines[:_MOST_LINES]
        notes = [f"    {line.place}" + (f": {line.code}" if line.code else "") for line in shown]
        if rest := len(self.lines) - len(shown):
            notes.append(f"    and {rest:,} more, which `show NAME lines` prints")
        if has_unknown_lines(self.connection, self.kernel_id):
            notes.append("    and ops whose lines are not known")
        return ["The kernel computes:", *notes]

    def stack(self) -> list[CallingFrame]:
        return stack_of(self.connection, self.history.compilation)

    def _history(self, compilation: Compilation) -> History:
        return history_of(self.connection, compilation, self._stored)

    def _notes(
        self, name: str, chosen: _Choice, choices: list[_Choice], nth: int | None, several_runs: bool
    ) -> list[str]:
        notes = []
        if chosen.match.tier != EXACT or several_runs or nth:
            what = "From" if name == self.name else f'"{name}" is {self.name} in'
            notes.append(f"{what} run {self.run.name}.")
        if len(choices) > 1 and not nth:
            mixed = len({other.compilation and other.compilation.language for other in choices}) > 1
            others = [
                f'"{name}#{n}" is {other.entry.name}'
                + (
                    f" in {other.compilation.language}"
                    if mixed and other.compilation and other.compilation.language
                    else ""
                )
                for n, other in enumerate(choices[1:], 2)
            ]
            notes.append(f"There are more: {listed(others, 4)}.")
        namesakes = {other.entry.id for other in choices if other.entry.name == self.name}
        if len(namesakes) > 1 and self.code and self.code.options:
            notes.append(f"This one has {self.code.options}. `tracedb query registers` lists each one's options.")
        facts = run_facts(self.connection, self.run.id)
        notes += [f"Run {self.run.name} is synthetic."] if facts.synthetic else []
        return notes + ([f"Run {self.run.name} is partial."] if facts.partial else [])
