"""Giving the passes of MLIR's logs the times in the reports among them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tracedb.formats.source import Source, stem
from tracedb.recorders.dumps.folders import dump_file
from tracedb.recorders.dumps.log import Banner, Dump, banners_in, texts_of
from tracedb.recorders.dumps.timing import REPORT, TITLE, Timer, read_report, times_of
from tracedb.store.recorder import Recorder

_LONGEST_REPORT = 2**20


class _Stretch(NamedTuple):
    """The passes that were dumped before a report, each with its position among the log's dumps."""

    passes: dict[int, Banner]
    timers: list[Timer]


class PassTimes:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._times: dict[Source, dict[int, int | None]] = {}
        self._rest: list[tuple[Source, list[Timer]]] = []
        self._names: dict[str, str] = {}
        logs = [source for source in sources if not dump_file(source)]
        timed = [log for log in logs if any(TITLE in text for text in texts_of(log))]
        stretches = {log: _stretches(log) for log in {log.digest: log for log in reversed(timed)}.values()}
        if len(logs) == 2 and len(timed) == 1 and not any(one.passes for one in stretches[timed[0]]):
            # The dumps went to a file of their own, so they can only be fitted to the reports as a whole.
            (dumped,) = set(logs) - set(timed)
            if self._take_in_turn(dumped, _stretches(dumped)[-1].passes, stretches[timed[0]][:-1]):
                return
        for log, own in stretches.items():
            for passes, timers in own[:-1]:
                if not self._take(log, passes, timers):
                    self._rest.append((log, [timer for timer in timers if not timer.counted]))

    def timed(self, dumps: Iterable[Dump]) -> Iterator[Dump]:
        """The dumps of one log, with their passes' times."""
        for n, dump in enumerate(dumps):
            dur_ns = self._times[dump.source].get(n) if dump.source in self._times else None
            yield dump if dur_ns is None else dump._replace(banner=dump.banner._replace(dur_ns=dur_ns))

    def write_rest(self, run: Recorder) -> None:
        """The times that belong to no single dump are passes of a compilation with no kernel, one for each report."""
        for log, timers in self._rest:
            if timers:
                compilation = run.compilation(f"{stem(log.path)} (timing report)", language="mlir")
                for timer in timers:
                    run.compiler_pass(compilation, self._names.get(timer.name, timer.name), dur_ns=timer.dur_ns)

    def _take(self, log: Source, passes: dict[int, Banner], timers: list[Timer]) -> bool:
        self._names |= {banner.title: banner.name for banner in passes.values()}
        if not (times := times_of(list(passes.values()), timers)):
            return False
        self._times.setdefault(log, {}).update(zip(passes, times.each, strict=True))
        self._rest.append((log, times.rest))
        return True

    def _take_in_turn(self, log: Source, passes: dict[int, Banner], reports: list[_Stretch]) -> bool:
        """Each report's passes end with its last outermost one, and any nested ones that it lists after that."""
        listed, end = list(passes.items()), 0
        for _, timers in reports:
            start = end
            for timer in (timer for timer in timers if timer.pipeline is None):
                end = next((n for n in range(end, len(listed)) if listed[n][1].title == timer.name), len(listed)) + 1
            trailing = {timer.name for timer in timers if timer.pipeline is not None and timers[-1].pipeline}
            while end < len(listed) and listed[end][1].title in trailing:
                end += 1
            if not self._take(log, dict(listed[start:end]), timers):
                break
        else:
            if end == len(listed):
                return True
        self._times, self._rest = {}, []
        return False


def _stretches(log: Source) -> list[_Stretch]:
    """The last has no report."""
    found: list[_Stretch] = []
    banners: dict[int, Banner] = {}
    count, held = 0, ""
    for piece in texts_of(log):
        text, position = held + piece, 0
        for report in [*(REPORT.finditer(text) if TITLE in text else ()), None]:
            end = report.start() if report else len(text)
            # A report can go on in the next piece.
            if not report and (cut := text.rfind(TITLE, max(position, end - _LONGEST_REPORT))) >= 0:
                end = text.rfind("\n", 0, cut) + 1
            for *_, banner in banners_in(text[position:end], log):
                banners[count], count = banner, count + 1
            if report:
                found.append(_Stretch(_passes(banners), read_report(report[0])))
                banners, position = {}, report.end()
        held = text[end:]
    banners |= {n: banner for n, (*_, banner) in enumerate(banners_in(held, log), count)}
    return [*found, _Stretch(_passes(banners), [])]


def _passes(banners: dict[int, Banner]) -> dict[int, Banner]:
    """One dump for each run of a pass: that of its output, unless the log has only inputs."""
    own = {n: banner for n, banner in banners.items() if banner.language == "mlir"}
    wanted = ("after", "failed") if any(banner.when == "after" for banner in own.values()) else ("before",)
    return {n: banner for n, banner in own.items() if banner.when in wanted}
