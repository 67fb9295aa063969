"""Writing a variant's kernel: its config, its resources, and the lines that it comes from."""

import re
from pathlib import PurePosixPath

from tracedb.formats import amd_binary, nvidia_binary
from tracedb.formats.python_frames import is_installed
from tracedb.ir.lines import split
from tracedb.ir.locations import without_locations
from tracedb.ir.source_lines import SourceLine, stacks, without_debug_information
from tracedb.recorders.triton.compilation import Compilation, Stage, spelled
from tracedb.store.recorder import Recorder
from tracedb.store.rows import KernelId, Resources
from tracedb.store.source_writer import Frame, Origin
from tracedb.store.variant_writer import Spills, Traits
from tracedb.store.writer import content_hash

_OP = re.compile(r' ++(?:%[^=\n]*+= )?"?([a-z_]\w*+(?:\.\w+)+)')
# These declare, end a block or reshape, and do no work.
_NO_WORK = re.compile(r".*\.(?:func|return|yield|condition|constant|poison|splat|broadcast|expand_dims)")
_TRITONS_OWN = re.compile(r"/triton/(?:language|experimental)/")
# torch.compile names each file that it generates after a hash of its text.
_GENERATED = re.compile(r"/c[a-z2-7]{51}\.py$")
_AMD_COUNT = re.compile(r"^ +(?:- )?\.(\w+_count|private_segment_fixed_size): +([0-9]{1,9})$", re.MULTILINE)


def write_kernel(run: Recorder, one: Compilation) -> KernelId:
    resources, spills = _resources(one)
    first, lowest = one.text_of("source", "ttir", "ttgir"), one.text_of("ptx", "amdgcn")
    binary = next((stage.binary for stage in one.stages.values() if stage.binary), None)
    code = lowest and without_debug_information(lowest)
    origins = _origins(one)
    kernel = run.kernel(
        one.name,
        full_name=f"{one.name}({one.signature})" if one.signature else None,
        source=one.python,
        binary=binary,
        block=[one.threads] if one.threads else None,
        options=spelled(one.constants | one.options | ({"target": one.target} if one.target else {})) or None,
        labels=["gemm"] if sum((origin.op or "").startswith("tt.dot") for origin in origins) == 1 else [],
        registers=resources.registers,
        scalar_registers=resources.scalar_registers,
        shared_bytes=one.shared_bytes,
        scratch_bytes=resources.scratch_bytes,
        compute_fingerprint=first and content_hash(without_locations(first)),
        code=code.replace(one.name, "") if code else binary or one.hash,
        identity=one.hash or content_hash(one.text_of("ttgir", "ttir") or ""),
    )
    run.spills(kernel, spills)
    files = {origin.stack[-1].file for origin in origins if origin.stack}
    keys = frozenset({*(PurePosixPath(file).stem for file in files), *filter(None, [one.hash])})
    made_from = [parent for key in sorted(keys) for parent in run.handover.keys.get(key, ())]
    if binary:  # one that failed was never launched
        settings, generated = frozenset((one.constants | one.settings).items()), any(map(_GENERATED.search, files))
        traits = Traits(keys, settings, one.threads, one.shared_bytes, resources.registers, generated)
        run.variant(kernel, one.name, traits, made_from)
    if not made_from:
        run.kernel_origins(kernel, map(run.origin, origins))
    return kernel


def _resources(one: Compilation) -> tuple[Resources, Spills]:
    if counts := {name: int(count) for name, count in _AMD_COUNT.findall(one.text_of("amdgcn") or "")}:
        return (
            Resources(
                counts.get("vgpr_count"), counts.get("sgpr_count"), None, counts.get("private_segment_fixed_size")
            ),
            Spills(registers=counts.get("vgpr_spill_count"), scalar_registers=counts.get("sgpr_spill_count")),
        )
    if binary := one.stages.get("hsaco", Stage()).binary:
        return amd_binary.resources(binary, None), Spills()
    cubin = one.stages.get("cubin", Stage())
    resources = nvidia_binary.resources(cubin.binary or b"", one.name)
    said = (
        rf"properties for {re.escape(one.name)}\n.* ([0-9]{{1,9}}) bytes spill stores, ([0-9]{{1,9}}) bytes spill loads"
    )
    if found := re.search(said, cubin.report or ""):
        return resources, Spills(int(found[1]), int(found[2]))
    return resources, Spills(0, 0) if resources.scratch_bytes == 0 else Spills()


def _origins(one: Compilation) -> list[Origin]:
    """From the first IR in which helpers are inlined, so that their ops lead back to the kernel."""
    text = one.text_of("ttir", "ttgir", "source") or ""
    lines = split(text)

    def frame(place: SourceLine, is_outermost: bool) -> Frame:
        code, function = one.code.get(place, (None, one.name if is_outermost and inlined else None))
        foreign = is_installed(place.file) or _TRITONS_OWN.search(place.file) or _GENERATED.search(place.file)
        return Frame(place.file, place.line, function, code, bool(foreign))

    inlined = text.count("tt.func ") == 1
    ops = {
        (op[1], stack): None
        for n, stack in sorted(stacks(text).items())
        if (op := _OP.match(lines[n])) and not _NO_WORK.fullmatch(op[1])
    }
    return [
        Origin(tuple(frame(place, depth == len(stack)) for depth, place in enumerate(stack, 1)), op)
        for op, stack in ops
    ]
