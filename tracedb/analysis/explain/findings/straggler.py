"""One rank comes late to collectives, and the others wait for it."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import duration
from tracedb.query.result import Row

# Ranks always differ a little.
_LEAST_PERCENT = 5
# Where ranks take turns at being last, the work is uneven but no one rank is at fault.
_LEAST_PERCENT_OF_WAITS = 70


def find(profile: Profile) -> Iterator[Finding]:
    if not (profile.has_ranks and (profile.means("communication") or profile.means("host collective"))):
        return
    waits: defaultdict[int, Counter[int]] = defaultdict(Counter)  # for which rank, and on which device
    longest: dict[int, Row] = {}  # by the rank that was waited for
    timings = profile.timings
    for row in profile.stream("collectives"):
        if row["wait_ns"] and timings[row["device_id"]] == "measured":
            waits[row["last_rank"]][row["device_id"]] += row["wait_ns"]
            if row["wait_ns"] > longest.setdefault(row["last_rank"], row)["wait_ns"]:
                longest[row["last_rank"]] = row
    if not waits:
        return
    rank = max(waits, key=lambda rank: waits[rank].total())
    share = 100 * waits[rank].total() / sum(own.total() for own in waits.values())
    if share < _LEAST_PERCENT_OF_WAITS:
        return
    # The rank that waits least would be the next straggler, and a wait behind other kernels costs nothing.
    device_id, wait_ns = min(waits[rank].items(), key=lambda item: item[1])
    exposed = {
        one: work.only_communication.total_ns for one, work in profile.work.of_devices.items() if work.communication_ns
    }
    cost_ns, span_ns = min(wait_ns, exposed.get(device_id, wait_ns)), profile.span_ns(device_id)
    if span_ns and 100 * cost_ns >= _LEAST_PERCENT * span_ns:
        yield Finding(
            f"rank {rank}",
            f"Other ranks wait in collectives for rank {rank}, for at least {duration(cost_ns)}, "
            f"{100 * cost_ns / span_ns:.0f}% of their {duration(span_ns)}. It causes {share:.0f}% of all waiting.",
            "Compare its kernels and idle time with another rank's: it may have more data, or a slower device or host.",
            profile.query("collectives"),
            cost_ns,
            span_ns,
            place=Place(longest[rank]["start_ns"], longest[rank]["wait_ns"]),
        )
