"""Copies that no kernel hides."""

from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import duration, size
from tracedb.text import shortened

# Each step has to get its input, which takes a few percent.
_LEAST_PERCENT = 10


def find(profile: Profile) -> Iterator[Finding]:
    for device in profile.devices:
        exposed_ns = device.work.only_copies.total_ns
        if 100 * exposed_ns < _LEAST_PERCENT * device.span_ns:
            continue
        evidence = (
            f"{device.title} only copies or fills memory, with no kernel running, for {device.share(exposed_ns)}."
        )
        own = [row for row in profile.rows("copies") if row["device_id"] == device.id and row["total_ns"]]
        if row := max(own, key=lambda row: row["total_ns"], default=None):
            amount = f", {size(row['bytes'])}" if row["bytes"] else ""
            evidence += f" Most is {shortened(row['name'], 60)}: {row['copies']:,} of them{amount}"
            evidence += f", in {duration(row['total_ns'])}."
        advice = "Keep the data on the device, or copy it ahead of its use, from pinned memory and on another stream."
        yield Finding(
            device.subject,
            evidence,
            advice,
            profile.query("copies"),
            exposed_ns,
            device.span_ns,
            place=Place.longest(device.work.only_copies),
        )
