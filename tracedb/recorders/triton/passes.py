"""Writing a compilation's history: a pass for each of Triton's stages, after the MLIR passes that ran in it."""

import re
from pathlib import Path

from tracedb.formats.ir_text import op_counts, text_change
from tracedb.formats.source import Source
from tracedb.ir.locations import with_stable_locations
from tracedb.ir.ops import count_ops
from tracedb.ir.vocabulary import STAGE
from tracedb.recorders.dumps.log import Banner, banners_in
from tracedb.recorders.dumps.mlir_text import parse
from tracedb.recorders.dumps.nesting import Nesting, followers
from tracedb.recorders.dumps.timing import REPORT, read_report, times_of
from tracedb.recorders.triton.compilation import Compilation, Stage
from tracedb.recorders.triton.detection import BINARIES
from tracedb.store.recorder import Recorder
from tracedb.store.rows import CompilationId, KernelId, TextChange

_LANGUAGES = {"llir": "llvm", "ptx": "assembly", "amdgcn": "assembly"}
_CAPTURE = Source(Path("Triton's capture"))
_ERROR = re.compile(r"^.*\berror: .*", re.MULTILINE)


def write_compilation(run: Recorder, one: Compilation, kernel: KernelId) -> None:
    place, _, code = one.stack[0].split("\t", 2) if one.stack and one.stack[0].count("\t") > 1 else ("", "", "")
    compilation = run.compilation(
        one.name,
        kernel=kernel,
        start_ns=None if one.start_ns is None else one.start_ns - run.handover.epoch(0),
        dur_ns=one.dur_ns,
        stack="\n".join(one.stack) or None,
        language="mlir",
        caller=f"{place}: {code}" if place else None,
    )
    if one.cache_hit:
        run.compiler_pass(compilation, "(cache hit)", dur_ns=one.dur_ns, aside=True)
    history = _History(run, compilation)
    for name, stage in one.stages.items():
        history.add_stage(name, stage)
    first, last = one.text_of("source", "ttir"), one.text_of("llir")
    counts = (count_ops(text, language) if text else None for text, language in ((first, "mlir"), (last, "llvm")))
    run.op_counts(compilation, op_counts(*counts))


class _History:
    def __init__(self, run: Recorder, compilation: CompilationId) -> None:
        self._run, self._compilation = run, compilation
        self._text: str | None = None
        self._language = "mlir"

    def add_stage(self, name: str, stage: Stage) -> None:
        language, dur_ns, error = _LANGUAGES.get(name, "mlir"), stage.dur_ns, stage.error
        dumps = _dumps(stage.log or "")
        if dumps:
            self._add_passes(stage, dumps, stage.text if language == "mlir" else stage.module)
            dur_ns = None  # what is left of the stage's time is mostly that of printing the dumps
            error = None if any(banner.when == "failed" for _, banner, _ in dumps) else error
        before, after = self._text, stage.text
        changed = None
        if name in BINARIES:
            change = TextChange(stage.report and "", stage.report)
        elif name == "sass":
            change, after = TextChange("", after), None
        elif before is None or after is None or language != self._language:
            change = text_change(None, after, language)._replace(before=before or after)
            changed = True if before and after else None
        else:
            change = text_change(before, after, language)
            # After its passes, a stage's own row only marks its end.
            changed = None if dumps and before == after else before != after
        if after is not None:
            self._text, self._language = after, language
        self._run.compiler_pass(
            self._compilation,
            name,
            changed=changed,
            text=change,
            dur_ns=dur_ns,
            unit=STAGE,
            aside=name in (*BINARIES, "sass"),
            error=error,
        )

    def _add_passes(self, stage: Stage, dumps: list[tuple[int, Banner, str | None]], last: str | None) -> None:
        """Triton dumps only inputs, so a pass's output is the next one's input."""
        inputs = [dump for dump in dumps if dump[1].when == "before"]
        times = _times(stage.log or "", inputs)
        banners, texts = [banner for _, banner, _ in inputs], [*(text for *_, text in inputs), last]
        depths = list(map(Nesting().add, banners))
        outputs = {n: texts[following] for n, following in followers(banners, depths).items()}
        failed = _failed_pass(banners, [banner for _, banner, _ in dumps if banner.when == "failed"])
        for n, (_, banner, before) in enumerate(inputs):
            error = None
            if n == failed:
                error = "\n".join([*_ERROR.findall(stage.log or "")[:5], stage.error or "the pass failed"])
            after = outputs.get(n)
            changed = None
            if before and after:
                changed = before != after and with_stable_locations(before) != with_stable_locations(after)
            self._run.compiler_pass(
                self._compilation,
                banner.name,
                changed=changed,
                depth=depths[n],
                dur_ns=times.get(n),
                self_ns=times.get(n),
                text=text_change(before, after, "mlir", changed=changed),
                options=banner.options,
                error=error,
            )
        self._text = last or self._text


def _failed_pass(passes: list[Banner], failures: list[Banner]) -> int | None:
    """The innermost failure is dumped first. A pass can also fail after those that it ran."""
    if not failures:
        return None
    return max((n for n, banner in enumerate(passes) if banner.name == failures[0].name), default=len(passes) - 1)


def _dumps(log: str) -> list[tuple[int, Banner, str | None]]:
    """Each dump's place in the log, its banner and its text."""
    found = [one for one in banners_in(log, _CAPTURE) if one[2].language == "mlir"]
    dumps = []
    body = text = None
    for (start, end, banner), following in zip(found, [*(one[0] for one in found[1:]), None], strict=False):
        # The pipeliner goes on to print its own steps.
        if body != (body := log[end:following].partition("\n// -----// ")[0]):
            parsed = parse(body, banner)
            text = parsed.text if parsed and parsed.whole else None
        dumps.append((start, banner, text))
    return dumps


def _times(log: str, inputs: list[tuple[int, Banner, str | None]]) -> dict[int, int | None]:
    """Each pass manager prints a report after its dumps."""
    each: dict[int, int | None] = {}
    for found in REPORT.finditer(log):
        own = [n for n in range(len(each), len(inputs)) if inputs[n][0] < found.start()]
        if not (times := times_of([inputs[n][1] for n in own], read_report(found[0]))):
            break
        each |= zip(own, times.each, strict=True)
    return each
