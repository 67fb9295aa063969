from pathlib import Path

import pytest

import tracedb
from tests.support import DATA, required
from tests.synthetic import write_known_run
from tracedb.web import budget


@pytest.mark.parametrize(
    ("path", "sections"),
    [
        ("ttnn/device_log/wormhole", ["overview"]),
        ("ttnn/perf/bh_p100_dlv3.csv.xz", ["overview", "timeline", "kernels", "memory"]),
        ("ttnn/reports/attn_conv_p150_schema2", ["overview", "memory"]),
        ("nvidia/ncu_gui_transposed.csv", ["overview", "kernels"]),
        ("kineto/bert_h100.json.gz", ["overview", "timeline", "source", "kernels", "memory"]),
    ],
)
def test_only_sections_with_data_are_there(db, path, sections):
    db.ingest(required(DATA / path))
    assert tracedb.write_report(db, "run.html").sections == sections


@pytest.mark.parametrize(
    ("options", "status"),
    [(["--run", "x"], 1), (["--against", "x"], 1), (["--kernel", "x9"], 1), (["--between", "x"], 1)],
)
def test_a_mistake_leaves_the_old_file(known, cli, options, status):
    Path("run.html").write_text("old")
    assert cli("report", "-o", "run.html", *options).status == status
    assert Path("run.html").read_text() == "old"


def test_the_database_is_never_the_output(known, cli):
    assert cli("report", "-o", "trace.db").status == 2
    assert len(known.runs()) == 1


def test_graphviz_is_carried_only_where_there_is_a_graph(known):
    tracedb.write_report(known, "passes.html")
    with known.recorder() as run:
        run.launch(run.kernel("k"), "GPU", 0, 9)
    tracedb.write_report(known, "none.html")
    assert ['id="part-graphviz"' in Path(name).read_text() for name in ("passes.html", "none.html")] == [True, False]


def test_each_limit_that_is_reached_is_named(known, monkeypatch):
    assert tracedb.write_report(known, "run.html").left_out == []
    monkeypatch.setattr(budget, "USUAL", budget.Budget(events=4, markers=2, kernel_rows=1, kernel_pages=1, pass_work=0))
    said = " ".join(tracedb.write_report(known, "run.html").left_out)
    kernels, compilations = len(known.query("kernels")), len(known.query("compilations"))
    for phrase in (
        "4 of 7 events",
        "3 markers, all shorter than",
        f"first 1 of {kernels} rows",
        f"1 of {kernels} kernels",
        f"0 of {compilations} compilations",
    ):
        assert phrase in said


def test_the_baseline_can_be_in_another_database(known):
    with tracedb.open("other.db") as other:
        write_known_run(other, "synthetic-other")
    for reference in ("other.db", "other.db:synthetic-other"):
        assert "diff" in tracedb.write_report(known, "run.html", against=reference).sections
