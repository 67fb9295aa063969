"""What is known of a run as a whole."""

import sqlite3
from typing import NamedTuple


class RunOutline(NamedTuple):
    """`recorded` says that tracedb ran the program itself, so that all its settings are known."""

    recorder: str
    recorded: bool
    git_commit: str | None
    partial: bool
    synthetic: bool
    has_launches: bool


def run_facts(connection: sqlite3.Connection, run_id: int) -> RunOutline:
    recorder, command, commit, status, synthetic, has_launches = connection.execute(
        "SELECT recorder, command, git_commit, status, synthetic, EXISTS (SELECT 1 FROM launch WHERE run_id = r.id) "
        "FROM run r WHERE id = ?",
        [run_id],
    ).fetchone()
    return RunOutline(recorder, command is not None, commit, status == "partial", bool(synthetic), bool(has_launches))


def run_settings(connection: sqlite3.Connection, run_id: int) -> list[tuple[str, str]]:
    """Each setting's key and value."""
    return connection.execute(
        "SELECT key, value FROM property WHERE run_id = ? AND device_id IS NULL AND kind = 'setting'", [run_id]
    ).fetchall()


def architectures(connection: sqlite3.Connection, run_id: int) -> set[str]:
    return {arch for (arch,) in connection.execute("SELECT arch FROM device WHERE run_id = ?", [run_id]) if arch}


def has_rows(connection: sqlite3.Connection, run_id: int, table: str) -> bool:
    return connection.execute(f"SELECT 1 FROM main.{table} WHERE run_id = ? LIMIT 1", [run_id]).fetchone() is not None


def run_stamps(connection: sqlite3.Connection) -> dict[int, str]:
    """By id, what tells a run from one with the same id in a file that has since taken the path."""
    return dict(connection.execute("SELECT id, created_at || coalesce(substr(digest, 1, 8), '') FROM run"))
