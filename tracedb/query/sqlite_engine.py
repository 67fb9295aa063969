"""Read-only SQL on SQLite, with the saved views as TEMP views."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from tracedb.errors import TraceDBError
from tracedb.query.catalogue import Catalogue, View, identifiers
from tracedb.query.result import Result, Stream
from tracedb.store.views import quoted

READ_ONLY = "only statements that read are allowed. Change runs with `tracedb ingest`, `rm` and `rename`."
_WITH_ALL_EVENTS = "WITH event AS NOT MATERIALIZED (SELECT * FROM main.event) SELECT * FROM ({}\n)"
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_HARMLESS_PRAGMAS = {
    *("table_info", "table_xinfo", "table_list", "index_list", "index_info", "foreign_key_list"),
    *("integrity_check", "quick_check", "foreign_key_check"),
}


class SQLiteEngine:
    def __init__(self, connection: sqlite3.Connection, catalogue: Catalogue) -> None:
        self.connection, self.catalogue = connection, catalogue
        self.tables_read: set[str] = set()

    def run(self, sql: str, parameters: Sequence[Any] = (), _progress: object = None) -> Result:
        with self.stream(sql, parameters) as rows:
            return rows.whole()

    @contextmanager
    def stream(self, sql: str, parameters: Sequence[Any] = (), _progress: object = None) -> Iterator[Stream]:
        """Run a statement with the views that it mentions. Unlike DuckDB, SQLite has no stages to tell of."""
        with self.views(self.catalogue.needed_by(identifiers(sql))), self.selecting(sql, parameters) as rows:
            yield rows

    @contextmanager
    def views(self, views: Sequence[View], narrowed: Mapping[str, str] | None = None) -> Iterator[None]:
        """Define the views for a while. `narrowed` hides the rows of a table that fail a condition from all of them."""
        self.connection.execute("SAVEPOINT views")
        dropped = False
        try:
            for table, condition in (narrowed or {}).items():
                self.connection.execute(f'CREATE TEMP VIEW "{table}" AS SELECT * FROM main."{table}" WHERE {condition}')
            for view in views:
                sql = _WITH_ALL_EVENTS.format(view.sql.rstrip("; \n")) if "whole" in view.tags else view.sql
                try:
                    self.connection.execute(f"CREATE TEMP VIEW {quoted(view.name)} AS\n{sql}")
                except sqlite3.Error as error:
                    raise TraceDBError(f"{view.path or view.name} must hold one SELECT statement: {error}") from None
            yield
            # Rolling back does the same, but makes SQLite parse the file's whole schema again.
            with suppress(sqlite3.OperationalError):
                for name in (*(narrowed or ()), *(view.name for view in views)):
                    self.connection.execute(f"DROP VIEW temp.{quoted(name)}")
                dropped = True
        finally:
            with suppress(sqlite3.OperationalError):  # some errors have rolled it back already
                if not dropped:
                    self.connection.execute("ROLLBACK TO views")
                self.connection.execute("RELEASE views")

    def select(self, sql: str, parameters: Sequence[Any] = ()) -> Result:
        with self.selecting(sql, parameters) as rows:
            return rows.whole()

    @contextmanager
    def selecting(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Stream]:
        """Run a statement that may only read, and note in `tables_read` what it read."""
        self.tables_read = set()
        refused = False

        def authorise(action: int, subject: str | None, *_: str | None) -> int:
            nonlocal refused
            if action == sqlite3.SQLITE_READ and subject:
                self.tables_read.add(subject)
            harmless = action == sqlite3.SQLITE_PRAGMA and (subject or "").lower() in _HARMLESS_PRAGMAS
            # A table-valued function such as json_each declares itself with this update, which writes nothing.
            declaring = action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master"
            if action in _READING or harmless or declaring:
                return sqlite3.SQLITE_OK
            refused = True
            return sqlite3.SQLITE_DENY

        self.connection.set_authorizer(authorise)
        try:
            with closing(self.connection.execute(sql, parameters)) as cursor:
                yield Stream([column[0] for column in cursor.description or ()], cursor.fetchmany)
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
            if code in (sqlite3.SQLITE_INTERRUPT, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR):
                raise
            raise TraceDBError(READ_ONLY if refused else f"SQLite says: {error}.") from None
        finally:
            self.connection.set_authorizer(None)
