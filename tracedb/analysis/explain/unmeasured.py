"""What the findings rest on, and what they could not look at."""

import shlex
from collections.abc import Iterator

from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import duration
from tracedb.query.availability import advice_on
from tracedb.query.notes import run_caveats
from tracedb.text import listed, plural

_IDLE_PERCENT = 25


def notes(profile: Profile) -> Iterator[str]:
    yield from run_caveats(profile.engine.connection, profile.run)
    if (steps := profile.steps) and steps.warm_up:
        yield (
            f"Warm-up is {steps.warm_up:,} of the {plural(steps.total, 'step')}, and "
            f"takes {duration(steps.warm_up_ns)}. "
            f"A later step takes {duration(steps.typical_ns)}, and device times are those of the later steps."
        )
    yield from _timing(profile)
    if not (profile.named or profile.steps):
        for device, idle_ns in profile.idle(["unknown"], _IDLE_PERCENT)[:1]:
            yield (
                f"Not measured: why {device.title} is idle for {device.share(idle_ns)}. "
                "That needs a trace of the host's calls, or a marker at each step."
            )
    if profile.only_kernel and not profile.named:
        command = shlex.join(["tracedb", *profile.command("explain", profile.only_kernel)])
        yield f"The run has one kernel. For its figures: {command}"
    if not profile.has("launch"):
        yield _lacking(profile, "kernels' times", "launch")
        if profile.has("pass") and not profile.named:
            yield f"What was compiled: {shlex.join(['tracedb', *profile.command('query', 'compilations')])}"
    elif not (any(map(profile.has, ("counter", "profiled_instruction"))) or _has_no_counters(profile)):
        yield _lacking(profile, "hardware counters, so bank conflicts and stalls are unknown", "counter")


def _timing(profile: Profile) -> Iterator[str]:
    stats = profile.rows("kernel_stats")

    def timed(timing: str) -> str:
        return listed(
            list(dict.fromkeys(row["device"] for row in stats if profile.timings[row["device_id"]] == timing))
        )

    if names := timed("emulated"):
        yield f"Times on {names} are emulated, so no finding rests on them. Run on the real device to measure them."
    if names := timed("measured under counters"):
        yield f"Times on {names} are measured under counters, which slow kernels. Idle time is not judged."
    launches, with_time = (sum(row[column] for row in stats) for column in ("launches", "timed"))
    if launches and not with_time:
        yield _lacking(profile, "kernels' times", "times")
    elif with_time < launches:
        yield f"Only {with_time:,} of {launches:,} launches were timed. Shares leave out the rest."


def _has_no_counters(profile: Profile) -> bool:
    """Whether the kernels ran on the host, or on a device that is timed op by op."""
    return not profile.devices and bool(profile.rows("host_runs", with_warm_up=True) or profile.op_times.of_devices)


def _lacking(profile: Profile, what: str, table: str) -> str:
    return f"Not measured: {what}. {advice_on(profile.engine.connection, [profile.run], table) or ''}".strip()
