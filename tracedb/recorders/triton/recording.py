"""Writing a run from Triton's files of every kind."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tracedb.errors import TraceDBError
from tracedb.formats.source import Source
from tracedb.recorders.protocol import Options
from tracedb.recorders.triton import capture, folders
from tracedb.recorders.triton.compilation import Compilation, Trial, Tuning, spelled
from tracedb.recorders.triton.detection import kind_of, name_and_ending
from tracedb.recorders.triton.kernels import write_kernel
from tracedb.recorders.triton.passes import write_compilation
from tracedb.store.recorder import Recorder
from tracedb.store.rows import KernelId
from tracedb.store.search_writer import Candidate
from tracedb.store.variant_writer import Traits


def record(sources: Sequence[Source], run: Recorder, options: Options) -> None:
    by_kind: defaultdict[str | None, list[Source]] = defaultdict(list)
    for source in sources:
        by_kind[kind_of(source)].append(source)
    captures = sorted({source.digest: source for source in by_kind["capture"]}.values(), key=lambda one: one.path.name)
    run.skip("files that repeat another", len(by_kind["capture"]) - len(captures))
    tunings: list[Tuning] = []
    for source in [*filter(capture.is_tuning, captures), *by_kind["tuning"]]:
        with _explained(source.path):
            if capture.is_tuning(source):
                tunings += filter(None, [capture.read_tuning(source, run)])
            else:
                tunings.append(folders.read_tuning(name_and_ending(source)[0], source))

    variants = _Variants(run, tunings)
    logs = {source.path.with_suffix(""): source for source in by_kind["passes"]}
    # The losers of an autotuner are kernels too, so that they can be shown and compared. A plain name is the winner's.
    winners = {tuning.trials[tuning.winner].hash for tuning in tunings if tuning.winner is not None} - {None}
    for source in sorted(captures, key=lambda source: capture.hash_in(source) not in winners):
        if not capture.is_tuning(source):
            options.progress(f"reading {source.path.name}")
            with _explained(source.path):
                found = capture.read_compilation(source, logs.get(source.path.with_suffix("")), run)
            if found:
                variants.add(found)
    cached: defaultdict[Path, dict[str, Source]] = defaultdict(dict)
    for source in [*by_kind["metadata"], *by_kind["stage"]]:
        name, ending = name_and_ending(source)
        cached[source.path.parent / name][ending] = source
    for path, files in cached.items():
        options.progress(f"reading {path}")
        with _explained(files["json"].path if "json" in files else path):
            found = folders.read_variant(path.name, files, run)
        variants.add(found)
    if not (captures or cached or tunings):
        raise TraceDBError(f"{sources[0].path} has no kernel of its own. Ingest the folder that it is in.")
    variants.finish()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise TraceDBError(f"{path} is a damaged file of Triton's ({error}). Compile or record again.") from None


class _Variants:
    """A variant is one kernel, however many processes compiled it or found it in the cache."""

    def __init__(self, run: Recorder, tunings: list[Tuning]) -> None:
        self._run, self._tunings = run, tunings
        self._kernels: dict[str, KernelId] = {}
        self._counts: Counter[str] = Counter()

    def add(self, one: Compilation) -> None:
        run, known = self._run, self._kernels.get(one.hash or "")
        if one.version:
            run.fact("triton", one.version)
        if one.start_ns is not None:
            self._counts["Triton's cache hits" if one.cache_hit else "Triton's compilations"] += 1
        if known and (one.cache_hit or one.start_ns is None):
            run.skip("copies of a variant that the run has already", one.start_ns is None)
            return
        kernel = known or write_kernel(run, one)
        if one.hash:
            self._kernels[one.hash] = kernel
        if any(stage.log for stage in one.stages.values()):
            run.warn(
                "Dumping each pass slows Triton down, so `compilations` has longer times than without --passes. "
                "So has a pass that runs other passes, such as the inliner."
            )
        write_compilation(run, one, kernel)

    def finish(self) -> None:
        for key, count in sorted(self._counts.items()):
            self._run.fact(key, str(count))
        for tuning in self._tunings:
            self._write_search(tuning)

    def _write_search(self, tuning: Tuning) -> None:
        candidates = [
            Candidate(
                spelled(trial.config),
                trial.dur_ns,
                chosen=n == tuning.winner,
                round=None if tuning.cached else 1,
                kernel=self._kernel_of(tuning, trial),
            )
            for n, trial in enumerate(tuning.trials)
        ]
        kernel = None
        if tuning.winner is not None:
            winner = candidates[tuning.winner]
            kernel = winner.kernel or self._run.kernel(tuning.name, options=winner.options)
        self._run.search(
            kernel,
            "autotune",
            candidates,
            problem=tuning.problem,
            start_ns=None if tuning.start_ns is None else tuning.start_ns - self._run.handover.epoch(0),
            dur_ns=tuning.dur_ns,
            proposed=tuning.proposed,
            cached=tuning.cached,
        )

    def _kernel_of(self, tuning: Tuning, trial: Trial) -> KernelId | None:
        if tuning.start_ns is not None:
            return self._kernels.get(trial.hash or "")
        # The cache has no constants, so a trial is known only by options that neither another trial nor variant has.
        options = [trial.config.get(name) for name in ("num_warps", "num_stages")]
        alike = [
            one for one in tuning.trials if [one.config.get(name) for name in ("num_warps", "num_stages")] == options
        ]
        fitting = self._run.fitting_variants(tuning.name, Traits(settings=frozenset(trial.config.items())))
        return fitting[0] if len(fitting) == len(alike) == 1 else None
