"""Why a run is slow: every rule's findings, the most costly first."""

import shlex
from collections.abc import Iterable, Iterator

from tracedb.analysis.explain import one_kernel, unmeasured
from tracedb.analysis.explain.finding import Finding
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.explain.rules import added_rules, built_in_rules
from tracedb.query.result import Result
from tracedb.text import storable

__all__ = ["Finding", "Profile", "explain"]

Named = tuple[str, Finding]  # with its rule's name
SUMMARY = "kernel_summary"
_FAULTS = {
    "bank_conflicts": "bank conflicts",
    "register_spills": "register spills",
    "low_occupancy": "low occupancy",
    "few_cores": "launches on few cores",
}
_COLUMNS = ("finding", "subject", "cost_ns", "percent", "evidence", "advice", "command", "kernel_id", "run", "run_id")
_SHOWN = ("finding", "subject", "cost_ns", "percent", "evidence", "advice", "command")


def explain(profile: Profile) -> Result:
    return as_result(profile, *ranked_findings(profile))


def ranked_findings(profile: Profile) -> tuple[list[Named], list[str]]:
    """With the notes that go beneath them."""
    notes = [f"This is about {profile.named}."] if profile.named else []
    found = list(findings_of(profile, notes))
    if profile.named:
        ids = set(profile.named.ids("kernel"))
        # The summary says all that hot_kernel would.
        found = [(name, one) for name, one in found if one.kernel_id in ids and name != "hot_kernel"]
        found = [(name, one_kernel.with_origin(profile, one)) for name, one in ranked(found)]
        found[:0] = ranked((SUMMARY, one) for one in one_kernel.summaries(profile))
    return found if profile.named else _with_faults(ranked(found)), [*notes, *unmeasured.notes(profile)]


def findings_of(profile: Profile, warnings: list[str]) -> Iterator[Named]:
    for rule in built_in_rules():
        yield from ((rule.name, finding) for finding in rule.find(profile))
    added, problems = added_rules(profile.engine.catalogue)
    warnings += problems
    for rule in added:
        try:
            found = [(rule.name, Finding._make(finding)) for finding in rule.find(profile)]
        except Exception as error:  # someone else's rule must not hide the others' findings
            warnings.append(f'The finding "{rule.name}" failed, and is left out: {error}')
        else:
            yield from found


def _with_faults(found: list[Named]) -> list[Named]:
    """A fault has no measured cost, and so comes after its hot kernel, which therefore names it."""

    def completed(hot: Finding) -> Finding:
        faults = [(name, one) for name, one in found if name in _FAULTS and one.kernel_id == hot.kernel_id]
        if not faults:
            return hot
        words = " and ".join(_FAULTS[name] for name, _ in faults)
        return hot._replace(evidence=f"{hot.evidence} It has {words}: see below.", advice=faults[0][1].advice)

    return [(name, completed(one) if name == "hot_kernel" else one) for name, one in found]


def ranked(found: Iterable[Named]) -> list[Named]:
    """Failures, then by cost, then those of unknown cost. A finding has one row for a subject: its most costly."""
    unique: dict[tuple[str, str], Named] = {}
    for name, one in sorted(found, key=lambda named: (not named[1].failure, -(named[1].cost_ns or 0))):
        unique.setdefault((name, one.subject), (name, one))
    return list(unique.values())


def as_result(profile: Profile, found: Iterable[Named], notes: Iterable[str]) -> Result:
    rows = [
        (
            *(name, one.subject, one.cost_ns),
            100 * one.cost_ns / one.whole_ns if one.cost_ns is not None and one.whole_ns else None,
            *(one.evidence, one.advice, storable(shlex.join(["tracedb", *one.command]))),
            *(one.kernel_id, profile.run.name, profile.run.id),
        )
        for name, one in found
    ]
    result = Result(_COLUMNS, rows)
    result.notes, result.shown = list(notes), _SHOWN
    return result
