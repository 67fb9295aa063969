"""MLIR's timing reports, from -mlir-timing or MLIR_ENABLE_TIMING, and which dumped pass each of their rows is of."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tracedb.recorders.dumps.log import MODULE, Banner
from tracedb.recorders.dumps.nesting import runs_passes_on_the_module

TITLE = "... Execution time report ..."
# A report has the user's time too where threads ran. The wall time is the last figure.
_ROW = r" ++(?:[0-9.]++ \([ \w.-]++%\) ++)?(-?[0-9]{1,9}\.[0-9]{1,9}) \([ \w.-]++%\)  ( *+)"
REPORT = re.compile(
    rf"(?:^===-++===\n)?^ *+{re.escape(TITLE)}\n===-++===\n.*\n\n.*--Name--.*\n"
    rf"(?:(?!.* Total$){_ROW}.*\n)*+{_ROW}Total$\n?",
    re.MULTILINE,
)
_TIMER = re.compile(rf"^{_ROW}(.+)", re.MULTILINE)
_PIPELINE = re.compile(r"'.*' Pipeline|Pipeline Collection.*")
_NO_PASS = re.compile(r"\(A\) .*|Rest|Total|root|Parser|Output")


class Timer(NamedTuple):
    """A pass. `pipeline` numbers the nested pipeline that it is in. `counted` marks time that an outer pass has."""

    name: str
    dur_ns: int
    pipeline: int | None = None
    counted: bool = False


class Times(NamedTuple):
    """`each` has a time or None for each pass. `rest` are the timers that cover several, or one that cannot be told."""

    each: list[int | None]
    rest: list[Timer]


def read_report(text: str) -> list[Timer]:
    """A report is of one run of a pass manager."""
    timers: list[Timer] = []
    pipeline, last = 0, Timer("", 0)
    of_inliner = of_outer_pass = False
    for n, (seconds, indent, name) in enumerate(_TIMER.findall(text)):
        dur_ns, name = round(float(seconds) * 1e9), name.replace("(anonymous namespace)::", "")
        if _PIPELINE.fullmatch(name):
            # A pipeline that a pass runs is listed after it, and not under it. Later passes' pipelines join that row.
            of_inliner = (of_inliner and bool(indent)) or ("Inliner" in last.name and dur_ns <= last.dur_ns)
            of_outer_pass = name == "'any' Pipeline" and runs_passes_on_the_module(last.name)
            pipeline, last = n, Timer("", 0)
        elif not _NO_PASS.fullmatch(name):
            of_inliner &= bool(indent) and name.startswith("Canonicalizer")
            of_outer_pass &= bool(indent)
            timers.append(last := Timer(name, dur_ns, pipeline if indent else None, of_inliner or of_outer_pass))
    return timers


def times_of(passes: Sequence[Banner], timers: Sequence[Timer]) -> Times | None:
    """None where the timers are not those of these passes.

    A report lists the outermost passes in order, but gathers nested ones, and adds up their runs on all functions.
    """
    names = [banner.title for banner in passes]
    outer = [timer for timer in timers if timer.pipeline is None]
    places = [n for n, banner in enumerate(passes) if banner.unit in (None, MODULE)]
    earliest, latest = _places(outer, names, places), _places(outer[::-1], names, places[::-1])[::-1]
    if len(earliest) < len(outer):
        return None
    each: list[int | None] = [None] * len(passes)
    rest = []
    for timer, first, last in zip(outer, earliest, latest, strict=True):
        if first == last:
            each[first] = timer.dur_ns
        else:
            rest.append(timer)
    unsure = {timer.name for timer in rest}
    nested: defaultdict[str, list[Timer]] = defaultdict(list)
    runs: defaultdict[str, list[int]] = defaultdict(list)
    for timer in timers:
        if timer.pipeline is not None:
            nested[timer.name].append(timer)
    for n in sorted(set(range(len(passes))) - set(earliest)):
        runs[names[n]].append(n)
    if runs.keys() != nested.keys():
        return None
    for name, own in nested.items():
        if len(own) == len(runs[name]) and len({timer.pipeline for timer in own}) == 1 and name not in unsure:
            for n, timer in zip(runs[name], own, strict=True):
                each[n] = None if timer.counted else timer.dur_ns
        else:
            rest += [timer for timer in own if not timer.counted]
    return Times(each, rest)


def _places(timers: Sequence[Timer], names: Sequence[str], places: Iterable[int]) -> list[int]:
    """Each timer at the first place with its name that follows the last timer's."""
    found: list[int] = []
    for place in places:
        if len(found) < len(timers) and names[place] == timers[len(found)].name:
            found.append(place)
    return found
