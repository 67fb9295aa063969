import os
from contextlib import closing

import pytest

from tests.query.known import SUBJECT_OF
from tests.synthetic import write_known_run
from tracedb import SQLError, TraceDBError
from tracedb.query.duckdb_engine import DuckDBEngine
from tracedb.store import file, schema, timeline_writer


@pytest.fixture
def duck(known):
    with (
        closing(file.open_for_reading(known.path)) as source,
        closing(DuckDBEngine(source, known.path, known.catalogue)) as engine,
    ):
        yield engine


def test_duckdb_sees_every_table_as_sqlite_does(known, twins, monkeypatch):
    with monkeypatch.context() as patch, known.recorder() as run:
        patch.setattr(timeline_writer, "_SPANS_WORTH_STORING", 1)
        kernel = run.kernel('é "\\ \n\t😀', source="", binary=b"", estimates=(2**63 - 1, -(2**63), None))
        run.metric(run.launch(kernel, "GPU"), "m", 0.1 + 0.2)
        run.launch(kernel, "GPU", 0, 9)
    databases = [known, *dict.fromkeys(map(twins, SUBJECT_OF))]
    for table in schema.TABLES:
        sql = f'SELECT * FROM "{table}"'
        db = next(db for db in databases if db.sql(sql, engine="sqlite"))
        assert sorted(db.sql(sql, engine="sqlite").rows, key=repr) == sorted(db.sql(sql).rows, key=repr), table


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT kernel, median(dur_ns) FROM launches GROUP BY ALL ORDER BY 1", [("matmul_a", 200), ("relu", 50)]),
        ("FROM launches SELECT launch_id QUALIFY row_number() OVER (ORDER BY start_ns DESC) = 1", [(4,)]),
        ("PIVOT (SELECT category FROM events) ON category USING count(*)", [(1, 2, 4)]),
        ("SELECT max(COLUMNS('.*_ns')) FROM marker", [(900, None)]),
        ("SELECT count(*) FROM query_table('mar' || 'kers')", [(3,)]),
        ("SELECT column_type FROM (DESCRIBE kernel_stats) WHERE column_name = 'total_ns'", [("BIGINT",)]),
        ("SELECT count(*) FROM (SHOW TABLES) WHERE name IN ('bank_conflicts', 'ir_edge')", [(2,)]),
        ("SELECT count(*) OVER (PARTITION BY (SELECT max(id) FROM device WHERE id = r.id)) FROM run r", [(1,)]),
        ("SELECT count FROM (SUMMARIZE marker) LIMIT 1", [(3,)]),
    ],
)
def test_it_is_real_duckdb(known, sql, expected):
    assert known.sql(sql).rows == expected


def test_only_the_needed_tables_and_columns_are_loaded(duck):
    assert duck.run("SELECT sum(dur_ns) FROM event WHERE category = ?", ["kernel"]).rows == [(450,)]
    assert {name: have.columns for name, have in duck.tables.loaded.items()} == {"event": {"dur_ns", "category"}}
    assert duck.run("SELECT count(*) FROM kernel_sources").rows == [(3,)]
    assert (
        "content" not in duck.tables.loaded or duck.tables.loaded["content"].columns == {"hash"}
    ) and "ir_node" not in duck.tables.loaded


def test_a_gap_in_the_plan_costs_time_but_not_the_answer(duck, monkeypatch):
    needs = duck.tables.needs
    monkeypatch.setattr(duck.tables, "needs", lambda *given: needs(*given) and {"event": {"id"}})
    assert duck.run("SELECT sum(dur_ns) FROM launches").rows == [(450,)]


def test_an_open_database_sees_new_runs(known):
    assert known.sql("SELECT count(*) FROM launches").rows == [(4,)]
    write_known_run(known, "second")
    assert known.sql("SELECT count(*) FROM launches").rows == [(8,)]


@pytest.mark.parametrize(
    ("sql", "complaint"),
    [
        ("SELECT * FROM launchs", r'(?s)^Catalog Error: .*Did you mean "launch.*LINE 1: SELECT \* FROM launchs'),
        ("SELECT dur_n FROM launches", r'(?s)^Binder Error: .*"dur_ns"'),
        ("SELEC 1", "^Parser Error"),
    ],
)
def test_errors_are_duckdbs_own(known, sql, complaint):
    with pytest.raises(SQLError, match=complaint):
        known.sql(sql)


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_neither_engine_can_change_anything(known, engine):
    before = known.path.read_bytes()
    for sql in (
        "DELETE FROM run",
        "WITH x AS (SELECT 1) UPDATE run SET name = 'x'",
        "DROP VIEW runs",
        "CREATE TABLE t (x INT)",
        "SELECT 1; DELETE FROM run",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "PRAGMA user_version = 5",
        "PRAGMA writable_schema = ON",
        "UPDATE sqlite_master SET sql = ''",
        "COPY (SELECT 1) TO 'trace.db'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO 'trace.db'",
        "/**/ EXPLAIN (ANALYZE) DELETE FROM copies.run",
        "SET enable_external_access = true",
    ):
        with pytest.raises(TraceDBError):
            known.sql(sql, engine=engine)
    assert known.path.read_bytes() == before and os.listdir() == ["trace.db"]
    assert known.sql("SELECT count(*) FROM runs", engine=engine).rows == [(1,)]


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_repeated_column_names_lose_no_value(known, engine):
    assert list(known.sql("SELECT 1 AS a, 2 AS a", engine=engine)) == [{"a": 1, "a_1": 2}]
