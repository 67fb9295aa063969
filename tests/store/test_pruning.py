import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support import rows
from tracedb import Event
from tracedb.store import file, removal
from tracedb.store.runs import timestamp


@pytest.fixture
def aged(db):
    for days in (40, 20, 8, 0):
        with db.recorder(f"d{days}") as run:
            run.facts.created_at = timestamp(datetime.now(UTC) - timedelta(days))
            run.kernel("shared", source="the same in every run")
            run.kernel("own", binary=os.urandom(2**20))
    return db


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ("--keep 2", "d8 d0"),
        ("--keep 9", "d40 d20 d8 d0"),
        ("--older-than 30d", "d20 d8 d0"),
        ("--older-than 1w --keep 2", "d8 d0"),
        ("--older-than 12h --except d40", "d40 d0"),
        ("--keep 0", ""),
    ],
)
def test_a_run_stays_if_any_option_keeps_it(aged, cli, options, left):
    before = aged.path.read_bytes()
    foreseen = cli("prune", *options.split(), "--dry-run").err
    assert aged.path.read_bytes() == before
    assert cli("prune", *options.split()).err == foreseen.replace("Would remove", "Removed")
    assert aged.runs().column("run") == left.split()
    assert rows(aged, "SELECT count(*) FROM content") == [(len(left.split()) + bool(left),)]
    assert len(before) - aged.path.stat().st_size >= (4 - len(left.split())) * 2**20


@pytest.mark.parametrize("options", ["", "--older-than 30", "--older-than 3m", "--keep -1", "--keep 0 --except typo"])
def test_a_mistake_removes_nothing(aged, cli, options):
    before = aged.path.read_bytes()
    assert cli("prune", *options.split()).status != 0 and aged.path.read_bytes() == before


@pytest.mark.parametrize("shrinking", ["FULL", "INCREMENTAL"])
def test_pruning_needs_room_for_one_run_and_not_for_the_file(db, monkeypatch, shrinking, empty_file):
    for n in range(12):
        with db.recorder() as run:
            run.events(Event("span", "GPU", at, at + 1, "copy") for at in range(5000))
            run.kernel("own", binary=os.urandom(2**17 + n))
    with closing(sqlite3.connect(db.path)) as connection:
        connection.execute(f"PRAGMA auto_vacuum = {shrinking}")
    size, journal, journal_sizes = db.path.stat().st_size, Path(f"{db.path}-journal"), [0]
    connect = file.connect

    def watched(target):
        connection = connect(target)
        connection.set_progress_handler(lambda: journal.exists() and journal_sizes.append(journal.stat().st_size), 500)
        return connection

    monkeypatch.setattr(file, "connect", watched)
    monkeypatch.setattr(removal, "_PAGES_PER_STEP", 32)  # a usual step is as large as this whole file
    assert len(db.prune(keep=2)) == 10
    assert 0 < max(journal_sizes) < size / 8
    assert db.path.stat().st_size - len(empty_file) < (size - len(empty_file)) / 5
    assert rows(db, "PRAGMA integrity_check") == [("ok",)]
