"""The host waits for the device, which then runs dry. The wait itself costs nothing: the device works meanwhile."""

from collections import Counter
from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile
from tracedb.text import listed, plural

# One synchronization a step, to read the loss, normally costs less.
_LEAST_PERCENT = 5


def find(profile: Profile) -> Iterator[Finding]:
    for device, idle_ns in profile.idle(["synchronization"], _LEAST_PERCENT):
        calls = Counter[str]()
        for one in profile.waits(device, "synchronization"):
            calls[one.name] += one.calls
        counts = listed([f"{plural(count, 'call')} of {name}" for name, count in calls.most_common()], 3)
        yield Finding(
            device.subject,
            f"{device.title} is idle for {device.share(idle_ns)}, because the host waited for it and could not queue "
            f"more work{': ' * bool(counts)}{counts}.",
            "Read results less often. .item(), .cpu(), printing a tensor and blocking copies all wait for the device.",
            profile.query("host waits"),
            idle_ns,
            device.span_ns,
            place=Place.longest(device.work.idle["synchronization"]),
        )
