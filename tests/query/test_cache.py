import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

import tracedb
from tests.synthetic import write_known_run
from tracedb.query import duckdb_cache

TOTAL = "SELECT sum(dur_ns) FROM event WHERE category = 'kernel'"


@pytest.fixture
def cache(known, tmp_path, monkeypatch):
    monkeypatch.setattr(duckdb_cache, "FEWEST_ROWS", 0)
    monkeypatch.setenv("TRACEDB_CACHE", str(tmp_path / "it's [a] cache"))
    return tmp_path / "it's [a] cache"


def fresh(sql=TOTAL):
    """A new process's answer, and whether it had to copy for it."""
    stages = []
    with tracedb.open() as db:
        return db.sql(sql, progress=stages.append).rows[0][0], bool(stages)


def copies(cache):
    return list(cache.glob("*/*.parquet"))


def edit(*statements):
    with closing(sqlite3.connect("trace.db", isolation_level=None)) as connection:
        for statement in statements:
            connection.execute(statement)


def test_a_table_is_copied_once_and_again_only_for_more_columns(cache):
    assert [fresh(), fresh(), fresh("SELECT max(dur_ns) FROM event")] == [(450, True), (450, False), (1000, False)]
    assert [fresh("SELECT min(start_ns) FROM event"), fresh()] == [(0, True), (450, False)]
    assert len(copies(cache)) == 1 and cache.stat().st_mode & 0o077 == 0


def test_no_change_leaves_it_stale(known, cache):
    assert fresh()[0] == 450
    shutil.copy2("trace.db", "backup.db")
    write_known_run(known, "second")
    assert fresh()[0] == known.sql(TOTAL).rows[0][0] == 900
    known.remove("second")
    assert fresh()[0] == known.sql(TOTAL).rows[0][0] == 450
    edit("UPDATE event SET dur_ns = dur_ns + 1")
    assert fresh()[0] == known.sql(TOTAL).rows[0][0] == 453
    shutil.copy2("backup.db", "trace.db")
    assert fresh()[0] == 450 and len(copies(cache)) == 1


def test_a_runs_copy_outlives_changes_to_other_runs(known, cache):
    of_first = f"{TOTAL} AND run_id = 1"
    assert fresh(of_first) == (450, True)
    write_known_run(known, "second")
    known.rename(1, "first")
    assert [fresh(of_first), fresh(), fresh()] == [(450, False), (900, True), (900, False)]
    known.remove("second")
    assert fresh() == (450, False) and len(copies(cache)) == 1


def test_runs_that_are_not_neighbours_share_no_copy(known, cache):
    for name in "bcd":
        write_known_run(known, name)
    for where, ids in (("run_id <> 2", [1, 3, 4]), ("run_id > 1", [2, 3, 4]), ("run_id = 4", [4]), ("1", [1, 2, 3, 4])):
        assert fresh(f"SELECT list(run_id ORDER BY run_id) FROM pmc_samples WHERE {where} AND se = 1")[0] == ids


def test_a_copy_that_was_not_used_for_a_week_goes(cache):
    fresh()
    (old,) = copies(cache)
    os.utime(old, (1, 1))
    fresh("SELECT count(*) FROM marker")
    assert not old.exists() and len(copies(cache)) == 1


def test_a_file_that_was_put_in_wal_mode_is_not_cached(cache):
    with closing(sqlite3.connect("trace.db", isolation_level=None)) as other:
        other.execute("PRAGMA journal_mode = WAL")
        assert fresh()[0] == 450
        other.execute("UPDATE event SET dur_ns = dur_ns + 1")
        assert fresh()[0] == 453


def test_an_open_database_follows_a_file_that_was_replaced(known, cache):
    known.sql("SELECT 1")
    shutil.copy("trace.db", "new.db")
    os.replace("new.db", "trace.db")
    edit("UPDATE event SET dur_ns = dur_ns + 1")
    assert known.sql(TOTAL).rows[0][0] == fresh()[0] == 453


@pytest.mark.parametrize("kept", [0, 0.3, 0.9, None])
def test_a_damaged_or_deleted_copy_costs_only_time(known, cache, kept):
    fresh()
    (path,) = copies(cache)
    if kept is None:
        known.sql(TOTAL)
        shutil.rmtree(cache)
    else:
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)].ljust(path.stat().st_size, b"x"))
    assert known.sql(TOTAL).rows == [(450,)] and fresh() == (450, True)


@pytest.mark.full
@pytest.mark.parametrize("at", ["replace", "touch", "unlink"])
def test_a_process_that_is_killed_leaves_it_sound(cache, at):
    fresh()
    edit("UPDATE event SET dur_ns = dur_ns + 1")
    program = (
        "import os, pathlib, tracedb, tracedb.query.duckdb_cache as cache; cache.FEWEST_ROWS = 0; "
        f"pathlib.Path.{at} = lambda *_, **__: os.kill(os.getpid(), 9); tracedb.open().sql({TOTAL!r})"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == -9
    for draft in cache.glob("*/*/*"):
        os.utime(draft, (time.time() - 7200,) * 2)
    assert [fresh(), fresh()] == [(453, True), (453, False)] and not list(cache.glob("*/*/*"))


@pytest.mark.parametrize("setting", ["off", "trace.db/under a file"])
def test_without_a_folder_nothing_is_kept(cache, monkeypatch, setting):
    monkeypatch.setenv("TRACEDB_CACHE", setting)
    assert fresh()[0] == 450 and os.listdir() == ["trace.db"]
