"""What the profiler's own rules advise. Their gains are estimates that overlap, so they are no cost."""

from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding
from tracedb.analysis.explain.kernel_facts import is_near_peak, one_line, sentence
from tracedb.analysis.explain.profile import Profile
from tracedb.query.result import Row

# The rules have something to say of every kernel, and most of it promises a few percent.
_LEAST_PERCENT = 10
_MOST_RULES = 3


def find(profile: Profile) -> Iterator[Finding]:
    for kernel in profile.kernels:
        rows = [row for row in profile.of_kernel("kernel_advice", kernel) if row["severity"] != "info"]
        # What one hardware unit would gain says little of the kernel's time.
        large = [row for row in rows if row["speedup_of"] == "kernel" and row["speedup_percent"] >= _LEAST_PERCENT]
        chosen = (large or (rows if profile.named else []))[:_MOST_RULES]
        if chosen and (profile.named or not is_near_peak(profile, kernel)):
            yield Finding(
                kernel.name,
                f"The profiler's rules on {kernel.title}: {', '.join(map(_rule, chosen))}.",
                sentence(chosen[0]["advice"]),
                profile.command("query", f"{kernel.reference} kernel advice"),
                kernel_id=kernel.id,
            )


def _rule(row: Row) -> str:
    gain = f" (an estimated {row['speedup_percent']:.0f}% of its time)" if row["speedup_of"] == "kernel" else ""
    return one_line(row["title"] or row["rule"], 60) + gain
