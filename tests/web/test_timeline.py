"""The timeline's parts against plain loops over the run's rows. Blocks are tiny, so that trees are deep."""

import sqlite3
from collections import Counter
from contextlib import closing, contextmanager
from itertools import accumulate
from pathlib import Path

import pytest

import tracedb
from tests.web.timelines import END, write_random_run
from tracedb.errors import NoMatchError, TraceDBError
from tracedb.query.catalogue import Catalogue
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store import blocks, timeline_writer
from tracedb.store.runs import all_runs
from tracedb.web.packing.timeline import packed_timeline
from tracedb.web.parts import timeline
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.waves import wave_tracks


@contextmanager
def reading(path, between=()):
    with closing(sqlite3.connect(path)) as connection:
        engine = SQLiteEngine(connection, Catalogue(built_in_only=True))
        yield Reader(Path(path), engine, max(all_runs(connection)), between)


@pytest.fixture(params=["stored", "copied", "worked out", "first release"])
def run(request, known, monkeypatch):
    """The second run of its database, so that no id is what it was in the recorder."""
    monkeypatch.setattr(blocks, "LEAF_SPANS", 4)
    monkeypatch.setattr(blocks, "_BUCKETS", 4)
    monkeypatch.setattr("tracedb.model.selection._BLOCKS_PER_SLICE", 16)
    is_stored = request.param in ("stored", "copied")
    monkeypatch.setattr(timeline_writer, "_SPANS_WORTH_STORING", 1 if is_stored else 10**6)
    made = write_random_run(tracedb.open("other.db") if request.param == "copied" else known)
    if request.param == "copied":
        known.ingest("other.db")
    with closing(sqlite3.connect(known.path)) as connection, connection:
        assert connection.execute("SELECT EXISTS (SELECT 1 FROM lane_block)").fetchone() == (is_stored,)
        if request.param == "first release":
            connection.execute("UPDATE event SET track_id = NULL, depth = NULL")
    with reading(known.path) as reader:
        yield reader, made


def drawn(reader, start, end, resolution, holds):
    """Each lane's spans as (name, start, length, size, idle), and the arrows."""
    lanes = [
        lane["id"] for track in timeline.outline(reader)["tracks"] if track["holds"] in holds for lane in track["lanes"]
    ]
    found = timeline.window(reader, ",".join(map(str, lanes)), start, end, resolution)
    spans = {}
    for number, lane in found["lanes"].items():
        names, count = [found["kinds"][kind][0] for kind in lane.get("kinds", ())], len(lane["gaps"])
        groups = lane.get("sizes", [1] * count), lane.get("idle", [0] * count)
        spans[number] = list(zip(names, accumulate(lane["gaps"]), lane["lengths"], *groups, strict=True))
    return spans, found["arrows"]


def check_windows(reader, made):
    for start, end in [(0, END + 1), (700, 720), (1500, 1501)]:
        spans, arrows = drawn(reader, start, end, 0, ("work", "host"))
        inside = [one for one in made.events if one.start < end and (one.end > start or one.start >= start)]
        assert Counter(span[:3] for lane in spans.values() for span in lane) == Counter(
            (one.name, one.start, one.end - one.start) for one in inside
        )
        wanted = {(a.start, b.start) for a, b in made.arrows if a in inside or b in inside}
        assert {(tail, head) for _, tail, _, head in arrows} == wanted


def check_coarse_views(reader):
    exact, _ = drawn(reader, 0, END + 1, 0, ("work", "host", "intervals"))
    for resolution in (7, 60, 500):
        coarse, _ = drawn(reader, 0, END + 1, resolution, ("work", "host", "intervals"))
        assert sum(map(len, coarse.values())) < sum(map(len, exact.values()))
        for lane, spans in coarse.items():
            left = list(exact[lane])
            for name, start, length, size, idle in spans:
                own, left = left[:size], left[size:]
                assert (start, start + length) == (own[0][1], own[-1][1] + own[-1][2])
                assert length - idle == sum(one[2] for one in own) and name in [one[0] for one in own]
                assert size == 1 or (length < 2 * resolution and max(one[2] for one in own) < resolution)
            assert left == []


def check_figures(reader, made, start, end):
    def moments(events):
        return {ns for one in events for ns in range(max(one.start, start), min(one.end, end))}

    found = timeline.selection(reader, start, end)
    for rank, device in enumerate(found["devices"]):
        work = [one for one in made.events if one.rank == rank and one.category != "host"]
        computing = moments(one for one in work if one.name == "gemm")
        streams = Counter(ns for name in "ab" for ns in moments(one for one in work if one.stream == name))
        for row in (device, *device["streams"]):
            own = [one for one in work if row.get("stream") in (None, one.stream)]
            talking = moments(one for one in own if one.name.startswith("nccl"))
            assert [row[f"{name}_ns"] for name in ("busy", "kernels", "concurrent", "communication", "overlapped")] == [
                len(moments(own)),
                len(moments(one for one in own if one.category == "kernel")),
                sum(streams[ns] > 1 for ns in moments(own)),
                len(talking),
                len(talking & computing),
            ]
    for row in found["totals"]:
        of_rank = [one for one in made.events if one.rank == row["rank"]]
        own = [
            one
            for one in of_rank
            if one.name == row["name"] and one.start < end and (one.end > start or one.start >= start)
        ]
        assert (row["events"], row["total_ns"]) == (len(own), sum(len(moments([one])) for one in own))
        if row["category"] == "host":
            innermost = {ns: one.name for one in of_rank if one.category == "host" for ns in moments([one])}
            assert row["self_ns"] == list(innermost.values()).count(row["name"])
    return found


def test_windows_and_figures_are_those_of_the_rows(run):
    reader, made = run
    check_windows(reader, made)
    check_coarse_views(reader)
    check_figures(reader, made, 333, 1777)
    whole = check_figures(reader, made, 0, END)["devices"]
    busy = {(row["device_id"], row["work"]): row["busy_ns"] for row in reader.ask("device_busy")}
    overlap = {row["device_id"]: row for row in reader.ask("communication_overlap")}
    assert len(whole) == 2
    for row in whole:
        assert (row["busy_ns"], row["kernels_ns"]) == (busy[row["device_id"], "all"], busy[row["device_id"], "kernels"])
        assert all(row[name] == overlap[row["device_id"]][name] for name in ("communication_ns", "overlapped_ns"))

    (counter,) = (track for track in timeline.outline(reader)["tracks"] if track["holds"] == "samples")
    assert counter["range"] == (-7.5, 99)
    (samples,) = timeline.window(reader, str(counter["lanes"][0]["id"]), 505, 515, 0)["lanes"].values()
    assert samples == {"gaps": [500, 10], "lengths": [10, 10], "lows": [-7.5, 51], "highs": [-7.5, 51]}


def test_a_span_has_its_own_launch_operation_and_cause(known):
    with reading(known.path) as reader:
        lanes = {track["holds"]: track["lanes"][0]["id"] for track in timeline.outline(reader)["tracks"][::-1]}
        found = timeline.span(reader, lanes["work"], 500)
        assert (found["name"], found["launch"], found["end"], found["call"]) == ("matmul_a", 2, 700, "inner")
        assert [(link["name"], link["outgoing"]) for link in found["links"]] == [("inner", False)]
        assert timeline.span(reader, lanes["work"], 800)["end"] is None
        assert timeline.span(reader, lanes["points"], 100)["end"] == 500
        for lane, start in [(lanes["work"], 501), (99, 0), (-1, 0), (0, 10**30)]:
            with pytest.raises(NoMatchError):
                timeline.span(reader, lane, start)


def test_a_kernel_that_spans_a_selection_fills_it_and_an_untimed_one_leaves_it_unknown(known):
    with reading(known.path) as reader:
        assert timeline.selection(reader, 150, 250)["devices"][0]["busy_ns"] == 100
        assert timeline.selection(reader, 150, 850)["devices"][0]["busy_ns"] is None


def test_a_report_covers_its_interval_and_groups_what_does_not_fit(known):
    with reading(known.path, ["step#2"]) as reader:
        data, left_out = packed_timeline(reader, most_events=99, most_markers=9)
        assert (data["from"], data["to"], left_out) == (500, 900, [])
        assert sorted(name for name, *_ in data["kinds"]) == ["matmul_a", "outer", "relu", "step"]
    with reading(known.path) as reader:
        data, left_out = packed_timeline(reader, most_events=4, most_markers=9)
        assert left_out[0].startswith("4 of 7 events") and sum(row["events"] for row in data["whole"]["totals"]) == 7


def test_a_damaged_block_is_an_error_and_removing_the_run_leaves_none(db, monkeypatch):
    monkeypatch.setattr(timeline_writer, "_SPANS_WORTH_STORING", 1)
    write_random_run(db)
    with closing(sqlite3.connect(db.path)) as connection, connection:
        connection.execute("UPDATE lane_block SET items = substr(items, 1, 20)")
    with reading(db.path) as reader, pytest.raises(TraceDBError, match="damaged"):
        timeline.window(reader, "0", 0, END, 0)
    db.remove("latest")
    assert db.sql("SELECT (SELECT count(*) FROM lane) + count(*) AS n FROM lane_block")[0]["n"] == 0


def test_the_gap_before_an_issue_is_not_drawn_as_the_instruction_before_it(known):
    with reading(known.path) as reader:
        launch, kernel, wave, start = reader.connection.execute(
            "SELECT l.id, l.kernel_id, w.id, w.start_cycle FROM issue i, wave w, launch l "
            "WHERE w.id = i.wave_id AND l.id = i.launch_id ORDER BY w.start_cycle, w.id"
        ).fetchone()
        waits = [
            n
            for (n,) in reader.connection.execute(
                "SELECT waited_cycles FROM issue WHERE wave_id = ? ORDER BY seq", [wave]
            )
        ]
        data = wave_tracks(reader, kernel, launch, most_waves=99, most_issues=99)
    (lane,) = data["tracks"][0]["lanes"]
    spans = list(
        zip(accumulate(lane["gaps"]), lane["lengths"], (data["kinds"][n][1] for n in lane["kinds"]), strict=True)
    )
    assert [span[:2] for span in spans if span[2] != "no issue"] == [(start + n, 1) for n in accumulate(waits)]
    assert sum(lane["lengths"]) == sum(waits) + 1 > len(waits)
