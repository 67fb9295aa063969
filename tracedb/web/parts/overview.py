"""The run's facts, where its time went, and findings."""

from collections.abc import Iterable, Iterator
from typing import Any

from tracedb.analysis.explain import explain
from tracedb.analysis.explain.profile import Profile
from tracedb.output.findings import grouped
from tracedb.output.units import duration
from tracedb.query.notes import TIMING_CAVEATS
from tracedb.query.result import Result, Row
from tracedb.text import shortened
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served
from tracedb.web.parts.tables import exact

_FACTS = ("recorder", "source", "command", "exit_status", "git_commit", "created_at", "status")
_MOST_STEPS = 2000
_TITLES = {"stalls": "Longest stall", "op_gaps": "Gaps between ops", "warm_up": "Warm-up"}


@served("overview")
def overview(reader: Reader) -> Row:
    run = reader.ask("runs", whole_run=True)[0]
    tables = {
        "kernel_stats": reader.table("kernel_stats", top=10),
        "operation_totals": reader.table("operation_totals", top=10),
        "slowest_passes": reader.table("slowest_passes", top=10),
        "device_time": reader.table("device_time", top=40),
        "device_busy": reader.table("device_busy", top=40),
        "marker_intervals": reader.table("marker_intervals", top=_MOST_STEPS),
        "region_totals": reader.table("region_totals", top=200, whole_run=True),
        "devices": reader.table("devices", top=200, whole_run=True),
        "properties": reader.table("properties", top=500, whole_run=True),
        "skipped": reader.table("skipped", whole_run=True),
    }
    profile = Profile(reader.engine, reader.path, reader.run, reader.between)
    found = explain(profile)
    facts = {name: run[name] for name in _FACTS if run[name] is not None}
    if run["command"]:
        facts.pop("source", None)
    return {
        "facts": facts,
        "caveats": list(_caveats(reader, run)),
        "figures": {name: exact(value) for name, value in _figures(reader, run).items() if value},
        "findings": list(_findings(profile, found)),
        "notes": [note for note in found.notes if note.startswith(("Not measured", "Warm-up"))],
        "tables": tables,
    }


def _caveats(reader: Reader, run: Row) -> Iterator[str]:
    if run["synthetic"]:
        yield "This run is synthetic."
    if run["status"] == "partial":
        yield "This run is partial: it failed or was cut off."
    for timing, said in TIMING_CAVEATS.items():
        if names := [row["device"] for row in reader.ask("devices", whole_run=True) if row["timing"] == timing]:
            yield f"Times on {shortened(', '.join(names), 80)} are {said}."
    if (stats := reader.ask("kernel_stats")) and not any(row["timed"] for row in stats):
        yield "The launches were not timed."


def _figures(reader: Reader, run: Row) -> dict[str, int | None]:
    stats, length = reader.ask("kernel_stats"), run["dur_ns"]
    if interval := reader.interval:
        length = (length if interval.end_ns is None else interval.end_ns) - interval.start_ns
    compilations = reader.ask("compilations")
    return {
        "length_ns": length,
        "kernel_time_ns": _total(row["total_ns"] for row in stats),
        "launches": _total(row["launches"] for row in stats),
        "kernels": len({row["kernel_id"] for row in stats}) if interval else len(reader.kernels_by_time()),
        "operations": _total(row["calls"] for row in reader.ask("operation_totals")),
        "compilations": len(compilations),
        "passes": _total(row["passes"] for row in compilations),
    }


def _total(values: Iterable[int | None]) -> int:
    return sum(filter(None, values))


def _findings(profile: Profile, found: Result) -> Iterator[Row]:
    for row, others in grouped(found):
        figure = duration(row["cost_ns"]) if row["cost_ns"] else shortened(row["subject"], 32)
        yield {
            "title": _TITLES.get(row["finding"], row["finding"].replace("_", " ").capitalize()),
            "figure": figure,
            "text": f"{row['evidence']} {others}".strip(),
            "advice": row["advice"],
            "link": _link(profile, row),
            "command": row["command"],
        }


def _link(profile: Profile, finding: Row) -> list[Any]:
    """The page that shows a finding's subject."""

    def first(view: str, column: str, value: object) -> Row:
        return next(row for row in profile.rows(view, with_warm_up=True) if row[column] == value)

    name, kernel_id = finding["finding"], finding["kernel_id"]
    if name == "compile_error":
        row = first("compile_errors", "compilation", finding["subject"])
        return ["passes", {"compilation": row["compilation_id"], "pass": row["seq"]}]
    if name == "failed_operation":
        row = first("operation_errors", "operation", finding["subject"])
        return ["memory", {"tab": "details", "operation": row["operation_id"]}]
    if name == "stalls":
        pc = first("stalls", "kernel_id", kernel_id)["pc"]
        return ["kernels", {"kernel": kernel_id, "tab": "assembly", "pc": pc}]
    if kernel_id is not None:
        return ["kernels", {"kernel": kernel_id, **({"tab": "counters"} if name == "bank_conflicts" else {})}]
    if name in ("memory_peak", "held_tensors"):
        return ["memory", {}]
    if name in ("compile_time", "recompilation", "graph_break") and profile.has("pass"):
        return ["passes", {}]
    return ["timeline" if profile.run_ns else "overview", {}]
