"""The device waits while the host gets memory from the driver or gives it back."""

from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile
from tracedb.text import plural

# A caching allocator asks the driver for nothing in a steady step.
_LEAST_PERCENT = 5


def find(profile: Profile) -> Iterator[Finding]:
    for device, idle_ns in profile.idle(["memory allocation"], _LEAST_PERCENT):
        calls = plural(sum(one.calls for one in profile.waits(device, "memory allocation")), "call")
        yield Finding(
            device.subject,
            f"{device.title} is idle for {device.share(idle_ns)}, during {calls} that allocate or free memory.",
            "Reuse buffers, keep shapes the same from step to step, and do not empty the allocator's cache.",
            profile.query("host waits"),
            idle_ns,
            device.span_ns,
            place=Place.longest(device.work.idle["memory allocation"]),
        )
