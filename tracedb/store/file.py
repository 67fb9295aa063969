"""Opening a database file: recognising it, upgrading it, and refusing what is not ours."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from pathlib import Path

from tracedb.errors import TraceDBError
from tracedb.store.schema import ddl
from tracedb.store.views import store_views

APPLICATION_ID = int.from_bytes(b"TRDB")
# Oldest first. Listed here so that reading a current file needs no Alembic; a test compares it with migrations/.
REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006", "0007", "0008", "0009", "0010", "0011")
WAIT_SECONDS = 600.0
_TRY_SECONDS = 1.0
# Each page is written by a system call of its own. Larger ones gain little more, and every empty table takes one.
_PAGE_BYTES = 8192


def _log(message: str) -> None:
    import logging

    logging.getLogger("tracedb").warning(message)


# Told once when a lock has to be waited for.
waiting_notice: ContextVar[Callable[[str], None]] = ContextVar("waiting_notice", default=_log)


def database_path(path: str | os.PathLike[str] | None) -> Path:
    return Path(path or os.environ.get("TRACEDB_DB") or "trace.db").expanduser()


def identity(path: Path) -> tuple[int, int] | None:
    """What changes when another file takes the path."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def uri(path: Path, mode: str) -> str:
    return f"{path.absolute().as_uri()}?mode={mode}"


def connect(target: str) -> sqlite3.Connection:
    """A connection on which transactions are explicit. An empty target is a private temporary database."""
    if sqlite3.sqlite_version_info < (3, 37):
        raise TraceDBError(f"this Python has SQLite {sqlite3.sqlite_version}; use one with SQLite 3.37 or newer.")
    connection = sqlite3.connect(target, uri=True, isolation_level=None, timeout=WAIT_SECONDS)
    connection.execute("PRAGMA trusted_schema = OFF")
    # Without a Python callback now and then, Ctrl-C could not stop a long statement.
    connection.set_progress_handler(lambda: None, 1_000_000)
    return connection


def pass_on_interrupt(error: BaseException | None) -> None:
    """Ctrl-C inside a statement comes out of SQLite as an error."""
    if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_INTERRUPT:
        raise KeyboardInterrupt from None


def retry_while_locked(connection: sqlite3.Connection, path: Path, statement: str, *parameters: str) -> None:
    """Run a statement that needs a lock. SQLite's own waiting is silent and deaf to Ctrl-C, so it gets short turns."""
    deadline, told = time.monotonic() + WAIT_SECONDS, False
    connection.execute(f"PRAGMA busy_timeout = {_TRY_SECONDS * 1000:.0f}")
    try:
        while True:
            try:
                connection.execute(statement, parameters).fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            if not told:
                waiting_notice.get()(f"Waiting for another process that is using {path}.")
                told = True
            time.sleep(0.11)  # longer than SQLite's own pauses, so that readers whom this try held up get their turn
    finally:
        connection.execute(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000:.0f}")


def wait_for_writers(connection: sqlite3.Connection, path: Path) -> None:
    retry_while_locked(connection, path, "PRAGMA schema_version")


def is_being_written(path: Path) -> bool:
    """Whether a writer has the file, or is waiting for its readers. The caller must not be one of those itself."""
    try:
        with closing(sqlite3.connect(uri(path, "ro"), uri=True, timeout=0)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
    return False


def wait_until_readable(connection: sqlite3.Connection, path: Path) -> None:
    """Wait for a write to end, and undo one whose writer was killed."""
    try:
        wait_for_writers(connection, path)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
            raise
        if not _writable(path):
            raise TraceDBError(
                f"{path} was left in the middle of a write, and cannot be written from here to undo that. "
                f"Open it once with the right to write, or copy it together with {path.name}-journal."
            ) from None
        # Only a writable connection can roll the journal back.
        with closing(connect(uri(path, "rw"))) as writer:
            wait_for_writers(writer, path)


@contextmanager
def transaction(connection: sqlite3.Connection, path: Path) -> Iterator[None]:
    # Exclusive from the start, so that all the waiting is done here.
    retry_while_locked(connection, path, "BEGIN EXCLUSIVE")
    with connection:
        yield


@contextmanager
def open_for_writing(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection to the file, which is created or upgraded first."""
    prepare_for_writing(path)
    with explained(path), closing(connect(uri(path, "rw"))) as connection:
        yield connection


@contextmanager
def snapshot(connection: sqlite3.Connection) -> Iterator[None]:
    """Many reads that all see the same runs."""
    connection.execute("BEGIN")
    with connection:
        yield


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's complaints about a file into sentences."""
    try:
        yield
    except sqlite3.Error as error:
        pass_on_interrupt(error)
        advice = {
            sqlite3.SQLITE_NOTADB: "is not a tracedb database, and was left untouched. Name another with --db.",
            sqlite3.SQLITE_CORRUPT: "is damaged. Restore it from a copy, or ingest again into a new file.",
            sqlite3.SQLITE_BUSY: "is locked by another process. Try again when that has finished.",
            sqlite3.SQLITE_READONLY: "cannot be written. Check its permissions, or name another with --db.",
            sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that it is a file in a folder that you may use.",
            sqlite3.SQLITE_FULL: "is unchanged: its disk or the temporary folder is full. Free space and try again.",
            sqlite3.SQLITE_IOERR: "met a disk error. Check your space and quota, there and in the temporary folder.",
        }.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, f"cannot be used: SQLite says '{error}'.")
        raise TraceDBError(f"{path} {advice}") from error


def revision(connection: sqlite3.Connection, path: Path) -> str | None:
    """The file's format revision, or None while it is empty. Refuses foreign and newer files."""
    application_id, objects = connection.execute(
        "SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id"
    ).fetchone()
    if not application_id and not objects:
        return None
    if application_id != APPLICATION_ID:
        raise TraceDBError(f"{path} is some other SQLite file, and was left untouched. Name another with --db.")
    found: str = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
    if found not in REVISIONS:
        raise TraceDBError(
            f"{path} was written by a newer tracedb (format {found}; this one reads up to {REVISIONS[-1]}), "
            "and was left untouched. Upgrade tracedb to open it."
        )
    return found


def is_ours(path: Path) -> bool:
    """Whether a file says that it is a tracedb database."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return is_our_header(stream.read(72))


def is_our_header(start: bytes) -> bool:
    return start.startswith(b"SQLite format 3\0") and int.from_bytes(start[68:72]) == APPLICATION_ID


def holds_database(path: Path) -> bool:
    """False where nothing has been written yet. Refuses foreign and newer files, and creates nothing."""
    with explained(path):
        return _revision_on_disk(path) is not None


def prepare_for_writing(path: Path) -> None:
    """Create or upgrade the file, and store the current views in it."""
    with explained(path):
        new = _revision_on_disk(path) is None
        with closing(connect(uri(path, "rwc"))) as connection:
            if new:
                connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
                # The file can then shrink when a run is removed. Only an empty file can be told so.
                retry_while_locked(connection, path, "PRAGMA auto_vacuum = INCREMENTAL")
            bring_up_to_date(connection, path)


def open_for_reading(path: Path) -> sqlite3.Connection:
    with explained(path), ExitStack() as unless_returned:
        connection = _open_existing(path, unless_returned)
        if connection is None or (found := revision(connection, path)) is None:
            raise TraceDBError(
                f"there is no database at {path}. Make one with `tracedb ingest`, or name one with --db."
            )
        if found != REVISIONS[-1]:
            if not _writable(path):
                return _upgraded_copy(path)
            prepare_for_writing(path)
        unless_returned.pop_all()
        return connection


def _revision_on_disk(path: Path) -> str | None:
    with ExitStack() as opened:
        connection = _open_existing(path, opened)
        return None if connection is None else revision(connection, path)


def _open_existing(path: Path, opened: ExitStack) -> sqlite3.Connection | None:
    if not os.path.exists(path):
        return None
    if not path.is_file():
        raise TraceDBError(f"{path} is not a file. Give --db the path of a database file.")
    connection = opened.enter_context(closing(connect(uri(path, "ro"))))
    wait_until_readable(connection, path)
    return connection


def _writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)


def bring_up_to_date(connection: sqlite3.Connection, path: Path) -> None:
    with transaction(connection, path):
        # Asked again under the lock: another process may have got here first.
        if (found := revision(connection, path)) is None:
            _create_tables(connection)
        elif found != REVISIONS[-1]:
            from tracedb.store.migrate import upgrade

            upgrade(connection)
        store_views(connection)


def _create_tables(connection: sqlite3.Connection) -> None:
    """A new file starts at the newest format, so Alembic is needed only for old ones."""
    for statement in ddl.statements():
        connection.execute(statement)
    connection.execute("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
    connection.execute("INSERT INTO alembic_version VALUES (?)", REVISIONS[-1:])
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")


def _upgraded_copy(path: Path) -> sqlite3.Connection:
    copy = connect("")
    with closing(connect(uri(path, "ro"))) as original:
        original.backup(copy)
    bring_up_to_date(copy, path)
    return copy
