"""The saved views' answers about a few kernels, read from their own launches and not from the whole run's."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from tracedb.model.launches import Launches
from tracedb.model.views import RunViews
from tracedb.query.availability import can_answer
from tracedb.query.names import Entry
from tracedb.query.narrowing import commas, statement
from tracedb.query.result import Result
from tracedb.query.scope import Scope
from tracedb.query.shape import Shape, shape_of
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store.runs import Run

# Parsing a longer list of ids for each view takes longer than finding the rows again.
_MOST_IDS = 5000
_BY_KERNEL = ("profiled_instruction", "region", "search")
_BY_LAUNCH = ("instruction_total", "raw_trace", "wave")


class KernelViews(RunViews):
    """Other kernels are hidden under each view, so a share of all kernel time is wrong here, and is not to be used."""

    def __init__(
        self, engine: SQLiteEngine, run: Run, kernel_ids: Collection[int], between: Sequence[str] = ()
    ) -> None:
        super().__init__(engine, run, between)
        self._kernel_ids = kernel_ids
        self._of_kernels = f"run_id = {run.id} AND kernel_id IN ({commas(kernel_ids)})"

    def ask(self, view: str, *, top: int | None = None, whole_run: bool = False) -> Result:
        saved = self.engine.catalogue.views[view]
        if not can_answer(self.connection, self.run, saved):
            return Result([], [])
        shape = shape_of(self.engine, saved)
        interval = self.interval if shape.takes_interval() and not whole_run else None
        named = [Entry("kernel", kernel_id, "", []) for kernel_id in self._kernel_ids]
        sql, narrowed = statement(shape, [Scope(self.run, named, interval)], top=top)
        for table, condition in narrowed.items():
            if own := self._own_rows(table, shape):
                # "+" keeps SQLite from going through the run's rows by their index.
                narrowed[table] = f"+({condition}) AND {own}"
        with self.engine.views(self.engine.catalogue.with_needs(saved), narrowed):
            return self.engine.select(sql)

    def launches(self, kernel_id: int) -> Launches:
        return Launches(self.connection, self.run.id, self._launch_ids[kernel_id])

    @cached_property
    def launches_with_metrics(self) -> set[int]:
        rows = self.connection.execute(f"SELECT DISTINCT launch_id FROM metric WHERE {self._metrics}")
        return {launch_id for (launch_id,) in rows}

    @cached_property
    def _launch_ids(self) -> defaultdict[int, list[int]]:
        within = (
            self.interval
            and f"EXISTS (SELECT 1 FROM event e WHERE e.id = event_id AND {self.interval.condition('e.id')})"
        )
        found: defaultdict[int, list[int]] = defaultdict(list)
        for kernel_id, launch_id in self.connection.execute(
            f"SELECT kernel_id, id FROM launch WHERE {self._launches} AND {within or 'TRUE'} ORDER BY n"
        ):
            found[kernel_id].append(launch_id)
        return found

    def _own_rows(self, table: str, shape: Shape) -> str | None:
        if table == "kernel":
            return f"id IN ({commas(self._kernel_ids)})"
        if table == "launch":
            # From a cause, SQLite would try each listed id in the index by event.
            return self._of_kernels if "cause" in shape.tables else self._launches
        if table == "event":
            return "TRUE"  # each is found by its id, from a launch
        if table == "cause":
            return f"event_id IN (SELECT event_id FROM main.launch WHERE {self._launches})"
        if table == "metric":
            return self._metrics
        if table in _BY_LAUNCH:
            return self._of_launches
        return self._of_kernels if table in _BY_KERNEL else None

    @cached_property
    def _launches(self) -> str:
        return _by_id(self.connection, "launch", self._of_kernels)

    @cached_property
    def _of_launches(self) -> str:
        return f"run_id = {self.run.id} AND launch_id IN (SELECT id FROM main.launch WHERE {self._launches})"

    @cached_property
    def _metrics(self) -> str:
        return _by_id(self.connection, "metric", self._of_launches)


def _by_id(connection: sqlite3.Connection, table: str, condition: str) -> str:
    """The condition as a list of ids, where they are few. No index leads to these rows, so they are sought once."""
    found = connection.execute(f"SELECT id FROM main.{table} WHERE {condition} LIMIT {_MOST_IDS + 1}").fetchall()
    return condition if len(found) > _MOST_IDS else f"id IN ({commas(row_id for (row_id,) in found)})"
