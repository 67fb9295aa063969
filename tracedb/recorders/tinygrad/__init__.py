"""The recorder for tinygrad's profile.pkl and rewrites.pkl. It never imports tinygrad."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tracedb.formats.source import Source
from tracedb.recorders.protocol import (
    COMPILERS,
    Captured,
    Hook,
    Options,
    Place,
    TraceRecorder,
    group_by_name,
)
from tracedb.recorders.tinygrad import capture

if TYPE_CHECKING:
    from tracedb.store.recorder import Recorder

_CLASSES = (b"Profile", b"RewriteTrace")
_LINES_HOOK = capture.HOOK.with_name("_tracedb_tinygrad_lines.py")
_IN_REWRITES = "They are in tinygrad's rewrites.pkl: ingest it together with the profile."
_TIMES = (
    "tinygrad 0.14 does not time kernels on the CPU, but `DEV=CPU tracedb record -- python PROGRAM` does. "
    "DEV=PYTHON has no times."
)
_ADVICE = {
    **dict.fromkeys(("pass", "compilation", "compilation_op", "schedule"), _IN_REWRITES),
    "launch": "They are in tinygrad's profile.pkl: ingest it together with the rewrites.",
    "counter": "tinygrad collects them on AMD with VIZ=2. rocprof and Nsight Compute do too.",
    "wave": "tinygrad traces them on AMD with VIZ=2.",
    "issue": "tinygrad traces them with VIZ=2, and they can be followed on RDNA.",
    "instruction_total": "tinygrad traces them on AMD with VIZ=2.",
    "raw_trace": "tinygrad collects them with VIZ=2.",
    "packet": "`tracedb query SQTT` lists the traces.",
    "search": "tinygrad searches with BEAM=2. `tracedb record` keeps every candidate and its time.",
    "kernel_origin": "`tracedb record` finds them for tinygrad 0.13 and later.",
    "marker": "tinygrad's profile_marker() sets them.",
}


class Tinygrad(TraceRecorder):
    name = title = "tinygrad"
    reads = "tinygrad's pickles"
    order = COMPILERS
    advice = _ADVICE | {"times": _TIMES}
    provides = tuple(_ADVICE)
    hooks = (
        Hook("tinygrad.helpers", capture.HOOK, "patch_helpers"),
        Hook("tinygrad.uop.ops", capture.HOOK, "patch_ops"),
        Hook("tinygrad.runtime.ops_cpu", capture.TIMES_HOOK, "patch_cpu"),
        Hook("tinygrad.codegen.opt.search", capture.TIMES_HOOK, "patch_search"),
        Hook("tinygrad.tensor", _LINES_HOOK, "patch_tensor"),
        Hook("tinygrad.device", _LINES_HOOK, "patch_device"),
    )
    captures_when = "by tinygrad when the program exits"

    def recognises(self, source: Source) -> bool:
        if source.head.startswith(capture.MAGIC):
            return True
        return source.is_pickle and b"tinygrad." in source.head and any(name in source.head for name in _CLASSES)

    def record(self, sources: Sequence[Source], run: "Recorder", options: Options) -> None:
        from tracedb.formats.pickle_reader import limits_for_storing
        from tracedb.recorders.tinygrad.processes import read_files

        with limits_for_storing(sources), read_files(sources, options) as files:
            # This brings NumPy, so it is imported while the workers read.
            from tracedb.recorders.tinygrad.recording import record

            record(list(files), run, options)

    def group(self, sources: Sequence[Source], root: Path) -> Mapping[Source, Place]:
        return group_by_name(sources, fixed=r"(profile|rewrites)\.pkl.*|tinygrad\.json", role="profile|rewrites")

    def default_input(self) -> Sequence[Path]:
        return capture.latest_capture()

    def environment(self, folder: Path, options: Options) -> Mapping[str, str]:
        return capture.environment(folder, os.environ)

    def collect(self, folder: Path) -> Captured:
        return Captured(*capture.collect(folder, os.environ))


RECORDERS = [Tinygrad()]
