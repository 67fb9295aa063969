"""A kernel's waves spend much of their time at one instruction."""

from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.kernel_facts import is_near_peak, one_line, place
from tracedb.analysis.explain.profile import Profile
from tracedb.query.result import Row

# In a kernel of hundreds of instructions, one with a tenth of the time stands out.
_LEAST_PERCENT = 10
# The IR ops that an instruction comes from, by a part of its name or unit.
_OPS = {
    "mma": ("WMMA", "tt.dot"),
    "mfma": ("WMMA", "tt.dot"),
    "bar": ("BARRIER", "gpu.barrier"),
    "load": ("LOAD", "tt.load"),
    "store": ("STORE", "tt.store"),
}

# By a part of the reason, or without one of the instruction's name.
_ADVICE = {
    ("throttle",): "A unit's queue is full. Issue fewer and wider accesses to it, and remove any bank conflicts.",
    ("bar",): "Waves wait for each other. Even out their work before the barrier, or use smaller groups.",
    ("scoreboard", "waitcnt", "load"): "Waves wait for memory. Load earlier, coalesce, or keep more waves resident.",
}


def _advice(words: str) -> str:
    fitting = (advice for parts, advice in _ADVICE.items() if any(part in words for part in parts))
    return next(fitting, "Look at the instructions around it, and at what they wait for.")


def find(profile: Profile) -> Iterator[Finding]:
    for kernel in profile.kernels:
        rows = [row for row in profile.of_kernel("stalls", kernel) if row["percent"]]
        if not rows or not (
            profile.named or (rows[0]["percent"] >= _LEAST_PERCENT and not is_near_peak(profile, kernel))
        ):
            continue
        row = rows[0]
        whole = "traced cycles" if row["stall_cycles"] else "stalled cycles" if row["pipe_stall_cycles"] else "samples"
        at = "follow" if row["stall_cycles"] else "are at"
        others = [f"{_instruction(other)} with {other['percent']:.0f}%" for other in rows[1:3]] if profile.named else []
        mnemonic = (row["instruction"] or row["unit"] or "").lower().partition(" ")[0]
        yield Finding(
            kernel.name,
            f"{row['percent']:.0f}% of the {whole} of {kernel.title} {at} {_instruction(row)}."
            + f" Next: {'; '.join(others)}." * bool(others),
            _advice((row["reason"] or mnemonic).lower()),
            profile.command("query", f"{kernel.reference} stalls"),
            kernel_id=kernel.id,
            ops=next((ops for part, ops in _OPS.items() if part in mnemonic), ()),
            place=Place.of(row, "pc", "file", "line"),
        )


def _instruction(row: Row) -> str:
    details = [*([place(row)] if row["file"] else []), *([row["reason"]] if row["reason"] else [])]
    text = one_line(row["instruction"] or f"{row['unit']} instructions", 60)
    return f"{text} ({', '.join(details)})" if details else text
