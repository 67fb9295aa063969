"""Tracks and depths, writing by column, and warnings about times."""

import random
import runpy
import sqlite3
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest

from tests.support import ROOT, picked, rows
from tracedb import Event, Launch, TraceDBError
from tracedb.store import layout


def nested_spans(chance, start, end):
    yield start, end
    if end - start > 3:
        cuts = sorted(chance.choices(range(start, end + 1), k=6))
        for first, last in zip(cuts[::2], cuts[1::2], strict=True):
            yield from nested_spans(chance, first, last)


@pytest.mark.parametrize("overlapping", [0, 20])
@pytest.mark.parametrize("seed", range(2))
def test_depths_never_overlap_and_each_moment_goes_to_the_span_that_began_last(db, seed, overlapping, monkeypatch):
    monkeypatch.setattr(layout, "_MANY_EVENTS", 150 if seed else 10**6)
    chance = random.Random(seed)
    spans = [one for n in range(8) for one in nested_spans(chance, 200 * n, 200 * n + 200)]
    spans += [(start := chance.randrange(1500), start + chance.randrange(90)) for _ in range(overlapping)]
    chance.shuffle(spans)
    with db.recorder() as run:
        run.events(Event("span", "host", *one) for one in spans)
    own = [0] * len(spans)
    order = sorted(range(len(spans)), key=lambda n: (spans[n][0], -spans[n][1], n), reverse=True)
    for moment in range(1600):
        own[next(n for n in order if spans[n][0] <= moment < spans[n][1])] += 1
    stored = rows(db, "SELECT self_ns, depth FROM event ORDER BY id")
    assert len(spans) > 100 and [self_ns for self_ns, _ in stored] == own

    placed = sorted((depth, *one) for (_, depth), one in zip(stored, spans, strict=True))
    assert all(a[0] < b[0] or a[2] <= b[1] for a, b in pairwise(placed))
    assert picked(db.query("tracks"), "depths") == [(placed[-1][0] + 1,)]


def test_columns_store_the_same_as_rows(db):
    with db.recorder("rows") as run:
        a, b = run.kernel("a"), run.kernel("b")
        run.launches([Launch(a, "GPU", 1, 3, "7"), Launch(b, "GPU", stream="7"), Launch(a, "GPU", 9, 2, "7")])
        run.events([Event("x", "host", 0, 9, bytes=4), Event("y", "host", 1, None)])
    with db.recorder("columns") as run:
        a, b = run.kernel("a"), run.kernel("b")
        starts = np.ma.masked_equal([1, 0, 9], 0)
        assert run.launch_columns([a, b, a], "GPU", starts, [2, None, -7], stream="7") == (range(1, 4), range(1, 4))
        assert run.event_columns(["x", "y"], "host", range(2), [9, None], bytes=[4, None]) == range(4, 6)
    for columns in (
        "name, device, stream, category, start_ns, dur_ns, self_ns, bytes FROM events",
        "kernel, n FROM launches",
    ):
        by_rows, by_columns = (rows(db, f"SELECT {columns} WHERE run = ?", name) for name in ("rows", "columns"))
        assert sorted(by_rows, key=repr) == sorted(by_columns, key=repr) != []


@pytest.mark.parametrize("starts", [[1.5], [2**70], [1, 2], ["1"]])
def test_a_column_that_does_not_fit_is_refused(db, starts):
    with pytest.raises(TraceDBError), db.recorder() as run:
        run.event_columns(["x"], "host", starts, 1)


@pytest.mark.parametrize(
    ("times", "stream", "warned"),
    [
        ([(0, 100), (50, 150)], "7", True),
        ([(0, 100), (100, 150)], "7", False),
        ([(0, 100), (50, 150)], None, False),
        ([(0, 5_000), (4_000, 9_000)], "7", False),
        ([(0, 5_000), (3_000, 9_000)], "7", True),
        ([(0, 2 * 3600 * 10**9)], None, True),
    ],
)
def test_any_recorder_is_warned_of_overlaps_and_endless_kernels(db, times, stream, warned):
    with db.recorder() as run:
        for start_ns, end_ns in times:
            run.launch(run.kernel("k"), "GPU", start_ns, end_ns, stream=stream)
    assert len(run.stored.warnings) == warned


def test_the_upgrade_gives_markers_the_ranks_of_their_spans(db):
    with db.recorder() as run:
        for rank, start_ns in ((4, 0), (5, 0), (6, 3)):
            run.events([Event("step", run.device("host", rank=rank), start_ns, 9)])
            run.marker("step", start_ns, 9)
        run.marker("point", 0)
    backfill = runpy.run_path(ROOT / "migrations" / "versions" / "0005_timeline.py")["RANKS_OF_MARKERS"]
    with closing(sqlite3.connect(db.path)) as connection:
        connection.execute(backfill)
        assert connection.execute("SELECT rank FROM marker ORDER BY id").fetchall() == [(4,), (5,), (6,), (None,)]
