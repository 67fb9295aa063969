"""Putting the tables and the saved views into DuckDB. Columns travel as JSON arrays, which needs no Arrow."""

import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb

from tracedb.query.catalogue import View
from tracedb.query.run_tables import Selection, batches
from tracedb.store.schema import Table
from tracedb.store.views import quoted

TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE", "TEXT": "VARCHAR", "BLOB": "BLOB"}

Connection = duckdb.DuckDBPyConnection


def connect() -> Connection:
    """A database in memory that never reaches for an extension."""
    duck = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )
    duck.execute("SET enable_progress_bar = false")
    return duck


@contextmanager
def interruptible() -> Iterator[None]:
    """DuckDB reports Ctrl-C as an error."""
    try:
        yield
    except RuntimeError as error:
        if "interrupted" in str(error):
            raise KeyboardInterrupt from None
        raise


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def json_nodes(tree: Any) -> Iterator[dict[str, Any]]:
    """Every object in one of DuckDB's serialised plans or syntax trees."""
    waiting = [tree]
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def definitions(table: Table, columns: Sequence[str] = ()) -> str:
    return ", ".join(f"{quoted(name)} {TYPES[table.columns[name].type]}" for name in columns or table.columns)


def copy_table(source: sqlite3.Connection, selection: Selection, duck: Connection, target: str | None = None) -> None:
    """Make the table `target`, by default one of the same name. The caller holds a snapshot of the source."""
    target = target or quoted(selection.table.name)
    # In one transaction, rows for a file go straight to their place instead of through its log.
    duck.begin()
    try:
        duck.execute(f"CREATE OR REPLACE TABLE {target} ({definitions(selection.table, selection.columns)})")
        for arrays in batches(source, selection):
            duck.execute(f"INSERT INTO {target} {_unpacking(selection)}", arrays)
    except BaseException:
        duck.rollback()
        raise
    duck.commit()


def write_parquet(source: sqlite3.Connection, selection: Selection, path: Path) -> None:
    """The file appears whole or not at all. The caller holds a snapshot of the source."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, connect() as duck:
        # A file for each batch first, so that no more than one is ever in memory.
        parts: list[Path] = []
        for arrays in chain(batches(source, selection), [["[]"] * len(selection.columns)]):
            parts.append(Path(scratch, f"{len(parts)}.parquet"))
            duck.execute(f"COPY ({_unpacking(selection)}) TO {literal(parts[-1])}", arrays)
        if len(parts) > 2:
            duck.execute(f"COPY (FROM {parquet_rows(parts)}) TO {literal(Path(scratch, 'whole.parquet'))}")
        Path(scratch, "whole.parquet" if len(parts) > 2 else "0.parquet").replace(path)


def parquet_rows(paths: Sequence[Path]) -> str:
    """SQL for the files' rows. A folder's name is not taken for a partition."""
    listed = ", ".join(literal(path) for path in paths)
    return f"read_parquet([{listed}], hive_partitioning = false, union_by_name = true)"


def _unpacking(selection: Selection) -> str:
    """A SELECT that turns a batch, given as its parameters, into rows."""
    return "SELECT " + ", ".join(
        f"unhex(unnest(from_json(?, '[\"VARCHAR\"]'))) AS {quoted(name)}"
        if (kind := selection.table.columns[name].type) == "BLOB"
        else f"unnest(from_json(?, '[\"{TYPES[kind]}\"]')) AS {quoted(name)}"
        for name in selection.columns
    )


def define_views(duck: Connection, views: Sequence[View]) -> dict[str, str]:
    """Define every view that DuckDB accepts, and return its complaints about the rest."""
    while True:
        complaints = {}
        for view in views:
            statement = f"CREATE OR REPLACE VIEW {quoted(view.name)} AS\n{view.sql}"
            try:
                if len(parsed := duck.extract_statements(statement)) > 1:
                    raise duckdb.InvalidInputException("it must hold one SELECT statement")
                duck.execute(parsed[0])
            except duckdb.Error as error:
                complaints[view.name] = f"{view.path or view.name} cannot be run. {error}"
        # A view may have come before one that it needs.
        if len(complaints) in (0, len(views)):
            return complaints
        views = [view for view in views if view.name in complaints]
