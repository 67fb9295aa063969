"""Inserting one table's rows on a second thread.

A file has one writer, so they go into a temporary database first. Between like tables SQLite copies records without
decoding them, in under half the time that inserting their values takes.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from tracedb.store import file
from tracedb.store.inserter import Inserter
from tracedb.store.staging import Batch, temporary_file_explained

_DEFINITIONS = "SELECT sql FROM sqlite_schema WHERE tbl_name = ? AND type = ? AND sql IS NOT NULL"
_DISPOSABLE = "PRAGMA page_size = 65536; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"


@contextmanager
def built_aside(
    connection: sqlite3.Connection, inserter: Inserter, batches: Iterable[Batch]
) -> Iterator[Callable[[], None]]:
    """Gives a function that waits for the rows and moves them in. It raises what inserting them raised."""
    name = inserter.table.name
    definitions = [sql for kind in ("table", "index") for (sql,) in connection.execute(_DEFINITIONS, (name, kind))]
    given_up = threading.Event()

    def build(path: Path) -> Path:
        with closing(file.connect(file.uri(path, "rwc"))) as target:
            target.executescript(f"{_DISPOSABLE}; BEGIN")
            for definition in definitions:
                target.execute(definition)
            inserter.insert(target, takewhile(lambda _: not given_up.is_set(), batches))
            target.execute("COMMIT")
        return path

    def move_in() -> None:
        # It cannot be detached inside the transaction. Being read-only, it takes no part in the commit.
        connection.execute("ATTACH ? AS aside", [file.uri(built.result(), "ro") + "&immutable=1"])
        connection.execute(f'INSERT INTO main."{name}" SELECT * FROM aside."{name}"')

    with temporary_file_explained():
        folder = TemporaryDirectory(prefix="tracedb-")
    with folder, ThreadPoolExecutor(1) as thread:
        try:
            built = thread.submit(build, Path(folder.name, "db"))
            yield move_in
        finally:
            given_up.set()
