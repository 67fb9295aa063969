"""A kernel keeps values in scratch memory, which is as slow as global memory."""

from collections.abc import Iterator
from functools import cache, partial

from tracedb.analysis.explain import kernel_facts as facts
from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile
from tracedb.model.run_summary import has_scratch
from tracedb.query.result import Row
from tracedb.text import plural

# Where the compiler did not count spills: a few words are a call's frame, and seldom in the inner loop.
_LEAST_SCRATCH_BYTES = 32


def find(profile: Profile) -> Iterator[Finding]:
    if not has_scratch(profile.engine.connection, profile.run.id):
        return
    losers = cache(partial(_losers, profile))
    for kernel in profile.kernels:
        row = max(profile.of_kernel("resources", kernel), key=lambda row: row["scratch_bytes"] or 0, default=None)
        if row and (what := _spills(row)) and (profile.named or kernel.id not in losers()):
            registers = f" It has {row['registers']} registers." if row["registers"] else ""
            yield Finding(
                kernel.name,
                f"{kernel.title} {what}{registers}{facts.lines(profile, kernel)}{kernel.weight}",
                "Give each thread less to hold: a smaller tile, more warps, fewer stages or less unrolling.",
                profile.command("query", f"{kernel.reference} resources"),
                kernel_id=kernel.id,
                place=Place.of(facts.first_line(profile, kernel), "file", "line"),
            )


def _spills(row: Row) -> str | None:
    scratch = f"{row['scratch_bytes']:,} bytes of scratch memory for each thread" if row["scratch_bytes"] else "memory"
    if row["spill_store_bytes"]:
        return f"spills registers, with {row['spill_store_bytes']:,} bytes of spill stores to {scratch}."
    if row["spilled_registers"]:
        return f"spills {plural(row['spilled_registers'], 'register')} to {scratch}."
    if 0 in (row["spill_store_bytes"], row["spilled_registers"]) or (row["scratch_bytes"] or 0) < _LEAST_SCRATCH_BYTES:
        return None
    return f"needs {scratch}. That is spilled registers, or an array that is indexed at run time."


def _losers(profile: Profile) -> set[int]:
    """The variants that an autotuner tried and never chose."""
    rows = profile.rows("search_candidates", with_warm_up=True)
    return {row["candidate_id"] for row in rows} - {row["candidate_id"] for row in rows if row["chosen"]}
