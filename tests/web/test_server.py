import json
import os
import socket
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.sshd import sshd
from tests.synthetic import write_known_run
from tests.web.serving import serving
from tracedb.store import file

# It reads a table for ever, and so keeps the file's lock.
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i + run.id) FROM run, n"


@pytest.fixture(autouse=True)
def no_display(monkeypatch, tmp_path):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSH_CONNECTION", "set")


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never happened")


def is_being_read(path):
    with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as connection:
        try:
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            return True
    return False


def error_of(answer):
    return answer[0], json.loads(answer[1])["error"]


def test_the_api_gives_what_the_commands_print_and_only_with_the_token(known, cli):
    with serving() as server:
        assert server.url == f"http://127.0.0.1:{server.port}/?token={server.token}" and len(server.token) >= 32
        assert server.get("/api/runs") == (200, cli("runs", "--format", "json").out)
        asked = {"phrase": "top kernels", "run": "latest"}
        assert server.get("/api/query", **asked) == (200, cli("query", "top kernels", "--format", "json").out)
        narrowed = cli("query", "launches", "--between", "step#1", "step#2", "--top", "1", "--format", "csv").out
        assert server.get("/api/query", phrase="launches", between=["step#1", "step#2"], top=1, format="csv")[1] == (
            narrowed
        )
        assert error_of(server.get("/api/query", phrase="kernels", run="nothing"))[0] == 404
        for wrong in ({}, {"phrase": "kernels", "top": "x"}, {"phrase": "kernels", "db": "x"}, {"sql": "SELECT 1"}):
            assert error_of(server.get("/api/query", **wrong))[0] == 400

        for path in ("/", "/api/runs", "/api/parts/overview", "/libraries/Plotly", "/nothing"):
            assert {server.get(path, token=token)[0] for token in ("", "é", server.token[:-1])} == {403}
        statuses = [server.get("/", {"Host": host})[0] for host in ("localhost:9", "example.invalid", "127.0.0.1.x")]
        assert statuses == [200, 400, 400]
        said = server.stop()
    assert server.process.returncode == 0 and f"ssh -L {server.port}:127.0.0.1:{server.port} -N " in said
    assert len(said.splitlines()) == 2


@pytest.mark.full
def test_no_request_reads_a_file_or_changes_a_run(known):
    Path("own.sql").write_text("SELECT 'private' AS word")
    Path("own.csv").write_text("word\nprivate\n")
    # A worker that imported from the user's folder would run this.
    Path("runpy.py").write_text("open('imported', 'w')")
    Path("anyio.py").write_text("open('imported', 'w')")
    before = known.path.read_bytes()
    with serving() as server:
        answers = [server.get("/api/query", phrase=name) for name in ("own.sql", str(Path("own.sql").resolve()))]
        answers += [server.get("/api/query", phrase="kernels", run=f"{known.path}:latest")]
        answers += [server.get(path) for path in ("/libraries/..%2Fown.csv", "/own.csv", "/api/parts/..%2Fown.csv")]
        statements = ["FROM 'own.csv'", "SELECT * FROM read_text('own.csv')", "COPY run TO 'out.csv'"]
        statements += ["DELETE FROM run", "ATTACH 'out.db' AS x", "VACUUM INTO 'out.db'", "SELECT 1; DROP TABLE run"]
        for engine in ("duckdb", "sqlite"):
            answers += [server.get("/api/sql", sql=sql, engine=engine) for sql in statements]
    assert [answer for answer in answers if answer[0] not in (400, 404) or "private" in answer[1]] == []
    assert known.path.read_bytes() == before
    assert [path.name for path in Path().iterdir() if path.stem in ("out", "imported")] == []


@pytest.mark.full
def test_sql_has_limits_on_time_rows_and_bytes(known):
    limits = {"question_seconds": 6, "shown_rows": 3, "shown_bytes": 1000, "downloaded_rows": 15_000}
    with serving(**limits) as server:
        page = server.json("/api/sql", sql=f"SELECT range + {2**60} AS n FROM range(1000000000)", format="table")
        assert (page["rows"], page["more"]) == ([[{"digits": str(2**60 + n)}] for n in range(3)], True)
        assert len(server.json("/api/sql", sql="FROM range(15000)")) == 15_000
        for format in ("json", "csv"):
            status, message = error_of(server.get("/api/sql", sql="FROM range(15001)", format=format))
            assert status == 422 and "more than 15,000 rows" in message
        assert "too large" in error_of(server.get("/api/sql", sql="SELECT repeat('x', 2000)", format="table"))[1]
        assert "stopped after 6 s" in error_of(server.get("/api/sql", sql=ENDLESS, engine="sqlite"))[1]
        assert not is_being_read(known.path)
        assert server.json("/api/sql", sql="SELECT 1.5 AS x, '=1' AS y;") == [{"x": 1.5, "y": "=1"}]
        assert server.get("/api/sql", sql="SELECT '=1' AS y", format="csv")[1] == "y\n'=1\n"


@pytest.mark.full
def test_a_slow_query_gives_way_to_a_writer_and_ends_when_it_is_cancelled(known, monkeypatch):
    monkeypatch.setattr(file, "WAIT_SECONDS", 20)
    with serving(question_seconds=600) as server:
        target = server.address("/api/sql", sql=ENDLESS, engine="sqlite").removeprefix(server.origin)
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            wait_until(lambda: is_being_read(known.path) and (time.sleep(0.5) or is_being_read(known.path)))
            write_known_run(known, "synthetic-later")
            assert server.json("/api/runs")[-1]["run"] == "synthetic-later"
            wait_until(lambda: is_being_read(known.path))  # it has started again
        wait_until(lambda: not is_being_read(known.path))
        assert "Traceback" not in server.stop()


@pytest.mark.full
def test_stopping_ends_a_query_that_is_running_and_leaves_no_files(known, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    with serving(question_seconds=600) as server, ThreadPoolExecutor() as threads:
        threads.submit(server.get, "/api/sql", sql=ENDLESS, engine="sqlite")
        wait_until(lambda: is_being_read(known.path) and (time.sleep(0.5) or is_being_read(known.path)))
        assert len(server.stop().splitlines()) == 2
    assert not is_being_read(known.path) and os.listdir(scratch) == []


@pytest.mark.full
def test_a_page_never_gets_another_runs_data(known):
    with serving() as server:
        first = server.json("/api/parts/report")
        scope = {"run": first["run_id"], "stamp": first["stamp"]}
        write_known_run(known, str(first["run_id"]))  # a name that is the other's id
        known.rename(first["run"], "synthetic-renamed")
        assert server.json("/api/parts/report", **scope)["run"] == "synthetic-renamed"
        assert error_of(server.get("/api/parts/overview", **scope, more="1"))[0] == 400
        assert {server.get("/api/parts/kernel", **scope, kernel_id=wrong)[0] for wrong in ("x", 2**63)} == {400}
        known.remove("synthetic-renamed")
        assert error_of(server.get("/api/parts/overview", **scope))[0] == 410

        known.close()
        known.path.unlink()
        assert "there is no database" in error_of(server.get("/api/runs"))[1]
        Path("synthetic.json").write_text('[{"ph": "X", "name": "a", "ts": 1, "dur": 2, "pid": 1, "tid": 1}]')
        assert known.ingest("synthetic.json").run.id == scope["run"]
        assert error_of(server.get("/api/parts/overview", **scope))[0] == 410


@pytest.mark.full
def test_a_file_is_ingested_and_opened_in_the_browser(known, monkeypatch):
    Path("synthetic.json").write_text('[{"ph": "X", "name": "a", "ts": 1, "dur": 2, "pid": 1, "tid": 1}]')
    stored = known.ingest("synthetic.json").run
    write_known_run(known, "synthetic-newer")
    Path("browser").write_text('#!/bin/sh\necho "$1" > opening; mv opening opened\n')
    Path("browser").chmod(0o755)
    monkeypatch.setenv("BROWSER", str(Path("browser").resolve()))
    with serving("serve", "synthetic.json", "--port", "0") as server:
        wait_until(Path("opened").exists)
        assert Path("opened").read_text() == server.url + "\n"
        assert server.json("/api/parts/report")["run_id"] == stored.id
        assert "ssh" not in server.stop()


@pytest.mark.full
def test_a_file_on_another_machine_is_ingested_and_served(tmp_path_factory, monkeypatch):
    Path("synthetic.json").write_text('[{"ph": "X", "name": "a", "ts": 1, "dur": 2, "pid": 1, "tid": 1}]')
    address = f"lab:{Path('synthetic.json').resolve()}"
    with sshd(tmp_path_factory.mktemp("sshd")) as machine:
        monkeypatch.setenv("TRACEDB_SSH", machine.client())
        with serving("serve", address, "--port", "0") as server:
            assert [(run["source"], run["dur_ns"]) for run in server.json("/api/runs")] == [(address, 2000)]


@pytest.mark.full
def test_record_serves_when_the_program_ends_and_then_exits_as_it_did(db):
    program = "from tinygrad import Tensor; (Tensor.empty(4) + 1).realize(); raise SystemExit(3)"
    with serving("record", "--serve", "--port", "0", "--", "env", "DEV=NULL", sys.executable, "-c", program) as server:
        assert [run["exit_status"] for run in server.json("/api/runs")] == [3]
        server.stop()
    assert server.process.returncode == 3


def test_what_cannot_be_served_is_refused_before_any_work(db, cli):
    Path("bad.json").write_text("{")
    assert "there is no database" in cli("serve", "--port", "0").err
    assert cli("serve", "bad.json", "--port", "0").status == 2
    assert "go with --serve" in cli("record", "--port", "1", "--", "true").err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for command in (["serve"], ["record", "--serve"]):
            done = cli(*command, "--port", str(taken.getsockname()[1]), "--", "touch", "ran")
            assert (done.status, done.out) == (2, "") and "already in use" in done.err
    assert not db.path.exists() and not Path("ran").exists()
