"""What the findings need of a device that is timed op by op, without a row for each op."""

from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from tracedb.query.result import Row


@dataclass
class OnDevice:
    """`whole_ns` is the time of its ops and the gaps between them."""

    ops: int = 0
    whole_ns: int = 0
    gaps: "array[int]" = field(default_factory=lambda: array("q"))


@dataclass
class OnCores:
    """The timed launches of one name on one number of cores."""

    longest: Row
    launches: int = 0
    total_ns: int = 0


class OpTimes:
    """From the rows of `processor_times`. `title` names a row's device."""

    def __init__(self, rows: Iterable[Row], title: Callable[[Row], str]) -> None:
        self.of_devices: dict[str, OnDevice] = {}
        self.of_kernels: dict[tuple[str, int], OnCores] = {}
        for row in rows:
            dur_ns, gap_ns = row["dur_ns"] or 0, max(row["gap_ns"] or 0, 0)
            device = self.of_devices.setdefault(title(row), OnDevice())
            device.ops += 1
            device.whole_ns += dur_ns + gap_ns
            device.gaps.append(round(gap_ns))
            if dur_ns and row["cores"]:
                kernel = self.of_kernels.setdefault((row["kernel"], row["cores"]), OnCores(row))
                kernel.launches += 1
                kernel.total_ns += dur_ns
                if dur_ns > kernel.longest["dur_ns"]:
                    kernel.longest = row
