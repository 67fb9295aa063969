"""Why one run is slower than another, read from their diff."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tracedb.analysis.diff import Diff
from tracedb.analysis.diff.tables import EMULATED, MIXED
from tracedb.analysis.diff.words import cause, places
from tracedb.analysis.explain import Named, as_result, findings_of, ranked
from tracedb.analysis.explain.finding import Finding
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import duration, size
from tracedb.errors import TraceDBError
from tracedb.query.references import Located
from tracedb.query.result import Result, Row
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.text import listed, plural, shortened

# A smaller part of the earlier run's time is not why the later one is slower.
_LEAST_PERCENT_OF_ALL = 1
# Where too few launches give no verdict, a smaller change is likely to be noise.
_LEAST_PERCENT = 10
_MOST_KERNELS = 5
# The diff has these itself, kernel by kernel.
_IN_THE_DIFF = ("hot_kernel", "hot_operation", "compile_time")
_RESOURCES = ("registers", "shared_bytes", "scratch_bytes", "grid", "block", "options", "bank_conflicts")


def explain_against(profile: Profile, earlier: Sequence[Located | Path], diff: Diff, reference: str) -> Result:
    """`earlier` is what the user's `reference` stands for."""
    if (
        diff.a == diff.b
        and isinstance(same := earlier[0], Located)
        and same.engine.connection is profile.engine.connection
    ):
        raise TraceDBError(f"{reference} is the run that is explained.", "Name the slower run with --run.")
    reference = diff.a[0] if reference.startswith("latest") and len(diff.a) == 1 else reference
    between = ["--between", *profile.between] if profile.between else []
    command = ["diff", reference, profile.run.name, *between, *profile.database_option]
    found = [(name, _told_apart(profile, one)) for name, one in differences(diff, command)]
    notes = list(diff.notes)
    if isinstance(first := earlier[0], Located) and not profile.named:
        engine = SQLiteEngine(first.engine.connection, profile.engine.catalogue)
        found += _grown(profile, Profile(engine, Path(), first.run, profile.between), notes)
    for row in diff.headline:
        if row["metric"] == "time" and row["delta"] is not None and row["timing"] != EMULATED:
            notes.append(f"The sum of device time went from {duration(row['a'])} to {duration(row['b'])}.")
    if settings := [f"{row['key']} {row['a'] or 'not set'} → {row['b'] or 'not set'}" for row in diff.settings]:
        notes.append(f"Settings that differ: {listed(settings)}.")
    return as_result(profile, ranked(found), notes)


def reasons(diff: Diff) -> list[str]:
    """What makes B slower than A, a few sentences for each reason, the most costly first."""
    found = sorted((finding for _, finding in differences(diff, [])), key=lambda one: -(one.cost_ns or 0))
    return [finding.evidence for finding in found]


def _told_apart(profile: Profile, finding: Finding) -> Finding:
    """With #N where kernels share a name, so that each has a row."""
    if (reference := profile.reference(finding.kernel_id, finding.subject)) == finding.subject:
        return finding
    title, number = shortened(finding.subject, 60), reference.removeprefix(finding.subject)
    return finding._replace(subject=reference, evidence=title + number + finding.evidence.removeprefix(title))


def differences(diff: Diff, command: Sequence[str]) -> Iterator[Named]:
    timed = [row for row in diff.kernels if row["delta_ns"] is not None and row["timing"] != EMULATED]
    before_ns = sum(row["a_ns"] for row in timed)
    paired = [row for row in timed if row["status"] in ("same", "changed") and _is_slower(row, before_ns)]
    for row in paired[:_MOST_KERNELS]:
        yield "slower_kernel", _kernel(diff, row, _slowdown(row, before_ns), command, row["delta_ns"], before_ns)
    yield from _new_kernels(diff, timed, before_ns, command)
    # Without real times, a change of code is all that can be said.
    untimed = [row for row in diff.kernels if row["delta_ns"] is None or row["timing"] == EMULATED]
    for row in [row for row in untimed if row["status"] in ("changed", "added")][:_MOST_KERNELS]:
        what = "is new" if row["status"] == "added" else "has other code"
        yield "changed_kernel", _kernel(diff, row, f"{what}; what that costs was not measured.", command)
    if not timed:
        yield from _operations(diff, command)
    yield from _headline(diff, command)


def _is_slower(row: Row, before_ns: int) -> bool:
    if row["delta_ns"] <= 0 or 100 * row["delta_ns"] < _LEAST_PERCENT_OF_ALL * before_ns:
        return False
    if row["timing"] in ("slower", MIXED) or row["b_launches"] > row["a_launches"]:
        return True
    return bool(row["timing"] != "within noise" and 100 * row["delta_ns"] >= _LEAST_PERCENT * row["a_ns"])


def _slowdown(row: Row, before_ns: int) -> str:
    text = f"takes {duration(row['delta_ns'])} longer, from {duration(row['a_ns'])} to {duration(row['b_ns'])}"
    text += f": {100 * row['delta_ns'] / before_ns:.0f}% of the earlier kernel time." if before_ns else "."
    if row["a_launches"] != row["b_launches"]:
        return f"{text} Its launches went from {row['a_launches']:,} to {row['b_launches']:,}."
    if row["timing"] not in ("slower", MIXED):
        text += " There are too few launches to rule out noise."
    return text + " Its code is the same." * (row["status"] == "same" and bool(row["code_known"]))


def _kernel(
    diff: Diff, row: Row, what: str, command: Sequence[str], cost_ns: int | None = None, whole_ns: int | None = None
) -> Finding:
    name = row["b_kernel"] if row["b_kernel_id"] else row["kernel"]
    parted = diff.divergence or next((one for one in diff.causes if _same_pair(one, row)), None)
    evidence = f"{shortened(name, 60)} {what}{_resources(row)}{_counter(diff, row)}"
    evidence += f" The compilations part {_where(parted)}" if parted else ""
    evidence += f" It comes from {places(row['b_lines'])}." if row["b_lines"] else ""
    option = ["--kernel", row["reference"]] if row["reference"] else []
    advice = "Compare its code and counters in the two runs."
    return Finding(name, evidence, advice, [*command, *option], cost_ns, whole_ns, row["b_kernel_id"])


def _same_pair(one: Row, other: Row) -> bool:
    """A group of kernels has a name but no ids."""
    return all(one[key] == other[key] for key in ("kernel", "a_kernel_id", "b_kernel_id"))


def _where(parted: Row) -> str:
    return f"at the start: {cause(parted)}" if parted["pass"] == "(input)" else cause(parted)


def _resources(row: Row) -> str:
    def spelled(value: object) -> str:
        return f"{value:,}" if isinstance(value, int) else shortened(str(value) or "none", 60)

    pairs = ((name.replace("_", " "), row[f"a_{name}"], row[f"b_{name}"]) for name in _RESOURCES)
    moved = [f"{name} {spelled(a)} → {spelled(b)}" for name, a, b in pairs if a != b and None not in (a, b)]
    return f" Changed: {', '.join(moved)}." if moved else ""


def _counter(diff: Diff, row: Row) -> str:
    """The counter that grew most for each launch. Small counts are noisy, so one must reach a share of the largest."""
    rates = [
        (one["counter"], one["a"] / one["a_launches"], one["b"] / one["b_launches"])
        for one in diff.counters
        if _same_pair(one, row) and one["a_launches"] and one["b_launches"] and one["delta"] is not None
    ]
    floor = max((after for _, _, after in rates), default=0) / 1000
    grown = [(after / (before + floor), name, before, after) for name, before, after in rates if after > floor]
    if not grown or (most := max(grown))[0] < 1 + _LEAST_PERCENT / 100:
        return ""
    return f" The counter that grew most is {most[1]}, from {most[2]:,.0f} to {most[3]:,.0f} for each launch."


def _new_kernels(diff: Diff, timed: list[Row], before_ns: int, command: Sequence[str]) -> Iterator[Named]:
    """New kernels cost only what they take beyond those that are gone, as after a change of fusion."""
    added, removed = ([row for row in timed if row["status"] == status] for status in ("added", "removed"))
    added_ns, removed_ns = sum(row["b_ns"] for row in added), sum(row["a_ns"] for row in removed)
    if (cost_ns := added_ns - removed_ns) > 0 and 100 * cost_ns >= _LEAST_PERCENT_OF_ALL * before_ns:
        what = f"is the longest of {len(added):,} new kernels, which take" if added[1:] else "is new, and takes"
        what += f" {duration(added_ns)}"
        what += f", in place of {plural(len(removed), 'kernel')} with {duration(removed_ns)}" if removed else ""
        what += f". That adds {100 * cost_ns / before_ns:.0f}% to the earlier kernel time." if before_ns else "."
        yield "new_kernel", _kernel(diff, max(added, key=lambda row: row["b_ns"]), what, command, cost_ns, before_ns)


def _operations(diff: Diff, command: Sequence[str]) -> Iterator[Named]:
    before_ns = sum(row["a_self_ns"] or 0 for row in diff.operations)
    for row in diff.operations[:_MOST_KERNELS] if before_ns else ():
        # Ops' times on the host have no verdict on noise, so the change must be large.
        if 100 * (delta_ns := row["delta_self_ns"] or 0) >= _LEAST_PERCENT * before_ns:
            evidence = (
                f"{shortened(row['operation'], 60)} takes {duration(delta_ns)} longer on the host: "
                f"{100 * delta_ns / before_ns:.0f}% of all ops' earlier self time. Its calls went from "
                f"{row['a_calls']:,} to {row['b_calls']:,}."
            )
            advice = "Compare its shapes and its callers in the two runs."
            yield "slower_operation", Finding(row["operation"], evidence, advice, command, delta_ns, before_ns)


def _headline(diff: Diff, command: Sequence[str]) -> Iterator[Named]:
    for row in diff.headline:
        if (row["percent"] or 0) < _LEAST_PERCENT:
            continue
        if row["metric"] == "compile_time":
            evidence = f"Compiling went from {duration(row['a'])} to {duration(row['b'])}, {row['percent']:.0f}% more."
            # Compiling once is noisy, and is no answer to why steps are slower, so it is not ranked with them.
            yield "compile_time", Finding("host", evidence, "Compare the passes' times in the two runs.", command)
        elif row["metric"] == "peak_memory" and diff.memory:
            evidence = f"Peak memory went from {size(row['a'])} to {size(row['b'])}, {row['percent']:.0f}% more."
            advice = "Compare `tracedb query 'live at peak'` in the two runs."
            yield "memory_peak", Finding(diff.memory[0]["device"], evidence, advice, command)


def _grown(profile: Profile, earlier: Profile, warnings: list[str]) -> Iterator[Named]:
    """The findings that cost more than they did, such as idle time, which no kernel's time shows."""
    before: dict[str, int] = {}
    for name, one in findings_of(earlier, []):
        before[name] = max(before.get(name, 0), one.cost_ns or 0)
    for name, one in findings_of(profile, warnings):
        if name in _IN_THE_DIFF:
            continue
        if name not in before:
            yield name, one._replace(evidence=f"{one.evidence} Run {earlier.run.name} has no such finding.")
        elif one.cost_ns and 100 * (one.cost_ns - before[name]) >= _LEAST_PERCENT * (one.whole_ns or one.cost_ns):
            more_ns = one.cost_ns - before[name]
            evidence = f"{one.evidence} That is {duration(more_ns)} more than in run {earlier.run.name}."
            yield name, one._replace(evidence=evidence, cost_ns=more_ns)
