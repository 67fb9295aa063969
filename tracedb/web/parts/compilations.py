"""What leads to a pass: a run's compilations, its passes by name and its rules, and where each ran or fired."""

import re
from collections.abc import Callable, Iterable, Sequence

from tracedb.analysis.diff.words import places
from tracedb.errors import NoMatchError
from tracedb.model import compilations as stored
from tracedb.model import pass_places as placed
from tracedb.model.compilations import ListedCompilation
from tracedb.model.lines import UserLine, kernel_lines, lines_by_kernel
from tracedb.query.result import Row
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served
from tracedb.web.parts.tables import table_of

_CALLER = re.compile(r"(.+?):([0-9]{1,9})(?:: (.*))?", re.DOTALL)
_OF_SEARCHES = "A kernel's compile time includes its search. The passes and rules below count the candidates' too."
_MEANINGS = {
    "compilation": "its name, with a number where others have the same",
    "label": "what its kernel does",
    "kind": "what it made; a candidate is a kernel that a search compiled only to time it",
    "lines": "the lines of your program that its kernel computes, or the line that had the rest compiled",
    "compile_time_ns": "how long it took to compile, nested compilations included",
    "calls": "how often a pass of this name ran",
    "changed": "the calls that are known to have changed the IR",
    "self_time_ns": "its time, less the passes and compilations nested in it",
    "rewrites": "rule matches",
    "time_ns": "the time of its matches, with the passes that they ran",
}


def has_passes(reader: Reader) -> bool:
    return reader.has("pass")


def listed_compilations(reader: Reader, is_named: Callable[[Row], bool] = lambda row: False) -> list[Row]:
    """Named ones first, then failed ones, then by their kernel's time, and a search's candidates last.

    With an interval, only the named ones and those that were compiled or launched in it.
    """
    connection, run_id = reader.connection, reader.run.id
    if not (listed := reader.compilations.values()):
        return []
    totals, lines = stored.pass_totals(connection, run_id), lines_by_kernel(connection, run_id)
    rows = [_row(one, lines.get(one.kernel_id or 0, [])) | totals[one.id]._asdict() for one in listed]
    if reader.between:
        compiled = {row["compilation_id"] for row in reader.ask("compilations")}
        launched = reader.by_kernel("kernel_stats")
        rows = [
            row for row in rows if row["compilation_id"] in compiled or row["kernel_id"] in launched or is_named(row)
        ]
    order = {kernel_id: place for place, kernel_id in enumerate(reader.kernels_by_time())}

    def importance(row: Row) -> tuple[bool, bool, bool, int]:
        return not is_named(row), not row["failed"], row["kind"] == "candidate", order.get(row["kernel_id"], len(order))

    return sorted(rows, key=importance)


def compilation_table(rows: list[Row]) -> Row:
    shown = (
        "compilation",
        "label?",
        "kind",
        "language",
        "lines?",
        "options?",
        "passes",
        "rewrites?",
        "compile_time_ns",
    )
    hidden = ("compilation_id", "kernel_id", "kernel", "failed", "file", "line")
    remarks = [_OF_SEARCHES] if any(row["kind"] == "candidate" for row in rows) else []
    return table_of(rows, shown, hidden) | {"meanings": _MEANINGS, "remarks": remarks}


@served("passes", when=has_passes)
def all_compilations(reader: Reader) -> Row:
    return compilation_table(listed_compilations(reader))


@served("pass_index", when=has_passes)
def pass_index(reader: Reader) -> Row:
    """The names of the whole run's passes, and its rules."""
    names = [one._asdict() | {"pass": one.name} for one in placed.pass_names(reader.connection, reader.run.id)]
    rules = [one._asdict() for one in placed.rule_totals(reader.connection, reader.run.id)]
    of_names = ("pass", "calls", "changed", "compilations", "rewrites?", "self_time_ns")
    of_rules = ("rule", "rule_text", "rewrites", "compilations", "time_ns")
    return {
        "names": table_of(names, of_names, ("pass_id", "compilation_id", "seq")) | {"meanings": _MEANINGS},
        "rules": table_of(rules, of_rules, ("rule_id", "file")) | {"meanings": _MEANINGS},
    }


@served("pass_places", when=has_passes)
def pass_places(reader: Reader, pass_id: int) -> Row:
    """Every pass with the name of this one."""
    return pass_place_table(*placed.pass_places(reader.connection, reader.run.id, pass_id).values())


@served("rule_places", when=has_passes)
def rule_places(reader: Reader, rule_id: int) -> Row:
    return rule_place_table(*placed.rule_places(reader.connection, reader.run.id, rule_id).values())


def pass_place_table(found: Iterable[placed.PassPlace] = ()) -> Row:
    shown = ("seq", "unit", "rewrites?", "added?", "removed?", "time_ns")
    return table_of((one._asdict() for one in found), shown, ("compilation_id", "changed", "error"))


def rule_place_table(found: Iterable[placed.RulePlace] = ()) -> Row:
    rows = (one._asdict() | {"pass": one.name} for one in found)
    return table_of(rows, ("seq", "pass", "rewrites", "time_ns"), ("compilation_id",))


@served("kernel_compilation", when=has_passes)
def kernel_compilation(reader: Reader, kernel_id: int) -> int | None:
    return reader.kernel_compilations.get(kernel_id)


def find_compilation(reader: Reader, compilation_id: int) -> ListedCompilation:
    if not (found := reader.compilations.get(compilation_id)):
        raise NoMatchError(f"run {reader.run.name} has no compilation {compilation_id}.")
    return found


def origin(reader: Reader, one: ListedCompilation) -> Row:
    """The way back from a compilation: to its kernels and the user's lines, and to the compilations around it."""
    connection = reader.connection
    lines = kernel_lines(connection, one.kernel_id) if one.kernel_id else []
    others = reader.related_compilations.get(one.kernel_id or 0, [])
    related = [find_compilation(reader, other) for other in others if other != one.id]
    called = stored.kernels_of_schedule(connection, one.schedule_id) if one.schedule_id else []
    return _row(one, lines) | {
        "computes": [_place(line) for line in lines],
        "caller": (caller := _caller(one)) and _place(caller),
        "related": [_row(other, []) for other in related],
        "kernels": [kernel._asdict() for kernel in called],
    }


def _row(one: ListedCompilation, lines: Sequence[UserLine]) -> Row:
    # The line that had a kernel compiled is seldom one that it computes.
    if not one.kernel_id and (caller := _caller(one)):
        lines = [caller]
    row = {name: getattr(one, name) for name in ("kernel_id", "schedule_id", "kernel", "label", "kind", "options")}
    return row | {
        "compilation_id": one.id,
        "compilation": one.reference,
        "language": one.language,
        "compile_time_ns": one.dur_ns,
        "lines": places([line.place for line in lines]) or None,
        "file": lines[0].file if lines else None,
        "line": lines[0].line if lines else None,
    }


def _caller(one: ListedCompilation) -> UserLine | None:
    found = _CALLER.fullmatch(one.caller or "")
    return found and UserLine(found[1], int(found[2]), None, found[3], [], backward=False, inferred=False)


def _place(line: UserLine) -> Row:
    return {"file": line.file, "line": line.line, "code": line.code}
