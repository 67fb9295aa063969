"""The device waits for the host to give it work."""

from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import duration
from tracedb.text import plural

# A well-fed device still idles for a few percent, between steps.
_LEAST_PERCENT = 10


def find(profile: Profile) -> Iterator[Finding]:
    for device, idle_ns in profile.idle(["host", "launch"], _LEAST_PERCENT):
        kernels = f"{plural(device.kernels, 'kernel')}, {duration(device.kernels_ns / device.kernels)} each on average."
        idle = device.work.idle
        # A launch takes the host tens of microseconds, so in a long stretch it does something else.
        if 2 * idle["host"].long_ns > idle_ns:
            cause = "the host is late with its work, mostly by 1 ms or more at a time"
            phrase = "idle gaps"
            advice = "Look at what the host does in the longest gaps, and move that off the thread that launches."
        else:
            cause, phrase = "the host launches kernels more slowly than they run", "why idle"
            advice = "Try CUDA or HIP graphs, a compiler that fuses kernels such as torch.compile, or a larger batch."
        evidence = f"{device.title} is idle for {device.share(idle_ns)}: {cause}. {kernels}"
        yield Finding(
            device.subject,
            evidence,
            advice,
            profile.query(phrase),
            idle_ns,
            device.span_ns,
            place=Place.longest(idle["host"], idle["launch"]),
        )
