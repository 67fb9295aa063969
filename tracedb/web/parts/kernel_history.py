"""A kernel's time in each of the database's runs that has it."""

from tracedb.model.kernel_names import numbered_names, reference_to
from tracedb.model.kernel_views import KernelViews
from tracedb.model.runs import run_facts
from tracedb.query.lineage import followed
from tracedb.query.names import EXACT, Entry, Match
from tracedb.query.result import Row
from tracedb.store.runs import all_runs
from tracedb.web.parts.kernel import has_kernels, views_of
from tracedb.web.parts.reader import Reader, command_line
from tracedb.web.parts.serving import served
from tracedb.web.parts.tables import table_of

_SHOWN = (
    *("run", "git_commit?", "kernel", "code?", "rank?", "device", "timing", "launches", "mean_ns", "min_ns", "max_ns"),
    "options?",
)


@served("kernel_history", when=has_kernels)
def kernel_history(reader: Reader, kernel_id: int) -> Row:
    """A row for each run, kernel and device, the oldest run first. Only rows of one `timing` can be compared."""
    name = views_of(reader, kernel_id).ask("kernels", whole_run=True)[0]["kernel"]
    start = Match(reader.run, EXACT, [Entry("kernel", kernel_id, name, [])])
    found = followed(reader.connection, [start], all_runs(reader.connection))
    rows = []
    for match in sorted(found, key=lambda match: match.run.id):
        views = KernelViews(reader.engine, match.run, match.ids("kernel"))
        stats, is_synthetic = views.by_kernel("kernel_stats"), run_facts(reader.connection, match.run.id).synthetic
        devices = views.devices()
        names: dict[int, str] = {}
        for own_name in {entry.name for entry in match.entries}:
            names |= numbered_names(reader.connection, match.run, own_name)
        for own_id, (kernel, *_) in views.by_kernel("kernel_history").items():
            for timed in stats.get(own_id) or [{}]:
                device = devices.get(timed.get("device_id", 0), {})
                timing = "synthetic" if is_synthetic and device else device.get("timing")
                own = {"kernel": names.get(own_id, kernel["kernel"]), "timing": timing, "arch": device.get("arch")}
                rows.append(kernel | timed | own)
    phrase = f"{reference_to(reader.connection, reader.run, kernel_id)} history"
    return table_of(rows, _SHOWN, ("run_id", "kernel_id", "arch", "lineage", "timed")) | {
        "meanings": reader.meanings("devices", "kernel_history", "kernel_stats"),
        "phrase_command": command_line("tracedb", "query", phrase, *reader.database_option),
    }
