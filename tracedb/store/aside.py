"""Inserting one table's rows in a second process. A thread would mostly wait for the interpreter's lock.

A file has one writer, so they go into a temporary database first. Between like tables SQLite copies records without
decoding them, in under half the time that inserting their values takes.
"""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from tracedb.forking import forked
from tracedb.store import file
from tracedb.store.inserter import Inserter
from tracedb.store.spool import temporary_file_explained
from tracedb.store.staging import Batch

_DEFINITIONS = "SELECT sql FROM sqlite_schema WHERE tbl_name = ? AND type = ? AND sql IS NOT NULL"
_DISPOSABLE = "PRAGMA page_size = 65536; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"


@contextmanager
def built_aside(
    connection: sqlite3.Connection, inserter: Inserter, batches: Iterable[Batch]
) -> Iterator[Callable[[], bool]]:
    """Gives a function that waits for the rows and moves them in. Where it says no, the caller inserts them itself.

    So the second process need not report its error: the caller meets the same one.
    """
    name, parent = inserter.table.name, os.getpid()
    definitions = [sql for kind in ("table", "index") for (sql,) in connection.execute(_DEFINITIONS, (name, kind))]
    with temporary_file_explained():
        folder = TemporaryDirectory(prefix="tracedb-")
    path = Path(folder.name, "db")

    def build() -> None:
        with closing(file.connect(file.uri(path, "rwc"))) as target:
            target.executescript(f"{_DISPOSABLE}; BEGIN")
            for definition in definitions:
                target.execute(definition)
            inserter.insert(target, takewhile(lambda _: os.getppid() == parent, batches))
            target.execute("COMMIT")

    def move_in() -> bool:
        if not is_built():
            return False
        # It cannot be detached inside the transaction. Being read-only, it takes no part in the commit.
        connection.execute("ATTACH ? AS aside", [file.uri(path, "ro") + "&immutable=1"])
        connection.execute(f'INSERT INTO main."{name}" SELECT * FROM aside."{name}"')
        return True

    with folder, forked(build) as is_built:
        yield move_in
