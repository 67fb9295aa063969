"""A run's answers as the page shows them: tables, each with the command that gives the same rows."""

import shlex
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tracedb.analysis.diff.sides import Member
from tracedb.model.compilations import ListedCompilation, kernel_compilations, listed_compilations, related_compilations
from tracedb.model.kernel_names import numbered_names
from tracedb.model.runs import has_rows
from tracedb.model.views import RunViews
from tracedb.query.notes import notes_from_rows
from tracedb.query.result import Row
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store.runs import Run
from tracedb.text import storable
from tracedb.web.parts.tables import table_of

_LINK_COLUMNS = ("kernel_id", "marker_id", "producer_id", "operation_id", "compilation_id", "writer_id", "launch_id")


class Baseline(NamedTuple):
    """The run to compare with, and how a command names it."""

    member: Member
    reference: str


class Reader(RunViews):
    """`path` is the database's, as commands should name it."""

    def __init__(
        self, path: Path, engine: SQLiteEngine, run: Run, between: Sequence[str] = (), baseline: Baseline | None = None
    ) -> None:
        super().__init__(engine, run, between)
        self.path, self.baseline = path, baseline
        self.database_option = [] if path == Path("trace.db") else ["--db", str(path)]
        self.between_option = ["--between", *between] if between else []
        self.run_options = ["--run", run.name, *self.database_option]

    # Each of these takes a scan of the run even for one id, and a report asks about thousands.
    @cached_property
    def compilations(self) -> dict[int, ListedCompilation]:
        return {one.id: one for one in listed_compilations(self.connection, self.run)}

    @cached_property
    def numbered_names(self) -> dict[int, str]:
        return numbered_names(self.connection, self.run)

    @cached_property
    def kernel_compilations(self) -> dict[int, int]:
        return kernel_compilations(self.connection, self.run.id)

    @cached_property
    def related_compilations(self) -> dict[int, list[int]]:
        return related_compilations(self.connection, self.run.id)

    def table(self, view: str, *, top: int | None = None, whole_run: bool = False) -> Row | None:
        """None where the view has no rows. `more` says that `top` cut it short."""
        if not (result := self.ask(view, top=top and top + 1, whole_run=whole_run)):
            return None
        shown = result.shown or [column for column in result.columns if column not in ("run", "run_id")]
        hidden = [column for column in _LINK_COLUMNS if column in result.columns]
        rows = result[:top]
        if {"kernel", "kernel_id"} <= set(result.columns):
            rows = [row | {"kernel": self.numbered_names.get(row["kernel_id"], row["kernel"])} for row in rows]
        return table_of(rows, shown, hidden) | {
            "meanings": self.meanings(view),
            "command": self.query_command(view, whole_run=whole_run),
            "remarks": notes_from_rows(self.engine.catalogue.views[view].tags.get("note", ""), result),
            "more": top is not None and len(result) > top,
        }

    def has(self, table: str) -> bool:
        return has_rows(self.connection, self.run.id, table)

    def meanings(self, *views: str) -> dict[str, str]:
        """What each column means. Of two views with the same column, the later one's words count."""
        known = self.engine.catalogue.views
        return {column: meaning for view in views for column, meaning in known[view].columns.items()}

    def query_command(self, view: str, name: str = "", qualifier: str = "", *, whole_run: bool = False) -> str:
        phrase = " ".join(filter(None, [name, view.replace("_", " "), qualifier]))
        return command_line("tracedb", "query", phrase, *([] if whole_run else self.between_option), *self.run_options)


def command_line(*words: str) -> str:
    return storable(shlex.join(words))
