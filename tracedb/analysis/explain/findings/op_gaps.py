"""A device that is timed op by op waits between ops."""

from collections.abc import Iterator
from statistics import median_low

from tracedb.analysis.explain.finding import Finding
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import duration
from tracedb.text import plural

# Dispatching an op takes the device a few microseconds, even from a captured trace.
_NORMAL_GAP_NS = 6_500
# No host takes this long to dispatch an op. It compiles one, or loads weights.
_WARM_UP_GAP_NS = 50_000_000
_LEAST_PERCENT = 10  # less is not what makes a run slow


def find(profile: Profile) -> Iterator[Finding]:
    # Where devices have a timeline, the findings on idle time say more.
    if profile.devices or "emulated" in profile.timings.values():
        return
    for device, times in profile.op_times.of_devices.items():
        gaps = [gap for gap in times.gaps if gap > _NORMAL_GAP_NS]
        steady = [gap for gap in gaps if gap < _WARM_UP_GAP_NS]
        cost_ns, long_ns = sum(steady) - len(steady) * _NORMAL_GAP_NS, sum(gaps) - sum(steady)
        whole_ns = times.whole_ns - long_ns
        long = (
            f"{plural(len(gaps) - len(steady), 'gap')} of over {duration(_WARM_UP_GAP_NS)}, {duration(long_ns)} in all"
        )
        if cost_ns and 100 * cost_ns >= _LEAST_PERCENT * whole_ns:
            yield Finding(
                device,
                f"{device} waits {duration(cost_ns)} too long between ops, {100 * cost_ns / whole_ns:.0f}% of its "
                f"{duration(whole_ns)} of ops and gaps. {len(steady):,} of its "
                f"{plural(times.ops, 'op')} come after a gap "
                f"of typically {duration(median_low(steady))}." + f" Left out as warm-up: {long}." * bool(long_ns),
                "The host dispatches too slowly. Capture the ops as a trace and replay that, and profile a second run.",
                profile.query("op to op gaps"),
                cost_ns,
                whole_ns,
            )
        elif long_ns:
            advice = "Such gaps are usually compiling or loading weights. Profile a second run in the same process."
            whole_ns += long_ns
            evidence = f"{device} waits between ops in {long}: {100 * long_ns / whole_ns:.0f}% of its ops and gaps."
            yield Finding(device, evidence, advice, profile.query("op to op gaps"), long_ns, whole_ns)
