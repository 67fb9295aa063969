"""Passes that another MLIR pass runs. Their dumps look like any other's, so the outer passes are known by name."""

from collections.abc import Sequence

from tracedb.recorders.dumps.log import MODULE, Banner

# Each of Triton's passes that does its own work after the one pass that it runs.
_RUNS_ONE = {
    "TritonGPUOptimizeDotOperands": "Canonicalizer",
    "ConvertWarpSpecializeToLLVM": "ReconcileUnrealizedCasts",
    "TritonAMDGPUConvertWarpSpecializeToLLVM": "ReconcileUnrealizedCasts",
    "NVWSLowerAref": "NVWSAssignStagePhase",
}
# What this pass runs differs between releases, so its end is told by the pass after it.
_RUNS_UNTIL = {"TritonGPUAutomaticWarpSpecialization": "TritonGPUPipeline"}


def runs_passes_on_the_module(title: str) -> bool:
    return title in _RUNS_ONE or title in _RUNS_UNTIL


class Nesting:
    """Takes the banners of passes' inputs, in order."""

    def __init__(self, *first: Banner) -> None:
        self._running = list(first)

    def add(self, banner: Banner) -> int:
        """The pass's depth."""
        is_next = True
        while self._running and not _runs(self._running[-1], banner, is_next):
            self._running.pop()
            is_next = False
        self._running.append(banner)
        return len(self._running) - 1


def _runs(outer: Banner, banner: Banner, is_next: bool) -> bool:
    if outer.title in _RUNS_ONE:
        return is_next and banner.title.startswith(_RUNS_ONE[outer.title])
    if outer.title in _RUNS_UNTIL:
        return banner.title not in (_RUNS_UNTIL[outer.title], outer.title)
    return "Inliner" in outer.name and outer.unit in (None, MODULE) and banner.unit != MODULE


def followers(banners: Sequence[Banner], depths: Sequence[int]) -> dict[int, int]:
    """For a pass, the position of the one whose input is its output. After the last outermost pass comes the end.

    An outer pass goes on working after the last pass that it runs, and the inliner after each.
    """
    found: dict[int, int] = {}
    running: list[int] = []
    for n, depth in enumerate([*depths, 0]):
        while running and depths[running[-1]] >= depth:
            ended = running.pop()
            if depths[ended] == depth and (not depth or banners[ended].unit == MODULE):
                found[ended] = n
        running.append(n)
    return found
