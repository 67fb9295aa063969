"""The findings of `explain`, each with the pages that show what it claims."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from tracedb.analysis.explain import Finding, Profile, ranked_findings
from tracedb.analysis.explain.kernel_facts import place
from tracedb.output.units import duration
from tracedb.query.numbering import numbered
from tracedb.query.result import Row
from tracedb.web.parts.reader import Reader, command_line
from tracedb.web.parts.serving import served

_MOST_SUBJECTS = 40
_TITLES = {"stalls": "Longest stall", "op_gaps": "Gaps between ops", "warm_up": "Warm-up"}
# What a finding's interval is.
_INTERVALS = {
    "copies": "Longest stretch of copies",
    "exposed_communication": "Longest exposed stretch",
    "straggler": "Longest wait",
    "warm_up": "The warm-up",
}
# The tab of a kernel's page that has a finding's figures. Without a tab, they are at the top of the page.
_KERNEL_PAGES: dict[str, tuple[str, str | None]] = {
    "hot_kernel": ("The kernel", None),
    "bank_conflicts": ("Its counters", "counters"),
    "stalls": ("The instruction", "assembly"),
    "few_cores": ("The longest launch", "launches"),
}
# The view that has a finding's total, where its own command may list the details.
_TOTALS = {
    **dict.fromkeys(("host_bound", "idle_device", "synchronization", "memory_allocation"), "why idle"),
    "copies": "device busy",
    "exposed_communication": "overlap",
}
# These claim something about a line itself. For others, the line is only where to look next.
_ABOUT_LINES = ("graph_break", "recompilation")


class Lead(NamedTuple):
    """A link. The section `rows` stands for the answer to a phrase."""

    label: str
    section: str
    params: dict[str, Any]


@served("findings")
def findings(reader: Reader) -> Row:
    """Each has its subjects, the most costly first. A subject's first lead is the best evidence."""
    profile = Profile(reader.engine, reader.path, reader.run, reader.between)
    found, notes = ranked_findings(profile)
    groups = defaultdict(list)
    for name, one in found:
        groups[name].append(one)
    return {
        "findings": [
            {
                "name": name,
                "title": _TITLES.get(name, name.replace("_", " ").capitalize()),
                "subjects": [_subject(profile, name, one) for one in group[:_MOST_SUBJECTS]],
                "count": len(group),
            }
            for name, group in groups.items()
        ],
        "notes": [note for note in notes if note.startswith(("Not measured", "Warm-up", "Only"))],
    }


def _subject(profile: Profile, name: str, finding: Finding) -> Row:
    reference = profile.reference(finding.kernel_id, finding.subject)
    return {
        "subject": reference if numbered(reference)[0] == finding.subject else finding.subject,
        "cost": duration(finding.cost_ns) if finding.cost_ns else None,
        "is_failure": finding.failure,
        "text": finding.evidence,
        "advice": finding.advice,
        "command": command_line("tracedb", *finding.command),
        "leads": [lead._asdict() for lead in _leads(profile, name, finding)],
    }


def _leads(profile: Profile, name: str, finding: Finding) -> Iterator[Lead]:
    at, kernel = finding.place, {"kernel": finding.kernel_id}
    line = [Lead(place(at._asdict()), "source", {"file": at.file, "line": at.line})] if at.file else []
    if name in _ABOUT_LINES:
        yield from line
    if at.start_ns is not None and at.dur_ns:
        label = f"{_INTERVALS.get(name, 'Longest such gap')}: {duration(at.dur_ns)}"
        yield Lead(label, "timeline", {"start_ns": at.start_ns, "dur_ns": at.dur_ns})
    if at.compilation_id is not None:
        yield Lead("The pass", "passes", {"compilation": at.compilation_id, "pass": at.seq})
    if at.operation_id is not None:
        yield Lead("The operation", "memory", {"tab": "details", "operation": at.operation_id})
    elif name == "memory_peak":
        yield Lead("The peak", "memory", {"tab": "use"})
    if at.tensor is not None:
        yield Lead(f"Tensor {at.tensor}", "memory", {"tab": "tensors", "tensor": at.tensor, "rank": at.rank})
    totals = [_rows(profile.query(_TOTALS[name]), finding)] if name in _TOTALS else []
    # A kernel's page is about the whole run, and its finding only about the steps after the warm-up.
    if name == "hot_kernel" and profile.steady != profile.between:
        yield _rows(profile.query("top kernels"), finding)._replace(label="Top kernels after the warm-up")
    has_page = name in _KERNEL_PAGES and (name != "stalls" or at.pc is not None)
    if has_page:
        label, tab = _KERNEL_PAGES[name]
        yield Lead(label, "kernels", kernel | {"tab": tab, "pc": at.pc, "launch": at.n})
    yield from totals
    if finding.command[0] == "query" and (own := _rows(finding.command, finding)) not in totals:
        yield own
    if finding.kernel_id is not None and not has_page:
        yield Lead("The kernel", "kernels", kernel)
    if name == "hot_operation":
        yield Lead("Its calls", "memory", {"tab": "operations", "q": finding.subject, "sort": "-dur_ns"})
    if name not in _ABOUT_LINES:
        yield from line


def _rows(command: Sequence[str], finding: Finding) -> Lead:
    _, phrase, *options = command
    between = list(takewhile(lambda word: word != "--run", options))[1:]
    topic = re.sub(rf"^{re.escape(finding.subject)}(#\d+)? ", "", phrase).capitalize()
    return Lead(topic, "rows", {"phrase": phrase, "between": between, "command": command_line("tracedb", *command)})
