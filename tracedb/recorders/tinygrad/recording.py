"""Writing a run from tinygrad's pickles, one process at a time."""

import re
from collections.abc import Sequence

from tracedb.formats.amd_binary import resources, sections
from tracedb.recorders.protocol import Options
from tracedb.recorders.tinygrad import timeline
from tracedb.recorders.tinygrad.buffer_uses import launched_uses, scheduled_uses
from tracedb.recorders.tinygrad.compilations import CompilationWriter
from tracedb.recorders.tinygrad.description import Installation
from tracedb.recorders.tinygrad.graph import Graph
from tracedb.recorders.tinygrad.identify import attach_counter_events, identify, read_plans
from tracedb.recorders.tinygrad.lines import LineWriter
from tracedb.recorders.tinygrad.processes import Process, pair_files
from tracedb.recorders.tinygrad.profile import Profile
from tracedb.recorders.tinygrad.programs import Kernel, Programs, read_programs, symbol_of
from tracedb.recorders.tinygrad.reading import Trace, layout_errors_explained
from tracedb.recorders.tinygrad.render import Renderer
from tracedb.recorders.tinygrad.searches import SearchRecorder, mark_candidates
from tracedb.recorders.tinygrad.work import executions
from tracedb.store.labels import labels_in_name
from tracedb.store.recorder import Recorder
from tracedb.store.rows import KernelId

# 0.12 and 0.13 call the second r_3_2 of a process r_3_2n1.
_NUMBERED_SYMBOL = re.compile(r"([Er](?:_\w*)?)n\d+")


def record(files: Sequence[Process], run: Recorder, options: Options) -> None:
    paths = [path for file in files for path in file.paths]
    processes = pair_files(files, run)
    profiles = [process.profile for process in processes if process.profile]
    with layout_errors_explained(paths):
        timeline.write_devices(run, profiles)
    _write_installation(run, {process.description.installation for process in processes})
    for n, process in enumerate(processes, 1):
        with layout_errors_explained(process.paths):
            _record_process(process, run, options, f"process {n}" if len(profiles) > 1 else None)


def _write_installation(run: Recorder, found: set[Installation]) -> None:
    known = [installation for installation in found if installation.path]
    for path in sorted({str(installation.path) for installation in known}):
        run.fact("compiler path", path)
    if len(versions := {(installation.commit, installation.dirty) for installation in known}) == 1:
        run.facts.compiler_commit, run.facts.compiler_dirty = versions.pop()
    elif versions:
        run.warn("the processes of this run used different versions of tinygrad, so it has no compiler commit.")


def _record_process(process: Process, run: Recorder, options: Options, label: str | None) -> None:
    for key, value in process.description.settings.items():
        run.setting(key, value)
    graph, programs, plans = None, Programs(), []
    if process.trace:
        graph = Graph(process.trace.nodes, _renderer(process.trace, run), run)
        programs = read_programs(process.groups, graph, process.profile.notes["rejected"] if process.profile else ())
        plans = read_plans(process.groups, graph, programs)

    options.progress("storing launches and events")
    profile = process.profile or Profile()
    launches = executions(profile)
    counter_events = attach_counter_events(profile, launches)
    compiled = list(dict.fromkeys(programs.by_group.values()))
    kernels = identify(profile, launches, compiled, plans, counter_events)
    mark_candidates(profile, compiled, kernels)
    # A launch's metadata also lists ops of neighbouring kernels, so it is used only where the AST gave no label.
    unlabelled = {kernel for kernel in kernels.values() if not kernel.labels}
    for execution, kernel in kernels.items():
        if execution.call and kernel in unlabelled:
            found = (label for op in execution.call.tensor_ops for label in labels_in_name(op))
            kernel.labels = list(dict.fromkeys([*kernel.labels, *found]))
    archs = {device: timeline.arch_of(properties) for device, properties in profile.properties.items()}
    ran_on = {kernel: archs.get(execution.device) for execution, kernel in kernels.items()}
    kernel_ids = {
        kernel: _write_kernel(run, kernel, ran_on.get(kernel)) for kernel in dict.fromkeys([*compiled, *ran_on])
    }
    timeline.write_launches(run, kernels, kernel_ids, counter_events, archs, options)
    allocations = timeline.write_host_and_memory(run, profile, label)
    SearchRecorder(run, programs.by_group, kernel_ids).write(profile, kernels)
    for what, count in profile.skipped.items():
        run.skip(what, count)

    if graph and process.trace:
        options.progress("storing passes and rewrites")
        compilations = CompilationWriter(run, graph, kernel_ids, process.description.rule_texts)
        compilations.write(process.groups, process.trace.passes.matches, programs)
        options.progress("following ops to their kernels")
        calls = LineWriter(run, graph, process.groups, profile, compilations).write(kernel_ids)
        run.allocation_uses(scheduled_uses(graph, process.groups, calls, profile, kernel_ids, allocations))
    run.allocation_uses(launched_uses(kernels, profile, kernel_ids, allocations))


def _renderer(trace: Trace, run: Recorder) -> Renderer:
    run.fact("op names", trace.enums_origin)
    if not trace.enums and trace.nodes.merged:
        run.warn(
            "op names are unknown and appear as op#59, and kernels have no labels from their IR: this capture is not "
            "from a known tinygrad release. Ingest it again with `--replace --tinygrad PYTHON`, naming the Python "
            "that recorded it, or use `tracedb record`."
        )
    return Renderer(trace.enums)


def _code(kernel: Kernel) -> str | bytes | None:
    """What to fingerprint, where the source or the binary would differ by the kernel's name."""
    if kernel.source:
        # On DEV=PYTHON the source is a pickle of the lowered graph, in base64.
        return kernel.lowered() if kernel.lowered and symbol_of(kernel.name) not in kernel.source else None
    text = sections(kernel.binary or b"").get(".text")
    return text and text.data


def _write_kernel(run: Recorder, kernel: Kernel, arch: str | None) -> KernelId:
    numbered = _NUMBERED_SYMBOL.fullmatch(symbol_of(kernel.name))
    return run.kernel(
        kernel.name,
        symbol=symbol_of(kernel.name),
        source=kernel.source,
        binary=kernel.binary,
        grid=kernel.grid,
        block=kernel.block,
        estimates=kernel.estimates({}),
        options=kernel.options,
        labels=kernel.labels,
        compute_fingerprint=kernel.compute_fingerprint,
        code=_code(kernel),
        identity=kernel.profile_key,
        candidate=kernel.candidate,
        base_symbol=numbered[1] if numbered else None,
        **resources(kernel.binary or b"", arch)._asdict(),
    )
