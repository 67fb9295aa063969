"""Communication that no other kernel hides."""

from collections import Counter
from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import duration

# The last gradients of a step can never be overlapped, and take a few percent.
_LEAST_PERCENT = 5


def find(profile: Profile) -> Iterator[Finding]:
    of_rank = Counter(device.rank for device in profile.devices)
    for device in profile.devices:
        all_ns, exposed = device.work.communication_ns, device.work.only_communication
        if 100 * exposed.total_ns >= _LEAST_PERCENT * device.span_ns:
            yield Finding(
                f"rank {device.rank}" if profile.has_ranks and of_rank[device.rank] == 1 else device.subject,
                f"{device.title} communicates with no other kernel running for {device.share(exposed.total_ns)}. "
                f"Only {duration(all_ns - exposed.total_ns)} of its {duration(all_ns)} of communication is overlapped.",
                "Start collectives earlier and wait for them later, tune the bucket size, or send a smaller type.",
                profile.query("collectives"),
                exposed.total_ns,
                device.span_ns,
                place=Place.longest(exposed),
            )
