"""Which pass, and which rule, brought an op in or took it out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from tracedb.analysis.graphs import GraphHistory
from tracedb.analysis.histories import schedule_history
from tracedb.analysis.history import History, State, Transition
from tracedb.analysis.subject import Subject
from tracedb.errors import NoMatchError, TraceDBError
from tracedb.ir.vocabulary import op_name
from tracedb.model.passes import SOURCE_PASS, Pass, RuleMatch
from tracedb.query.result import Result
from tracedb.text import suggestion

_COLUMNS = (
    *("run", "run_id", "kernel_id", "compilation_id", "compilation", "op", "event", "pass_id", "seq", "pass"),
    *("rewrite", "rule", "rule_text", "options", "example", "caused_by", "lines"),
)
_SHOWN = ("compilation", "event", "seq", "pass", "rewrite??", "rule?", "options?", "rule_text?", "example?")


class _Finding(NamedTuple):
    history: History
    event: str
    label: str
    culprit: Pass | None = None
    match: RuleMatch | None = None
    example: State | None = None
    unrecorded: bool = False


def blame(subject: Subject, op: str, *, removed: bool) -> Result:
    """A row for each time that the op came into the IR, or with `removed` left it, in order.

    Where the name stands for several kernels, the first that has the op answers.
    """
    try:
        return _blame(subject, op, removed)
    except NoMatchError:
        for name in subject.alternatives:
            with suppress(NoMatchError):
                return _blame(Subject(subject.connection, name, subject.run.name, compiled=True), op, removed)
        raise


def _blame(subject: Subject, op: str, removed: bool) -> Result:
    if not op.strip():
        raise TraceDBError("there is no op to look for. Example: tracedb blame gemm WMMA")
    findings: list[_Finding] = []
    notes, stages = list(subject.notes), subject.stages()
    appears = is_final = False
    for history in stages:
        if steps := history.transitions():
            search = _OpSearch(history, op, removed)
            in_own = search.has(steps[0].before) or any(search.has(step.after) for step in steps)
            found = _in_one_language(subject, search, steps, in_own, notes)
            findings += [finding for finding in found if not findings or finding.event != "in the input"]
            appears, is_final = appears or in_own, search.has(steps[-1].after) if in_own else is_final
    if not findings:
        if appears:
            raise NoMatchError(f"{op} was never removed from {subject.name}: it is in the final IR.")
        ops = [known for history in stages for known in history.ops() if known != op_name(op)]
        raise NoMatchError(f"{op} never appears in {subject.name}. {suggestion(op, ops)}")
    if is_final and removed:
        notes.append("It came back, and is in the final IR.")
    elif not is_final and not removed:
        notes.append("It is not in the final IR; --removed says where it went.")
    caused_by = subject.history.compilation.caller
    notes += subject.line_notes()
    result = Result(_COLUMNS, [_row(subject, op, finding, caused_by) for finding in findings])
    result.notes, result.shown = notes, _SHOWN
    return result


def _in_one_language(
    subject: Subject, search: "_OpSearch", steps: list[Transition], in_own: bool, notes: list[str]
) -> list[_Finding]:
    findings = list(search.along(steps))
    in_input = search.has(steps[0].before)
    # A schedule's graph holds other kernels too. It answers for an op only if this kernel got it, or none did.
    asks_schedule = (in_input and not search.removed) or not in_own
    own = search.history
    if asks_schedule and isinstance(own, GraphHistory) and (schedule := schedule_history(own, subject.kernel_id)):
        outer = _OpSearch(schedule, search.op, search.removed)
        earlier: Iterable[Transition] = schedule.transitions_to(int(steps[0].before))
        if not in_input:
            earlier = list(earlier)
            earlier = [] if earlier and outer.has(earlier[-1].after) else earlier
        # The kernel got it, so its first appearance will do, and the rest need not be replayed.
        if found := list(islice(outer.along(earlier), 1 if in_input else None)):
            notes.append(f"The graph of {schedule.compilation.name} holds all of its kernels, not only this one.")
            return found + [finding for finding in findings if finding.event != "in the input"]
    if not in_own and (findings := list(search.elsewhere())):
        notes.append(
            f"{search.op} is only in IR that a pass worked on beside the whole: a loop, globals, scratch code, "
            "or the steps inside a pass."
        )
    return findings


def _row(subject: Subject, op: str, finding: _Finding, caused_by: str | None) -> tuple[object, ...]:
    history, event, label, culprit, match, example, unrecorded = finding
    lowering = unrecorded and history is subject.history
    is_text = example is not None and not isinstance(history, GraphHistory)
    return (
        *(subject.run.name, subject.run.id, subject.kernel_id, history.compilation.id, history.compilation.name),
        *(op, event, culprit and culprit.id, culprit and culprit.seq, label),
        *((match.seq, match.rule, match.rule_text) if match else (None, None, None)),
        (subject.code.options or None) if lowering and subject.code else culprit and culprit.options,
        next(iter(history.uses(op, example)), None) if is_text and example is not None else None,
        caused_by,
        [line.place for line in subject.lines] or None,
    )


class _OpSearch:
    def __init__(self, history: History, op: str, removed: bool) -> None:
        self.history, self.op, self.removed = history, op, removed
        self._event = "removed" if removed else "introduced"
        self.has: Callable[[State], bool] = history.finder(op)

    def along(self, steps: Iterable[Transition]) -> Iterator[_Finding]:
        for n, step in enumerate(steps):
            if not n and not self.removed and self.has(step.before):
                label = "(input)"
                if step.made_by and self.history.before(step.made_by) is None:
                    label = f"(input), or {step.made_by.label}, whose input was not dumped"
                yield _Finding(self.history, "in the input", label, example=step.before)
            if self._flips(step.before, step.after):
                yield self._explain(step)

    def elsewhere(self) -> Iterator[_Finding]:
        for one in self.history.passes:
            if one.name != SOURCE_PASS and not one.afterwards and (state := self._flipped_by(one)) is not None:
                culprit = self._innermost([one], state) or one
                yield _Finding(self.history, self._event, culprit.label, culprit, self._rule(culprit), state)
                return
        if not isinstance(self.history, GraphHistory):
            yield from islice(self._around_nested_passes(), 1)

    def _around_nested_passes(self) -> Iterator[_Finding]:
        """A pass can make an op before the passes that it runs, or drop it after them."""
        for one in self.history.passes:
            end = self.history.after(one) if self.removed else self.history.before(one)
            if one.nested and end is not None and not self.has(end):
                for state in map(self.history.before, one.nested):
                    if state is not None and self.has(state):
                        yield _Finding(self.history, self._event, one.label, one, example=state)

    def _flips(self, before: State, after: State) -> bool:
        return self.has(before) == self.removed != self.has(after)

    def _flipped_by(self, one: Pass) -> State | None:
        """The side of a pass that has the op, if the pass brought it in or took it out."""
        if one.changed == 0:
            return None
        before = self.history.before(one)
        could = not self.removed if before is None else self.has(before) == self.removed
        if not could or (after := self.history.after(one)) is None:
            return None
        if before is None:  # a loop that was first dumped after this pass
            return after if self.has(after) else None
        return (before if self.removed else after) if self._flips(before, after) else None

    def _explain(self, step: Transition) -> _Finding:
        history, made_by = self.history, step.made_by
        with_op = step.before if self.removed else step.after
        suspects = [*step.beside, *(one for one in (made_by.nested if made_by else ()) if not one.wraps)]
        certain = made_by is not None and not made_by.stale and history.before(made_by) is not None
        if made_by and certain and not isinstance(history, GraphHistory):
            suspects = made_by.nested
        if culprit := self._innermost(suspects, with_op) or (made_by if certain else None):
            return _Finding(history, self._event, culprit.label, culprit, self._rule(culprit), with_op)
        if made_by:
            label = f"{made_by.label}, or a pass beside it that was not dumped whole"
            return _Finding(history, self._event, label, example=with_op)
        ends = (one.label if one else "(input)" for one in (step.previous, step.following))
        label = "between {} and {}, unrecorded".format(*ends)
        if step.previous and history.after(step.previous) is None:
            label = f"{step.previous.label}, which cannot be replayed, or an unrecorded change after it"
        return _Finding(history, self._event, label, example=with_op, unrecorded=True)

    def _innermost(self, suspects: Sequence[Pass], with_op: State) -> Pass | None:
        """A scratch graph may have been a trial, so its pass counts only if it has the very nodes in question."""
        in_question = None
        for one in reversed(suspects) if self.removed else suspects:
            if (state := self._flipped_by(one)) is None:
                continue
            if isinstance(self.history, GraphHistory):
                in_question = in_question or set(self.history.uses(self.op, with_op))
                if in_question.isdisjoint(self.history.uses(self.op, state)):
                    continue
            return self._innermost(one.nested, with_op) or one
        return None

    def _rule(self, culprit: Pass) -> RuleMatch | None:
        """The first match to make the op, or the last to drop it."""
        history = self.history
        if not isinstance(history, GraphHistory):
            return None
        matches = history.matches(culprit)
        ordered = reversed(matches) if self.removed else matches
        return next((match for match in ordered if (sides := history.sides(match)) and self._flips(*sides)), None)
