"""The user's source with time by line, and the kernels and ops of each line. No file is read from disk."""

from collections import defaultdict
from collections.abc import Iterator

from tracedb.model.lines import has_user_lines, launch_groups, operation_groups, user_files
from tracedb.model.runs import run_facts
from tracedb.model.views import RunViews
from tracedb.query.availability import has_rows
from tracedb.query.result import Row
from tracedb.web.parts.kernel_assembly import file_text
from tracedb.web.parts.kernels import time_caveats
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served
from tracedb.web.parts.tables import table_of

_Place = tuple[str | None, int | None]
_UNKNOWN: _Place = (None, None)
_DIRECTIONS = {"backward": "(backward)", "both": "(and backward)"}


def has_source(reader: Reader) -> bool:
    """Lines that only made buffers, as a memory snapshot's do, have no time to show."""
    tables = ("kernel_origin", "operation_origin")
    return has_user_lines(reader.connection, reader.run.id) and any(
        has_rows(reader.connection, reader.run, table) for table in tables
    )


@served("source", when=has_source)
def source(reader: Reader) -> Row:
    """`lines` are the rows of `top lines`. `kernels` has a row for each line, kernel and rank."""
    views = RunViews(reader.engine, reader.run, reader.between)  # whose answers are not kept afterwards
    lines, kernels = list(views.ask("line_stats")), list(_kernels_of_lines(reader, views))
    names = {row["kernel_id"]: row["kernel"] for row in views.ask("kernels", whole_run=True)}
    names |= reader.numbered_names
    timed = [row for row in lines if row["percent"]]
    hidden = ("file", "line", "rank", "function", "kernels", "launches", "operations", "code")
    return {
        "lines": table_of(lines, ("total_ns", "shared_ns?", "percent"), hidden)
        | {"meanings": reader.meanings("line_stats"), "command": reader.query_command("top_lines")},
        "kernels": table_of(kernels, (), ("file", "line", "rank", "kernel_id", "launches", "total_ns", "lines", "ops")),
        "names": [[kernel_id, names[kernel_id]] for kernel_id in {row["kernel_id"] for row in kernels}],
        "wholes": list({row["rank"]: round(100 * row["total_ns"] / row["percent"]) for row in timed}.items()),
        "files": user_files(reader.connection, reader.run.id),
        "notes": list(dict.fromkeys(row["caveat"] for row in lines if row["caveat"] and row["file"])),
        "caveats": time_caveats(reader, reader.devices()),
        "recorded": run_facts(reader.connection, reader.run.id).recorded,
    }


@served("source_file", when=has_source)
def source_file(reader: Reader, file: str) -> Row | None:
    found = file_text(reader, file)
    return found if found["text"] is not None or found["known"] else None


def _has_operations(reader: Reader) -> bool:
    """The first test is quick, and spares a large run without stacks a look at each of its operations."""
    return reader.has("origin") and has_rows(reader.connection, reader.run, "operation_origin")


@served("source_operations", when=_has_operations)
def source_operations(reader: Reader) -> Row:
    groups = operation_groups(reader.connection, reader.run.id, reader.interval)
    groups.sort(key=lambda group: (-(group.device_ns or 0), -(group.host_ns or 0)))
    shown = ("operation", "calls", "host_ns", "device_ns??")
    meanings = {
        "calls": "its calls from this line, nested ones included",
        "host_ns": "their own time on the host, without the ops and calls inside them",
        "device_ns": "the time of the kernels that they launched themselves",
    }
    return table_of((group._asdict() for group in groups), shown, ("file", "line", "rank")) | {"meanings": meanings}


def _kernels_of_lines(reader: Reader, views: RunViews) -> Iterator[Row]:
    """As in `line_stats`, a launch has the line of the op that asked for it, or else all the lines of its kernel.

    `lines` counts the lines that share the time. A kernel that was never launched is there too, without a time.
    """
    ops: defaultdict[int, dict[_Place, list[str]]] = defaultdict(dict)
    for row in views.ask("kernel_lines", whole_run=True):
        said = " ".join(filter(None, [row["op"], _DIRECTIONS.get(row["direction"])]))
        ops[row["kernel_id"]].setdefault((row["file"], row["line"]), []).extend([said] if said else [])

    def of_line(kernel_id: int, place: _Place) -> Row:
        named = ", ".join(ops[kernel_id].get(place, ())) or None
        return {"file": place[0], "line": place[1], "kernel_id": kernel_id, "ops": named}

    groups = launch_groups(reader.connection, reader.run.id, reader.interval)
    for group in sorted(groups, key=lambda group: -(group.total_ns or 0)):
        places = [(group.file, group.line)] if group.has_origin else list(ops[group.kernel_id]) or [_UNKNOWN]
        times = {"rank": group.rank, "launches": group.launches, "total_ns": group.total_ns, "lines": len(places)}
        yield from (of_line(group.kernel_id, place) | times for place in places)
    never_launched: set[int] = set() if reader.interval else ops.keys() - {group.kernel_id for group in groups}
    for kernel_id in sorted(never_launched):
        places = list(ops[kernel_id])
        yield from (of_line(kernel_id, place) | {"launches": 0, "lines": len(places)} for place in places)
