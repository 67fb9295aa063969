"""The rows of a diff. Times and counts are for one run: where a side has several, their mean."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tracedb.analysis.diff.host import both_on_host, host_change
from tracedb.analysis.diff.matching import Pair
from tracedb.analysis.diff.noise import TOO_NOISY, Samples, TimeChange, total_change, typical_change
from tracedb.analysis.diff.sides import NOT_MEASURED, RESOURCES, MemorySpace, Side, SideKernel, mean_where_counted
from tracedb.query.result import Row

EMULATED = "emulated"
# A typical launch went one way and the total the other: there are more or fewer launches, or a few slow ones.
MIXED = "mixed"
_DESCRIBED = ("grid", "block", *RESOURCES, "options")


class ComparedPair(NamedTuple):
    """`change` is that of a typical launch."""

    pair: Pair
    row: Row
    change: TimeChange


def compare_pair(pair: Pair, a: Side, b: Side, comparisons: int) -> ComparedPair:
    row: Row = {"status": pair.status, "kernel": pair.title, "matched_by": pair.matched_by}
    row["code_known"] = pair.code_known
    for letter, side, kernels in (("a", a, pair.a), ("b", b, pair.b)):
        alone = kernels[0].row if len(kernels) == 1 else {}
        conflicts = [found for kernel in kernels for found in kernel.conflicts]
        counted, active = (mean_where_counted(conflicts, column) for column in ("conflicts", "active"))
        row |= {
            f"{letter}_kernel": ", ".join(kernel.row["kernel"] for kernel in kernels) or None,
            f"{letter}_kernel_id": alone.get("kernel_id"),
            f"{letter}_launches": side.per_run([0, *(k.launches for k in kernels)]) if side.has_launches else None,
            f"{letter}_ns": _time(side, kernels),
            **{f"{letter}_{name}": alone.get(name) for name in _DESCRIBED},
            f"{letter}_bank_conflicts": counted,
            f"{letter}_conflict_percent": 100 * counted / active if counted is not None and active else None,
        }
    row["delta_ns"] = difference(row["a_ns"], row["b_ns"])
    change = TimeChange(_why_not_timed([pair], a, b) or "")
    if not change.verdict and pair.a and pair.b:
        # Vendors split work into kernels differently, so a group's launches are not alike.
        change = time_change([pair], a, b) if pair.name else typical_change(*_samples(pair, a, b), comparisons)
    row |= _verdict(change, row["delta_ns"]) | {"typical_percent": change.percent}
    for letter, kernels in (("a", pair.a), ("b", pair.b)):
        row[f"{letter}_lines"] = list(dict.fromkeys(line.place for kernel in kernels for line in kernel.lines)) or None
    return ComparedPair(pair, row, change)


def time_change(pairs: Sequence[Pair], a: Side, b: Side) -> TimeChange:
    if reason := _why_not_timed(pairs, a, b):
        return TimeChange(reason)
    apart = [
        [pair] if not pair.name else [Pair([k], []) for k in pair.a] + [Pair([], [k]) for k in pair.b] for pair in pairs
    ]
    return total_change([_samples(pair, a, b) for parts in apart for pair in parts])


def headline(kernels: Sequence[ComparedPair], a: Side, b: Side) -> list[Row]:
    def summed(column: str) -> list[int | None]:
        return [total(one.row[f"{letter}_{column}"] for one in kernels) if kernels else None for letter in "ab"]

    values: dict[str, list[int | None]] = {
        "time": summed("ns"),
        "launches": summed("launches"),
        "kernels": [len(a.kernels) or None, len(b.kernels) or None],
        "compile_time": [a.compile_ns, b.compile_ns],
        "peak_memory": [a.largest_peak, b.largest_peak],
    }
    found = []
    for metric, (before, after) in values.items():
        change = TimeChange(NOT_MEASURED if None in (before, after) else "")
        if metric == "time" and both_on_host(a, b):
            before, after, change = host_change(a, b)
        elif metric == "time" and (a.host_times or b.host_times):  # the few compiled kernels are not its time
            before, after = (None if side.host_times else time for side, time in ((a, before), (b, after)))
            change = TimeChange(NOT_MEASURED)
        elif metric == "time":
            change = time_change([one.pair for one in kernels], a, b)
        found.append({"metric": metric, **compared(before, after), **_verdict(change, difference(before, after))})
    return found


def counter_rows(pair: Pair) -> Iterator[Row]:
    """A counter's sum is over the launches in which it was counted, which need not be as many on both sides."""
    for name in dict.fromkeys(name for kernel in (*pair.a, *pair.b) for name in kernel.counters):
        ours, theirs = ([row for kernel in own for row in kernel.counters.get(name, ())] for own in (pair.a, pair.b))
        yield {
            "kernel": pair.title,
            "counter": name,
            **compared(mean_where_counted(ours, "value"), mean_where_counted(theirs, "value")),
            "a_launches": mean_where_counted(ours, "launches"),
            "b_launches": mean_where_counted(theirs, "launches"),
        }


def line_rows(pair: Pair) -> list[Row]:
    rows: dict[tuple[str, str | None], Row] = {}
    for letter, kernels in (("a", pair.a), ("b", pair.b)):
        for line in (line for kernel in kernels for line in kernel.lines):
            fresh = {"file": line.file, "line": line.line, "code": line.code, "a_ops": None, "b_ops": None}
            rows.setdefault((line.place, line.code), fresh)[f"{letter}_ops"] = line.ops
    return sorted(rows.values(), key=lambda row: (row["file"], row["line"] or 0))


def memory_rows(a: Side, b: Side) -> list[Row]:
    """The peak of each device and space. On other hardware, where none is in both runs, the largest of each side."""
    if not (a.peaks and b.peaks):
        return []
    if a.peaks.keys().isdisjoint(b.peaks):
        ours, theirs = (max(side.peaks, key=lambda space: side.peaks[space] or 0) for side in (a, b))
        space = theirs._replace(device=f"{ours.device} → {theirs.device}") if ours.device != theirs.device else theirs
        return [space._asdict() | compared(a.largest_peak, b.largest_peak)]
    spaces: dict[MemorySpace, int | None] = a.peaks | b.peaks
    rows = [space._asdict() | compared(a.peaks.get(space, 0), b.peaks.get(space, 0)) for space in spaces]
    return sorted(rows, key=lambda row: (-abs(row["delta"] or 0), -(row["b"] or 0)))


def rank_rows(a: Side, b: Side) -> list[Row]:
    if max(len(a.durations_by_rank), len(b.durations_by_rank)) < 2:
        return []
    rows = []
    for rank in sorted({*a.durations_by_rank, *b.durations_by_rank}, key=lambda rank: (rank is None, rank)):
        ours, theirs = (side.durations_by_rank.get(rank, []) for side in (a, b))
        times = compared(a.per_run(ours), b.per_run(theirs))
        launches = {"a_launches": a.per_run([len(ours)]) or None, "b_launches": b.per_run([len(theirs)]) or None}
        names = {"a": "a_ns", "b": "b_ns", "delta": "delta_ns", "percent": "percent"}
        rows.append({"rank": rank, **launches, **{names[key]: value for key, value in times.items()}})
    return rows


def search_rows(a: Side, b: Side) -> list[Row]:
    """What searching for fast kernels cost. None of it is in the headline."""

    def cost(side: Side) -> dict[str, int | None]:
        candidates, searches = side.candidates, side.searches
        # An older database has the candidates, but not the searches that they were of.
        unrecorded = not searches and candidates.launches
        return {
            "search_time": None if unrecorded else side.per_run([0, *(search.dur_ns for search in searches)]),
            "candidates": None if unrecorded else side.per_run([0, *(search.candidates for search in searches)]),
            "candidate_launches": side.per_run([candidates.launches]),
            "candidate_time": _time(side, [candidates]),
        }

    if not any(side.searches or side.candidates.launches for side in (a, b)):
        return []
    ours, theirs = cost(a), cost(b)
    return [{"metric": metric, **compared(ours[metric], theirs[metric])} for metric in ours]


def operation_rows(a: Side, b: Side) -> list[Row]:
    """An op's device time is that of the kernels and copies that it launched itself."""
    if not (a.operations and b.operations):
        return []
    # Without any launch that names its op, device time is unknown rather than none.
    linked = {
        side: any(one["device_ns"] and one["calls"] is not None for found in side.operations.values() for one in found)
        for side in (a, b)
    }
    rows = []
    for name in dict.fromkeys([*a.operations, *b.operations]):
        row: Row = {"operation": name}
        for letter, side in (("a", a), ("b", b)):
            found = side.operations.get(name, ())
            device_ns = side.per_run([0, *(one["device_ns"] or 0 for one in found)])
            row |= {
                f"{letter}_calls": side.per_run([0, *(one["calls"] for one in found)]),
                f"{letter}_device_ns": device_ns if linked[side] else None,
                f"{letter}_self_ns": side.per_run([0, *(one["self_ns"] for one in found)]),
            }
        if None in (row["a_calls"], row["b_calls"]):  # the row of the work that no op launched
            row |= dict.fromkeys(("a_calls", "b_calls", "a_self_ns", "b_self_ns"))
        rows.append(
            row | {f"delta_{of}": difference(row[f"a_{of}"], row[f"b_{of}"]) for of in ("device_ns", "self_ns")}
        )
    return sorted(rows, key=lambda row: (-abs(row["delta_device_ns"] or 0), -abs(row["delta_self_ns"] or 0)))


def pass_rows(a: Side, b: Side) -> list[Row]:
    if a.compile_ns is None or b.compile_ns is None:
        return []
    names, rows = dict.fromkeys([*a.passes, *b.passes]), []
    for name in names:
        before, after = (side.per_run(map(sum, side.passes[name])) for side in (a, b))
        change = typical_change(a.passes[name], b.passes[name], len(names))
        calls = {f"{letter}_calls": side.per_run(map(len, side.passes[name])) for letter, side in (("a", a), ("b", b))}
        rows.append(
            {"pass": name, **calls, "a_ns": before, "b_ns": after, "delta_ns": difference(before, after)}
            | _verdict(change, difference(before, after))
            | {"typical_percent": change.percent}
        )
    return sorted(rows, key=lambda row: -row["delta_ns"])


def setting_rows(a: Side, b: Side) -> Iterator[Row]:
    for key in sorted({*a.settings, *b.settings}):
        before, after = (", ".join(sorted(side.settings.get(key, ()))) or None for side in (a, b))
        # Only a recorded program says which settings it did not have.
        is_unset = not key.startswith("(") and a.recorded and b.recorded
        if before != after and (is_unset or (before and after)):
            yield {"key": key, "a": before, "b": after}


def compared(before: int | None, after: int | None) -> Row:
    delta = difference(before, after)
    return {
        "a": before,
        "b": after,
        "delta": delta,
        "percent": 100 * delta / before if delta is not None and before else None,
    }


def difference(before: int | None, after: int | None) -> int | None:
    return None if before is None or after is None else after - before


def total(values: Iterable[int | None]) -> int | None:
    known = list(values)
    return None if None in known else sum(filter(None, known))


def _time(side: Side, kernels: list[SideKernel]) -> int | None:
    """A kernel that a side lacks took no time there, if that side was timed at all."""
    if not (side.has_launches if kernels else side.is_timed) or any(NOT_MEASURED in k.timings for k in kernels):
        return None
    return side.per_run([0, *(sum(run) for kernel in kernels for run in kernel.durations)])


def _why_not_timed(pairs: Sequence[Pair], a: Side, b: Side) -> str | None:
    timings = {timing for pair in pairs for kernel in (*pair.a, *pair.b) for timing in kernel.timings}
    if not (a.has_launches and b.has_launches and timings) or NOT_MEASURED in timings:
        return NOT_MEASURED
    return EMULATED if EMULATED in timings else None


def _samples(pair: Pair, a: Side, b: Side) -> tuple[Samples, Samples]:
    def of(side: Side, kernels: list[SideKernel]) -> Samples:
        return [[time for kernel in kernels for time in kernel.durations[n]] for n in range(len(side.members))]

    return of(a, pair.a), of(b, pair.b)


def _verdict(change: TimeChange, delta: int | None) -> Row:
    """The verdict that stands beside a delta of the total, and so must not contradict it."""
    verdict, _, low, high = change
    if delta is not None and ((verdict == "slower" and delta <= 0) or (verdict == "faster" and delta >= 0)):
        verdict = MIXED
    elif verdict == TOO_NOISY:
        low = high = None
    return {"timing": verdict or None, "low_percent": low, "high_percent": high}
