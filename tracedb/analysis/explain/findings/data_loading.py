"""The device waits for the next batch."""

from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import duration
from tracedb.text import plural, shortened

# Prefetching can hide all of it, so even a little is worth mending.
_LEAST_PERCENT = 5


def find(profile: Profile) -> Iterator[Finding]:
    for device, idle_ns in profile.idle(["data loading"], _LEAST_PERCENT) if profile.means("data loading") else ():
        evidence = f"{device.title} is idle for {device.share(idle_ns)}, while the host loads data."
        if spans := profile.waits(device, "data loading"):
            calls = sum(one.calls for one in spans)
            mean = duration(sum(one.total_ns for one in spans) / calls)
            evidence += f" {shortened(spans[0].name, 80)} takes {mean} on average, over {plural(calls, 'call')}."
        advice = "Load in the background: give the DataLoader more workers (num_workers), and set pin_memory=True."
        yield Finding(
            device.subject,
            evidence,
            advice,
            profile.query("why idle"),
            idle_ns,
            device.span_ns,
            place=Place.longest(device.work.idle["data loading"]),
        )
