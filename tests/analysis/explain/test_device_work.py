"""`explain` works out devices' times in one pass. The views are the definition that it must agree with."""

import random

import pytest

from tests.analysis.explain.test_findings import MS, busy, launch, span
from tracedb import Event
from tracedb.analysis.explain import Profile, ranked_findings
from tracedb.query.catalogue import Catalogue
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store import file
from tracedb.store.runs import find_run

WAITS = ("cudaStreamSynchronize", "cudaFree", "enumerate(DataLoader)#next", "compile (dynamo_timed)")


@pytest.fixture
def profile(db):
    connections = []

    def opened(*between, run="latest"):
        connections.append(connection := file.open_for_reading(db.path))
        engine = SQLiteEngine(connection, Catalogue(built_in_only=True))
        return Profile(engine, db.path, find_run(connection, run), between)

    yield opened
    for connection in connections:
        connection.close()


def test_the_totals_are_those_of_the_views_in_a_random_run(db, profile):
    draw = random.Random(1).randrange
    with db.recorder() as run:
        run.marker("middle", 400 * MS)
        for _ in range(200):
            start, device = draw(1000), f"GPU {draw(2)}"
            name = ("k", "k", "ncclDevKernel_AllReduce")[draw(3)]
            launch(run, name, start - draw(-1, 9), start, start + draw(6), device, str(draw(3)))
            span(run, WAITS[draw(4)], start := draw(1000), start + draw(5), ("main", "other")[draw(2)])
            if not draw(3):
                run.launch(run.kernel("uncalled"), device, (start := draw(1000)) * MS, (start + 1) * MS)
                run.events([Event("copy", device, (start := draw(1000)) * MS, (start + draw(9)) * MS, category="copy")])
    for found in (profile(), profile("middle")):
        assert len(found.devices) == 2
        for device in found.devices:

            def rows(view, device=device, found=found):
                return [row for row in found.rows(view) if row["device_id"] == device.id]

            work, (everything, kernels), (overlap,) = device.work, rows("device_busy"), rows("communication_overlap")
            assert (device.span_ns, device.idle_ns) == (everything["span_ns"], everything["idle_ns"])
            assert (device.kernels, device.kernels_ns) == (kernels["events"], kernels["total_ns"])
            assert work.kernels_busy_ns == kernels["busy_ns"]
            assert work.only_copies.total_ns == everything["busy_ns"] - kernels["busy_ns"] > 0
            assert work.communication_ns == overlap["communication_ns"]
            assert work.only_communication.total_ns == overlap["exposed_ns"]
            causes = {row["cause"]: row["total_ns"] for row in rows("idle_causes")}
            assert {cause: one.total_ns for cause, one in work.idle.items()} == causes
            assert len(causes) == 8


def test_a_finding_knows_the_longest_stretch_of_its_own_cause(db, profile):
    with db.recorder() as run:
        busy(run, 0, 10)
        span(run, "enumerate(DataLoader)#next", 12, 17)
        busy(run, 20, 30)
        busy(run, 60, 70)
        run.events([Event("copy", "GPU", start * MS, end * MS, category="copy") for start, end in ((65, 80), (80, 90))])
    places = {name: one.place[:2] for name, one in ranked_findings(profile())[0]}
    assert places == {"host_bound": (30 * MS, 30 * MS), "copies": (70 * MS, 20 * MS), "data_loading": (12 * MS, 5 * MS)}


def test_a_ranks_span_is_its_own_whatever_other_ranks_and_runs_did(db, profile):
    for name, longest in (("before", 900), ("ranked", 70), ("after", 800)):
        with db.recorder(name) as run:
            for rank, (start, end) in enumerate(((10, longest), (0, 200))):
                device = run.device("GPU", rank=rank)
                run.events([Event("copy", device, at * MS, (at + 1) * MS, "copy") for at in (start, end - 1)])
    found = profile(run="ranked")
    assert found.run_ns == 60 * MS
    assert [found.span_ns(device_id) for device_id in found.timings] == [60 * MS, 200 * MS]
    assert [work.span_ns for work in found.work.of_devices.values()] == [60 * MS, 200 * MS]
