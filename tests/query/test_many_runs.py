"""A question about one run costs the same however many others the file holds."""

import re

import pytest

import tracedb
from tests.query.known import SUBJECTS
from tests.synthetic import write_known_run
from tracedb.query import names
from tracedb.query.sqlite_engine import SQLiteEngine

# Those that the known run can answer.
VIEWS = sorted(view for subject in SUBJECTS if not hasattr(subject, "write_run") for view in subject.ROWS)
QUESTIONS = {
    "the whole run": lambda db, view: db.query(view, run=2),
    "an interval": lambda db, view: db.query(view, run=2, between=["step", "done"]),
    "a kernel": lambda db, view: db.query(f"matmul_a {view}", run=2),
}


@pytest.fixture(scope="module")
def databases(made_once):
    """With 3 runs and with 9. The run that is asked about has neighbours on both sides in each."""

    def write(folder):
        with tracedb.open(folder / "many.db") as db:
            for n in range(9):
                write_known_run(db, f"synthetic-{n}")
                if n == 2:
                    (folder / "few.db").write_bytes(db.path.read_bytes())

    folder = made_once("many runs", write)
    with tracedb.open(folder / "few.db") as few, tracedb.open(folder / "many.db") as many:
        yield few, many


def steps_to_answer(db, question, view):
    """SQLite's own count of its work; None where the view does not take that question."""
    steps = []
    with db._reading() as connection:
        connection.set_progress_handler(lambda: steps.append(None), 1)
    try:
        QUESTIONS[question](db, view)
    except tracedb.TraceDBError as error:
        assert question != "the whole run" and re.search("does not apply|cannot be narrowed", str(error))
        return None
    return len(steps)


@pytest.mark.parametrize("view", VIEWS)
def test_other_runs_add_no_steps_and_no_plan_scans_a_table(databases, monkeypatch, view):
    selecting, plans = SQLiteEngine.selecting, []

    def explained(engine, sql, parameters=()):
        if sql.startswith("SELECT"):
            plans.extend(row[3] for row in engine.connection.execute(f"EXPLAIN QUERY PLAN {sql}", parameters))
        return selecting(engine, sql, parameters)

    monkeypatch.setattr(SQLiteEngine, "selecting", explained)
    for question in QUESTIONS:
        if few := steps_to_answer(databases[0], question, view):
            # Finding the run lists their names, at four steps each.
            assert steps_to_answer(databases[1], question, view) <= few + 4 * (9 - 3), question
    # A narrowed table is named main.TABLE. Any other goes by its alias, and is left to the count of steps.
    whole = [step for step in plans if re.match(r"SCAN main\.|SEARCH main\..* AUTOMATIC", step)]
    assert any("main." in step for step in plans) and whole == []


def test_old_runs_are_searched_for_a_name_only_where_the_recent_ones_cannot_answer(db, monkeypatch):
    monkeypatch.setattr(names, "RECENT_RUNS", 2)
    for n in range(4):
        with db.recorder(f"run-{n}") as run:
            launch = run.launch(run.kernel("k"), "GPU", 0, 10 + n)
            run.launch(run.kernel("only_old" if n == 0 else "only_old_and_more"), "GPU", 20, 30)
            if n == 0:
                run.counters(launch, {"WAVES": 7})
                run.marker("old step", 0)
    newest = db.query("k launches")
    assert newest.column("dur_ns") == [13] and "runs were searched" in newest.notes[-1]
    for result in (db.query("k PMC"), db.query("k launches", between="old step"), db.query("only_old launches")):
        assert result.column("run") == ["run-0"] and "runs were searched" not in " ".join(result.notes)
    assert len(db.query("k history")) == len(db.query("k launches", run="all")) == 4
