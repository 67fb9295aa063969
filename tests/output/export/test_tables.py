"""The DuckDB and Parquet exports."""

import csv
import io
import json
import os
import resource
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import duckdb
import pytest

import tracedb
from tests.query.known import write_own_runs
from tests.support import DATA, ROOT, TRACEDB, required, required_tool, run
from tests.synthetic import write_known_run
from tracedb import TraceDBError
from tracedb.output.export import export, parquet
from tracedb.query import by_operation, run_tables
from tracedb.query.catalogue import Catalogue
from tracedb.store import schema, timeline_writer


def bag(rows):
    return Counter(map(repr, rows))


def everything(db):
    return [*schema.TABLES, *db.catalogue.views]


def read(name, columns="*", folder="fleet"):
    return duckdb.sql(f"SELECT {columns} FROM read_parquet('{folder}/*/{name}.parquet', hive_partitioning = false)")


def one_launch(db, name, conflicts):
    with db.recorder(name) as run:
        run.counters(run.launch(run.kernel("k"), "GPU"), {"SQ_LDS_BANK_CONFLICT": conflicts})


@pytest.fixture
def few_views(monkeypatch):
    """Most of a small Parquet export's time goes to planning views, and some tests read only one."""
    catalogue = Catalogue(built_in_only=True)
    catalogue.views = {view.name: view for view in catalogue.needed_by(["bank_conflicts"])}
    monkeypatch.setattr(parquet, "Catalogue", lambda **_: catalogue)


@pytest.fixture(scope="module")
def fleet(made_once):
    """Two databases with overlapping ids and the same rows, exported to one folder."""

    def make(folder):
        with tracedb.open(folder / "a.db") as a, tracedb.open(folder / "b.db") as b:
            one_launch(a, "early", 1)
            for db in (a, b):
                write_known_run(db, f"synthetic-{db.path.stem}")
                export(db, "parquet", folder / "fleet")

    folder = made_once("exported fleet", make)
    with tracedb.open(folder / "a.db") as a, tracedb.open(folder / "b.db") as b:
        yield folder / "fleet", a, b


@pytest.mark.full
def test_the_duckdb_file_gives_the_same_rows_as_sql_for_every_table_and_view(db, gemm_profile, monkeypatch):
    monkeypatch.setattr(timeline_writer, "_SPANS_WORTH_STORING", 1)
    db.ingest(gemm_profile)
    write_known_run(db)
    write_own_runs(db)
    db.ingest(required(DATA / "kineto" / "bert_h100.json.gz"))
    Path("out").mkdir()
    export(db, "duckdb", "out/out.duckdb")
    with duckdb.connect("out/out.duckdb", read_only=True) as native:
        for name in everything(db):
            theirs = native.sql(f'FROM "{name}"')
            rows = bag(theirs.fetchall())
            for engine in ("duckdb", "sqlite"):
                ours = db.sql(f'SELECT * FROM "{name}"', engine=engine)
                assert rows and (tuple(theirs.columns), rows) == (ours.columns, bag(ours.rows)), name
    assert os.listdir("out") == ["out.duckdb"]


@pytest.mark.full
def test_one_run_can_be_exported_with_just_what_it_uses(db, monkeypatch):
    write_known_run(db, "synthetic-before")
    write_known_run(db)
    with db.recorder("after") as run:
        run.launch(run.kernel("other", source="only this run has this text"), "GPU", 0, 9)
    monkeypatch.setattr(run_tables, "_ROWS_PER_BATCH", 2)
    export(db, "duckdb", "it's.csv", run="synthetic-known")
    os.rename("it's.csv", "renamed.duckdb")
    with duckdb.connect("renamed.duckdb", read_only=True) as native, tracedb.open("alone.db") as alone:
        write_known_run(alone)
        for name in schema.TABLES:
            count = f'SELECT count(*) FROM "{name}"'
            assert native.sql(count).fetchall() == alone.sql(count, engine="sqlite").rows, name
        for name in db.catalogue.views:
            ours = db.sql(f"SELECT * FROM {name} WHERE run_id = 2", engine="sqlite")
            assert bag(native.sql(f"FROM {name}").fetchall()) == bag(ours.rows), name
        comment = "SELECT comment FROM duckdb_columns() WHERE table_name = 'launches' AND column_name = 'kernel_id'"
        assert native.sql(comment).fetchall() == [("the kernel's id",)]


@pytest.mark.full
def test_the_users_views_come_along_and_a_broken_one_is_named(known, cli):
    Path("views").mkdir()
    Path("views/long.sql").write_text("SELECT max(dur_ns) FROM launches")
    Path("views/broken.sql").write_text("SELECT nothing FROM launches")
    done = cli("export", "--to", "duckdb", "-o", "out.duckdb", "--views", "views")
    assert (done.status, done.out) == (0, "") and "broken.sql cannot be run" in done.err
    with duckdb.connect("out.duckdb", read_only=True) as native:
        assert native.sql("FROM long").fetchall() == [(200,)]


@pytest.mark.full
def test_parquet_has_every_views_rows_but_for_their_ids(fleet):
    folder, *databases = fleet
    for name, view in databases[0].catalogue.views.items():
        columns = ", ".join(f'"{column}"' for column in view.columns if not column.endswith("_id"))
        ours = [row for db in databases for row in db.sql(f"SELECT {columns} FROM {name}", engine="sqlite").rows]
        assert bag(read(name, columns, folder).fetchall()) == bag(ours), name


@pytest.mark.full
def test_ids_from_two_databases_do_not_collide_and_still_join(fleet):
    folder, *databases = fleet
    for name, table in schema.TABLES.items():
        if table is schema.runs.content:
            continue
        keys = read(name, ", ".join(f'"{column}"' for column in table.key), folder).fetchall()
        assert len(set(keys)) == sum(
            db.sql(f'SELECT count(*) FROM "{name}"', engine="sqlite").rows[0][0] for db in databases
        )
        for column in table.columns.values():
            if target := schema.TABLES.get(column.refers_to):
                links = set(read(name, f'"{column.name}"', folder).fetchall()) - {(None,)}
                assert links <= set(read(target.name, target.key[0], folder).fetchall()), column
    partitions = {int(path.name.removeprefix("run_id=")) for path in folder.iterdir()}
    assert partitions == {run_id for (run_id,) in read("runs", "run_id", folder).fetchall()}


@pytest.mark.full
def test_only_new_runs_are_added(db, cli, gemm_profile, few_views):
    db.ingest(gemm_profile, name="gemm")
    assert "Wrote 1 run (gemm)" in cli("export", "--to", "parquet", "-o", "fleet").err
    before = {path: path.stat().st_mtime_ns for path in Path("fleet").rglob("*")}
    db.rename("gemm", "renamed")
    one_launch(db, "api", 5)
    done = cli("export", "--to", "parquet", "-o", "fleet")
    assert "Already in fleet: renamed." in done.err and "Wrote 1 run (api)" in done.err
    assert before == {path: path.stat().st_mtime_ns for path in before}

    shutil.copy("trace.db", "copy.db")
    with tracedb.open("other.db") as other, tracedb.open("copy.db") as copy:
        one_launch(other, "api", 6)  # the same name, and mostly the same second
        other.ingest(gemm_profile)
        assert [run.name for run in export(other, "parquet", "fleet").runs] == ["api"]
        assert export(copy, "parquet", "fleet").runs == []
    assert sorted(read("bank_conflicts", "run, conflicts").fetchall()) == [("api", 5), ("api", 6), ("gemm", 0)]


@pytest.mark.full
def test_buffers_at_every_operation_are_left_out_past_a_limit_and_can_be_added(db, monkeypatch):
    db.ingest(required(DATA / "ttnn" / "reports" / "attn_conv_p150_schema35"))
    catalogue = Catalogue(built_in_only=True)
    five = [name for name, view in catalogue.views.items() if "fullest" in view.tags]
    catalogue.views = {view.name: view for view in catalogue.needed_by([*five, "allocations"])}
    monkeypatch.setattr(parquet, "Catalogue", lambda **_: catalogue)
    monkeypatch.setattr(parquet, "_MOST_LIVE_BUFFERS", 10)
    monkeypatch.setattr(by_operation, "_OPERATIONS_AT_ONCE", len(db.query("operations")) // 3)
    (warning,) = export(db, "parquet", "fleet").warnings
    written = {path.stem for path in Path("fleet").glob("*/*")}
    assert "--every-operation" in warning and "allocations" in written and written.isdisjoint(five)
    assert [len(export(db, "parquet", "fleet", every_operation=asked).runs) for asked in (False, True, True)] == [
        0,
        1,
        0,
    ]
    for name in five:
        columns = ", ".join(f'"{column}"' for column in catalogue.views[name].columns if not column.endswith("_id"))
        rows = db.sql(f"SELECT {columns} FROM {name}", engine="sqlite").rows
        assert rows and bag(read(name, columns).fetchall()) == bag(rows), name


@pytest.mark.full
def test_exports_at_the_same_time_write_each_run_once(db):
    one_launch(db, "only", 5)
    command = [*TRACEDB, "export", "--to", "parquet", "-o", "fleet"]
    assert [process.wait() for process in [subprocess.Popen(command) for _ in range(3)]] == [0, 0, 0]
    assert len(os.listdir("fleet")) == 1 and read("bank_conflicts", "conflicts").fetchall() == [(5,)]


@pytest.mark.parametrize("to", ["duckdb", "parquet", "perfetto"])
def test_a_write_that_fails_leaves_the_old_output(known, to):
    Path("out").mkdir() if to == "parquet" else Path("out").write_text("old")
    done = run(
        [*TRACEDB, "export", "--to", to, "-o", "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert done.status == 2 and done.err.startswith("error: cannot write out: ") and done.err.count("\n") == 1
    assert sorted(os.listdir()) == ["out", "trace.db"]
    assert os.listdir("out") == [] if to == "parquet" else Path("out").read_text() == "old"


@pytest.mark.parametrize(
    ("to", "path", "run", "complaint"),
    [
        ("duckdb", "trace.db", None, "is a tracedb database"),
        ("perfetto", "trace.db", None, "is a tracedb database"),
        ("parquet", "trace.db", None, "is a file"),
        ("duckdb", ".", None, "is a folder"),
        ("duckdb", "open.duckdb", None, "holds changes to the old file"),
        ("parquet", "fleet", "synthetic-knwon", 'Did you mean "synthetic-known"'),
        ("perfetto", "out", "all", "shows one run"),
        ("csv", "out", None, "the formats are"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(known, to, path, run, complaint):
    Path("open.duckdb.wal").touch()
    before = known.path.read_bytes()
    with pytest.raises(TraceDBError, match=complaint):
        export(known, to, path, run=run)
    assert sorted(os.listdir()) == ["open.duckdb.wal", "trace.db"] and known.path.read_bytes() == before


def test_csv_cells_that_a_spreadsheet_would_run_stay_text(db, cli):
    names = ["=1+1", "+x", "-x", "@SUM(A1)", "\t=x", "\r=x", "\n=x", "\uff1dx"]
    with db.recorder() as run:
        for name in names:
            run.kernel(name)
    sql = 'SELECT kernel AS "=a", -1 AS n FROM kernels ORDER BY kernel_id'
    cells = list(csv.reader(io.StringIO(cli("sql", sql, "--engine", "sqlite", "--format", "csv").out, newline="")))
    assert cells == [["'=a", "n"], *([f"'{name}", "-1"] for name in names)]


@pytest.mark.full
def test_an_older_stock_shell_gives_the_same_rows_for_every_view(known):
    export(known, "duckdb", "out.duckdb")
    shell = required(ROOT / ".venv" / "readers" / "bin" / "duckdb")
    for name in known.catalogue.views:
        done = run([shell, "-readonly", "-json", "out.duckdb", f"FROM {name}"])
        assert done.status == 0, done.err
        assert bag(json.loads(done.out)) == bag(known.sql(f"SELECT * FROM {name}", engine="sqlite")), name


@pytest.mark.full
def test_spark_finds_the_same_bank_conflicts_in_two_databases():
    required(DATA), required(ROOT / ".venv" / "readers"), required_tool("java")
    done = run([sys.executable, ROOT / "scripts" / "maintenance" / "check_spark.py"])
    assert done.status == 0 and "of 4 runs from 2 databases" in done.out, done.err
