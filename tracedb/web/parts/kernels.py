"""The table of a run's kernels."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from tracedb.model.runs import run_facts
from tracedb.model.views import RunViews
from tracedb.query.notes import TIMING_CAVEATS
from tracedb.query.ranks import ranks_of
from tracedb.query.result import Row
from tracedb.text import listed
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served
from tracedb.web.parts.tables import table_of

_SHOWN = (
    *("kernel", "label?", "rank??", "device", "launches??", "total_ns??", "percent??", "mean_ns??", "flops_per_s?"),
    *("memory_bytes_per_s?", "peak_percent??", "conflicts??", "conflict_percent??", "registers?", "shared_bytes?"),
)
_HIDDEN = (
    *("kernel_id", "full_name", "min_ns", "max_ns", "flops_per_byte", "flops", "memory_bytes", "scratch_bytes"),
    *("grid", "block", "options", "dtype", "peak_flops_per_s", "peak_bytes_per_s", "peak_source", "estimated"),
    *("bound", "work_from", "no_roof", "median_ns", "untimed", "device_id"),
)


@served("kernels", when=lambda reader: reader.has("kernel"))
def whole_kernel_table(reader: Reader) -> Row:
    views = RunViews(reader.engine, reader.run)  # whose answers, unlike the reader's, are not kept afterwards
    return kernel_table(reader, views.kernels_by_time(), views=views)


def listed_kernels(reader: Reader, also: Collection[int] = ()) -> list[int]:
    """Ids, by time taken. With an interval, only the kernels launched in it and those in `also`."""
    launched = reader.by_kernel("kernel_stats")
    return [one for one in reader.kernels_by_time() if not reader.between or one in launched or one in also]


def kernel_table(
    reader: Reader, kernel_ids: Sequence[int], *, most_rows: int | None = None, views: RunViews | None = None
) -> Row:
    """`total` counts the rows that there are."""
    views, names = views or reader, reader.numbered_names
    rows = kernel_rows(views, kernel_ids, names, views.by_kernel("bank_conflicts"))
    return table_of_kernels(reader, rows[:most_rows]) | {
        "command": reader.query_command("kernel_stats" if any("launches" in row for row in rows) else "kernels"),
        "meanings": reader.meanings("kernels", "bank_conflicts", "kernel_rates", "kernel_stats")
        | {"kernel": "the kernel's name; NAME#N tells it from others of that name, here and in commands"},
        "total": len(rows),
    }


def kernel_rows(
    views: RunViews, kernel_ids: Sequence[int], names: Mapping[int, str], conflicts: Mapping[int, list[Row]]
) -> list[Row]:
    """One for each kernel and device, by time taken. `names` has those that a number tells from another."""
    kernels, stats = views.by_kernel("kernels", whole_run=True), views.by_kernel("kernel_stats")
    rates = views.by_kernel("kernel_rates")
    rows = []
    for kernel_id in kernel_ids:
        kernel = kernels[kernel_id][0]
        for timed in stats.get(kernel_id) or [{}]:
            rate = next((one for one in rates.get(kernel_id, ()) if one["device_id"] == timed.get("device_id")), {})
            lost = next((one for one in conflicts.get(kernel_id, ()) if one["rank"] == timed.get("rank")), {})
            own = {name: lost.get(name) for name in ("conflicts", "conflict_percent")}
            own["kernel"] = names.get(kernel_id, kernel["kernel"])
            own["full_name"] = kernel["full_name"] if kernel["full_name"] != kernel["kernel"] else None
            own["label"] = "search candidate" if kernel["candidate"] else kernel["label"]
            rows.append(kernel | rate | timed | own)
    return sorted(rows, key=lambda row: -(row.get("total_ns") or 0))


def table_of_kernels(reader: Reader, rows: Sequence[Row]) -> Row:
    devices = {row["device_id"] for row in rows if "device_id" in row}
    shares = [row for row in rows if row["conflict_percent"] is not None]
    needless = {
        "rank??": not has_ranks(reader),
        "device": len({row["device"] for row in rows if "device" in row}) < 2,
        # The count stands in for the share, where the work that it would be a share of was not counted.
        "conflicts??": bool(shares) and not any(row["conflicts"] and row["conflict_percent"] is None for row in rows),
    }
    shown = [column for column in _SHOWN if not needless.get(column)]
    hidden = [*_HIDDEN, *(column.rstrip("?") for column in needless if needless[column])]
    return table_of(rows, shown, hidden) | {"caveats": time_caveats(reader, devices)}


def has_ranks(reader: Reader) -> bool:
    return len(ranks_of(reader.connection, reader.run)) > 1


def time_caveats(reader: Reader, device_ids: Iterable[int]) -> list[str]:
    """What to know before trusting times on these devices."""
    devices = [reader.devices()[device_id] for device_id in sorted(device_ids)]
    caveats = ["This run is synthetic."] if run_facts(reader.connection, reader.run.id).synthetic else []
    for timing, said in TIMING_CAVEATS.items():
        if names := list(dict.fromkeys(row["device"] for row in devices if row["timing"] == timing)):
            caveats.append(f"Times on {listed(names, 4)} are {said}.")
    return caveats
