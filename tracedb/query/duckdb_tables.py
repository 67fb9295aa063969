"""What stands for our tables in DuckDB: nothing while a statement is planned, and then a copy of what it reads."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import duckdb

from tracedb.query.duckdb_cache import Cache
from tracedb.query.duckdb_copy import TYPES, Connection, copy_table, definitions, json_nodes, literal, parquet_rows
from tracedb.query.run_tables import rows_of_runs
from tracedb.store.runs import all_runs
from tracedb.store.schema import TABLES
from tracedb.store.views import quoted

NOT_LOADED = "tracedb did not load this"

Needs = dict[str, set[str]]
Progress = Callable[[str], None]


class Loaded(NamedTuple):
    """What DuckDB has of a table: `rows` is the SQL for them. No `run_ids` stands for the whole table."""

    columns: set[str]
    run_ids: set[int] | None
    rows: str
    files: list[Path]


class Tables:
    """Each is a view over what is in the database `copies`, or in the cache. Callers hold a snapshot of the source."""

    def __init__(self, duck: Connection, source: sqlite3.Connection, cache: Cache) -> None:
        self._duck, self._source, self._cache = duck, source, cache
        self._version: int | None = None
        self._sql: dict[str, str] = {}
        self.loaded: dict[str, Loaded] = {}
        duck.execute("ATTACH ':memory:' AS copies")

    def empty(self, names: set[str]) -> None:
        for name in names & TABLES.keys():
            if name not in self._sql:
                self._duck.execute(f'CREATE OR REPLACE TABLE copies."empty_{name}" ({definitions(TABLES[name])})')
            self._set(name, f'FROM copies."empty_{name}"')

    def needs(self, sql: str, mentioned: set[str]) -> Needs | None:
        """The columns in a statement's plan, or else all of the tables that it could mean. None for a mistake."""
        # These would see that the tables are empty, and drop their scans from the plan.
        self._duck.execute("SET disabled_optimizers = 'statistics_propagation,empty_result_pullup'")
        try:
            planned = self._duck.execute(f"SELECT json_serialize_plan({literal(sql)}, optimize := true)")
            plan = json.loads(planned.fetchall()[0][0])
        finally:
            self._duck.execute("RESET disabled_optimizers")
        if plan.get("error"):
            return None if plan.get("error_type") in ("catalog", "binder", "parser") else all_columns(mentioned)
        needs: Needs = {}
        for scan in (node for node in json_nodes(plan) if node.get("type") == "LOGICAL_GET"):
            if table := TABLES.get(((scan.get("function_data") or {}).get("table") or "").removeprefix("empty_")):
                columns, indexes = list(table.columns), (column["index"] for column in scan.get("column_indexes", ()))
                # An index past the end is the row id, as for count(*). Any column gives the rows.
                read = {columns[index] for index in indexes if index < len(columns)}
                needs.setdefault(table.name, set()).update(read or columns[:1])
        return needs

    def load(self, needs: Needs, run_ids: set[int] | None, progress: Progress) -> None:
        """What is not needed raises an error when it is read, so a gap in the plan cannot give a wrong answer."""
        for name in list(self._sql):
            self.load_one(name, needs.get(name, set()), None if name == "run" else run_ids, progress)

    def load_one(self, name: str, columns: set[str], run_ids: set[int] | None, progress: Progress) -> None:
        if self._version != (version := self._source.execute("PRAGMA data_version").fetchone()[0]):
            self.loaded, self._version = {}, version
        trap = f"error('{NOT_LOADED}')"
        held, rows = set[str](), f"WHERE {trap}"
        if columns:
            have = self.loaded.pop(name, None)  # a copy that is interrupted replaces it all the same
            held = have.columns if have and have.run_ids == run_ids else held
            self.loaded[name] = (
                have if have and columns <= held else self._copy(name, columns | held, run_ids, progress)
            )
            held, rows = self.loaded[name].columns, f"FROM ({self.loaded[name].rows})"
        values = ", ".join(
            quoted(column.name)
            if column.name in held
            else f"CAST({trap} AS {TYPES[column.type]}) {quoted(column.name)}"
            for column in TABLES[name].columns.values()
        )
        self._set(name, f"SELECT {values} {rows}")

    def drop_damaged_files(self) -> bool:
        """Whether a cached copy is damaged, or was deleted just now. The cache is then not used again."""
        damaged = False
        for path in [path for loaded in self.loaded.values() for path in loaded.files]:
            try:
                self._duck.execute(f"SELECT max(hash(COLUMNS(*))) FROM {parquet_rows([path])}").fetchall()
            except duckdb.Error:
                damaged, self._cache.is_on, self.loaded = True, False, {}
                with suppress(OSError):
                    path.unlink()
        return damaged

    def _set(self, name: str, sql: str) -> None:
        if self._sql.get(name) != sql:
            self._sql[name] = ""  # in case of Ctrl-C
            self._duck.execute(f'CREATE OR REPLACE VIEW "{name}" AS {sql}')
            self._sql[name] = sql

    def _copy(self, name: str, columns: set[str], run_ids: set[int] | None, progress: Progress) -> Loaded:
        wanted = {run.id for run in all_runs(self._source)} if run_ids is None else run_ids
        files, rest = self._cache.files(TABLES[name], columns, wanted, progress)
        parts = [f"SELECT {', '.join(map(quoted, sorted(columns)))} FROM {parquet_rows(files)}"] if files else []
        if rest or not files:
            selection = rows_of_runs(self._source, TABLES[name], columns, rest if files else run_ids)
            copy_table(self._source, selection, self._duck, f'copies."{name}"')
            parts.append(f'FROM copies."{name}"')
        return Loaded(columns, run_ids, " UNION ALL BY NAME ".join(parts), files)


def all_columns(names: set[str]) -> Needs:
    return {name: set(TABLES[name].columns) for name in names & TABLES.keys()}
