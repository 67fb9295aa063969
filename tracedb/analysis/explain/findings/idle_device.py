"""The device idles in steady steps, and the trace does not have the host's calls that would say why."""

from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile

# Higher than for a known cause, since there is less to act on.
_LEAST_PERCENT = 25


def find(profile: Profile) -> Iterator[Finding]:
    # Outside steps, idle time can be the program's start or its checks, which nobody wants faster.
    for device, idle_ns in profile.idle(["unknown"], _LEAST_PERCENT) if profile.steps or profile.between else ():
        yield Finding(
            device.subject,
            f"{device.title} is idle for "
            f"{device.share(idle_ns)}{' after the warm-up' * (profile.steady != profile.between)}"
            ", and not because of compiling. The trace does not say when the host asked for its work.",
            "Look at what the host does in the longest gaps. Move that work into the "
            "captured graph, or use a larger batch.",
            profile.query("idle gaps"),
            idle_ns,
            device.span_ns,
            place=Place.longest(device.work.idle["unknown"]),
        )
