"""The parts behind the pass browser and the diff, on synthetic runs."""

from contextlib import closing

import pytest

from tracedb import TextChange
from tracedb.analysis.diff.sides import Member
from tracedb.errors import NoMatchError
from tracedb.query.catalogue import Catalogue
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store import file
from tracedb.store.runs import find_run
from tracedb.web.parts import comparison, compilations, passes
from tracedb.web.parts.reader import Baseline, Reader


@pytest.fixture
def reader(db):
    """Run b against run a. In each, a candidate and two kernels have one name, and the ids of b are 4 to 6."""
    for name in "ab":
        with db.recorder(name) as run:
            for n in range(3):
                kernel = run.kernel("E_4", source=f"{name}{n}", candidate=n == 0, labels=[f"label{n}"], identity=n)
                text = TextChange("kept\nold", f"kept\nnew{n}")
                run.compiler_pass(run.compilation("E_4", kernel=kernel), "fold", text=text)
    with closing(file.open_for_reading(db.path)) as connection:
        engine = SQLiteEngine(connection, Catalogue(built_in_only=True))
        a, b = (find_run(connection, name) for name in "ab")
        yield Reader(db.path, engine, b, baseline=Baseline(Member(engine, a), "a"))


def test_namesakes_are_numbered_as_show_numbers_them(db, reader):
    rows = compilations.listed_compilations(reader)
    assert [(row["compilation"], row["label"], row["kind"]) for row in rows] == [
        ("E_4#1", "label1", "kernel"),
        ("E_4#2", "label2", "kernel"),
        ("E_4 (candidate 1)", "label0", "candidate"),
    ]
    assert str(db.show("E_4#2", "source", run="b")).strip() == "b2"
    assert passes.outline(reader, rows[1]["compilation_id"])["origin"]["compilation"] == "E_4#2"


def test_a_diff_numbers_kernels_of_one_name_as_their_own_run_does(reader):
    table = comparison.whole_comparison(reader)["kernels"]
    columns = [table["columns"].index(name) for name in ("kernel", "b_kernel_id")]
    assert sorted([row[n] for n in columns] for row in table["rows"]) == [["E_4#1", 5], ["E_4#2", 6]]


def test_a_search_finds_only_lines_that_changed(reader):
    assert [passes.changes(reader, 5, q) for q in ("OLD", "new1", "kept", "new2")] == [[0], [0], [], []]


def test_an_id_of_another_run_gives_none_of_its_data(reader):
    assert [compilations.kernel_compilation(reader, kernel_id) for kernel_id in (2, 5)] == [None, 5]
    assert [len(compilations.pass_places(reader, pass_id)["rows"]) for pass_id in (2, 5)] == [0, 3]
    assert comparison.served_source(reader, a_kernel_id=2) == {"a": "a1", "b": ""}
    for ask in (
        lambda: passes.outline(reader, 2),
        lambda: passes.pass_ir(reader, 5, seq=1),
        lambda: comparison.served_source(reader, a_kernel_id=5),
        lambda: comparison.served_divergence(reader, b_kernel_id=2),
    ):
        with pytest.raises(NoMatchError, match="has no"):
            ask()


def test_opening_every_compilation_takes_work_in_proportion_to_their_number(db):
    def instructions(count):
        with db.recorder(f"synthetic-{count}") as run:
            for n in range(count):
                kernel = run.kernel("E_4", source="one file", identity=n)
                run.compiler_pass(run.compilation("E_4", kernel=kernel), "fold", text=TextChange("old", "new"))
        with closing(file.open_for_reading(db.path)) as connection:
            engine, ticks = SQLiteEngine(connection, Catalogue(built_in_only=True)), []
            reader = Reader(db.path, engine, find_run(connection, f"synthetic-{count}"))
            connection.set_progress_handler(lambda: ticks.append(None), 10)
            for one in reader.compilations.values():
                assert compilations.kernel_compilation(reader, one.kernel_id) == one.id
                passes.outline(reader, one.id)
            return len(ticks)

    assert instructions(10) * 12 > instructions(100)
