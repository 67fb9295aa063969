"""A kernel's or a schedule's source, IR, graph and rewrites."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tracedb.analysis.graphs import GraphHistory
from tracedb.analysis.history import History, State, Transition, failure_notes
from tracedb.analysis.kernel_texts import KERNEL_TEXTS
from tracedb.analysis.line_margin import with_source_lines
from tracedb.analysis.listing import Listing, Section
from tracedb.analysis.subject import Subject
from tracedb.errors import NoMatchError, TraceDBError
from tracedb.ir.lines import Line, near_changes, split, tally
from tracedb.ir.nodes import Shape
from tracedb.ir.printing import graph_diff, graph_lines, in_order, linear_lines
from tracedb.model.passes import Pass, RuleMatch
from tracedb.query.result import Result
from tracedb.text import listed, plural, suggestion

if TYPE_CHECKING:
    from tracedb.ir.dialects import Dialect

WHATS = ("source", "ast", "python", "linear", "asm", "ir", "graph", "rewrites", "lines", "stack")
_ABOUT_PASSES = ("ir", "graph", "rewrites", "python", "lines")


class Place(NamedTuple):
    """Where in a history to look. `at` is a pass, `input` or `all`; by default, the result."""

    at: str | int | None = None
    before: bool = False
    rewrite: int | None = None
    diff: bool = False


def show(subject: Subject, what: str, place: Place) -> Listing:
    if what not in WHATS:
        raise TraceDBError(f'there is no "{what}" to show. {suggestion(what, [*WHATS, "passes"])}')
    if what not in _ABOUT_PASSES and place != Place():
        raise TraceDBError(f"{what} does not depend on a pass. Leave the options out, or show ir.")
    viewer = _Viewer(subject, place)
    sections: Iterable[Section]
    if what == "lines" and place != Place():
        sections = [viewer.with_lines()]
    elif what in KERNEL_TEXTS:
        sections = [Section(None, _plain(split(KERNEL_TEXTS[what](subject, viewer.notes))), {"name": subject.name})]
    elif what in ("python", "linear"):
        sections = [
            Section(None, _plain(viewer.python() if what == "python" else viewer.linear()), {"name": subject.name})
        ]
    elif what == "rewrites":
        sections = viewer.rewrites()
    else:
        viewer.place = Place("input") if what == "ast" else place
        sections = viewer.ir(every_node=what == "graph")
        if what == "ast" and subject.history.compilation.dialect:
            viewer.notes.append("`show NAME python` prints it as Python that can be pasted.")
    return Listing(sections, viewer.notes)


def graph_rows(subject: Subject, place: Place) -> Result:
    """A row for each node, sources first."""
    if place.diff or place.at == "all":
        raise TraceDBError("a graph as rows or as dot is one graph. Leave --diff and --all out, or show it as text.")
    viewer = _Viewer(subject, place)
    nodes = viewer.graphs().nodes
    order = in_order(nodes, int(viewer.state(viewer.chosen_pass())))
    ids, shapes = {number: n for n, number in enumerate(order)}, viewer.shapes(order[-1])
    rows = [
        (
            *(ids[number], *nodes[number][:4], [ids[source] for source in nodes.sources[number]]),
            list(shapes[number]) if number in shapes else None,
        )
        for number in order
    ]
    result = Result(("id", "op", "dtype", "arg", "tag", "sources", "shape"), rows)
    result.notes = viewer.notes
    return result


class _Viewer:
    def __init__(self, subject: Subject, place: Place) -> None:
        self._subject, self.place, self.notes = subject, place, list(subject.notes)
        if place.before and place.diff:
            raise TraceDBError("--diff shows both sides of a pass. Leave --before out.")
        if place.at in (None, "input", "all") and (place.before or place.rewrite is not None):
            raise TraceDBError("--before and --rewrite need one pass. Name it with --pass.")
        if place.at is not None and place.at not in ("input", "all"):
            subject.turn_to_pass(place.at)

    def graphs(self) -> GraphHistory:
        if not isinstance(history := self._subject.history, GraphHistory):
            raise NoMatchError(
                f"the IR of {self._subject.name} is text, with no nodes or rules. Try `show NAME ir --diff`."
            )
        return history

    def shapes(self, root: int) -> dict[int, Shape]:
        dialect = self._dialect()
        return dialect.shapes(self.graphs().nodes, root) if dialect else {}

    def python(self) -> list[str]:
        """By default the input, from which a compilation can be run again."""
        if self.place.diff or self.place.at == "all":
            raise TraceDBError("python prints one graph. Leave --diff and --all out.")
        nodes = self.graphs().nodes
        if not (dialect := self._dialect()):
            raise NoMatchError(
                f"the graphs of {self._subject.name} have no spelling in Python.", "Try `show NAME ast`."
            )
        self.place = self.place._replace(at="input") if self.place.at is None else self.place
        return dialect.python(nodes, int(self.state(self.chosen_pass())))

    def with_lines(self) -> Section:
        """The IR at one pass, with each op's source line."""
        if self.place.diff or self.place.at == "all":
            raise TraceDBError("lines prints the IR at one pass. Leave --diff and --all out.")
        one = self.chosen_pass()
        if not (text := with_source_lines("\n".join(self._subject.history.lines(self.state(one))))):
            raise NoMatchError(f"the IR of {self._subject.name} has no source lines there.", "Try `show NAME lines`.")
        return Section(None, _plain(split(text)), _fields(one))

    def linear(self) -> list[str]:
        history = self.graphs()
        self.notes += failure_notes(history.passes)
        if (program := history.last_program()) is None or (lines := linear_lines(history.nodes, program)) is None:
            raise NoMatchError(f"the ops of {self._subject.name} were never put in order.", "Try `show NAME ir`.")
        return lines

    def _dialect(self) -> "Dialect | None":
        from tracedb.ir.dialects import DIALECTS

        return DIALECTS.get(self._subject.history.compilation.dialect or "")

    def chosen_pass(self) -> Pass | None:
        if self.place.at is None or self.place.at == "input":
            return None
        one, *others = self._subject.history.find_passes(self.place.at)
        if others:
            more = listed([f"{other.label} ({other.seq})" for other in others], 4)
            self.notes.append(f'"{self.place.at}" is pass {one.seq}, {one.label}. It also matches {more}.')
        elif str(self.place.at) != one.label:
            self.notes.append(f"Pass {one.seq} is {one.label}.")
        self.notes += [f"Its options: {one.options}"] if one.options else []
        if one.error:
            self.notes += failure_notes([one])
        elif caveat := not self.place.before and self._subject.history.caveat(one):
            self.notes.append(f"Take care with {one.label}: {caveat}.")
        return one

    def state(self, one: Pass | None) -> State:
        history, place = self._subject.history, self.place
        if one is None:
            if not (steps := history.transitions()):
                raise NoMatchError(
                    " ".join([f"the IR of {self._subject.name} was not recorded.", *failure_notes(history.passes)])
                )
            if place.at != "input":
                self.notes += failure_notes(history.passes)
                return steps[-1].after
            if steps[0].made_by and history.before(steps[0].made_by) is None:
                self.notes.append(f"The input was not dumped. This is the first text, after {steps[0].made_by.label}.")
            return steps[0].before
        if place.rewrite is not None:
            state: State | None = self._around_rewrite(one, after=not place.before)
        else:
            state = history.before(one) if place.before or (one.error and not one.output_hash) else history.after(one)
        if state is None:
            raise NoMatchError(f"{one.label} has no IR to show: {history.caveat(one) or 'it was not recorded'}.")
        return state

    def ir(self, *, every_node: bool) -> Iterator[Section]:
        history = self.graphs() if every_node else self._subject.history
        if self.place.at == "all" or (self.place.at is None and self.place.diff):
            yield from self._every_pass(history)
            return
        one = self.chosen_pass()
        if not self.place.diff:
            state = self.state(one)
            if every_node:
                lines = graph_lines(self.graphs().nodes, int(state), every_node=True, shapes=self.shapes(int(state)))
            else:
                lines = history.lines(state)
            yield Section(None, _plain(lines), _fields(one))
            return
        if one is None:
            raise TraceDBError("the input has no diff. Name a pass with --pass.")
        after = self.state(one)
        before = history.before(one) if self.place.rewrite is None else self._around_rewrite(one, after=False)
        if before is None:
            advice = "Dump with -print-before-all too, or leave --diff out."
            raise NoMatchError(f"{one.label} cannot be compared: its input was not dumped. {advice}")
        if not (
            changes := list(near_changes(history.diff(before, after, one if self.place.rewrite is None else None)))
        ):
            self.notes.append(f"{one.label} changed no line of {self._subject.name}.")
        yield Section(None, changes, _fields(one))

    def rewrites(self) -> Iterator[Section]:
        history = self.graphs()
        one = None if self.place.at == "all" else self.chosen_pass()
        if one and self.place.rewrite is not None:
            self._check_rewrite(one)
        passes = [one] if one else [one for one in history.passes if one.rewrites and not one.afterwards]
        if not any(one.rewrites for one in passes):
            raise NoMatchError(f"no rule matched in {one.label if one else self._subject.name}.")
        for one in passes:
            for match in history.matches(one):
                if self.place.rewrite in (None, match.seq):
                    yield _rewrite_section(history, one, match)

    def _every_pass(self, history: History) -> Iterator[Section]:
        """With --diff, only what changed. Without it, the whole IR after each pass that changed any."""
        gaps = {step.following: step for step in history.transitions() if step.made_by is None}
        printed: State | None = None
        for one in history.passes:
            if gap := gaps.get(one):
                yield self._gap_section(history, gap)
            before, after = history.before(one), history.after(one)
            marked: list[Line] = []
            if before is not None and after is not None and before != after:
                marked = history.diff(before, after, one)
            elif (
                after is not None and after != printed and not self.place.diff and not (one.depth and one.changed == 0)
            ):
                marked = [Line(" ", line) for line in history.lines(after)]
            printed = after if marked else printed
            added, removed = tally(marked)
            verdict = {0: "no-op", 1: "changed"}.get(-1 if one.changed is None else one.changed)
            remarks = [
                verdict,
                f"+{added} -{removed}" if added or removed else None,
                one.changed != 0 and history.caveat(one),
            ]
            title = f"[{one.seq}] {one.label}" + "".join(f"  [{remark}]" for remark in remarks if remark)
            if not self.place.diff:
                yield Section(title, marked + _plain(split(one.error or "")), _fields(one))
            elif added or removed or one.error:
                yield Section(title, [*near_changes(marked), *_plain(split(one.error or ""))], _fields(one))

    def _gap_section(self, history: History, gap: Transition) -> Section:
        marked = history.diff(gap.before, gap.after, None)
        title = "unrecorded change  [+{} -{}]".format(*tally(marked))
        return Section(title, near_changes(marked) if self.place.diff else marked, _fields(None))

    def _check_rewrite(self, one: Pass) -> int:
        if self.place.rewrite is None or not 0 <= self.place.rewrite < (one.rewrites or 0):
            raise NoMatchError(f"{one.label} has {plural(one.rewrites or 0, 'rewrite')}, which count from 0.")
        return self.place.rewrite

    def _around_rewrite(self, one: Pass, *, after: bool) -> int | None:
        replayed = self.graphs().replay_until(one, self._check_rewrite(one) + after)
        if replayed.caveat and replayed.caveat != self.graphs().caveat(one):
            self.notes.append(f"Take care with {one.label} at this rewrite: {replayed.caveat}.")
        return replayed.root


def _rewrite_section(history: GraphHistory, one: Pass, match: RuleMatch) -> Section:
    sides = history.sides(match)
    changes = list(near_changes(graph_diff(history.nodes, *sides, {}), 1)) if sides else []
    fields = _fields(one) | {
        "rewrite": match.seq,
        "rule": match.rule,
        "rule_text": match.rule_text,
        "dur_ns": match.dur_ns,
    }
    rule = [Line("#", f" {match.rule_text}")] if match.rule_text else []
    lines = rule + [line for line in changes if line.mark != "@"]
    return Section(f"[{one.seq}] {one.label}, rewrite {match.seq}: {match.rule}", lines, fields)


def _fields(one: Pass | None) -> dict[str, Any]:
    return {"pass_id": one and one.id, "seq": one and one.seq, "pass": one and one.name}


def _plain(lines: Iterable[str]) -> list[Line]:
    return [Line("", line) for line in lines]
