"""In a worker: making the parts that a page asks for."""

import hashlib
import inspect
import pkgutil
import sqlite3
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from tracedb.analysis.diff.sides import Member
from tracedb.collector import collector_paused
from tracedb.database import Database
from tracedb.errors import NoMatchError, TraceDBError
from tracedb.model.runs import run_stamps
from tracedb.output.files import replacing
from tracedb.query.catalogue import Catalogue
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store.file import snapshot
from tracedb.store.runs import Run, all_runs
from tracedb.web import parts
from tracedb.web.parts.reader import Baseline, Reader, command_line
from tracedb.web.parts.serving import SECTIONS, SERVED
from tracedb.web.server.errors import GoneError
from tracedb.web.server.site import Site

_WORTH_KEEPING_SECONDS = 0.5


class PageScope(msgspec.Struct, frozen=True):
    """What a page is about: a run's id, and that of a run to compare it with. `stamp` is from its first part."""

    run: int | None = None
    against: int | None = None
    stamp: str | None = None


@cache
def load() -> None:
    """Importing a part's module is what offers the part."""
    for module in pkgutil.iter_modules(parts.__path__):
        import_module(f"{parts.__name__}.{module.name}")


def part(site: Site, name: str, scope: PageScope, key: Mapping[str, str]) -> bytes:
    """As JSON. One that was slow to make is kept in a file, until the database's runs change."""
    load()
    with _database(site.database)._reading() as connection, snapshot(connection), collector_paused():
        runs, stamps = {run.id: run for run in all_runs(connection)}, run_stamps(connection)
        if scope.run is None:
            scope = PageScope(site.first_run if site.first_run in runs else max(runs, default=None))
        chosen = [one for one in (scope.run, scope.against) if one is not None]
        stamp = " ".join(stamps.get(one, "") for one in chosen)
        if not chosen:
            raise NoMatchError("the database has no runs.", "Add one with `tracedb ingest`.")
        if not runs.keys() >= set(chosen) or scope.stamp not in (None, stamp):
            raise GoneError("this run is no longer in the database.", "Choose another under Runs.")
        reader = _reader(site.database, connection, stamp, *(runs[one] for one in chosen))
        if name == "report":
            is_one_of_many = len(runs) > 1 and site.first_run not in runs
            return msgspec.json.encode(_contents(reader) | {"stamp": stamp, "is_one_of_many": is_one_of_many})

        kept = site.scratch / hashlib.sha256(repr((name, chosen, key, runs, stamps)).encode()).hexdigest()
        with suppress(FileNotFoundError):
            return kept.read_bytes()
        began = time.monotonic()
        data = msgspec.json.encode(_make(reader, name, key))
        if time.monotonic() - began > _WORTH_KEEPING_SECONDS:
            with suppress(TraceDBError), replacing(kept) as draft:
                draft.write_bytes(data)
        return data


def state(site: Site) -> list[dict[str, Any]]:
    """The little that an open page needs, to notice that a run has come, gone or been renamed."""
    with _database(site.database)._reading() as connection, snapshot(connection):
        stamps = run_stamps(connection)
        return [{"id": run.id, "name": run.name, "stamp": stamps[run.id]} for run in all_runs(connection)]


@cache
def _database(path: Path) -> Database:
    return Database(path)


@lru_cache(maxsize=1)
def _reader(path: Path, connection: sqlite3.Connection, _stamp: str, run: Run, against: Run | None = None) -> Reader:
    """A reader keeps its answers, which the page's next parts are likely to need."""
    engine = SQLiteEngine(connection, Catalogue(built_in_only=True))
    return Reader(path, engine, run, baseline=against and Baseline(Member(engine, against), against.name))


def _contents(reader: Reader) -> dict[str, Any]:
    present = [name for name, (_, when) in SERVED.items() if when is None or when(reader)]
    return {
        "run": reader.run.name,
        "run_id": reader.run.id,
        "against": reader.baseline and reader.baseline.reference,
        "options": command_line(*reader.run_options),
        "database_option": command_line(*reader.database_option),
        "sections": [section for section in SECTIONS if section in present],
        "parts": present,
        "kernels": [],
        "between": [],
        "left_out": {},
    }


def _make(reader: Reader, name: str, key: Mapping[str, str]) -> Any:
    if name not in SERVED:
        raise NoMatchError(f'no part is called "{name}".')
    make, when = SERVED[name]
    signature = inspect.signature(make)
    try:
        signature.bind(reader, **key)
        values = {n: msgspec.convert(text, signature.parameters[n].annotation, strict=False) for n, text in key.items()}
    except (TypeError, msgspec.ValidationError) as error:
        raise TraceDBError(f"this link does not lead anywhere: {error}.") from None
    if any(isinstance(value, int | float) and not abs(value) < 2**63 for value in values.values()):
        raise TraceDBError("this link does not lead anywhere: a number in it is too large.")
    return make(reader, **values) if when is None or when(reader) else None
