"""One self-contained HTML file about a run. `parts/` makes the data, `packing` chooses it and `static/` draws it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from tracedb.analysis.diff.sides import Member
from tracedb.collector import collector_paused
from tracedb.database import Database
from tracedb.errors import NoMatchError
from tracedb.output.files import replacing
from tracedb.query.catalogue import Catalogue
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store.file import snapshot
from tracedb.store.runs import all_runs, find_run
from tracedb.text import storable
from tracedb.web import budget
from tracedb.web.packing import diff, kernels, memory, overview, passes, source, timeline
from tracedb.web.packing.packer import Packer
from tracedb.web.page import Page
from tracedb.web.parts.reader import Baseline, Reader, command_line
from tracedb.web.parts.serving import SECTIONS

_PACKING = (overview, diff, timeline, source, kernels, passes, memory)


class Written(NamedTuple):
    """`left_out` says what did not fit, and which option includes it."""

    run: str
    bytes: int
    sections: list[str]
    left_out: list[str]


def write_report(
    database: Database,
    path: str | os.PathLike[str],
    *,
    run: str | int | None = None,
    against: str | int | None = None,
    kernel: str | Sequence[str] = (),
    between: str | Sequence[str] = (),
    progress: Callable[[str], None] = lambda stage: None,
) -> Written:
    """Write the report of a run, by default the newest. `against` is the run to compare it with."""
    names, markers = ([given] if isinstance(given, str) else list(given) for given in (kernel, between))
    with replacing(path) as draft:
        with _reading(database, run, against, markers) as reader, collector_paused():
            page = Page(reader.run.name)
            packer = Packer(page, reader, budget.USUAL, names)
            for section in _PACKING:
                progress(f"Packing the {section.__name__.rpartition('.')[2]}")
                section.pack(packer)
        sections = [section for section in SECTIONS if section in page]
        contents = {
            "run": reader.run.name,
            "kernels": list(map(storable, names)),
            "between": list(map(storable, markers)),
            "options": command_line(*reader.run_options),
            "sections": sections,
            "left_out": page.left_out,
        }
        page.add("report", contents)
        size = draft.write_bytes(page.html().encode())
    return Written(reader.run.name, size, sections, [text for texts in page.left_out.values() for text in texts])


@contextmanager
def _reading(
    database: Database, run: str | int | None, against: str | int | None, between: Sequence[str]
) -> Iterator[Reader]:
    with database._reading() as connection, ExitStack() as opened:
        baseline = None
        if against is not None:
            baseline = Baseline(Member(*opened.enter_context(database.locate(against))), str(against))
            if (other := baseline.member.engine.connection) is not connection:
                opened.enter_context(snapshot(other))
        opened.enter_context(snapshot(connection))
        if not all_runs(connection):
            raise NoMatchError("the database has no runs. Add one with `tracedb ingest`.")
        engine = SQLiteEngine(connection, Catalogue(built_in_only=True))
        yield Reader(database.path, engine, find_run(connection, "latest" if run is None else run), between, baseline)
