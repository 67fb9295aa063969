"""Comparing the code of two runs: kernels' sources, and where their compilations or their schedules part."""

from collections.abc import Iterator
from functools import cached_property

from tracedb.analysis.diff.divergence import INPUT, Compiled, Divergence, divergence
from tracedb.analysis.diff.rule_keys import RuleKeys
from tracedb.analysis.diff.sides import Member
from tracedb.analysis.graphs import GraphHistory
from tracedb.analysis.histories import history_of, history_of_kernel
from tracedb.ir.lines import Line, diff
from tracedb.model.kernels import instructions, read_code
from tracedb.model.passes import Compilation, compilations, first_schedule


class CodeComparer:
    """Keep one for a pair of runs: their kernels share schedules, which are compared once."""

    def __init__(self, a: Member, b: Member) -> None:
        self._members = a, b
        self._schedules: dict[tuple[int, int], Divergence | None] = {}

    @cached_property
    def rules(self) -> RuleKeys:
        return RuleKeys(*self._members)

    def source(self, side: int, kernel_id: int | None) -> str:
        """Without a source, the disassembly. Empty where a run has neither, or lacks the kernel."""
        if kernel_id is None:
            return ""
        connection = self._members[side].engine.connection
        source = read_code(connection, kernel_id).source
        return source or "\n".join(text for _, text in instructions(connection, kernel_id))

    def source_diff(self, a_id: int | None, b_id: int | None) -> list[Line] | None:
        """Every line of both sources, marked. None unless both runs have one."""
        ours, theirs = self.source(0, a_id), self.source(1, b_id)
        return diff(ours, theirs) if ours and theirs else None

    def where_kernels_part(self, a_id: int | None, b_id: int | None) -> tuple[bool, Divergence | None]:
        """Whether both runs have the passes to tell, and the place. An added or removed kernel has one id."""
        ours, theirs = (self._compiled(side, kernel_id) for side, kernel_id in enumerate((a_id, b_id)))
        own = divergence(ours, theirs, self.rules) if ours and theirs else None
        if ours and theirs and not (own and own.row["pass"] == INPUT):
            return True, own
        if not own and None not in (a_id, b_id):
            return False, None
        # What a kernel starts from, and whether there is such a kernel at all, is its schedule's doing.
        a, b = (
            None if kernel_id is None else first_schedule(member.engine.connection, member.run, kernel_id)
            for member, kernel_id in zip(self._members, (a_id, b_id), strict=True)
        )
        outer = self.where_schedules_part(a, b) if not own or (a and b) else None
        if own and outer and outer.row["pass"] == INPUT:
            outer = own._replace(row=outer.row)  # the kernels' own inputs are the shorter way to see how
        return bool(outer or own), outer or own

    def where_schedules_part(self, a: Compilation | None, b: Compilation | None) -> Divergence | None:
        """A schedule that is left out, or was given another graph, is looked for in its run."""
        tried = []
        for ours, theirs in dict.fromkeys(self._schedule_pairs(a, b)):
            found = self.schedules(ours, theirs)
            if not found or found.row["pass"] != INPUT:
                return found
            tried.append(found)
        return tried[0] if tried else None

    def schedules(self, a: Compilation, b: Compilation) -> Divergence | None:
        if (a.id, b.id) not in self._schedules:
            sides = []
            for member, compilation in zip(self._members, (a, b), strict=True):
                history = history_of(member.engine.connection, compilation)
                way = history.transitions_to(None) if isinstance(history, GraphHistory) else history.transitions()
                sides.append(Compiled(history, list(way)))
            # A schedule's outermost graph numbers its buffers through the whole run, so it often differs for nothing.
            self._schedules[a.id, b.id] = divergence(sides[0], sides[1], self.rules, lasting=True)
        return self._schedules[a.id, b.id]

    def counterparts(self, side: int, schedule: Compilation) -> list[Compilation]:
        """The other run's schedules of the same name, and at the same place in the run."""
        own, others = self._all_schedules[side], self._all_schedules[1 - side]
        place = own.index(schedule)
        return [*[other for other in others if other.name == schedule.name][:1], *others[place : place + 1]]

    def _schedule_pairs(
        self, a: Compilation | None, b: Compilation | None
    ) -> Iterator[tuple[Compilation, Compilation]]:
        if a and b:
            yield a, b
        # Two kernels of one run are in the schedules that they are in.
        if self._members[0].is_same_run(self._members[1]):
            return
        yield from ((other, b) for other in self.counterparts(1, b)) if b else ()
        yield from ((a, other) for other in self.counterparts(0, a)) if a else ()

    @cached_property
    def _all_schedules(self) -> list[list[Compilation]]:
        return [
            [one for one in compilations(member.engine.connection, member.run) if one.schedule_id is not None]
            for member in self._members
        ]

    def _compiled(self, side: int, kernel_id: int | None) -> Compiled | None:
        engine, run = self._members[side]
        if kernel_id is None or not (history := history_of_kernel(engine.connection, run, kernel_id)):
            return None
        code = read_code(engine.connection, kernel_id)
        return Compiled(history, history.transitions(), code.symbol, code.options)
