"""Too few waves are resident to hide the latency of memory."""

from collections.abc import Iterator

from tracedb.analysis.explain import kernel_facts as facts
from tracedb.analysis.explain.finding import Finding
from tracedb.analysis.explain.profile import Profile

# Tuned matmuls run well at a quarter. Only measured occupancy counts, since estimates are often far off.
_MOST_PERCENT = 20


def find(profile: Profile) -> Iterator[Finding]:
    for kernel in profile.kernels:
        for row in profile.of_kernel("kernel_occupancy", kernel):
            achieved, allowed = row["achieved_percent"], row["theoretical_percent"]
            if achieved is None or achieved >= _MOST_PERCENT:
                continue
            if facts.is_near_peak(profile, kernel):
                continue
            if allowed is None:
                limit, advice = "", "Launch more groups, or use fewer registers and less shared memory in each."
            elif allowed >= 2 * achieved:
                limit = f", though its resources allow {allowed:.0f}%"
                advice = "Launch more groups, or spread the work more evenly over them."
            else:
                limit = f", and its resources allow only {allowed:.0f}%"
                advice = "Use fewer registers or less shared memory in each group."
            yield Finding(
                kernel.name,
                f"{kernel.title} has an occupancy of "
                f"{achieved:.0f}%{limit}.{facts.resources(profile, kernel)}{kernel.weight}",
                advice,
                profile.query(f"{kernel.reference} kernel occupancy", with_warm_up=True),
                kernel_id=kernel.id,
            )
