"""DuckDB gets a copy of only the runs that a statement can depend on, and answers as it would with all of them."""

from contextlib import closing

import pytest

import tracedb
from tests.synthetic import write_known_run
from tracedb.query import duckdb_engine
from tracedb.query.catalogue import Catalogue
from tracedb.query.duckdb_engine import DuckDBEngine
from tracedb.store import file

ALL = None
# fmt: off
STATEMENTS = {
    "SELECT kernel, sum(dur_ns) FROM launches WHERE run_id = 2 GROUP BY ALL": {2},
    "FROM launches l WHERE L.Run = 'c' AND dur_ns > 60": {3},
    "FROM launches WHERE run LIKE 'a%' OR run_id > 2": {1, 3},
    "FROM launches WHERE dur_ns > ? AND run_id = ?": {2},
    "FROM launches WHERE run_id = 9": set(),
    "FROM launches WHERE run_id = (SELECT max(run_id) FROM runs)": {3},
    "FROM launches WHERE run_id IN (SELECT id FROM run WHERE name <> 'a')": {2, 3},
    "FROM kernel_sources WHERE run_id = 2": {2},
    "SELECT cycle FROM packet JOIN launch l ON l.id = launch_id WHERE run_id = 2": {2},
    "SELECT l.n FROM launches l JOIN runs r USING (run_id) WHERE r.run = 'b'": {2},
    "SELECT l.n FROM run r, launch l WHERE r.id = l.run_id AND r.name = 'b'": {2},
    "FROM kernels k LEFT JOIN launches USING (kernel_id) WHERE k.run_id = 2": {2},
    "FROM launches a JOIN launches b USING (kernel) WHERE a.run_id = 1 AND b.run_id = 3": {1, 3},
    "SELECT n FROM launches WHERE run_id = 1 UNION ALL SELECT n FROM markers WHERE run_id = 2": {1, 2},
    "WITH top AS (SELECT kernel_id FROM launches WHERE run_id = 3) FROM top JOIN rewrites USING (kernel_id)": {3},
    "FROM (FROM launches WHERE run_id = 3) l JOIN kernels k ON k.kernel_id = l.kernel_id": {3},
    "FROM launches": ALL,
    "SELECT launches FROM runs": ALL,
    "SELECT r.launches FROM runs r, launches l WHERE l.run_id = 1": ALL,
    "FROM launches WHERE run_id = 2 OR dur_ns = 50": ALL,
    "FROM launches WHERE run_id = (SELECT min(run_id) FROM runs WHERE launches > 0)": ALL,
    "FROM launches WHERE run_id = (SELECT max(run_id) FROM launches WHERE run_id < 3)": ALL,
    "FROM launches a JOIN launches b USING (kernel) WHERE a.run_id = 1": ALL,
    "FROM launches a JOIN kernels k ON k.kernel_id = a.launch_id WHERE a.run_id = 1": ALL,
    "FROM launches a JOIN launches b ON a.run_id = b.run_id - 1 WHERE a.run_id = 1": ALL,
    "FROM kernels k LEFT JOIN launches l ON l.kernel_id = k.kernel_id AND k.run_id = 2": ALL,
    "FROM kernels k LEFT JOIN launches l ON l.kernel_id = k.kernel_id AND l.run_id = 2": ALL,
    "FROM kernels k LEFT JOIN launches l USING (kernel) WHERE k.run_id = 1 AND coalesce(l.run_id, 2) = 2": ALL,
    "FROM kernels k ANTI JOIN launches l USING (kernel) WHERE k.run_id = 1": ALL,
    "FROM (SELECT *, count(*) OVER () FROM launches) WHERE run_id = 2": ALL,
    "FROM launches l(run_id, run) WHERE run_id = 'b'": ALL,
    "WITH launches AS (SELECT 2 AS run_id, n FROM main.launches) FROM launches WHERE run_id = 2": ALL,
    "WITH x AS (SELECT kernel_id + 3 AS kernel_id FROM kernels WHERE run_id = 1) FROM x JOIN kernels USING (kernel_id)":
        ALL,
    "SELECT (SELECT count(*) FROM launches), n FROM launches WHERE run_id = 2": ALL,
    "SELECT count(*) FROM query_table('laun' || 'ches'), kernels k WHERE k.run_id = 2": ALL,
}
# fmt: on


@pytest.fixture(scope="module")
def engines(made_once):
    def write(folder):
        with tracedb.open(folder / "trace.db") as db:
            for name in "abc":
                write_known_run(db, name)

    path = made_once("three runs", write) / "trace.db"
    with closing(file.open_for_reading(path)) as source:
        yield [DuckDBEngine(source, path, Catalogue(built_in_only=True)) for _ in range(2)]


@pytest.mark.parametrize("sql", STATEMENTS)
def test_only_the_runs_that_matter_are_copied(engines, monkeypatch, sql):
    (sparing, whole), parameters = engines, [60, 2][: sql.count("?")]
    sparing.tables.loaded.clear()
    rows = sparing.run(sql, parameters).rows
    assert all(have.run_ids == STATEMENTS[sql] for name, have in sparing.tables.loaded.items() if name != "run")
    assert sparing.tables.loaded.keys() - {"run"} and (rows or STATEMENTS[sql] == set())
    monkeypatch.setattr(duckdb_engine, "runs_read", lambda *_: None)
    assert sorted(rows, key=repr) == sorted(whole.run(sql, parameters).rows, key=repr)
