"""The rules, on one real trace and on synthetic runs. Times are in ms."""

import random
import shlex

import pytest

from tests.recorders.compass.test_compass import run_folder, write
from tests.support import DATA, picked, required
from tracedb import Cause, Estimates, Event, Level, Operation, TextChange, TraceDBError
from tracedb.analysis.explain import rules

MS = 10**6


def span(run, name, start, end, thread="main"):
    return run.events([Event(name, "host", round(start * MS), round(end * MS), stream=thread)])[0]


def launch(run, name, asked, start, end, device="GPU", stream=None):
    made = run.launch(run.kernel(name), device, round(start * MS), round(end * MS), stream=stream)
    run.causes([Cause(run.event_of(made), None, span(run, "cudaLaunchKernel", asked, asked + 0.01), round(asked * MS))])
    return made


def busy(run, start, end, asked=None):
    """Ten kernels, back to back."""
    each = (end - start) / 10
    for n in range(10):
        launch(run, f"k{n}", start if asked is None else asked, start + n * each, start + (n + 1) * each)


def costs(db, **options):
    return picked(db.explain(**options), "finding", "subject", "cost_ns")


def test_bert_is_bound_by_its_host(db, cli):
    db.ingest(required(DATA / "kineto" / "bert_h100.json.gz"))
    assert picked(db.explain(), "finding", "subject") == [("host_bound", "GPU 0")]
    status, out, err = cli("explain")
    assert status == 0 and out.startswith("1. GPU 0 is idle for 3.6 ms, 92% of its 3.9 ms span: the host launches")
    assert "60 kernels, 5.1 µs each" in " ".join(out.split()) and "Not measured: hardware counters" in err
    (row,) = cli("explain", "--format", "json").rows
    assert {"finding", "subject", "cost_ns", "percent", "evidence", "advice", "command"} <= row.keys()
    assert round(row["percent"]) == 92


def test_a_healthy_run_has_no_finding_and_says_what_was_not_measured(db, cli):
    with db.recorder() as run:
        busy(run, 0, 100)
        launch(run, "ncclKernel_AllReduce", 0, 10, 60, stream="other")
        run.events([Event("Memcpy HtoD", "GPU", 20 * MS, 90 * MS, "copy", "dma")])
        span(run, "enumerate(DataLoader)#next", 10, 50)
        span(run, "cudaDeviceSynchronize", 50, 100)
    status, out, err = cli("explain")
    assert (status, out) == (0, "") and "No finding" in err and "Not measured: hardware counters" in err


@pytest.mark.parametrize(
    ("name", "thread", "times", "expected"),
    [
        ("cudaStreamSynchronize", "main", (10, 50), "synchronization"),
        ("cudaMalloc", "main", (50, 80), "memory_allocation"),
        ("enumerate(DataLoader)#next", "main", (40, 80), "data_loading"),
        ("enumerate(DataLoader)#next", "background", (40, 80), "host_bound"),
    ],
)
def test_a_gap_goes_to_what_the_launching_thread_did(db, name, thread, times, expected):
    with db.recorder() as run:
        busy(run, 0, 50)
        span(run, name, *times, thread)
        busy(run, 80, 100)
    assert picked(db.explain(), "finding", "cost_ns", "percent") == [(expected, 30 * MS, 30.0)]


def test_a_copy_to_pageable_memory_is_a_synchronization(db):
    with db.recorder() as run:
        busy(run, 0, 50)
        (copy,) = run.events([Event("Memcpy DtoH (Device -> Pageable)", "GPU", 50 * MS, 51 * MS, "copy")])
        run.causes([Cause(copy, None, span(run, "cudaMemcpyAsync", 41, 51), 41 * MS)])
        busy(run, 81, 100)
    assert costs(db) == [("host_bound", "GPU", 20 * MS), ("synchronization", "GPU", 10 * MS)]


def test_nothing_is_concluded_from_emulated_times(db):
    with db.recorder() as run:
        run.device("GPU", timing="emulated")
        launch(run, "slow", 0, 0, 50)
        launch(run, "quick", 90, 90, 91)
    assert not db.explain() and any("emulated, so no finding" in note for note in db.explain().notes)
    assert db.explain("slow").column("evidence") == ["slow has 1 launch."]


def test_warm_up_is_told_from_steady_steps(db, cli):
    with db.recorder() as run:
        for n, start in enumerate((0, 1000, 1100, 1200)):
            run.marker(f"step {n}", start * MS)
        run.marker("done", 1300 * MS)
        launch(run, "tuning", 0, 0, 300)
        for start in (1000, 1100, 1200):
            launch(run, "gemm", 0, start, start + 90)
            busy(run, start + 90, start + 100, asked=0)
    assert costs(db) == [("warm_up", "host", 900 * MS), ("hot_kernel", "gemm", 270 * MS)]
    assert "Warm-up is 1 of the 4 steps" in cli("explain").err
    assert costs(db, between="step 2") == [("hot_kernel", "gemm", 90 * MS)]


def write_ranks(db, late):
    """Each clock is an hour ahead of the one before. A collective takes the late rank 1 ms, and the others 41."""
    with db.recorder() as run:
        for rank in range(3):
            gpu, clock = run.device("GPU", rank=rank), rank * 3_600_000
            for step, last in enumerate(late):
                start, middle, end = ((clock + 100 * step + at) * MS for at in (0, 99 if rank == last else 59, 100))
                run.launch(run.kernel("work"), gpu, start, middle)
                run.launch(run.kernel("ncclDevKernel_AllReduce"), gpu, middle, end)


def test_the_straggler_is_the_rank_that_the_others_wait_for_whatever_the_clocks(db):
    write_ranks(db, [1, 1, 1])
    assert [row for row in costs(db) if row[0] == "straggler"] == [("straggler", "rank 1", 120 * MS)]


def test_ranks_that_take_turns_have_no_straggler(db):
    write_ranks(db, [0, 1, 2])
    assert "straggler" not in db.explain().column("finding")


def test_a_nearly_full_memory_is_a_finding(db):
    with db.recorder() as run:
        space = run.space(run.device("device"), "L1", 4, 0, 1000)
        (operation,) = run.operations([Operation(span(run, "matmul", 0, 1), 7)])
        run.levels([Level(operation, space, 1, 3600, 900)])
    (row,) = (row for row in db.explain() if row["finding"] == "memory_peak")
    assert "L1 of device is 90% full at operation 7" in row["evidence"]


def test_a_kernels_faults_are_listed_after_its_figures(db, cli):
    with db.recorder() as run:
        bad = run.launch(run.kernel("it's $(bad)\x07", registers=255, scratch_bytes=2976), "GPU", 0, MS)
        run.metrics(bad, [("Achieved Occupancy", 12, "%"), ("Theoretical Occupancy", 12.5, "%")])
        run.counters(bad, {"SQ_LDS_BANK_CONFLICT": 50, "SQ_LDS_IDX_ACTIVE": 100})
        good = run.launch(run.kernel("good", registers=32, scratch_bytes=0), "GPU", MS, 4 * MS)
        run.counters(good, {"SQ_LDS_BANK_CONFLICT": 0, "SQ_LDS_IDX_ACTIVE": 100})
    hot = [row["evidence"] for row in db.explain() if row["finding"] == "hot_kernel"]
    assert "It has" not in hot[0] and "It has bank conflicts and low occupancy and register spills" in hot[1]
    rows = db.explain("bad")
    assert rows.column("finding") == ["kernel_summary", "bank_conflicts", "low_occupancy", "register_spills"]
    assert "1.0 ms, 25% of its device's kernel time" in rows[0]["evidence"]
    assert all(cli(*shlex.split(command)[1:]).status == 0 for command in rows.column("command"))
    assert "\x07" not in cli("explain", "bad").out
    assert db.explain("good").column("finding") == ["kernel_summary"]
    assert cli("explain", "god").status == 1


def test_a_hot_kernel_costs_only_its_time_above_the_roof(db):
    with db.recorder() as run:
        run.peak("arithmetic", 1e12, "synthetic")
        run.peak("memory", 1e12, "synthetic")
        for n, (name, flops) in enumerate((("slow", 2.5e9), ("tuned", 9e9))):
            run.launch(run.kernel(name, estimates=Estimates(int(flops), 1000)), "GPU", 10 * n * MS, 10 * (n + 1) * MS)
    assert costs(db) == [("hot_kernel", "slow", 7_500_000)]
    assert "bound by arithmetic, at an estimated 90%" in db.explain("tuned")[0]["evidence"]


def test_conflicts_lead_to_the_pass_that_brought_in_the_shared_load(db):
    with db.recorder() as run:
        kernel = run.kernel("gemm")
        run.counters(run.launch(kernel, "GPU", 0, MS), {"SQ_LDS_BANK_CONFLICT": 50, "SQ_LDS_IDX_ACTIVE": 100})
        compilation = run.compilation("gemm", kernel=kernel, language="mlir")
        before, after = "%0 = tt.load %p\n", "%0 = tt.load %p\n%1 = ttg.local_load %s\n"
        run.compiler_pass(compilation, "Canonicalize", text=TextChange(before, before, 0, 0))
        run.compiler_pass(compilation, "Pipeline", text=TextChange(before, after, 1, 0))
    assert db.explain("gemm")[1]["evidence"].endswith('first ttg.local_load came in at "Pipeline".')


def test_a_users_view_is_a_finding_and_a_broken_one_hides_no_other(db, cli, tmp_path):
    with db.recorder() as run:
        busy(run, 0, 100)
    (views := tmp_path / "views").mkdir()
    (views / "long.sql").write_text(
        "-- @finding: long_kernel\nSELECT kernel AS subject, total_ns AS cost_ns, 'It is long.' AS evidence "
        "FROM kernel_stats WHERE kernel = 'k3'"
    )
    (views / "broken.sql").write_text("-- @finding: broken\nSELECT 1 AS other")
    done = cli("explain", "--views", views, "--format", "json")
    assert picked(done.rows, "finding", "subject", "cost_ns") == [("long_kernel", "k3", 10 * MS)]
    assert 'The finding "broken" failed' in done.err


def test_a_plugins_function_is_a_finding(db, tmp_path, monkeypatch, request):
    (info := tmp_path / "site" / "advice-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: advice\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[tracedb.findings]\nmany = toy_advice:many_kernels\n")
    (info.parent / "toy_advice.py").write_text(
        "from tracedb.analysis.explain import Finding\n"
        "def many_kernels(profile):\n"
        "    yield Finding('GPU', str(len(profile.rows('kernel_stats'))), 'Fuse.', profile.query('kernels'))\n"
    )
    monkeypatch.syspath_prepend(info.parent)
    rules.plugins_rules.cache_clear()
    request.addfinalizer(rules.plugins_rules.cache_clear)
    with db.recorder() as run:
        busy(run, 0, 100)
    assert picked(db.explain(), "finding", "evidence") == [("many_kernels", "10")]


def test_compass_names_the_region_with_the_most_cycles_and_not_the_total(db):
    table = "kernel,region,core,lane,start_tick,end_tick\nvector_add,0,c,a,100,1100\nvector_add,7,c,a,200,300\n"
    db.ingest(run_folder(), write("ticks.csv", table))
    assert "The region 0 of vector_add takes the most cycles: up to 1,000" in db.explain()[0]["evidence"]
    db.ingest(run_folder())
    assert db.explain()[0]["evidence"].startswith("Only the total cycles of vector_add are known: up to 3,807")


def write_gemms(db, name, each, conflicts, pause=0):
    with db.recorder(name) as run:
        for n in range(12):
            start = n * (each + 1 + pause)
            made = launch(run, "gemm", start, start, start + each)
            run.counters(made, {"SQ_LDS_BANK_CONFLICT": conflicts, "SQ_WAVES": 64})
            launch(run, "relu", start, start + each, start + each + 1)


def test_against_names_the_kernel_and_the_counter_that_moved(db, cli):
    write_gemms(db, "old", 2, 10)
    write_gemms(db, "new", 3, 500)
    (row,) = db.explain(against="old")
    assert (row["finding"], row["subject"], row["cost_ns"]) == ("slower_kernel", "gemm", 12 * MS)
    assert "SQ_LDS_BANK_CONFLICT, from 10 to 500" in row["evidence"]
    assert row["command"].startswith("tracedb diff old new")
    assert "gemm takes 12.0 ms longer" in cli("diff", "old", "new", "--format", "markdown").out
    assert not db.explain(run="old", against="new")
    with pytest.raises(TraceDBError, match="is the run that is explained"):
        db.explain(against="new")


def test_against_finds_idle_time_that_no_kernel_shows(db):
    write_gemms(db, "old", 2, 0)
    write_gemms(db, "new", 2, 0, pause=5)
    assert costs(db, against="latest~1") == [("host_bound", "GPU", 55 * MS)]


def test_idle_causes_and_the_critical_path_add_up_in_a_random_run(db):
    draw = random.Random(0).randrange
    with db.recorder() as run:
        for _ in range(150):
            start = draw(1000)
            launch(run, "k", start - draw(-1, 9), start, start + draw(6), f"GPU {draw(2)}", str(draw(3)))
            name = ("cudaStreamSynchronize", "cudaFree", "enumerate(DataLoader)#next")[draw(3)]
            span(run, name, start := draw(1000), start + draw(5))
    for device in (row for row in db.query("device busy") if row["work"] == "all"):
        for view, whole in (("idle_causes", "idle_ns"), ("critical_path", "span_ns")):
            parts = [row["total_ns"] for row in db.query(view) if row["device"] == device["device"]]
            assert len(parts) > 2 and sum(parts) == device[whole]
