"""Passes that run inside another, in synthetic logs of Triton's. Its test_live.py has real ones."""

import pytest

from tests.recorders.dumps.test_mlir import ingested, triton
from tests.recorders.dumps.test_timing import report
from tests.support import picked

DOT, SPECIALIZE = "TritonGPUOptimizeDotOperands", "TritonGPUAutomaticWarpSpecialization"


def before(name, *ops):
    return triton(name, [(op, 1) for op in ("x.first", *ops)], [0, 1])


def failed(name, *ops):
    return before(name, *ops).replace(f"Before {name}", f"After {name} Failed")


def passes(db, *columns):
    return [(name.split()[0], *rest) for name, *rest in picked(db.query("passes"), "pass", *columns)]


def culprit(db, op, removed=False):
    (row,) = db.blame("k", op, removed=removed)
    return row["pass"].split()[0]


@pytest.mark.parametrize("rows", [[1, 2], [3]], ids=["apart", "merged"])
def test_the_pass_that_another_runs_has_neither_its_work_nor_its_time(db, rows):
    """MLIR tells passes apart by their addresses, so two that are made in turn now and then share a row."""
    log = [before(DOT), before("CanonicalizerPass"), before(DOT, "x.a"), before("CanonicalizerPass", "x.a")]
    log += [before("CSEPass", "x.a"), before("Last", "x.a", "x.b")]
    inner = [("  CanonicalizerPass", time) for time in rows]
    ingested(db, *log, report((DOT, 5), ("'any' Pipeline", 9), *inner, (DOT, 6), ("CSEPass", 7), ("Last", 8)))
    assert passes(db, "depth", "changed", "self_ns") == [
        (DOT, 0, 1, 5_000_000),
        ("CanonicalizerPass", 1, None, None),
        (DOT, 0, 0, 6_000_000),
        ("CanonicalizerPass", 1, None, None),
        ("CSEPass", 0, 1, 7_000_000),
        ("Last", 0, None, 8_000_000),
    ]
    assert (culprit(db, "x.a"), culprit(db, "x.b")) == (DOT, "CSEPass")


def test_only_the_first_canonicalizer_is_inside(db):
    ingested(db, before(DOT), before("CanonicalizerPass"), before("CanonicalizerPass"), before("Last", "x.a"))
    assert passes(db, "depth") == [(DOT, 0), ("CanonicalizerPass", 1), ("CanonicalizerPass", 0), ("Last", 0)]


def test_a_pipeline_inside_a_pass_is_blamed_for_all_but_what_follows_its_last_pass(db):
    names = [SPECIALIZE, "A", "NVWSLowerAref", "NVWSAssignStagePhase", "B", "TritonGPUPipeline"]
    ops = [f"x.op{n}" for n in range(5)]
    ingested(db, *(before(name, *ops[:n]) for n, name in enumerate(names)))
    assert passes(db, "depth") == list(zip(names, [0, 1, 1, 2, 1, 0], strict=True))
    assert [culprit(db, op) for op in ops] == [SPECIALIZE, "A", "NVWSLowerAref", "NVWSLowerAref", SPECIALIZE]


def test_an_op_that_lives_only_inside_a_pass_is_blamed_both_ways(db):
    ingested(db, before(SPECIALIZE), before("A", "x.early"), before("B", "x.late"), before("TritonGPUPipeline"))
    assert [culprit(db, "x.early", removed) for removed in (False, True)] == [SPECIALIZE, "A"]
    assert [culprit(db, "x.late", removed) for removed in (False, True)] == ["A", SPECIALIZE]


@pytest.mark.parametrize("failures", [["B", SPECIALIZE], [SPECIALIZE], []], ids=["inner", "outer", "crash"])
def test_a_failure_keeps_each_pass_once_and_the_work_before_it(db, failures):
    ingested(db, before(SPECIALIZE), before("A"), before("B", "x.a"), *(failed(name, "x.a") for name in failures))
    assert passes(db, "depth") == [(SPECIALIZE, 0), ("A", 1), ("B", 1)]
    assert {row["pass"].split()[0] for row in db.query("passes") if row["error"]} == set(failures)
    assert culprit(db, "x.a") == "A"


def test_a_pass_that_is_not_registered_has_its_name_and_time(db):
    name = "(anonymous namespace)::Verify"
    log = before(name).replace(": p", f": unknown<{name}>") + before("Last")
    ingested(db, log, report((name, 1), ("Last", 2)))
    assert picked(db.query("passes"), "pass", "self_ns") == [("Verify", 1_000_000), ("Last (p)", 2_000_000)]
