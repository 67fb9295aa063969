"""One kernel takes much of the time."""

from collections.abc import Iterator

from tracedb.analysis.explain import kernel_facts as facts
from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import duration
from tracedb.text import plural

# A model's time is normally spread over several kernels.
_LEAST_PERCENT_OF_KERNELS = 20
# A faster kernel wins nothing on a device that mostly waits.
_LEAST_PERCENT_OF_SPAN = 10
# Where there is no span to go by, microseconds are not why a run of seconds is slow.
_LEAST_SHARE_OF_RUN = 1e-5


def find(profile: Profile) -> Iterator[Finding]:
    hot = [kernel for kernel in profile.kernels if (kernel.percent or 0) >= _LEAST_PERCENT_OF_KERNELS]
    for kernel in hot:
        device = next((device for device in profile.devices if device.id == kernel.device_id), None)
        total_ns = cost_ns = kernel.total_ns or 0
        if kernel.name in profile.means("communication") or total_ns < _LEAST_SHARE_OF_RUN * (profile.run_ns or 0):
            continue
        if device:
            # Time in which other streams' kernels ran may be hidden, and is not counted.
            cost_ns -= device.kernels_ns - device.kernels_busy_ns
            if cost_ns <= 0 or not profile.fills(kernel._replace(total_ns=cost_ns), _LEAST_PERCENT_OF_SPAN):
                continue
        peak_percent = (facts.rate(profile, kernel) or {}).get("peak_percent", 0)
        # That a run's only kernel takes all of its time says nothing, unless it has a roof to fall short of.
        if peak_percent >= facts.NEAR_PEAK_PERCENT or (profile.only_kernel and not peak_percent):
            continue
        cost_ns = round(cost_ns * (1 - peak_percent / 100))
        yield Finding(
            kernel.name,
            f"{kernel.title} takes {duration(total_ns)} in "
            f"{plural(kernel.launches, 'launch')}, {kernel.percent:.0f}% of "
            f"its device's kernel time.{facts.lines(profile, kernel)}{facts.bound(profile, kernel)}"
            + f" At most {duration(cost_ns)} could be won."
            * (duration(cost_ns) != duration(total_ns)),
            "Tune this kernel first, or give it less to do: a smaller type, or fusion with its neighbours.",
            profile.command("explain", kernel.reference, between=profile.between),
            cost_ns,
            kernel.all_kernels_ns,
            kernel.id,
            place=Place.of(facts.first_line(profile, kernel), "file", "line"),
        )
