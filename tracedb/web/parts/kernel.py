"""One kernel's page. What a tab alone needs is a part of its own, so that the page opens without it."""

from collections.abc import Iterable
from typing import NamedTuple

from tracedb.analysis.line_margin import assembly_of
from tracedb.analysis.subject import Subject
from tracedb.errors import NoMatchError
from tracedb.model.instructions import has_profiled_instructions
from tracedb.model.kernel_names import kernel_name, numbered_names, reference_to
from tracedb.model.kernel_views import KernelViews
from tracedb.model.kernels import has_instructions, read_code
from tracedb.model.launches import LaunchRow
from tracedb.model.passes import first_compilation
from tracedb.query.result import Row
from tracedb.web.parts.kernels import has_ranks, kernel_rows, table_of_kernels
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served
from tracedb.web.parts.tables import table_of

_MOST_TRACED_LAUNCHES = 500


class _Table(NamedTuple):
    shown: tuple[str, ...]
    whole_run: bool = False
    hidden: tuple[str, ...] = ()


# By the tab that shows them. Any view with a `kernel_id` can be listed here, and then placed in static/kernel.js.
_TABLES = {
    "page": {
        "kernel_lines": _Table(("file", "line", "function?", "op", "direction", "code?"), True, ("caveat",)),
        "boundary_reasons": _Table(
            ("reason", "op?", "file?", "line?", "bytes", "calls", "rule?"), True, ("explanation",)
        ),
        "search_candidates": _Table(
            ("problem?", "round", "options", "best_ns", "times_winner??", "chosen"),
            hidden=("candidate_id", "cached_method", "device_id"),
            whole_run=True,
        ),
        "region_totals": _Table(("region", "passes", "lanes?", "min_cycles", "mean_cycles", "max_cycles"), True),
        "instruction_mix": _Table(("unit", "hits", "percent", "stall_cycles??", "stall_percent??")),
    },
    "counters": {
        "bank_conflicts": _Table(
            ("launches", "conflicts??", "active??", "unit?", "conflict_percent??", "reported_percent??")
        ),
        "conflict_lines": _Table(("file", "line", "conflicts", "shared_accesses??", "percent", "code?")),
        "cache_hit_rate": _Table(("launches", "hits??", "misses??", "unit?", "hit_percent??", "reported_percent??")),
        "kernel_occupancy": _Table(("launches", "achieved_percent??", "theoretical_percent??", "estimated_percent??")),
        "kernel_counters": _Table(("counter", "launches", "value")),
        "kernel_advice": _Table(("severity", "rule", "title", "speedup_percent??", "speedup_of??", "advice")),
    },
    "operations": {"operation_kernels": _Table(("operation", "shapes?", "launches", "total_ns", "mean_ns"))},
    "assembly": {"stall_reasons": _Table(("reason", "samples", "percent"))},
}


def has_kernels(reader: Reader) -> bool:
    return reader.has("kernel")


def views_of(reader: Reader, kernel_id: int) -> KernelViews:
    """For an id that came in a link."""
    if kernel_name(reader.connection, reader.run, kernel_id) is None:
        raise NoMatchError(f"run {reader.run.name} has no such kernel.", "Choose one under Kernels.")
    return KernelViews(reader.engine, reader.run, [kernel_id], reader.between)


@served("kernel", when=has_kernels)
def served_page(reader: Reader, kernel_id: int) -> Row:
    views = views_of(reader, kernel_id)
    name = kernel_name(reader.connection, reader.run, kernel_id)
    return kernel_page(reader, views, kernel_id, numbered_names(reader.connection, reader.run, name))


@served("kernel_tables", when=has_kernels)
def served_tables(reader: Reader, kernel_id: int, tab: str) -> dict[str, Row]:
    views = views_of(reader, kernel_id)
    return kernel_tables(reader, views, kernel_id, reference_to(reader.connection, reader.run, kernel_id), tab)


def kernel_page(
    reader: Reader, views: KernelViews, kernel_id: int, names: dict[int, str], most_launches: int | None = None
) -> Row:
    """`counted` and `traced` have the `n` of the first launches with counters and with waves."""
    connection, launches = reader.connection, views.launches(kernel_id)
    code = read_code(connection, kernel_id)
    is_profiled, has_lines = has_profiled_instructions(connection, reader.run.id, kernel_id)
    has_machine_code = is_profiled or code.machine_code or has_instructions(connection, kernel_id)
    rows: list[Row] = [row | {"percent": None} for row in kernel_rows(views, [kernel_id], names, conflicts={})]
    return {
        "name": rows[0]["kernel"],
        "summary": table_of_kernels(reader, rows),
        "source": code.source,
        "tables": kernel_tables(reader, views, kernel_id, rows[0]["kernel"], "page"),
        "launches": len(launches.ids),
        "counted": _numbers(launches.with_counters(most_launches or 1, views.launches_with_metrics)),
        "traced": _numbers(launches.with_waves(most_launches or _MOST_TRACED_LAUNCHES)),
        "has_operations": any(launch.operation for launch in launches.rows(launches.ids[:20] + launches.ids[-20:])),
        "has_assembly": bool(has_machine_code or written_assembly(reader, kernel_id, rows[0]["kernel"])),
        "has_profiled_lines": has_lines,
        "has_passes": kernel_id in reader.kernel_compilations,
    }


def kernel_tables(reader: Reader, views: KernelViews, kernel_id: int, name: str, tab: str) -> dict[str, Row]:
    """`name` is the kernel's, with any number."""
    rank = ["rank"] * has_ranks(reader)
    return {
        view: table_of(rows, [*rank, *shown], hidden)
        | {
            "meanings": _of_columns(reader.meanings(view), shown),
            "command": reader.query_command(view, name, whole_run=whole_run),
        }
        for view, (shown, whole_run, hidden) in _TABLES.get(tab, {}).items()
        if (rows := views.by_kernel(view, whole_run=whole_run).get(kernel_id))
    }


def written_assembly(reader: Reader, kernel_id: int, name: str) -> str | None:
    """What a compiler's last passes wrote, with its source lines. `name` is the kernel's, with any number."""
    compilation = first_compilation(reader.connection, reader.run, kernel_id)
    if not (compilation and compilation.language):
        return None
    subject = Subject(reader.connection, name, reader.run.name, compiled=False)
    return assembly_of(subject) if subject.kernel_id == kernel_id else None


def _of_columns(meanings: dict[str, str], shown: Iterable[str]) -> dict[str, str]:
    """A report repeats them for each kernel, so those that are not shown would take much of its room."""
    return {column: meanings[column] for one in shown if (column := one.rstrip("?")) in meanings}


def _numbers(launches: Iterable[LaunchRow]) -> list[int]:
    return [launch.n for launch in launches]
