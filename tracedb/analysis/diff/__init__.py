"""Comparing two runs, or two sets of runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any

from tracedb.analysis.diff import tables
from tracedb.analysis.diff.choosing import chosen_pair, kernels_named, pair_with, references, schedule_named
from tracedb.analysis.diff.code import CodeComparer
from tracedb.analysis.diff.gates import Gate, Gates
from tracedb.analysis.diff.host import both_on_host, fusion_rows, with_fusions
from tracedb.analysis.diff.matching import Pair, pair_up
from tracedb.analysis.diff.schedules import schedule_row, schedule_rows
from tracedb.analysis.diff.sides import NOT_MEASURED, Member, Side
from tracedb.analysis.diff.tables import EMULATED, MIXED, ComparedPair
from tracedb.errors import NoMatchError, TraceDBError
from tracedb.ir.lines import Line, near_changes
from tracedb.model.passes import Compilation, called_kernels, first_with_these_calls
from tracedb.query.notes import TIMING_CAVEATS
from tracedb.query.result import Row

# Each can take a replay of two schedules.
_KERNELS_TRACED_TO_A_CAUSE = 3
_CLEAR = ("slower", "faster", MIXED)


@dataclass
class Diff:
    """What `diff` found, as lists of dicts. `subject` is runs, kernel or schedule.

    `divergence`, `divergence_diff`, `source_diff` and `lines` are filled when one kernel or schedule is compared.
    `rules` are the results of `fail_if`, and `rewrite_rules` are the compiler's. Where `on_host`, nothing ran on a
    device, and the headline's time is that of the ops. A kernel's `reference` is what opens it, as `kernel`.
    """

    a: list[str]
    b: list[str]
    headline: list[Row]
    kernels: list[Row]
    counters: list[Row]
    operations: list[Row] = field(default_factory=list)
    schedules: list[Row] = field(default_factory=list)
    passes: list[Row] = field(default_factory=list)
    settings: list[Row] = field(default_factory=list)
    rules: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    divergence: Row | None = None
    divergence_diff: list[Line] | None = None
    source_diff: list[Line] | None = None
    subject: str = "runs"
    causes: list[Row] = field(default_factory=list)
    rewrite_rules: list[Row] = field(default_factory=list)
    lines: list[Row] = field(default_factory=list)
    memory: list[Row] = field(default_factory=list)
    ranks: list[Row] = field(default_factory=list)
    search: list[Row] = field(default_factory=list)
    fusions: list[Row] = field(default_factory=list)
    on_host: bool = False

    def as_dict(self) -> dict[str, Any]:
        """Everything, as `--format json` prints it."""
        texts = {name: getattr(self, name) for name in ("divergence_diff", "source_diff")}
        return vars(self) | {name: lines and [mark + text for mark, text in lines] for name, lines in texts.items()}


def compare(
    a: Sequence[Member],
    b: Sequence[Member],
    between: Sequence[str],
    kernels: Sequence[str] | int,
    rules: Sequence[Gate],
) -> Diff:
    if (not isinstance(kernels, int) and len(kernels) > 2) or len(between) > 2:
        raise TraceDBError("--kernel and --between each take one name or two.")
    return _Differ(Side(a, between), Side(b, between)).compare(kernels, rules)


def compare_sides(a: Side, b: Side) -> Diff:
    return _Differ(a, b).compare((), ())


class _Differ:
    def __init__(self, a: Side, b: Side) -> None:
        self._a, self._b = a, b
        self._pairs = pair_up(a, b)
        self._compared: list[ComparedPair] = []
        self._comparer = cache(CodeComparer)
        # The first run stands for what a side's compiler did.
        self._code = self._comparer(a.members[0], b.members[0])
        self._notes = list(dict.fromkeys(a.notes + b.notes))

    def compare(self, names: Sequence[str] | int, gates: Sequence[Gate]) -> Diff:
        if isinstance(names, int):
            found = self._kernel(pair_with(names, self._b, self._pairs))
        elif not names:
            found = self._runs()
        elif schedules := self._chosen_schedules(names):
            found = self._schedule(*schedules)
        else:
            found = self._kernel(chosen_pair(names, self._a, self._b, self._pairs, self._notes))
        found.rewrite_rules = self._code.rules.rows()
        if self._code.rules.guessed and found.rewrite_rules:
            self._notes.append(
                "A run lacks the rules' text, so rules whose lines moved were paired by their order and their effect. "
                "`tracedb record` keeps the text."
            )
        found.rules = list(map(Gates(self._a, self._b, self._compared, self._named).check, gates))
        return found

    def _of_pairs(self, subject: str, pairs: Sequence[Pair]) -> Diff:
        a, b = self._a, self._b
        comparisons = sum(bool(pair.a and pair.b) for pair in pairs)
        self._compared = sorted((tables.compare_pair(pair, a, b, comparisons) for pair in pairs), key=_importance)
        self._notes += timing_notes(a, b)
        called = references(a, b)
        for one in self._compared:
            one.row["reference"] = next((called[k] for k in (*one.pair.a, *one.pair.b) if k in called), None)
        return Diff(
            a=[member.run.name for member in a.members],
            b=[member.run.name for member in b.members],
            headline=[],
            kernels=[one.row for one in self._compared],
            counters=[
                row | {name: one.row[name] for name in ("a_kernel_id", "b_kernel_id")}
                for one in self._compared
                for row in tables.counter_rows(one.pair)
            ],
            settings=list(tables.setting_rows(a, b)),
            notes=self._notes,
            subject=subject,
        )

    def _runs(self) -> Diff:
        a, b = self._a, self._b
        found = self._of_pairs("runs", self._pairs)
        found.headline = tables.headline(self._compared, a, b)
        found.schedules = list(schedule_rows([one.pair for one in self._compared], a, b))
        found.passes, found.operations = tables.pass_rows(a, b), tables.operation_rows(a, b)
        found.fusions, found.on_host = fusion_rows(a, b, found.operations), both_on_host(a, b)
        found.operations = with_fusions(found.operations, found.fusions)
        found.memory, found.ranks = tables.memory_rows(a, b), tables.rank_rows(a, b)
        found.search, found.causes = tables.search_rows(a, b), list(self._causes())
        if a.intervals[0] and a.peaks:
            self._notes.append("Peak memory is that of the whole runs.")
        if a.intervals[0] and self._code.rules.rows():
            self._notes.append("Rewrite rules are counted over the whole runs.")
        drifted = any(
            row["status"] == "same" and row["code_known"] and row["timing"] in _CLEAR for row in found.kernels
        )
        if drifted and min(len(a.members), len(b.members)) == 1:
            self._notes.append(
                "Kernels whose code is the same changed in time too. That can be the machine: use several runs a side."
            )
        if found.search and found.memory:
            self._notes.append("Peak memory includes what a search allocated.")
        return found

    def _causes(self) -> Iterator[Row]:
        differing = (one for one in self._compared if one.row["status"] != "same" and not one.pair.name)
        for one in islice(differing, _KERNELS_TRACED_TO_A_CAUSE):
            comparer, a_id, b_id = self._placed(one.pair)
            if parted := comparer.where_kernels_part(a_id, b_id)[1]:
                yield {"kernel": one.pair.title, **parted.row, "a_kernel_id": a_id, "b_kernel_id": b_id}

    def _kernel(self, pair: Pair) -> Diff:
        found = self._of_pairs("kernel", [pair])
        found.source_diff, found.lines = [], tables.line_rows(pair)
        if unknown := [side.name for side, own in ((self._a, pair.a), (self._b, pair.b)) if own and not own[0].lines]:
            self._notes.append(f"Its lines in the program are not known in {' or '.join(dict.fromkeys(unknown))}.")
        if len(pair.a) > 1 or len(pair.b) > 1:
            self._notes.append("It does not have one kernel on each side, so there is no code to compare.")
            return found
        comparer, a_id, b_id = self._placed(pair)
        has_passes, parted = comparer.where_kernels_part(a_id, b_id)
        if parted:
            found.divergence, found.divergence_diff = parted.row, parted.lines()
        if not (pair.a and pair.b):
            self._notes.append("It does not have one kernel on each side, so there is no code to compare.")
            return found
        if (source := comparer.source_diff(a_id, b_id)) is None:
            self._notes.append("The source is not in both runs.")
        elif pair.status != "same":
            found.source_diff = list(near_changes(source))
        if not has_passes:
            self._notes.append("The passes are not in both runs, so where the compilations part is not known.")
        elif not parted:
            rendered = ", so the code differs in how it was rendered" if found.source_diff else ""
            self._notes.append(f"The IR is the same after every pass{rendered}.")
        elif pair.status == "same" and pair.code_known:
            self._notes.append("The IR differs on the way, but the code is the same in the end.")
        return found

    def _schedule(self, ours: Compilation, theirs: Compilation) -> Diff:
        number = {place: n for n, pair in enumerate(self._pairs) for k in (*pair.a, *pair.b) for place in k.places}
        calls, worked = [], []
        for side, schedule in ((self._a, ours), (self._b, theirs)):
            member = side.members[0]
            places = [(member, kernel_id) for kernel_id in called_kernels(member.engine.connection, schedule)]
            calls.append([number[place] for place in places if place in number])
            worked.append(first_with_these_calls(member.engine.connection, schedule))
            if worked[-1] != schedule:
                self._notes.append(
                    f"In {member.run.name}, {schedule.name} repeats {worked[-1].name}, whose passes are compared."
                )
        found = self._of_pairs("schedule", [self._pairs[n] for n in dict.fromkeys(calls[0] + calls[1])])
        found.schedules = [schedule_row(ours.name, theirs.name, calls[0], calls[1], self._pairs)]
        self._notes.append("Its kernels' launches and times are those of the whole runs.")
        if parted := self._code.schedules(worked[0], worked[1]):
            found.divergence, found.divergence_diff = parted.row, parted.lines()
        else:
            self._notes.append("The schedules arrive at the same graph of kernels.")
        return found

    def _chosen_schedules(self, names: Sequence[str]) -> tuple[Compilation, Compilation] | None:
        ours = schedule_named(names[0], self._a, self._notes)
        if len(names) == 2:
            theirs = schedule_named(names[1], self._b, self._notes)
            if bool(ours) != bool(theirs):
                other = names[1] if ours else names[0]
                raise NoMatchError(f'"{other}" is no schedule.', "Name two kernels, or two schedules.")
            return (ours, theirs) if ours and theirs else None
        if ours:
            pairs = [(ours, other) for other in self._code.counterparts(0, ours)]
        elif not kernels_named(names[0], self._a) and (theirs := schedule_named(names[0], self._b, self._notes)):
            pairs = [(other, theirs) for other in self._code.counterparts(1, theirs)]
        else:
            return None
        if not pairs:
            raise NoMatchError(
                f'the other run has no schedule in the place of "{names[0]}".', "Name one with a second --kernel."
            )
        return pairs[0]

    def _placed(self, pair: Pair) -> tuple[CodeComparer, int | None, int | None]:
        (a, a_id), (b, b_id) = (
            own[0].places[0] if own else (side.members[0], None) for side, own in ((self._a, pair.a), (self._b, pair.b))
        )
        return self._comparer(a, b), a_id, b_id

    def _named(self, name: str) -> list[ComparedPair]:
        wanted = set(kernels_named(name, self._a) + kernels_named(name, self._b))
        if not (chosen := [one for one in self._compared if not wanted.isdisjoint([*one.pair.a, *one.pair.b])]):
            raise TraceDBError(f'the rule for "{name}" cannot be checked: no kernel of these runs matches it.')
        return chosen


def _importance(one: ComparedPair) -> tuple[object, ...]:
    """By time, where that means something, and then by how much the code changed."""
    timed = one.row["timing"] not in (NOT_MEASURED, EMULATED)
    return -abs(one.row["delta_ns"] or 0) * timed, ("changed", "added", "removed", "same").index(one.row["status"])


def timing_notes(a: Side, b: Side) -> list[str]:
    notes = []
    for timing, said in TIMING_CAVEATS.items():
        names = [side.name for side in (a, b) if any(timing in kernel.timings for kernel in side.kernels)]
        notes += [f"Kernel times in {' and '.join(dict.fromkeys(names))} are {said}."] if names else []
    counts = [len(side.durations_by_rank) for side in (a, b)]
    if all(counts) and counts[0] != counts[1]:
        notes.append(f"Times and launches are sums over the ranks, of which A has {counts[0]} and B has {counts[1]}.")
    elif counts[0] > 1:
        notes.append(f"Times and launches are sums over {counts[0]} ranks.")
    return notes
