"""Tensors stay allocated after their last use."""

from collections import defaultdict
from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import size
from tracedb.text import plural

# A tensor is normally freed within an op or two, when its variable goes.
_LEAST_OPERATIONS = 5
# Freeing a smaller one would hardly lower the peak.
_LEAST_PERCENT_OF_PEAK = 5


def find(profile: Profile) -> Iterator[Finding]:
    if not (rows := profile.rows("late_frees", with_warm_up=True) if profile.has("memory_space") else []):
        return
    peaks = {(r["device_id"], r["space"]): r["per_bank_bytes"] for r in profile.rows("memory_peaks", with_warm_up=True)}
    of_devices = defaultdict(list)
    for row in rows:
        peak = peaks.get((row["device_id"], row["space"]))
        is_large = peak and 100 * (row["per_bank_bytes"] or 0) >= _LEAST_PERCENT_OF_PEAK * peak
        if is_large and row["idle_operations"] >= _LEAST_OPERATIONS:
            of_devices[profile.device_title(row)].append(row)
    for device, (worst, *others) in of_devices.items():
        share = 100 * worst["per_bank_bytes"] / peaks[worst["device_id"], worst["space"]]
        yield Finding(
            device,
            f"Tensor {worst['tensor']} {worst['shape']} stays allocated for "
            f"{worst['idle_operations']} operations after its "
            f"last use, in {worst['last_use']} (operation {worst['last_use_op']}). It "
            f"takes {size(worst['per_bank_bytes'])} "
            f"of each {worst['space']} bank, {share:.0f}% of the peak."
            + f" The same goes for {plural(len(others), 'other tensor')}."
            * bool(others),
            "Deallocate each right after its last use, unless it is a result or a weight.",
            profile.command("query", "late frees"),
            place=Place.of(worst, "tensor", "rank"),
        )
