"""The run's facts and where its time went. Only `overview` comes before the first screen, so it counts nothing."""

from collections.abc import Iterable, Iterator

from tracedb.model.operations import count_operations
from tracedb.model.run_summary import run_details
from tracedb.query.availability import can_answer
from tracedb.query.result import Row
from tracedb.web.parts.kernels import time_caveats
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served
from tracedb.web.parts.tables import exact

_FACTS = ("recorder", "source", "command", "exit_status", "git_commit", "created_at", "status")
_TOP = 10
_MOST_PROPERTIES = 500
# The views that take longer on a larger run, each with the most rows that are shown.
_SLOW_TABLES = {
    "line_stats": _TOP,
    "operation_totals": _TOP,
    "slowest_passes": _TOP,
    "device_time": 40,
    "device_busy": 40,
    "region_totals": 200,
    "marker_intervals": 2000,
}


@served("overview")
def overview(reader: Reader) -> Row:
    """`slow_tables` are the views that may have rows."""
    run, views = run_details(reader.connection, reader.run.id), reader.engine.catalogue.views
    facts = {name: run[name] for name in _FACTS if run[name] is not None}
    if run["command"]:
        facts.pop("source", None)
    length = run["dur_ns"]
    if interval := reader.interval:
        length = (length if interval.end_ns is None else interval.end_ns) - interval.start_ns
    return {
        "facts": facts,
        "caveats": list(_caveats(reader, run)),
        "length_ns": exact(length),
        "has_launches": reader.has("launch"),
        "slow_tables": [view for view in _SLOW_TABLES if can_answer(reader.connection, reader.run, views[view])],
        "devices": reader.table("devices", top=200, whole_run=True),
        "properties": reader.table("properties", top=_MOST_PROPERTIES, whole_run=True),
        "skipped": reader.table("skipped", whole_run=True),
    }


@served("overview_table")
def overview_table(reader: Reader, *, view: str) -> Row | None:
    if view not in _SLOW_TABLES:
        return None
    table = reader.table(view, top=_SLOW_TABLES[view], whole_run=view == "region_totals")
    return None if table and view == "line_stats" and "file" not in table["shown"] else table


@served("totals")
def totals(reader: Reader) -> Row:
    """The figures, and the top kernels, which they are summed from."""
    stats, compilations = reader.ask("kernel_stats"), reader.ask("compilations")
    figures = {
        "kernel_time_ns": _total(row["total_ns"] for row in stats),
        "launches": _total(row["launches"] for row in stats),
        "kernels": len({row["kernel_id"] for row in stats}) if reader.interval else len(reader.kernels_by_time()),
        "operations": None if reader.interval else count_operations(reader.connection, reader.run.id),
        "compilations": len(compilations),
        "passes": _total(row["passes"] for row in compilations),
    }
    return {
        "figures": {name: exact(value) for name, value in figures.items() if value},
        "is_untimed": bool(stats) and not any(row["timed"] for row in stats),
        "kernels": _top_kernels(reader),
    }


def _top_kernels(reader: Reader) -> Row | None:
    """Cut from all the rows, which the reader has kept."""
    if not (table := reader.table("kernel_stats")):
        return None
    return table | {"rows": table["rows"][:_TOP], "more": len(table["rows"]) > _TOP}


def _caveats(reader: Reader, run: Row) -> Iterator[str]:
    if run["status"] == "partial":
        yield "This run is partial: it failed or was cut off."
    yield from time_caveats(reader, reader.devices())
    stored = reader.ask("properties", top=_MOST_PROPERTIES + 1, whole_run=True)
    yield from (row["value"] for row in stored if (row["kind"], row["key"]) == ("fact", "caveat"))


def _total(values: Iterable[int | None]) -> int:
    return sum(filter(None, values))
