import gzip
import os
import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

import tracedb
from tests.query.known import write_own_runs
from tests.support import picked, rows
from tests.synthetic import write_known_run
from tracedb.store import schema, timeline_writer


@pytest.fixture
def other(tmp_path, made_once):
    """The known run again, as a run of its own: its digest differs from that of `known`."""
    folder = made_once("other", lambda folder: write_known_run(tracedb.open(folder / "other.db")))
    with tracedb.open(shutil.copy(folder / "other.db", tmp_path)) as database:
        yield database


def tables(db):
    return {name: rows(db, f'SELECT * FROM "{name}" ORDER BY 1, 2') for name in schema.TABLES}


def tamper(db, script):
    with closing(sqlite3.connect(db.path)) as connection:
        connection.executescript(script)


@pytest.mark.full
def test_a_copy_has_every_row_of_every_table(db, other, gemm_profile, live, monkeypatch):
    monkeypatch.setattr(timeline_writer, "_SPANS_WORTH_STORING", 1)
    other.ingest(gemm_profile)
    other.ingest(live("small.py").profile, live("small.py").rewrites)
    own_runs = write_own_runs(other)
    before = other.path.read_bytes()
    assert [stored.outcome for stored in db.ingest_many("other.db")] == ["stored"] * (3 + own_runs)
    assert tables(db) == tables(other) and all(tables(db).values())
    assert other.path.read_bytes() == before


@pytest.mark.full
def test_ids_move_both_ways(db, other, gemm_profile):
    """A later run, copied alone, is what it would have been as the first; copied behind others, it still joins."""
    other.ingest(gemm_profile, name="gemm")
    db.ingest("other.db:gemm")
    db.ingest("other.db:latest~1", name="second")
    with tracedb.open("direct.db") as direct:
        direct.ingest(gemm_profile)
        write_known_run(direct)
        assert {**tables(db), "run": None} == {**tables(direct), "run": None}
    assert picked(db.runs(), "run", "synthetic") == [("gemm", 0), ("second", 1)]


@pytest.mark.full
def test_the_same_run_twice_is_one_run(db, other, cli, gemm_profile):
    other.ingest(gemm_profile)
    db.ingest(gemm_profile, name="mine")
    assert "already stored, as run mine" in cli("ingest", "other.db").err
    other.rename("synthetic-known", "renamed")
    other.path.with_name("packed").write_bytes(gzip.compress(other.path.read_bytes()))
    assert [stored.outcome for stored in db.ingest_many("other.db", "packed")] == ["duplicate"] * 4
    assert [stored.outcome for stored in other.ingest_many("trace.db")] == ["duplicate"] * 2
    assert db.ingest("other.db:renamed", replace=True)[:2] == ((2, "synthetic-known"), "replaced")
    assert len(db.runs()) == 2


def test_a_different_run_of_the_same_name_gets_a_suffix(known, other):
    assert known.ingest("other.db").run.name == "synthetic-known-2"


def test_a_database_in_a_folder_is_not_a_trace(db, other, gemm_profile, tmp_path):
    (tmp_path / "gemm.pkl").symlink_to(gemm_profile)
    assert db.ingest(tmp_path).skipped == {"files that are not traces": 1}


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["other.db", "--name", "x"], 2, "Pick one"),
        (["other.db", "notes"], 2, "cannot be joined"),
        (["other.db:nope"], 1, 'no run is called "nope"'),
        (["missing.db:latest"], 2, "no tracedb database at missing.db"),
        (["other.db", "--db", "other.db"], 2, "is being written"),
    ],
)
def test_bad_usage(other, cli, monkeypatch, arguments, status, complaint):
    monkeypatch.setenv("TRACEDB_SSH", "false")
    write_known_run(other, "second")
    done = cli("ingest", *arguments)
    assert done.status == status and complaint in done.err
    assert os.listdir() == ["other.db"]


def loosened(table):
    """The table without its types and keys."""
    return f"CREATE TABLE x AS SELECT * FROM {table}; DROP TABLE {table}; CREATE TABLE {table} AS SELECT * FROM x;"


ENDLESS = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x FROM c) SELECT max(x)"
TAMPERING = {
    "view for a table": (f"DROP TABLE alembic_version; CREATE VIEW alembic_version AS {ENDLESS} FROM c", "not as"),
    "missing table": ("DROP TABLE marker", "its marker table"),
    "newer": ("UPDATE alembic_version SET version_num = '9999'", "newer tracedb"),
    "false hash": ("UPDATE content SET text = 'evil' WHERE text IS NOT NULL", "does not match its hash"),
    "missing content": ("DELETE FROM content", "is missing"),
    "stray link": ("UPDATE launch SET kernel_id = 99", "not in the run"),
    "missing row": ("DELETE FROM event WHERE id = 2", "rows are missing"),
    "cycle": ("UPDATE ir_edge SET source_id = node_id", "cycle"),
    "wrong type": (loosened("event") + "UPDATE event SET dur_ns = 'long'", "damaged"),
    "wrong type of run": (loosened("run") + "UPDATE run SET origin_ns = '0); DROP'", "wrong type"),
    "no name": (loosened("run") + "UPDATE run SET name = NULL", "no name"),
    "repeated key": (loosened("ir_edge") + "INSERT INTO ir_edge SELECT * FROM x", "of other.db is damaged"),
    "time overflows": ("UPDATE run SET origin_ns = 9223372036854775807", "damaged"),
}


@pytest.mark.parametrize("case", TAMPERING)
def test_a_database_that_was_tampered_with_is_refused(known, other, cli, case):
    script, complaint = TAMPERING[case]
    tamper(other, script)
    before = tables(known)
    status, _, err = cli("ingest", "other.db")
    assert (status, err.count("\n")) == (2, 1) and complaint in err and "other.db" in err
    assert tables(known) == before


def test_only_rows_come_over_and_their_text_is_made_safe(db, other, cli):
    tamper(
        other,
        "CREATE VIEW theirs AS SELECT 1; UPDATE run SET name = char(27) || '[2J';"
        "UPDATE marker SET name = CAST(x'61ff0062' AS TEXT); UPDATE skip SET what = char(27) || ']0;x'",
    )
    assert "\x1b" not in cli("ingest", "other.db").err
    assert db.query("markers")[0]["name"] == "a\\xff\\x00b"
    assert rows(db, "SELECT name FROM sqlite_schema WHERE name = 'theirs'") == []


def test_a_damaged_run_does_not_keep_the_others_out(db, other, cli):
    write_known_run(other, "whole")
    tamper(other, "UPDATE launch SET kernel_id = 99 WHERE run_id = 1")
    assert cli("ingest", "other.db").status == 2
    assert db.runs().column("run") == ["whole"]


@pytest.mark.full
def test_random_damage_is_stored_or_refused_but_never_a_crash(known, other, tmp_path):
    original, chance = other.path.read_bytes(), random.Random(1)
    used = [n for n, byte in enumerate(original) if byte and original[n - 8 : n].count(0)]
    for n in range(40):
        damaged = bytearray(original[: chance.randrange(len(original))] if n % 10 == 0 else original)
        for position in chance.sample(used, 2):
            damaged[position % len(damaged)] ^= 1 << chance.randrange(8)
        (tmp_path / "damaged").write_bytes(damaged)
        with suppress(tracedb.TraceDBError):
            known.ingest("damaged", replace=True)
    assert len(known.runs()) > 1
    assert rows(known, "PRAGMA foreign_key_check") == [] and rows(known, "PRAGMA integrity_check") == [("ok",)]
