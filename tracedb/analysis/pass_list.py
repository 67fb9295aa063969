"""A kernel's or a schedule's passes, with how much each changed."""

from tracedb.analysis.history import failure_notes
from tracedb.analysis.subject import Subject
from tracedb.query.result import Result

_COLUMNS = (
    *("run", "run_id", "compilation_id", "compilation", "pass_id", "seq", "depth", "pass", "label", "unit", "changed"),
    *("rewrites", "nodes_before", "nodes_after", "added", "removed", "dur_ns", "note", "options"),
)
_SHOWN = (
    "seq",
    "depth?",
    "label",
    "changed",
    "rewrites?",
    "nodes_before?",
    "nodes_after?",
    "added",
    "removed",
    "dur_ns?",
)


def pass_rows(subject: Subject) -> Result:
    history = subject.history
    gaps = {step.following for step in history.transitions() if step.made_by is None}
    compilation, rows = history.compilation, []
    for one in history.passes:
        before, after = history.before(one), history.after(one)
        counts = one.added, one.removed
        if counts == (None, None) and one.changed is not None and before is not None and after is not None:
            counts = (
                (None, None) if one.stale else (0, 0) if before == after else history.count_changes(before, after, one)
            )
        sizes = [None if state is None else history.size(state) for state in (before, after)]
        remarks = [
            "follows an unrecorded change" if one in gaps else None,
            "ran after the compilation" if one.afterwards else None,
            history.caveat(one) if one.changed != 0 else None,
        ]
        rows.append((
            *(subject.run.name, subject.run.id, compilation.id, compilation.name, one.id, one.seq, one.depth),
            *(one.name, one.label, one.unit, one.changed, one.rewrites, *sizes, *counts),
            *(one.dur_ns, "; ".join(filter(None, remarks)) or None, one.options),
        ))  # fmt: skip
    result = Result(_COLUMNS, rows)
    several_units = len({one.unit for one in history.passes if not one.aside} - {None}) > 1
    result.shown = (*_SHOWN, *(["unit"] if several_units and compilation.language != "tir" else []), "note?")
    result.notes = subject.notes + subject.line_notes() + failure_notes(history.passes)
    return result
