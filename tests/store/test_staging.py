"""Rows reach the file as they were given, however they were batched."""

import os
import random
import signal
import sqlite3
import tempfile
import threading
from array import array
from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest

from tests.support import rows
from tracedb import TraceDBError
from tracedb.store import inserting, schema
from tracedb.store.arrays import by_start
from tracedb.store.columns import Lines
from tracedb.store.inserter import Inserter
from tracedb.store.publish import RunFacts, publish
from tracedb.store.staging import Staging

EVENT = schema.timeline.event
COLUMNS = ("name_id", "start_ns", "dur_ns", "stream", "bytes")


@pytest.fixture
def staging():
    staged = Staging()
    staged.add(schema.runs.device, name="GPU", timing="measured")
    for name in "abc":
        staged.add(schema.timeline.event_name, name=name)
    yield staged
    staged.close()


def in_some_form(chance, values):
    forms = [values, tuple(values)]
    if len(set(values)) == 1:
        forms.append(values[0])
    if not any(isinstance(value, str) for value in values):
        forms.append(np.ma.array([value or 0 for value in values], mask=[value is None for value in values]))
        forms += [] if None in values else [np.array(values), array("q", values), list(np.array(values))]
    return chance.choice(forms)


@pytest.mark.parametrize("seed", range(8))
def test_every_form_of_column_is_stored_alike_after_another_run(known, staging, seed):
    chance, given = random.Random(seed), []
    choices = [(1, 2, 3), (None, -5, 2**61 + 1), (None, 0, 2**60 + 1), (None, "7", "x"), (None, 0, 2**63 - 1)]
    for count in chance.choices([1, 3, 399, 400, 1203], k=6):
        columns = [chance.choices(chance.sample(values, chance.randint(1, 3)), k=count) for values in choices]
        given += zip(*columns, strict=True)
        forms = {name: in_some_form(chance, values) for name, values in zip(COLUMNS, columns, strict=True)}
        staging.extend_columns(EVENT, count, {"device_id": 1, "category": "copy", **forms})
    assert [row for batch in staging.read(EVENT, *COLUMNS) for row in zip(*batch, strict=True)] == given
    staging.override(EVENT, {"self_ns": in_some_form(chance, list(range(len(given))))})
    staging.seal()
    run, _ = publish(staging, known.path, RunFacts())
    stored = rows(
        known,
        "SELECT instr('abc', n.name), start_ns + origin_ns, e.dur_ns, stream, bytes, self_ns FROM event e "
        "JOIN event_name n ON n.id = name_id JOIN run ON run.id = e.run_id WHERE run.id = ? ORDER BY e.id",
        run.id,
    )
    assert stored == [(*row, n) for n, row in enumerate(given)]
    moments = [(start, start + (dur or 0)) for _, start, dur, *_ in given if start is not None]
    first, last = min(start for start, _ in moments), max(end for _, end in moments)
    assert rows(known, "SELECT origin_ns, dur_ns FROM run WHERE id = ?", run.id) == [(first, last - first)]


@pytest.mark.parametrize(
    "wrong",
    [
        {"name_id": np.full(500, 4)},
        {"name_id": 0},
        {"name_id": [None] * 500},
        {"dur_ns": np.full(500, 1.5)},
        {"dur_ns": np.full(500, 2**63, dtype=np.uint64)},
        {"dur_ns": [1] * 499},
    ],
)
def test_a_column_that_does_not_fit_is_refused(staging, wrong):
    with pytest.raises(TraceDBError, match="does not fit the event table"):
        staging.extend_columns(EVENT, 500, {"device_id": 1, "category": "copy", "name_id": 1} | wrong)
        staging.seal()


def test_a_large_run_leaves_the_indexes_as_they_were(known, staging):
    indexes = "SELECT name, sql FROM sqlite_schema WHERE type = 'index' ORDER BY 1"
    before = rows(known, indexes)
    staging.extend_columns(EVENT, 9000, {"device_id": 1, "category": "copy", "name_id": 1, "start_ns": range(9000)})
    publish(staging, known.path, RunFacts())
    assert rows(known, indexes) == before
    assert rows(known, "PRAGMA integrity_check") == [("ok",)]


@pytest.fixture
def second_process(monkeypatch, tmp_path):
    """Small tables are worth it too. Gives the folder in which it works."""
    monkeypatch.setattr(inserting, "_MANY_ROWS", 10)
    monkeypatch.setattr(inserting, "_ROWS_WORTH_A_FORK", 100)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr(threading, "active_count", lambda: 1)
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def stage_spans(staging, count, *, details, stream=None):
    times = {"start_ns": np.arange(count) + 70, "dur_ns": np.arange(count) * 2000}
    staging.extend_columns(EVENT, count, {"device_id": 1, "category": "host", "name_id": 2, "stream": stream, **times})
    texts = Lines("\n".join(f'{{"é":{n}}}' for n in details).encode, len(details))
    staging.extend_columns(schema.timeline.event_detail, len(details), {"event_id": details, "arguments": texts})
    staging.seal()


def test_rows_that_a_second_process_inserts_follow_those_of_earlier_runs(known, staging, second_process):
    known.close()
    with closing(sqlite3.connect(known.path)) as connection:
        connection.execute("CREATE INDEX someone_elses ON event (dur_ns)")
    stage_spans(staging, 903, details=range(1, 904))
    facts = RunFacts(digest="same", replace=True)
    for outcome in ("stored", "replaced"):
        run, said = publish(staging, known.path, facts)
        found = "SELECT start_ns, dur_ns, arguments FROM event JOIN event_detail ON id = event_id WHERE run_id = ?"
        assert said == outcome
        assert sorted(rows(known, found, run.id)) == [(n, n * 2000, f'{{"é":{n + 1}}}') for n in range(903)]
        assert rows(known, "PRAGMA integrity_check") == [("ok",)]
    assert not list(second_process.iterdir())


@pytest.mark.parametrize("fate", ["ends", "is killed", "cannot start", "could hang"])
def test_the_first_process_inserts_only_what_the_second_did_not(db, staging, second_process, monkeypatch, fate):
    parent, insert, inserted_here = os.getpid(), Inserter.insert, []

    def watched(inserter, *arguments):
        insert(inserter, *arguments)
        inserted_here.append(inserter.table)
        if os.getpid() != parent and fate == "is killed":
            os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(Inserter, "insert", watched)
    if fate == "cannot start":
        monkeypatch.setattr(os, "fork", Mock(side_effect=BlockingIOError))
    if fate == "could hang":
        monkeypatch.setattr(threading, "active_count", lambda: 2)
    staging.spool.write(bytes(2**23))  # so that both read a real file
    stage_spans(staging, 903, details=range(1, 900))
    publish(staging, db.path, RunFacts())
    assert (EVENT in inserted_here) == (fate != "ends")
    assert rows(db, "SELECT id, start_ns FROM event ORDER BY id") == [(n + 1, n) for n in range(903)]
    assert not list(second_process.iterdir())


@pytest.mark.parametrize(
    ("table", "wrong"),
    [("event", {"stream": "\ud800", "details": range(1, 900)}), ("event_detail", {"details": [1] * 899})],
)
def test_a_failure_in_either_process_leaves_the_file_as_it_was(known, staging, second_process, table, wrong):
    before = known.path.read_bytes()
    stage_spans(staging, 900, **wrong)
    with pytest.raises(TraceDBError, match=f"does not fit the {table} table"):
        publish(staging, known.path, RunFacts())
    assert known.path.read_bytes() == before and not list(second_process.iterdir())


@pytest.mark.parametrize("edge", [2**7, 2**15, 2**31, 2**62])
def test_integers_keep_their_values_at_the_edge_of_each_width(staging, edge):
    for ends in ([-edge, edge - 1], [-edge - 1, 0], [0, edge]):
        staging.extend_columns(EVENT, 400, {"bytes": np.array(ends * 200)})
        assert list(staging.read(EVENT, "bytes"))[-1] == [ends * 200]


def test_spans_are_ordered_by_start_then_longest_first_then_as_they_came():
    starts, ends = np.random.default_rng(0).integers(0, [[150], [3]], (2, 300))
    assert by_start(starts, ends).tolist() == sorted(range(300), key=lambda n: (starts[n], -ends[n]))
