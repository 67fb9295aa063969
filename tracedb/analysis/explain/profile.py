"""What rules read: one run's views, and the few figures that most rules share."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from tracedb.analysis.explain.op_times import OpTimes
from tracedb.analysis.explain.steps import Steps, find_steps
from tracedb.analysis.quantities import duration
from tracedb.errors import NoMatchError, TraceDBError
from tracedb.model.device_work import DeviceWork, Work, device_work
from tracedb.model.host_waits import Calls
from tracedb.model.kernel_names import numbered_names
from tracedb.model.run_summary import rank_span_ns
from tracedb.model.scoped import scoped_rows, streamed_rows
from tracedb.query.availability import has_rows
from tracedb.query.intervals import Interval, find_interval
from tracedb.query.names import RUN, Match, Names
from tracedb.query.result import Row
from tracedb.query.scope import Scope
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store.runs import Run, all_runs, find_run
from tracedb.text import shortened

# Even if it took no time at all, a kernel with a smaller share would change little.
_LEAST_KERNEL_PERCENT = 5
_LEAST_SPAN_PERCENT = 3
_MOST_KERNELS = 20


class Device(NamedTuple):
    """A device with kernels, whose gaps are the program's own: neither emulated nor made by reading counters."""

    id: int
    subject: str
    title: str
    rank: int | None
    span_ns: int
    idle_ns: int
    kernels: int
    kernels_ns: int  # the sum
    kernels_busy_ns: int  # the union
    work: DeviceWork

    def share(self, ns: int) -> str:
        return f"{duration(ns)}, {100 * ns / self.span_ns:.0f}% of its {duration(self.span_ns)} span"


class Kernel(NamedTuple):
    """On the device where it takes longest. Times are None where they are emulated or were not taken.

    `reference` is what a command calls it: the name, with #N where other kernels have the same.
    """

    id: int
    name: str
    reference: str
    device_id: int | None = None
    launches: int = 0
    total_ns: int | None = None
    all_kernels_ns: int | None = None

    @property
    def title(self) -> str:
        return shortened(self.name, 60) + self.reference.removeprefix(self.name)

    @property
    def percent(self) -> float | None:
        return 100 * self.total_ns / self.all_kernels_ns if self.total_ns is not None and self.all_kernels_ns else None

    @property
    def weight(self) -> str:
        """A sentence on how much it matters, with a space before it."""
        if self.total_ns is None or self.percent is None:
            return ""
        return f" It takes {duration(self.total_ns)}, {self.percent:.0f}% of its device's kernel time."


class Profile:
    """A run, or the part of it between markers. `path` is the database's, and `named` what NAME matched."""

    def __init__(
        self, engine: SQLiteEngine, path: Path, run: Run, between: Sequence[str] = (), named: Match | None = None
    ) -> None:
        if len(between) > 2:
            raise TraceDBError("--between takes one marker or two.")
        self.engine, self.run, self.between, self.named = engine, run, tuple(between), named
        self.database_option = [] if path == Path("trace.db") else ["--db", str(path)]
        self._rows: dict[tuple[str, tuple[str, ...], int | None], list[Row]] = {}
        self._by_kernel: dict[str, dict[int, list[Row]]] = {}
        self._intervals: dict[tuple[str, ...], Interval] = {}
        self.interval = self._interval(self.between)

    def rows(self, view: str, *, with_warm_up: bool = False, top: int | None = None) -> list[Row]:
        """A view's rows for the steady steps, or for everything where there is no warm-up."""
        return self._rows_between(view, self.between if with_warm_up else self.steady, top)

    def stream(self, view: str) -> Iterator[Row]:
        """As `rows`, for a view with a row for each event. None is kept. Ask for nothing else until the last."""
        return streamed_rows(self.engine, view, self._steady_scope)

    def of_kernel(self, view: str, kernel: Kernel) -> list[Row]:
        if view not in self._by_kernel:
            groups = self._by_kernel[view] = {}
            for row in self.rows(view, with_warm_up=True):
                groups.setdefault(row["kernel_id"], []).append(row)
        return self._by_kernel[view].get(kernel.id, [])

    def has(self, table: str) -> bool:
        return has_rows(self.engine.connection, self.run, table)

    def means(self, meaning: str) -> set[str]:
        """The names of events that have a meaning in `event_meanings`."""
        return {row["name"] for row in self.rows("event_meanings", with_warm_up=True) if row["meaning"] == meaning}

    def command(self, *words: str, between: Sequence[str] = ()) -> list[str]:
        return [*words, *(["--between", *between] if between else []), "--run", self.run.name, *self.database_option]

    def query(self, phrase: str, *, with_warm_up: bool = False) -> list[str]:
        """The command that gives the same rows as `rows`, for a view that can be narrowed to an interval."""
        return self.command("query", phrase, between=self.between if with_warm_up else self.steady)

    @cached_property
    def run_ns(self) -> int | None:
        """The length of the run or the interval, warm-up included."""
        first = self.rows("time_spans" if self.between else "devices", with_warm_up=True)[:1]
        return self.span_ns(first[0]["device_id"], with_warm_up=True) if first else None

    def span_ns(self, device_id: int | None, *, with_warm_up: bool = False) -> int | None:
        """The time over which a device's shares are worked out, as in the view `time_spans`."""
        is_whole = not (self.between if with_warm_up else self.steady)
        rows = self.rows("devices" if is_whole else "time_spans", with_warm_up=with_warm_up)
        if not (row := next((row for row in rows if row["device_id"] == device_id), None)):
            return None
        rank = row["rank"] if self.has_ranks else None
        return rank_span_ns(self.engine.connection, self.run.id, rank) if is_whole else row["span_ns"]

    @cached_property
    def steps(self) -> Steps | None:
        """None under `--between`, where the user has chosen the steps."""
        if self.between or not (self.has("marker") and self.run_ns):
            return None
        steps = find_steps(self.engine.connection, self.run.id, self.run_ns)
        if steps and steps.warm_up:
            # A profiler that stops just after a step leaves an empty last one, which is no steady state.
            if self.has("launch"):
                return steps if self._rows_between("kernel_stats", steps.steady) else None
            return steps if steps.total - steps.warm_up > 1 else None
        return steps

    @property
    def steady(self) -> tuple[str, ...]:
        return self.steps.steady if self.steps else self.between

    @cached_property
    def timings(self) -> dict[int, str]:
        return {row["device_id"]: row["timing"] for row in self.rows("devices", with_warm_up=True)}

    @cached_property
    def has_ranks(self) -> bool:
        return len({row["rank"] for row in self.rows("devices", with_warm_up=True)} - {None}) > 1

    def device_title(self, row: Row) -> str:
        return str(row["device"]) + (f" of rank {row['rank']}" if self.has_ranks and row["rank"] is not None else "")

    @cached_property
    def work(self) -> Work:
        meanings = self.rows("event_meanings", with_warm_up=True)
        communication = [row["event_name_id"] for row in meanings if row["meaning"] == "communication"]
        return device_work(self.engine, self._steady_scope, communication)

    @cached_property
    def op_times(self) -> OpTimes:
        has_ranks = self.has_ranks  # which cannot be asked while the rows come
        return OpTimes(self.stream("processor_times"), self.device_title if has_ranks else itemgetter("device"))

    @cached_property
    def devices(self) -> list[Device]:
        if "measured" not in {self.timings[row["device_id"]] for row in self.rows("kernel_stats")}:
            return []
        pairs = [
            (row, work)
            for row in self.rows("devices", with_warm_up=True)
            if row["timing"] == "measured" and (work := self.work.of_devices.get(row["device_id"]))
            if work.kernels and work.span_ns
        ]
        named = Counter(row["device"] for row, _ in pairs)
        return [
            Device(
                row["device_id"],
                row["device"] if named[row["device"]] == 1 else self.device_title(row),
                self.device_title(row),
                *(row["rank"], work.span_ns or 0, work.idle_ns),
                *(work.kernels, work.kernels_ns, work.kernels_busy_ns),
                work,
            )
            for row, work in pairs
        ]

    def idle(self, causes: Sequence[str], least_percent: float) -> list[tuple[Device, int]]:
        """The devices that these causes keep idle for that share of their span, each with the time."""
        totals = ((one, sum(one.work.idle[cause].total_ns for cause in causes)) for one in self.devices)
        return [(one, idle_ns) for one, idle_ns in totals if 100 * idle_ns >= least_percent * one.span_ns]

    def waits(self, device: Device, cause: str) -> list[Calls]:
        """The host spans of a device's rank that have a cause, by name. The name of the longest is first."""
        return [one for one in self.work.waits if one.cause == cause and one.rank in (device.rank, None)]

    @cached_property
    def kernels(self) -> list[Kernel]:
        """Those that were named. Else those that take enough time to matter, or all where none has a time."""
        timed = self._launched(self.rows("kernel_stats"))
        if not self.named and any(kernel.percent is not None for kernel in timed.values()):
            large = (one for one in timed.values() if (one.percent or 0) >= _LEAST_KERNEL_PERCENT)
            return [one for one in large if self.fills(one, _LEAST_SPAN_PERCENT)][:_MOST_KERNELS]
        others = (row for row in self.rows("kernels", with_warm_up=True) if self.named or not row["candidate"])
        known = timed | {row["kernel_id"]: self._kernel(row) for row in others} | timed
        return [one for one in known.values() if not self.named or one.id in self.named.ids("kernel")]

    def fills(self, kernel: Kernel, percent: float) -> bool:
        """Whether it takes that share of its device's span, less the idle time that a long run may not have."""
        if not (device := next((device for device in self.devices if device.id == kernel.device_id), None)):
            return True
        waiting_ns = sum(ns for one, ns in self.idle(["compilation", "unknown"], 10) if one is device)
        return 100 * (kernel.total_ns or 0) >= percent * (device.span_ns - waiting_ns)

    @cached_property
    def only_kernel(self) -> str | None:
        """What a command calls the kernel, where just one was launched."""
        launched = {row["kernel_id"]: row["kernel"] for row in self.rows("kernel_stats")}
        return self.reference(*launched.popitem()) if len(launched) == 1 else None

    def reference(self, kernel_id: int | None, name: str) -> str:
        """NAME#N for a kernel that shares its name, and otherwise `name`."""
        return name if kernel_id is None else self._numbered_names.get(kernel_id, name)

    @cached_property
    def _numbered_names(self) -> dict[int, str]:
        return numbered_names(self.engine.connection, self.run)

    def _kernel(self, row: Row) -> Kernel:
        return Kernel(row["kernel_id"], row["kernel"], self.reference(row["kernel_id"], row["kernel"]))

    def _launched(self, stats: Sequence[Row]) -> dict[int, Kernel]:
        of_device: defaultdict[int, int] = defaultdict(int)
        for row in stats:
            of_device[row["device_id"]] += row["total_ns"] or 0
        found: dict[int, Kernel] = {}
        for row in stats:
            device_id = row["device_id"]
            total_ns = None if self.timings[device_id] == "emulated" else row["total_ns"]
            kernel = self._kernel(row)._replace(
                device_id=device_id, launches=row["launches"], total_ns=total_ns, all_kernels_ns=of_device[device_id]
            )
            found.setdefault(kernel.id, kernel)
        return found

    @property
    def _steady_scope(self) -> Scope:
        return Scope(self.run, interval=self._interval(self.steady))

    def _rows_between(self, view: str, between: tuple[str, ...], top: int | None = None) -> list[Row]:
        if (key := (view, between, top)) not in self._rows:
            self._rows[key] = scoped_rows(self.engine, view, Scope(self.run, interval=self._interval(between)), top)
        return self._rows[key]

    def _interval(self, between: tuple[str, ...]) -> Interval | None:
        if between and between not in self._intervals:
            last = between[1] if len(between) > 1 else None
            self._intervals[between] = find_interval(self.engine.connection, self.run, between[0], last)
        return self._intervals.get(between)


def find_profile(
    engine: SQLiteEngine, path: Path, name: str | None, run: str | int | None, between: Sequence[str]
) -> Profile:
    """Without a run, the newest; with a name, the newest that has such a kernel."""
    connection = engine.connection
    runs = all_runs(connection) if run is None else [find_run(connection, str(run))]
    if not runs:
        raise NoMatchError("the database has no runs.", "Add one with `tracedb ingest`.")
    if not name:
        return Profile(engine, path, max(runs, key=lambda one: one.id), between)
    names = Names(connection, runs)
    for match in names.meant(name):
        if match.tier == RUN or match.ids("kernel"):
            return Profile(engine, path, match.run, between, match if match.entries else None)
    where = f"run {runs[0].name}" if len(runs) == 1 else "any run"
    raise NoMatchError(f'no kernel matches "{name}" in {where}.', names.suggestion(name))
