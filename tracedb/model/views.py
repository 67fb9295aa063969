"""The saved views' answers about one run, as `tracedb query` gives them."""

from collections import defaultdict
from collections.abc import Sequence

from tracedb.errors import NoMatchError, TraceDBError
from tracedb.query.answer import Question, answer
from tracedb.query.intervals import find_interval
from tracedb.query.result import Result, Row
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store.runs import Run


class RunViews:
    """A run, or the part of it between markers. A run never changes, so each answer is kept."""

    def __init__(self, engine: SQLiteEngine, run: Run, between: Sequence[str] = ()) -> None:
        if len(between) > 2:
            raise TraceDBError("--between takes one marker or two.")
        self.engine, self.connection, self.run, self.between = engine, engine.connection, run, between
        first, last, *_ = *between, None, None
        self.interval = None if first is None else find_interval(self.connection, run, first, last)
        self._answers: dict[tuple[str, int | None, bool], Result] = {}
        self._by_kernel: dict[tuple[str, bool], dict[int, list[Row]]] = {}

    def ask(self, view: str, *, top: int | None = None, whole_run: bool = False) -> Result:
        """A view's rows, or none where the run has no such data. `whole_run` ignores the markers."""
        if (key := (view, top, whole_run)) not in self._answers:
            try:
                result = answer(self.engine, Question(view, self.run.name, () if whole_run else self.between, top))
            except NoMatchError:
                result = Result([], [])
            self._answers[key] = result
        return self._answers[key]

    def by_kernel(self, view: str, *, whole_run: bool = False) -> dict[int, list[Row]]:
        if (key := (view, whole_run)) not in self._by_kernel:
            groups: defaultdict[int, list[Row]] = defaultdict(list)
            for row in self.ask(view, whole_run=whole_run):
                groups[row["kernel_id"]].append(row)
            self._by_kernel[key] = dict(groups)
        return self._by_kernel[key]

    def devices(self) -> dict[int, Row]:
        return {row["device_id"]: row for row in self.ask("devices", whole_run=True)}

    def kernels_by_time(self) -> list[int]:
        """The kernels' ids, with those that take the most time first, and those that never ran last."""
        rows = (*self.ask("kernel_stats"), *self.ask("kernels", whole_run=True))
        return list(dict.fromkeys(row["kernel_id"] for row in rows))
