"""What `explain NAME` adds: a kernel's figures whether or not they are bad, and where an op at fault came from."""

from collections.abc import Iterator
from contextlib import suppress

from tracedb.analysis.explain import kernel_facts as facts
from tracedb.analysis.explain.finding import Finding
from tracedb.analysis.explain.profile import Kernel, Profile
from tracedb.analysis.quantities import duration
from tracedb.errors import NoMatchError
from tracedb.text import plural

_FACTS = (facts.lines, facts.bound, facts.occupancy, facts.resources, facts.conflicts, facts.stall_reasons)
_MOST_KERNELS = 5


def summaries(profile: Profile) -> Iterator[Finding]:
    for kernel in profile.kernels[:_MOST_KERNELS]:
        evidence = _launches(profile, kernel) + kernel.weight + "".join(fact(profile, kernel) for fact in _FACTS)
        name = kernel.reference
        command = profile.query(f"{name} launches") if kernel.launches else profile.command("show", name)
        yield Finding(name, evidence, "", command, kernel_id=kernel.id)


def with_origin(profile: Profile, finding: Finding) -> Finding:
    """Replaying passes is slow, so only `explain NAME` does it."""
    if not (finding.ops and profile.has("pass")):
        return finding
    from tracedb.analysis.blame import blame
    from tracedb.analysis.subject import Subject

    reference = profile.reference(finding.kernel_id, finding.subject)
    for op in finding.ops:
        with suppress(NoMatchError):
            subject = Subject(profile.engine.connection, reference, profile.run.id, compiled=True)
            if subject.kernel_id != finding.kernel_id:  # another kernel of the same name
                break
            row = blame(subject, op, removed=False)[0]
            rule = f", by the rule {row['rule']}" if row["rule"] else ""
            origin = "was in the input" if row["event"] == "in the input" else f'came in at "{row["pass"]}"{rule}'
            return finding._replace(evidence=f"{finding.evidence} The kernel's first {op} {origin}.")
    return finding


def _launches(profile: Profile, kernel: Kernel) -> str:
    if not kernel.launches:
        return f"{kernel.title} was not launched{' in these steps' * bool(profile.steady)}."
    mean = (
        f", of {duration(kernel.total_ns / kernel.launches)} on average"
        if kernel.total_ns and kernel.launches > 1
        else ""
    )
    return f"{kernel.title} has {plural(kernel.launches, 'launch')}{mean}."
