"""Read-only SQL on DuckDB, over a copy of just the runs and the columns that a statement reads.

DuckDB never opens the file, so it needs no extension and cannot change anything.
"""

import re
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from tracedb.errors import SQLError, TraceDBError
from tracedb.query.catalogue import Catalogue, identifiers
from tracedb.query.duckdb_cache import Cache
from tracedb.query.duckdb_copy import Connection, connect, define_views, interruptible, literal
from tracedb.query.duckdb_tables import NOT_LOADED, Progress, Tables, all_columns
from tracedb.query.result import Result, Stream
from tracedb.query.runs_read import runs_read
from tracedb.query.sqlite_engine import READ_ONLY
from tracedb.store.file import snapshot
from tracedb.store.runs import all_runs
from tracedb.store.schema import TABLES

_EXPLAIN = re.compile(
    r"(?is)(?:\s|--[^\n]*\n|/\*.*?\*/)*+explain\b\s*(?:analy[sz]e\b|\((?!\s*(?:select|from|with)\b)[^)]*\))?"
)
# With one of these words, a statement can reach a table that it does not name.
_LOOKS_AROUND = re.compile(
    r"show|desc(ribe)?|pragma\w*|information_schema|(duckdb|pg|sqlite|json_execute)_\w+|query(_table)?"
)

_Read = TypeVar("_Read")


class DuckDBEngine:
    def __init__(self, source: sqlite3.Connection, path: Path, catalogue: Catalogue) -> None:
        self._source, self._catalogue = source, catalogue
        self._everything = {*TABLES, *catalogue.views}
        self._defined: set[str] = set()
        self._broken_views: dict[str, str] = {}
        self._duck, cache = connect(), Cache(source, path)
        if cache.is_on:
            self._duck.execute(f"SET allowed_directories = [{literal(cache.folder)}]")
        self._duck.execute("SET enable_external_access = false")
        self.tables = Tables(self._duck, source, cache)

    def close(self) -> None:
        self._duck.close()

    def run(self, sql: str, parameters: Sequence[Any] = (), progress: Progress = lambda _: None) -> Result:
        with _explained():
            return self._execute(sql, parameters, progress, lambda names, cursor: Result(names, cursor.fetchall()))

    @contextmanager
    def stream(self, sql: str, parameters: Sequence[Any], progress: Progress) -> Iterator[Stream]:
        def streamed(names: list[str], cursor: Connection) -> Stream:
            return Stream(names, lambda count: self._interruptibly(lambda: cursor.fetchmany(count)))

        with _explained():
            yield self._execute(sql, parameters, progress, streamed)

    def _execute(
        self, sql: str, parameters: Sequence[Any], progress: Progress, read: Callable[[list[str], Connection], _Read]
    ) -> _Read:
        def attempt() -> _Read:
            cursor = self._duck.execute(sql, parameters or None)
            return read([column[0] for column in cursor.description], cursor)

        self._check_reads_only(sql)
        try:
            with snapshot(self._source):
                self._prepare(sql, parameters, progress)
            try:
                # The snapshot has ended, so that a long statement holds up no writer.
                return self._interruptibly(attempt)
            except (duckdb.InvalidInputException, duckdb.BinderException) as error:
                # It read a column that its plan did not show, or has a place where DuckDB allows no error().
                if NOT_LOADED not in str(error) and "volatile" not in str(error):
                    raise
            with snapshot(self._source):
                self._define(self._everything)
                self.tables.load(all_columns(self._everything), None, progress)
            return self._interruptibly(attempt)
        except duckdb.Error as error:
            if isinstance(error, duckdb.CatalogException) and (broken := identifiers(sql) & self._broken_views.keys()):
                raise SQLError(self._broken_views[min(broken)]) from None
            if not self.tables.drop_damaged_files():
                raise
        return self._execute(sql, parameters, progress, read)

    def _check_reads_only(self, sql: str) -> None:
        statements = self._duck.extract_statements(sql)
        if len(statements) != 1:
            raise TraceDBError("give one SQL statement at a time.")
        kind = statements[0].type
        if kind == duckdb.StatementType.EXPLAIN and (start := _EXPLAIN.match(sql)):  # with ANALYZE, it runs the rest
            self._check_reads_only(sql[start.end() :])
        # A PIVOT is parsed into several statements, which make a temporary type.
        elif kind != duckdb.StatementType.SELECT and not (
            kind == duckdb.StatementType.MULTI and "pivot" in identifiers(sql)
        ):
            raise TraceDBError(READ_ONLY)

    def _interruptibly(self, work: Callable[[], _Read]) -> _Read:
        """A thread that is inside DuckDB may never see Ctrl-C, so this one only waits."""
        returned: list[_Read] = []
        raised: list[Exception] = []
        done = threading.Event()

        def in_thread() -> None:
            try:
                returned.append(work())
            except Exception as error:
                raised.append(error)
            finally:
                done.set()

        threading.Thread(target=in_thread).start()
        try:
            while not done.wait(0.1):
                pass
        finally:
            while not done.is_set():
                self._duck.interrupt()
                done.wait(0.1)
        if raised:
            raise raised[0]
        return returned[0]

    def _prepare(self, sql: str, parameters: Sequence[Any], progress: Progress) -> None:
        words = identifiers(sql)
        mentioned = words.union(*(view.mentions for view in self._catalogue.needed_by(words)))
        telling = mentioned - {"desc"} if "order" in mentioned else mentioned  # DESC is mostly an order
        looks_around = any(map(_LOOKS_AROUND.fullmatch, telling))
        self._define(self._everything if looks_around else {"run", *mentioned})
        needs, run_ids = self.tables.needs(sql, mentioned), None
        if needs is None:
            self._define(self._everything)  # so that the error can suggest a name
        elif needs.keys() - {"run"} and not looks_around and len(all_runs(self._source)) > 1:
            self.tables.load_one("run", set(TABLES["run"].columns), None, progress)
            run_ids = runs_read(self._duck, self._catalogue, sql, parameters)
        self.tables.load(needs or {}, run_ids, progress)

    def _define(self, names: set[str]) -> None:
        """Define these, with the tables empty. Defining every table and view takes longer than most statements do."""
        self.tables.empty(names)
        views = [view for view in self._catalogue.needed_by(names) if view.name not in self._defined]
        self._broken_views |= define_views(self._duck, views)
        self._defined |= {view.name for view in views}


@contextmanager
def _explained() -> Iterator[None]:
    try:
        with interruptible():
            yield
    except duckdb.Error as error:
        raise SQLError(str(error)) from None
