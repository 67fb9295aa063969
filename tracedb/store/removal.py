"""Removing runs, and the contents that only they used."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tracedb.store import file, schema
from tracedb.store.runs import Run
from tracedb.store.schema import Table

# A step of shrinking the file moves this many pages, which bounds its journal.
_PAGES_PER_STEP = 512


def remove_runs(path: Path, choose: Callable[[sqlite3.Connection], list[Run]]) -> list[Run]:
    """Remove all the runs that `choose` picks, or none."""
    if not _would_remove(path, choose):
        return []
    with _removing(path) as connection, file.transaction(connection, path):
        runs = choose(connection)
        for run in runs:
            delete_run(connection, run.id)
        delete_unused_content(connection)
    return runs


def prune_runs(path: Path, choose: Callable[[sqlite3.Connection], list[Run]]) -> list[Run]:
    """Remove the runs that `choose` picks, each whole and by itself, so that the journal holds one run at most."""
    if not (runs := _would_remove(path, choose)):
        return []
    with _removing(path) as connection:
        for run in runs:
            with file.transaction(connection, path):
                delete_run(connection, run.id)
        with file.transaction(connection, path):
            delete_unused_content(connection)
    return runs


def shrink(connection: sqlite3.Connection, path: Path) -> None:
    """Give the file's free pages back to the disk."""
    ((free,),) = connection.execute("PRAGMA freelist_count")
    for done in range(0, free, _PAGES_PER_STEP):
        with file.transaction(connection, path):
            # Python stops this pragma after its first page, whatever number it is given.
            for _ in range(min(_PAGES_PER_STEP, free - done)):
                connection.execute("PRAGMA incremental_vacuum(1)")


@contextmanager
def _removing(path: Path) -> Iterator[sqlite3.Connection]:
    with file.open_for_writing(path) as connection:
        # Some builds of SQLite overwrite what is deleted, and so copy all of it to the journal first.
        connection.execute("PRAGMA secure_delete = OFF")
        # Files of format 0001 shrink inside each transaction, whose journal then holds every page that moves.
        file.retry_while_locked(connection, path, "PRAGMA auto_vacuum = INCREMENTAL")
        yield connection
        shrink(connection, path)


def _would_remove(path: Path, choose: Callable[[sqlite3.Connection], list[Run]]) -> list[Run]:
    """Asked before the file is opened for writing, so that a mistyped name changes nothing at all."""
    with file.explained(path), closing(file.open_for_reading(path)) as connection:
        return choose(connection)


def owned_by_run(table: Table) -> str:
    """The condition that picks a run's rows of a table. Its one parameter is the run's id."""
    if table is schema.runs.run:
        return "id = ?"
    link = table.owner_link
    if link.name == "run_id":
        return "run_id = ?"
    owner = schema.TABLES[str(link.refers_to)]
    return f'"{link.name}" IN (SELECT id FROM "{owner.name}" WHERE {owned_by_run(owner)})'


def delete_run(connection: sqlite3.Connection, run_id: int) -> None:
    for table in (*reversed(schema.RUN_TABLES), schema.runs.run):
        connection.execute(f'DELETE FROM "{table.name}" WHERE {owned_by_run(table)}', (run_id,))


def delete_unused_content(connection: sqlite3.Connection) -> None:
    used = " UNION ".join(
        f'SELECT {column.name} FROM "{table.name}" WHERE {column.name} IS NOT NULL'
        for table in schema.RUN_TABLES
        for column in table.columns.values()
        if column.refers_to == "content"
    )
    connection.execute(f"DELETE FROM content WHERE hash NOT IN ({used})")
