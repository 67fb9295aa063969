"""A memory is nearly full, or its peak is all that a run has to tell."""

from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.kernel_facts import place
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import size
from tracedb.model.memory import OUT_OF_MEMORY
from tracedb.model.run_summary import markers_of

# Beyond this, fragmentation alone can make an allocation fail.
_LEAST_PERCENT = 80


def find(profile: Profile) -> Iterator[Finding]:
    ran_out = _ran_out(profile)
    if ran_out or not any(map(profile.has, ("launch", "operation", "compilation", "memory_space"))):
        yield from _peaks(profile, ran_out)
    # Only banked memories have a known capacity, and the view is slow for the others.
    for row in profile.rows("memory_peaks", with_warm_up=True) if profile.has("memory_space") else ():
        if (row["percent"] or 0) >= _LEAST_PERCENT:
            used = row["inside_per_bank_bytes"] or row["per_bank_bytes"]
            op = row["op"] if row["inside_op"] is None else row["inside_op"]
            yield Finding(
                profile.device_title(row),
                f"{row['space']} of {profile.device_title(row)} is {row['percent']:.0f}% full at operation {op}: "
                f"{size(used)} of each bank's {size(row['capacity_bytes'])}.",
                "Free tensors after their last use, move some to a larger memory, or shard them over more banks.",
                profile.command("query", "live at peak"),
                place=Place(operation_id=row["inside_operation_id"] or row["peak_operation_id"]),
            )


def _ran_out(profile: Profile) -> bool:
    start_ns, end_ns, *_ = profile.interval or (0, None)
    return any(
        marker.name == OUT_OF_MEMORY and start_ns <= marker.start_ns and (end_ns is None or marker.start_ns < end_ns)
        for marker in markers_of(profile.engine.connection, profile.run.id)
    )


def _peaks(profile: Profile, ran_out: bool) -> Iterator[Finding]:
    for peak in profile.rows("memory_peaks", with_warm_up=True, top=1):
        if not peak["peak_bytes"]:
            continue
        evidence = f"Memory on {profile.device_title(peak)} peaks at {size(peak['peak_bytes'])}."
        live = (row for row in profile.rows("live_at_peak", with_warm_up=True) if row["device_id"] == peak["device_id"])
        if (row := next(live, None)) and row["bytes"]:
            made = f", and was made at {place(row)}" if row["file"] else ""
            evidence += f" The largest buffer then takes {size(row['bytes'])}{made}."
        yield Finding(
            profile.device_title(peak),
            "An allocation failed for lack of memory. " * ran_out + evidence,
            "Free what is no longer needed before the peak, recompute activations, or use a smaller batch.",
            profile.command("query", "live at peak"),
            failure=ran_out,
            place=Place.of(row, "file", "line"),
        )
