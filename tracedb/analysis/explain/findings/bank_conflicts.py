"""Threads of a wave hit the same bank of shared memory, so their accesses take turns."""

from collections.abc import Iterator

from tracedb.analysis.explain import kernel_facts as facts
from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.kernel_facts import one_line, place
from tracedb.analysis.explain.profile import Kernel, Profile
from tracedb.query.result import Row

# Kernels that were tuned against conflicts still have a few percent.
_LEAST_PERCENT = 10
# Where only conflicts were counted: at one a nanosecond, about one compute unit does nothing else.
_LEAST_PER_NS = 1
_LEAST_WITHOUT_TIMES = 1_000_000


def find(profile: Profile) -> Iterator[Finding]:
    for kernel in profile.kernels:
        for row in profile.of_kernel("bank_conflicts", kernel):
            if amount := _amount(row, kernel):
                yield Finding(
                    kernel.name,
                    f"{kernel.title} {amount}.{_line(profile, kernel)}{kernel.weight}",
                    "Pad the shared array's rows, or swizzle its index, so that "
                    "neighbouring threads use different banks.",
                    profile.query(f"{kernel.reference} bank conflicts", with_warm_up=True),
                    kernel_id=kernel.id,
                    ops=("ttg.local_load", "DEFINE_LOCAL"),
                    place=Place.of(_worst_line(profile, kernel) or facts.first_line(profile, kernel), "file", "line"),
                )


def _amount(row: Row, kernel: Kernel) -> str | None:
    """In words, where there are enough conflicts to matter."""
    lost = f"loses {row['conflicts'] or 0:,} {row['unit']} to bank conflicts"
    if (percent := row["conflict_percent"]) is not None:
        return f"{lost}, {percent:.0f}% of its shared-memory work" if percent >= _LEAST_PERCENT else None
    if (percent := row["reported_percent"]) is not None:
        return f"has bank conflicts of {percent:.0f}%, by the profiler's figure" if percent >= _LEAST_PERCENT else None
    least = _LEAST_PER_NS * kernel.total_ns if kernel.total_ns else _LEAST_WITHOUT_TIMES
    return f"{lost}, summed over the device" if (row["conflicts"] or 0) >= least else None


def _worst_line(profile: Profile, kernel: Kernel) -> Row | None:
    return next((row for row in profile.of_kernel("conflict_lines", kernel) if row["place"] == 1 and row["file"]), None)


def _line(profile: Profile, kernel: Kernel) -> str:
    if not (row := _worst_line(profile, kernel)):
        return facts.lines(profile, kernel)
    code = f": `{one_line(row['code'], 100)}`." if row["code"] else "."
    return f" {row['percent']:.0f}% of them are at {place(row)}{code}"
