"""The Python stack and the module at a moment, from the spans that `with_stack=True` adds."""

import re
import sys
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tracedb.formats.chrome_json.trace import Trace
from tracedb.formats.python_frames import is_installed
from tracedb.recorders.kineto.spans import extents
from tracedb.recorders.kineto.tracks import Tracks
from tracedb.store.arrays import UNKNOWN, Flags, Integers, by_start, groups
from tracedb.store.operation_writer import ModuleId
from tracedb.store.origins import Extents, innermost
from tracedb.store.recorder import Recorder
from tracedb.store.source_writer import Frame

PYTHON = "python_function"
DEEPEST = 200
_MODULE = "nn.Module: "
_FRAME = re.compile(r"(.{1,4096})\((-?[0-9]{1,9})\): (.{0,1024})", re.DOTALL)
# The profiler cuts site-packages off a path, so a trace does not say what is installed. These usually are.
_PACKAGES = frozenset(
    """torch torchvision torchaudio torchao torchrec torchtune torchdata functorch triton numpy scipy pandas
    PIL sklearn sympy einops opt_einsum transformers tokenizers safetensors accelerate diffusers datasets peft trl timm
    huggingface_hub lightning lightning_fabric pytorch_lightning deepspeed apex flash_attn xformers transformer_engine
    bitsandbytes vllm sglang aiter flashinfer triton_kernels ray tqdm typing_extensions click typer hydra absl IPython
    ipykernel tornado traitlets _pytest pluggy""".split()  # noqa: SIM905
)
_NEVER_THE_USERS = sys.stdlib_module_names - {"test", "code", "profile", "trace"}


class FrameNames:
    """Reads `model.py(14): forward`. `hooked` is what `record` added to the trace, if anything."""

    def __init__(self, hooked: dict[str, Any]) -> None:
        self._files, self._first_lines = (_mapping(hooked.get(key)) for key in ("files", "first_lines"))
        listed = hooked.get("packages")
        self._packages = {one for one in listed if type(one) is str} if type(listed) is list else None
        self.frame = cache(self._frame)

    def _frame(self, name: str, is_span: bool = True) -> Frame | None:
        if not (found := _FRAME.fullmatch(name)):
            return None
        file, line, function = found[1], int(found[2]), found[3]
        # A function that was running when the profiler started has the line that it was on.
        first = 1 if function == "<module>" else self._first_lines.get(f"{file.rpartition('/')[2]}:{line}:{function}")
        line = first if is_span and type(first) is int else line
        if type(whole := self._files.get(file)) is str:
            return Frame(whole, line, function, None, is_installed(whole))  # the hook also lists compilers' caches
        top = re.split(r"[/\\]", file, maxsplit=1)[0]
        if self._packages is None:
            known = (stem := top.removesuffix(".py")) in _PACKAGES or stem in _NEVER_THE_USERS
        else:
            known = bool(top) and top in self._packages
        # `python -c` calls its program that, as multiprocessing calls its workers' start and dataclasses their code.
        generated = file == "<string>" and (self._packages is None or function in ("__init__", "<lambda>"))
        return Frame(file, line, function, None, known or generated or is_installed(file))


class _Node(NamedTuple):
    """A stack: its innermost frame, if the span is no module's, and the node of the rest."""

    parent: int
    frame: Frame | None
    module: ModuleId | None


class Found(NamedTuple):
    """A stack's number for each moment, or 0, and when its innermost module or frame of the user's began."""

    stack: Integers
    since: Integers


class Stacks:
    def __init__(self, trace: Trace, tracks: Tracks, plain: Integers, names: FrameNames, run: Recorder) -> None:
        self._trace, self._tracks, self._names, self._run = trace, tracks, names, run
        self._nodes = [_Node(0, None, None)]
        self._numbers: dict[tuple[int, str], int] = {}
        self.frames = cache(self._frames)
        telling = [
            head.category == PYTHON and (head.name.startswith(_MODULE) or names.frame(head.name) is not None)
            for head in trace.heads
        ]
        self._rows = plain[np.array(telling, bool)[trace.head[plain]]] if any(telling) else plain[:0]

    def __bool__(self) -> bool:
        return len(self._rows) > 0

    def modules(self, stacks: Integers) -> Integers:
        return np.array([node.module or UNKNOWN for node in self._nodes], np.int64)[stacks]

    def of_text(self, text: str) -> int:
        """The number of a stack that is given as an argument, innermost frame first."""
        stack = 0
        for name in reversed(text.split(";", DEEPEST)[:DEEPEST]):
            stack = self._node(stack, name, is_span=False)
        return stack

    def at(self, threads: Integers, moments: Integers) -> Found:
        spans = extents(self._trace, self._tracks, self._rows)
        # Most frames are around no moment that is asked for.
        kept = np.flatnonzero(holding(spans, threads, moments))
        kept = kept[by_start(spans.start[kept], spans.end[kept])]
        kept = kept[np.argsort(spans.thread[kept], kind="stable")]
        spans = spans.take(kept)
        stacks, since = self._nest(spans, self._trace.head[self._rows[kept]])
        inside = innermost(spans, Extents(threads, moments, moments + 1))
        return Found(np.array([*stacks, 0], np.int64)[inside], np.array([*since, UNKNOWN], np.int64)[inside])

    def _nest(self, spans: Extents, heads: Integers) -> tuple[list[int], list[int]]:
        @cache
        def entered(parent: int, head: int) -> tuple[int, bool]:
            """The stack, and whether it ends in a module or in a frame of the user's."""
            stack = self._node(parent, self._trace.heads[head].name)
            return stack, (frame := self._nodes[stack].frame) is None or not frame.installed

        stacks, began, last_thread = [], [], None
        running: list[tuple[int, int, int]] = []
        for thread, start, end, head in zip(*(column.tolist() for column in (*spans, heads)), strict=True):
            if thread != last_thread:
                running, last_thread = [(2**63, 0, UNKNOWN)], thread
            while running[-1][0] <= start:
                running.pop()
            _, parent, since = running[-1]
            stack, is_own = entered(parent, head)
            if is_own:
                since = start
            running.append((end, stack, since))
            stacks.append(stack)
            began.append(since)
        return stacks, began

    def _node(self, parent: int, name: str, is_span: bool = True) -> int:
        if (number := self._numbers.get((parent, name))) is None:
            module = self._nodes[parent].module
            if name.startswith(_MODULE):
                module = self._run.module(name.removeprefix(_MODULE), module)
            number = self._numbers[parent, name] = len(self._nodes)
            self._nodes.append(_Node(parent, self._names.frame(name, is_span), module))
        return number

    def _frames(self, stack: int) -> tuple[Frame, ...]:
        """Innermost first."""
        frames = []
        for _ in range(DEEPEST):
            if not stack:
                break
            stack, frame, _module = self._nodes[stack]
            if frame:
                frames.append(frame)
        return tuple(frames)


def holding(spans: Extents, threads: Integers, moments: Integers) -> Flags:
    """Which spans have one of the moments in them, on their thread."""
    found, asked = np.zeros(len(spans.start), bool), dict(groups(threads))
    for thread, among in groups(spans.thread):
        times = np.sort(moments[asked[thread]]) if thread in asked else moments[:0]
        found[among] = np.searchsorted(times, spans.start[among]) < np.searchsorted(times, spans.end[among])
    return found


def _mapping(value: Any) -> dict[str, Any]:
    return value if type(value) is dict else {}
