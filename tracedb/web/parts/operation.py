"""One operation's page: where it was called, what it ran and launched, and what lay in memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tracedb.errors import NoMatchError
from tracedb.model import operations as stored
from tracedb.query.qualifiers import fullest_operations
from tracedb.query.result import Row
from tracedb.query.scope import Scope
from tracedb.web.parts.memory import has_ranks
from tracedb.web.parts.operations import has_operations, with_rank
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served
from tracedb.web.parts.tables import exact, table_of

_MOST_ROWS = 200
_EVENTS_SEARCHED = 1_000_000  # for callers, by all the pages of one call
_FACTS = ("name", "rank", "stream", "start_ns", "dur_ns", "self_ns", "shapes", "dtypes", "launches", "device_ns")
_OF_LINE = ("file", "line", "function", "module", "forward_id", "forward_op", "caveat")
# The views with rows for an operation's number, and the columns that the page's drawings need.
_VIEWS = {
    "address_map": ("moment", "free_bytes", "largest_free_bytes", "space_id"),
    "operation_tensors": (),
    "operation_arguments": (),
    "operation_steps": (),
}


@served("operation", when=has_operations)
def operation(
    reader: Reader, *, operation_id: int | None = None, op: int | None = None, rank: int | None = None
) -> Row:
    """By its id, or by its number and rank. With neither, the first that failed, or the fullest, or the first."""
    if any(abs(number or 0) >= 2**63 for number in (operation_id, op, rank)):
        operation_id = 0
    elif op is not None:
        operation_id = stored.numbered(reader.connection, reader.run.id, op, rank) or 0
    elif operation_id is None:
        operation_id = most_telling(reader)
    if not (pages := operation_pages(reader, [operation_id])):
        raise NoMatchError(f"run {reader.run.name} has no such operation.")
    return pages[operation_id]


def most_telling(reader: Reader) -> int:
    connection, run = reader.connection, reader.run
    fullest = fullest_operations(reader.engine, [Scope(run)], {}) if reader.has("memory_space") else {}
    return stored.first_failed(connection, run.id) or next(iter(fullest or stored.in_order(connection, run.id, 0, 1)))


def operation_pages(reader: Reader, operation_ids: Sequence[int]) -> dict[int, Row]:
    """By id, for those that the run has. Many at once cost little more than one."""
    engine, run_id = reader.engine, reader.run.id
    most_earlier = _EVENTS_SEARCHED // max(len(operation_ids), 1)
    around = {
        one: found
        for one in operation_ids
        if (found := stored.surroundings(reader.connection, run_id, one, _MOST_ROWS + 1, most_earlier)) is not None
    }
    inside = {*around, *(one for found in around.values() for one in found.nested)}
    callers = {one for found in around.values() for one in found.callers}
    rows = {row["operation_id"]: row for row in stored.of_operations(engine, "operations", run_id, inside | callers)}
    lines = {row["operation_id"]: row for row in stored.of_operations(engine, "operation_lines", run_id, around)}
    launched = _grouped(stored.of_operations(engine, "launched_events", run_id, inside), "operation_id")
    stack_ids = {row["stack_id"] for row in lines.values()} - {None}
    frames = _grouped(stored.of_ids(engine, "stack_frames", "stack", stack_ids), "stack_id")
    event_ids = [rows[one]["event_id"] for one in around]
    arguments = _grouped(stored.of_ids(engine, "event_arguments", "event", event_ids), "event_id")

    pages = {}
    for one, found in around.items():
        row, line = rows[one], lines.get(one, {})
        pages[one] = {
            **{name: exact(row[name]) for name in ("operation_id", "error", "stack", *_FACTS)},
            **{name: line.get(name) for name in _OF_LINE},
            "op": exact(row["number"]),
            "previous": found.previous,
            "next": found.next,
            "callers": [[caller, rows[caller]["name"]] for caller in found.callers],
            "nested": _nested(found.nested, rows),
            "launched": _launched([work for owner in (one, *found.nested) for work in launched[owner]], one),
            "frames": table_of(frames[line.get("stack_id")], ("file", "line", "function", "code?"), ["installed"]),
            "event_arguments": table_of(map(_with_value, arguments[row["event_id"]]), ("argument", "value")),
        }
    _add_views(reader, pages)
    return pages


def _add_views(reader: Reader, pages: Mapping[int, Row]) -> None:
    is_ranked = has_ranks(reader)
    for view, hidden in _VIEWS.items():
        usual = with_rank(reader, reader.engine.catalogue.views[view].listed("show"))
        shown = [column for column in usual if column not in ("op", "operation", "map")]
        found = _grouped(stored.of_operations(reader.engine, view, reader.run.id, pages), "operation_id")
        for one, rows in found.items():
            page = pages[one]
            page[view] = table_of(rows, shown, hidden)
            if (number := rows[0]["op"]) is not None:
                qualifier = f"op:{number}" + f" rank:{page['rank'] or 0}" * is_ranked
                page[view]["command"] = reader.query_command(view, qualifier=qualifier, whole_run=True)


def _nested(depths: Mapping[int, int], rows: Mapping[int, Row]) -> Row:
    listed = [rows[one] | {"depth": depth} for one, depth in depths.items()][:_MOST_ROWS]
    shown = ("name", "dur_ns", "self_ns", "shapes?", "launches?", "device_ns?")
    return table_of(listed, shown, ["operation_id", "depth"]) | {"more": len(depths) > _MOST_ROWS}


def _launched(rows: list[Row], operation_id: int) -> Row:
    rows.sort(key=lambda row: (row["start_ns"] is None, row["start_ns"] or 0, row["event_id"]))
    by_others = ["operation"] * any(row["operation_id"] != operation_id for row in rows)
    shown = ("start_ns", "device", "name", "dur_ns", "delay_ns?", *by_others)
    hidden = ["kernel_id", *["operation_id"] * bool(by_others)]
    return table_of(rows[:_MOST_ROWS], shown, hidden) | {"more": len(rows) > _MOST_ROWS}


def _with_value(argument: Row) -> Row:
    """The view has a fraction only as a number."""
    is_fraction = argument["value"] is None and argument["number"] is not None
    return argument | {"value": str(argument["number"])} if is_fraction else argument


def _grouped(rows: Iterable[Row], column: str) -> defaultdict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups
