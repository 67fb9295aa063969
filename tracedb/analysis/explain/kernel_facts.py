"""Sentences on one kernel. Each has a space before it, or is empty where nothing is known."""

from collections.abc import Iterable
from pathlib import PureWindowsPath

from tracedb.analysis.explain.profile import Kernel, Profile
from tracedb.analysis.quantities import size
from tracedb.query.result import Row
from tracedb.text import listed, plural, shortened

# Past this share of a roof, tuning wins little: only less work does.
NEAR_PEAK_PERCENT = 70
# A sampled wave that was issuing was not stalled.
_NO_STALLS = ("issued", "selected")


def place(row: Row) -> str:
    """FILE:LINE without the folders."""
    return f"{PureWindowsPath(row['file']).name}:{row['line']}"


def one_line(text: str, width: int = 160) -> str:
    return shortened(" ".join(text.split()), width)


def sentence(text: str, width: int = 240) -> str:
    """A tool's own words on one line: the whole sentences that fit, or else a shortened one."""
    text = " ".join(text.split())
    end = text.rfind(". ", 0, width) if len(text) > width else -1
    return shortened(text[:end] if end > 0 else text, width).rstrip(".") + "."


def lines(profile: Profile, kernel: Kernel) -> str:
    known = [row for row in profile.of_kernel("kernel_lines", kernel) if row["file"]]
    if not known:
        return ""
    ops = _distinct(row["op"] for row in known)
    return f" It comes from {listed(_distinct(map(place, known)), 4)}" + (
        f" ({listed(ops, 4)})." if 0 < len(ops) <= 8 else "."
    )


def first_line(profile: Profile, kernel: Kernel) -> Row | None:
    """The first that `lines` names."""
    return next((row for row in profile.of_kernel("kernel_lines", kernel) if row["file"]), None)


def rate(profile: Profile, kernel: Kernel) -> Row | None:
    """Its row of `kernel_rates`, where it has a roof."""
    rows = profile.of_kernel("kernel_rates", kernel) if kernel.total_ns else []
    return next((row for row in rows if row["device_id"] == kernel.device_id and row["peak_percent"]), None)


def is_near_peak(profile: Profile, kernel: Kernel) -> bool:
    """Such a kernel has stalls too, but they are no fault."""
    return bool((row := rate(profile, kernel)) and row["peak_percent"] >= NEAR_PEAK_PERCENT)


def bound(profile: Profile, kernel: Kernel) -> str:
    if not (row := rate(profile, kernel)):
        return ""
    about = "an estimated " * bool(row["estimated"])
    reached = f"{about}{row['peak_percent']:.0f}% of the device's peak"
    if row["peak_percent"] >= NEAR_PEAK_PERCENT:
        return f" It is bound by {row['bound']}, at {reached}."
    return f" At best it would be bound by {row['bound']}, where it reaches {reached}."


def occupancy(profile: Profile, kernel: Kernel) -> str:
    row = next(iter(profile.of_kernel("kernel_occupancy", kernel)), {})
    kinds = ("achieved", "theoretical", "estimated")
    figures = [f"{row[f'{kind}_percent']:.0f}% {kind}" for kind in kinds if row.get(f"{kind}_percent") is not None]
    return f" Occupancy: {', '.join(figures)}." if figures else ""


def resources(profile: Profile, kernel: Kernel) -> str:
    """Where its launches differ, those of the most."""
    row = max(profile.of_kernel("resources", kernel), key=lambda row: row["launches"], default={})
    needs = [plural(row["registers"], "register")] if row.get("registers") else []
    needs += [f"{size(row['shared_bytes'])} of shared memory"] if row.get("shared_bytes") else []
    needs += ["no scratch memory"] if row.get("scratch_bytes") == 0 else []
    return f" It needs {', '.join(needs)}." if needs else ""


def conflicts(profile: Profile, kernel: Kernel) -> str:
    row = next(iter(profile.of_kernel("bank_conflicts", kernel)), {})
    if row.get("conflicts") == 0:
        return " It has no bank conflicts."
    if row.get("conflict_percent") is not None:
        return f" Bank conflicts are {row['conflict_percent']:.0f}% of its shared-memory work."
    return ""


def stall_reasons(profile: Profile, kernel: Kernel) -> str:
    rows = [row for row in profile.of_kernel("stall_reasons", kernel) if row["reason"]]
    worst = [f"{row['reason']} ({row['percent']:.0f}%)" for row in rows if row["reason"].lower() not in _NO_STALLS]
    return f" Its samples are most often stalled on {', '.join(worst[:3])}." if worst else ""


def _distinct(texts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))
