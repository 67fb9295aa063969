"""Moving a staged run into the database, in one transaction."""

import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from tracedb.errors import TraceDBError
from tracedb.store import file
from tracedb.store.inserting import insert_run
from tracedb.store.removal import delete_run, delete_unused_content, shrink
from tracedb.store.runs import Run, check_name, check_name_is_free, free_name, run_with_digest, timestamp
from tracedb.store.staging import Staging
from tracedb.text import storable

Outcome = Literal["stored", "replaced", "duplicate"]

# Enough for the indexes that rows do not reach in order.
_CACHE_KIB = 16_384


@dataclass
class RunFacts:
    """What is known of a run as a whole. A recorder may change these until it commits."""

    name: str | None = None
    default_name: str = "run"
    recorder: str = "api"
    source: str | None = None
    digest: str | None = None
    replace: bool = False
    partial: bool = False
    synthetic: bool = False
    command: str | None = None
    exit_status: int | None = None
    git_commit: str | None = None
    created_at: str | None = None
    compiler_commit: str | None = None
    compiler_dirty: bool | None = None


def check_destination(path: Path, facts: RunFacts) -> Run | None:
    """Fail before the work is done if the run could not be stored. Returns the run that has the same input."""
    if facts.name is not None:
        check_name(facts.name)
    if not file.holds_database(path):
        if not path.absolute().parent.is_dir():
            raise TraceDBError(f"the folder {path.parent} does not exist. Create it, or name another file with --db.")
        return None
    with file.explained(path), closing(file.open_for_reading(path)) as connection:
        twin = run_with_digest(connection, facts.digest)
        if facts.name is not None:
            check_name_is_free(connection, facts.name, twin)
        return twin


def publish(staging: Staging, path: Path, facts: RunFacts) -> tuple[Run, Outcome]:
    first_ns, last_ns = staging.time_span()
    dur_ns = None if first_ns is None or last_ns is None else last_ns - first_ns
    if dur_ns is not None and dur_ns >= 2**63:
        raise TraceDBError("the run's times lie centuries apart, so they are not on one clock.")
    with file.open_for_writing(path) as connection:
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        with file.transaction(connection, path):
            run, outcome = _insert(connection, staging, facts, first_ns, dur_ns)
        if outcome == "replaced":
            shrink(connection, path)
    return run, outcome


def _insert(
    connection: sqlite3.Connection, staging: Staging, facts: RunFacts, first_ns: int | None, dur_ns: int | None
) -> tuple[Run, Outcome]:
    twin = run_with_digest(connection, facts.digest)
    if facts.name is not None:
        check_name_is_free(connection, facts.name, twin)
    if twin and not facts.replace:
        return twin, "duplicate"
    if twin:
        delete_run(connection, twin.id)
    name = facts.name or (twin.name if twin else free_name(connection, facts.default_name))
    row = {
        "id": twin.id if twin else None,
        "name": name,
        "recorder": facts.recorder,
        "source": facts.source and storable(facts.source),
        # A run without input files still needs an identity, for when it is copied to another database.
        "digest": facts.digest or os.urandom(32).hex(),
        "created_at": facts.created_at or timestamp(datetime.now(UTC)),
        "status": "partial" if facts.partial else "complete",
        "synthetic": facts.synthetic or name.startswith("synthetic"),
        "command": facts.command and storable(facts.command),
        "exit_status": facts.exit_status,
        "git_commit": facts.git_commit,
        "compiler_commit": facts.compiler_commit and storable(facts.compiler_commit),
        "compiler_dirty": facts.compiler_dirty,
        "origin_ns": first_ns,
        "dur_ns": dur_ns,
    }
    insert = f"INSERT INTO run ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) RETURNING id"
    ((run_id,),) = connection.execute(insert, tuple(row.values())).fetchall()
    insert_run(connection, staging, run_id, first_ns or 0)
    if twin:
        delete_unused_content(connection)
    return Run(run_id, name), "replaced" if twin else "stored"
