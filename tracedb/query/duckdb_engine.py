"""Read-only SQL on DuckDB, over an in-memory copy of just the columns that a statement reads.

DuckDB never opens the file, so it needs no extension and cannot change anything.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import duckdb

from tracedb.errors import SQLError, TraceDBError
from tracedb.query.catalogue import Catalogue, identifiers
from tracedb.query.result import Result
from tracedb.query.sqlite_engine import READ_ONLY, tables
from tracedb.store.views import quoted

_TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE", "TEXT": "VARCHAR", "BLOB": "BLOB"}
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
_NOT_LOADED = "tracedb did not load"
_VALUES_PER_BATCH = 500_000
_LARGE_ROWS_PER_BATCH = 200

Needs = dict[str, set[str]]


class DuckDBEngine:
    def __init__(self, source: sqlite3.Connection, catalogue: Catalogue) -> None:
        self._source, self._catalogue = source, catalogue
        self._tables = tables(source)
        self._version: int | None = None
        self.loaded: Needs = {}
        self._duck = duckdb.connect(
            config={
                "enable_external_access": False,
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        self._duck.execute("SET enable_progress_bar = false")
        self._duck.execute("ATTACH ':memory:' AS copies")
        for table, columns in self._tables.items():
            self._duck.execute(f'CREATE TABLE copies."empty_{table}" ({self._definitions(table, list(columns))})')
        self._show_empty_tables()
        self._broken_views = self._define_views()

    def close(self) -> None:
        self._duck.close()

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> Result:
        try:
            statements = self._duck.extract_statements(sql)
            if len(statements) != 1:
                raise TraceDBError("give one SQL statement at a time.")
            # A PIVOT is parsed into several statements, which make a temporary type.
            pivot = statements[0].type == duckdb.StatementType.MULTI and "pivot" in identifiers(sql)
            if statements[0].type not in _READING and not pivot:
                raise TraceDBError(READ_ONLY)
            self._source.execute("BEGIN")  # one snapshot for all tables
            try:
                return self._run(sql, parameters)
            finally:
                self._source.rollback()
        except duckdb.Error as error:
            raise SQLError(str(error)) from None
        except RuntimeError as error:  # how DuckDB reports Ctrl-C while it loads
            if "interrupted" in str(error):
                raise KeyboardInterrupt from None
            raise

    def _run(self, sql: str, parameters: Sequence[Any]) -> Result:
        words = identifiers(sql)
        try:
            return self._execute(sql, parameters, self._needs(sql, words))
        except duckdb.Error as error:
            if isinstance(error, duckdb.CatalogException) and (broken := words & self._broken_views.keys()):
                raise SQLError(self._broken_views[min(broken)]) from None
            if _NOT_LOADED not in str(error):
                raise
        return self._execute(sql, parameters, {table: set(columns) for table, columns in self._tables.items()})

    def _execute(self, sql: str, parameters: Sequence[Any], needs: Needs) -> Result:
        if self._version != (version := self._source.execute("PRAGMA data_version").fetchone()[0]):
            self._version, self.loaded = version, {}
        for table, columns in needs.items():
            if not columns <= self.loaded.get(table, set()):
                self._load(table, columns | self.loaded.get(table, set()))
        self._show_loaded_tables()

        def fetch() -> Result:
            cursor = self._duck.execute(sql, parameters or None)
            return Result([column[0] for column in cursor.description], cursor.fetchall())

        # A thread that is inside DuckDB may never see Ctrl-C, so this one only waits.
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(fetch)
            try:
                while not wait([answer], timeout=0.1).done:
                    pass
            finally:
                while not answer.done():
                    self._duck.interrupt()
                    wait([answer], timeout=0.1)
        return answer.result()

    def _needs(self, sql: str, words: set[str]) -> Needs:
        """The columns in DuckDB's plan for the statement, or else all those of the tables that it could mean."""
        self._show_empty_tables()
        # These would see that the tables are empty, and drop their scans from the plan.
        self._duck.execute("SET disabled_optimizers = 'statistics_propagation,empty_result_pullup'")
        try:
            plan = json.loads(
                self._duck.execute("SELECT json_serialize_plan(?, optimize := true)", [sql]).fetchall()[0][0]
            )
        finally:
            self._duck.execute("RESET disabled_optimizers")
        if plan.get("error_type") in ("catalog", "binder", "parser"):
            return {}
        if plan.get("error"):
            mentioned = words.union(*(view.mentions for view in self._catalogue.needed_by(words)))
            return {table: set(self._tables[table]) for table in mentioned & self._tables.keys()}
        needs: Needs = {}
        for table, indexes in _scans(plan):
            if columns := list(self._tables.get(table.removeprefix("empty_"), ())):
                # An index past the end is the row id, as for count(*). Any column gives the rows.
                read = {columns[index] for index in indexes if index < len(columns)}
                needs.setdefault(table.removeprefix("empty_"), set()).update(read or columns[:1])
        return needs

    def _load(self, table: str, wanted: set[str]) -> None:
        """Columns travel as JSON arrays, which needs neither Arrow nor a file."""
        self.loaded.pop(table, None)
        kinds = {column: _TYPES[kind] for column, kind in self._tables[table].items() if column in wanted}
        self._duck.execute(f'CREATE OR REPLACE TABLE copies."{table}" ({self._definitions(table, list(kinds))})')
        unpacked = ", ".join(
            "unhex(unnest(from_json(?, '[\"VARCHAR\"]')))"
            if kind == "BLOB"
            else f"unnest(from_json(?, '[\"{kind}\"]'))"
            for kind in kinds.values()
        )
        rows = self._source.execute(f'SELECT {", ".join(map(quoted, kinds))} FROM main."{table}"')
        size = _LARGE_ROWS_PER_BATCH if table == "content" else _VALUES_PER_BATCH // len(kinds)
        while batch := rows.fetchmany(size):
            arrays = [json.dumps(column, default=bytes.hex) for column in zip(*batch, strict=True)]
            self._duck.execute(f'INSERT INTO copies."{table}" SELECT {unpacked}', arrays)
        self.loaded[table] = wanted

    def _show_empty_tables(self) -> None:
        for table in self._tables:
            self._duck.execute(f'CREATE OR REPLACE VIEW "{table}" AS FROM copies."empty_{table}"')

    def _show_loaded_tables(self) -> None:
        """What was not loaded raises an error when it is read, so a gap in the plan cannot give a wrong answer."""
        trap = f"error('{_NOT_LOADED} this')"
        for table, columns in self._tables.items():
            loaded = self.loaded.get(table, set())
            values = ", ".join(
                quoted(column) if column in loaded else f"CAST({trap} AS {_TYPES[kind]}) AS {quoted(column)}"
                for column, kind in columns.items()
            )
            rows = f'FROM copies."{table}"' if loaded else f"WHERE {trap}"
            self._duck.execute(f'CREATE OR REPLACE VIEW "{table}" AS SELECT {values} {rows}')

    def _definitions(self, table: str, columns: list[str]) -> str:
        return ", ".join(f"{quoted(column)} {_TYPES[self._tables[table][column]]}" for column in columns)

    def _define_views(self) -> dict[str, str]:
        """Define every view that DuckDB accepts, and return its complaints about the rest."""
        waiting = self._catalogue.needed_by(self._catalogue.views)
        while True:
            complaints = {}
            for view in waiting:
                statement = f"CREATE VIEW {quoted(view.name)} AS\n{view.sql}"
                try:
                    if len(self._duck.extract_statements(statement)) > 1:
                        raise duckdb.InvalidInputException("it must hold one SELECT statement")
                    self._duck.execute(statement)
                except duckdb.Error as error:
                    complaints[view.name] = f"{view.path or view.name} cannot be run. {error}"
            # A view may have come before one that it needs.
            if len(complaints) in (0, len(waiting)):
                return complaints
            waiting = [view for view in waiting if view.name in complaints]


def _scans(plan: Any) -> Iterator[tuple[str, list[int]]]:
    """The table and the column positions of each scan in a serialised plan."""
    waiting = [plan]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += node
        elif isinstance(node, dict):
            if node.get("type") == "LOGICAL_GET" and (table := (node.get("function_data") or {}).get("table")):
                yield table, [column["index"] for column in node.get("column_indexes", ())]
            waiting += node.values()
