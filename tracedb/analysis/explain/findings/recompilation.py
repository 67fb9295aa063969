"""The same function or kernel is compiled again."""

from collections import defaultdict
from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.kernel_facts import place, sentence
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import duration
from tracedb.text import plural, shortened

# A compiler repeats small kernels as a matter of course. A function always counts: its guard can be mended.
_LEAST_KERNEL_PERCENT = 5


def find(profile: Profile) -> Iterator[Finding]:
    of_places = defaultdict(list)
    for row in profile.rows("recompilations", with_warm_up=True):
        of_places[f"{row['file']}:{row['line']}" if row["file"] else row["compilation"]].append(row)
    for subject, rows in of_places.items():
        # Ranks compile side by side.
        own = [row for row in rows if row["rank"] == rows[0]["rank"]]
        cost_ns = sum(row["dur_ns"] or 0 for row in own) or None
        what = f"{own[0]['function']} at {place(own[0])}" if own[0]["file"] else subject
        share, whole_ns = _share(profile, cost_ns)
        why = f" The first guard that failed: {sentence(own[0]['reason'])}" if own[0]["reason"] else ""
        yield Finding(
            subject,
            f"{what} is compiled again {plural(len(own), 'time')}{share}.{why}",
            "Keep that value the same between calls, or mark a size that varies as dynamic before the first.",
            profile.query("recompilations", with_warm_up=True),
            cost_ns,
            whole_ns,
            place=Place.of(own[0], "file", "line"),
        )
    for row in profile.rows("recompiled_kernels", with_warm_up=True) if profile.run_ns and not of_places else ():
        cost_ns = (row["total_ns"] or 0) * (row["compilations"] - 1) // row["compilations"]
        if 100 * cost_ns >= _LEAST_KERNEL_PERCENT * (profile.run_ns or 0):
            share, whole_ns = _share(profile, cost_ns)
            yield Finding(
                row["kernel"],
                f"{shortened(row['kernel'], 60)} is compiled again {plural(row['compilations'] - 1, 'time')}{share}.",
                "Keep the compiler's settings the same between calls, so that its cache can answer.",
                profile.query("recompiled kernels", with_warm_up=True),
                cost_ns,
                whole_ns,
                row["kernel_id"],
            )


def _share(profile: Profile, cost_ns: int | None) -> tuple[str, int | None]:
    if not cost_ns:
        return "", None
    if cost_ns > (run_ns := profile.run_ns or 0):
        return f", in {duration(cost_ns)}", None
    return f", in {duration(cost_ns)}, {100 * cost_ns / run_ns:.0f}% of the {duration(run_ns)} looked at", run_ns
