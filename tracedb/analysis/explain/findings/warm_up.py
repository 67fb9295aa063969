"""The first steps are slow, and compiling does not account for it."""

from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import duration

_LEAST_PERCENT = 10  # less is not what makes a run slow


def find(profile: Profile) -> Iterator[Finding]:
    steps, run_ns = profile.steps, profile.run_ns
    if not (steps and steps.warm_up and run_ns) or "emulated" in profile.timings.values():
        return
    compile_ns = sum(row["self_ns"] for row in profile.rows("compilation_phases", with_warm_up=True))
    extra_ns = steps.warm_up_ns - steps.warm_up * steps.typical_ns - compile_ns
    if 100 * extra_ns >= _LEAST_PERCENT * run_ns:
        first = "The first step takes" if steps.warm_up == 1 else f"The first {steps.warm_up} steps take"
        yield Finding(
            "host",
            f"{first} {duration(extra_ns)} longer than at the later pace{', apart from compiling' * bool(compile_ns)}: "
            f"{100 * extra_ns / run_ns:.0f}% of the {duration(run_ns)} run.",
            "Libraries load and tune on first use. Leave these steps out of a benchmark; a longer run pays this once.",
            profile.command("query", "marker intervals"),
            extra_ns,
            run_ns,
            place=Place(steps.from_ns, steps.steady_from_ns - steps.from_ns),
        )
