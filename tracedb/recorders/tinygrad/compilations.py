"""Writing schedules, compilations, passes and rewrites."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from tracedb.formats.ir_text import op_counts
from tracedb.formats.pickles import expect
from tracedb.recorders.tinygrad.graph import Graph
from tracedb.recorders.tinygrad.groups import Group, TrackedPass
from tracedb.recorders.tinygrad.passes import RENDER, Matches, Place, Site
from tracedb.recorders.tinygrad.profile import Span
from tracedb.recorders.tinygrad.programs import Kernel, Programs, ast_of
from tracedb.recorders.tinygrad.schedules import Schedule, read_schedules
from tracedb.recorders.tinygrad.stacks import Stacks, as_text, caller
from tracedb.store.compiler_writer import GraphPass, RewriteColumns
from tracedb.store.recorder import Recorder
from tracedb.store.rows import Call, CompilationId, KernelId, RuleId, ScheduleId

# These are functions that only call other passes, so they have no matches of their own.
_WRAPPERS = ("get_kernel_graph", "run_rangeify")
# How 0.13 runs these passes. Its captures do not say.
_UNRECORDED_FLAGS = {
    "schedule to linear": "enter_calls",
    **dict.fromkeys(("params to buffers", "precompile kernels", "optimize local size", "memory plan"), "walk"),
    **dict.fromkeys(("validate", "Embed View Assign"), "walk"),
}


class CompilationWriter:
    def __init__(
        self, run: Recorder, graph: Graph, kernel_ids: Mapping[Kernel, KernelId], texts: Mapping[tuple[str, int], str]
    ) -> None:
        self._run, self._graph, self._kernel_ids, self._texts = run, graph, kernel_ids, texts
        self._described = cache(lambda site: (_short(site.place), _traversal(site)))
        self.schedules: list[Schedule] = []
        self.schedule_ids: dict[Group, ScheduleId] = {}

    def write(self, groups: list[Group], matches: Matches, programs: Programs) -> None:
        self.schedules = list(read_schedules(groups, self._graph, programs))
        self.schedule_ids = {found.group: self._schedule(found) for found in self.schedules}
        stacks, dialect = Stacks(groups), _dialect(groups)
        described: dict[int, tuple[str | None, str | None]] = {}
        passes: list[GraphPass] = []
        for group in groups:
            kernel = programs.by_group.get(group)
            start_ns, dur_ns = _times(group.span)
            if id(stack := getattr(group.key, "tb", None)) not in described:
                frames = stacks.frames(stack)
                described[id(stack)] = as_text(frames), caller(frames)
            compilation = self._run.compilation(
                group.name,
                kernel=self._kernel_ids[kernel] if kernel else None,
                schedule=self.schedule_ids.get(group),
                start_ns=start_ns,
                dur_ns=dur_ns,
                stack=described[id(stack)][0],
                dialect=dialect,
                caller=described[id(stack)][1] or "",
            )
            if kernel:
                self._run.op_counts(compilation, op_counts(self._ops(ast_of(group)), self._ops(self._lowered(group))))
            passes += self._passes(group, compilation, kernel.rejection if kernel else None)
        self._run.graph_passes(passes, self._rewrites(matches))

    def rule(self, place: Place) -> RuleId:
        return self._run.rule(_short(place), file=place[0], line=place[1], text=self._texts.get(place) or None)

    def _passes(self, group: Group, compilation: CompilationId, rejection: str | None) -> Iterator[GraphPass]:
        own_steps, main_steps = _own_steps(group), _main_steps(group)
        errors = {
            n: error for n, step in enumerate(group.steps[:own_steps]) if step.count and (error := self._error(step))
        }
        failed = max(errors, default=None)  # the passes around it repeat the error
        if failed is not None and rejection:
            errors[failed] += f"\n{rejection}"
        for n, step in enumerate(group.steps):
            yield GraphPass(
                compilation,
                step.name,
                step.count,
                self._changed(group.steps, n),
                step.depth,
                *_times(step.span),
                step.self_ns,
                self._graph.id(step.sink),
                *self._described(step.site),
                n >= own_steps or group.ended_before(step),
                n >= main_steps,
                errors[n] if n == failed else None,
            )

    def _rewrites(self, matches: Matches) -> RewriteColumns:
        rules = np.array(list(map(self.rule, matches.places)), np.int64).take(matches.rules)
        before, after = self._graph.id_column(matches.before), self._graph.id_column(matches.after)
        return RewriteColumns(rules, before, after, matches.dur_ns)

    def _schedule(self, schedule: Schedule) -> ScheduleId:
        if schedule.calls is None:
            self._run.skip("schedules whose calls the capture does not show")
        calls = [
            Call(self._kernel_ids[kernel] if kernel else None, category, schedule.size == 0, arguments)
            for kernel, category, arguments, _ in schedule.calls or ()
        ]
        start_ns, _ = _times(schedule.group.span)
        return self._run.schedule(schedule.group.name, calls, count=schedule.size, start_ns=start_ns)

    def _error(self, step: TrackedPass) -> str | None:
        """A rule that raises is the pass's last match, and its result holds the exception."""
        if self._graph.op(result := step.last_match[1]) == "REWRITE_ERROR":
            return expect(self._graph.arg(result), str).replace("\n", ": ", 1)
        return None

    def _lowered(self, group: Group) -> int | None:
        """The root of what was rendered."""
        step = group.step(RENDER)
        return self._graph.sources(step.sink)[0] if step else None

    def _ops(self, root: int | None) -> Counter[str] | None:
        return None if root is None else self._graph.ops_under(root)

    def _changed(self, steps: list[TrackedPass], n: int) -> bool:
        if steps[n].name not in _WRAPPERS:
            return steps[n].count > 0
        for inner in range(n + 1, len(steps)):
            if steps[inner].depth <= steps[n].depth:
                break
            if steps[inner].depth == steps[n].depth + 1 and self._changed(steps, inner):
                return True
        return False


def _short(place: Place) -> str:
    """`uop/symbolic.py:57`: the same wherever tinygrad is installed."""
    file, line = place
    return file.replace("\\", "/").rpartition("/tinygrad/")[2] + f":{line}"


def _traversal(site: Site) -> str | None:
    flags = [flag for flag in ("bottom_up", "walk", "enter_calls") if getattr(site, flag)]
    if site.enter_calls is not None:  # this field came with the release that derives types
        flags.append("retypes")
    elif site.name in _UNRECORDED_FLAGS:
        flags.append(_UNRECORDED_FLAGS[site.name])
    return " ".join([*flags, *(["wraps"] if site.name in _WRAPPERS else [])]) or None


def _main_steps(group: Group) -> int:
    """Once 0.12 has made its kernel graph, it goes back to the tensor graph to apply the result."""
    made = group.step("View Kernel Graph")
    return group.steps.index(made) + 1 if made and not made.depth else len(group.steps)


def _own_steps(group: Group) -> int:
    """How many passes made the kernel. Passes that run outside any compilation are filed after them."""
    if not (last := group.step("View Program") or group.step(RENDER)):
        return len(group.steps)
    later = range(group.steps.index(last) + 1, len(group.steps))
    return next((n for n in later if group.steps[n].depth <= last.depth), len(group.steps))


def _times(span: Span | None) -> tuple[int | None, int | None]:
    return (span.start_ns, span.end_ns - span.start_ns) if span and span.end_ns is not None else (None, None)


def _dialect(groups: list[Group]) -> str:
    """The release that the capture looks like. It names none."""
    steps = [group.steps[0] for group in groups if group.steps]
    if any(step.site.enter_calls is not None for step in steps):
        return "uop-0.14"
    return "uop-0.13" if any(step.name == "schedule to linear" for step in steps) else "uop-0.12"
