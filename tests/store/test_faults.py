"""Writers that are killed, that run out of space, and that meet each other."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

import tracedb
from tests.support import TRACEDB, run
from tests.synthetic import write_known_run
from tracedb.store import file, resources
from tracedb.store.schema import TABLES

POINTS = 50
# Runs a command in a fork for each line "STEP SIGNAL". It signals itself at that step of SQLite's work.
VICTIM = """
import os, sys
from pathlib import Path
import tracedb.ingest.inputs, tracedb.store.migrate, tracedb.store.removal
from tracedb.cli import main
from tracedb.store import file, publish, resources

if os.path.exists("migrations"):
    resources.MIGRATIONS, file.REVISIONS = Path("migrations").absolute(), (*file.REVISIONS, "next")
connect, steps = file.connect, 0

def step(*_):
    global steps
    steps += 1
    if steps == fatal_step:
        os.kill(os.getpid(), number)

def watched(target):
    connection = connect(target)
    connection.execute("PRAGMA cache_size = 5")  # so that changes reach the file before they are committed
    publish._CACHE_KIB = 20
    connection.set_progress_handler(step, 200)
    return connection

file.connect = watched
for line in sys.stdin:
    fatal_step, number = map(int, line.split())
    if not (child := os.fork()):
        os.dup2(os.open("said", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
        os.dup2(1, 2)
        try:
            main()
        except SystemExit as done:
            Path("steps").write_text(str(steps))
            os._exit(done.code)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def contents(path="trace.db"):
    """Every row of a sound file, but for when its runs were stored."""
    with closing(file.open_for_reading(tracedb.open(path).path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
        found = {table: connection.execute(f'SELECT * FROM "{table}"').fetchall() for table in TABLES}
        found["run"] = [row[:5] + row[6:] for row in found["run"]]
        return found | {"schema": connection.execute("SELECT name, sql FROM sqlite_schema ORDER BY 1").fetchall()}


def add_migration(monkeypatch):
    shutil.copytree(resources.MIGRATIONS, "migrations")
    with open("migrations/versions/next.py", "w") as script:
        script.write(
            f"from alembic import op\nrevision, down_revision = 'next', '{file.REVISIONS[-1]}'\ndef upgrade():\n"
            "    op.execute('ALTER TABLE packet ADD COLUMN extra INTEGER')\n"
            "    op.execute('UPDATE packet SET extra = cycle')\n"
            "    op.execute('CREATE INDEX packet_by_extra ON packet (extra)')\n"
        )
    # The checks here accept either revision as current, and so upgrade nothing.
    monkeypatch.setattr(file, "revision", lambda *_: file.REVISIONS[-1])


@pytest.mark.full
@pytest.mark.parametrize("work", ["ingest", "replace", "removal", "migration"])
def test_a_writer_that_is_killed_or_interrupted_leaves_all_or_nothing(known, gemm_profile, monkeypatch, work):
    command = {
        "ingest": ["ingest", gemm_profile],
        "replace": ["ingest", gemm_profile, "--replace", "--name", "other"],
        "removal": ["rm", "latest"],
        "migration": ["runs"],
    }[work]
    if work != "ingest":
        known.ingest(gemm_profile)
    known.close()
    if work == "migration":
        add_migration(monkeypatch)
    shutil.copy("trace.db", "before.db")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", VICTIM, *command], **pipes) as victim:

        def attempt(step, number):
            shutil.copy("before.db", "trace.db")
            print(step, int(number), file=victim.stdin, flush=True)
            return int(victim.stdout.readline())

        assert attempt(0, 0) == 0
        before, after, undone = contents("before.db"), contents(), 0
        assert before != after
        with open("steps") as steps:
            points = random.Random(8).sample(range(1, int(steps.read())), POINTS)
        for n, step in enumerate(points):
            number = signal.SIGINT if n % 2 else signal.SIGKILL
            assert attempt(step, number) == (130 if n % 2 else -number), step
            undone += os.path.exists("trace.db-journal")
            assert contents() in (before, after), step
            with open("said") as said:
                assert said.read().strip() == ""
            if os.path.exists("trace.db-journal"):  # an empty one, which SQLite ignores
                os.remove("trace.db-journal")
    assert undone, "no point fell inside the write"


@pytest.mark.parametrize("spare_pages", [0, 4, 20])
def test_a_full_disk_leaves_the_file_as_it_was(known, cli, gemm_profile, monkeypatch, spare_pages):
    retry_while_locked, before = file.retry_while_locked, contents()

    def on_a_small_disk(connection, path, statement, *parameters):
        retry_while_locked(connection, path, statement, *parameters)
        if statement == "BEGIN EXCLUSIVE":
            ((pages,),) = connection.execute("PRAGMA page_count")
            connection.execute(f"PRAGMA max_page_count = {pages + spare_pages}")

    monkeypatch.setattr(file, "retry_while_locked", on_a_small_disk)
    status, _, err = cli("ingest", gemm_profile)
    assert status == 2 and "is full" in err and contents() == before


@pytest.mark.parametrize("share", [0.01, 1.0, 1.2])
@pytest.mark.full
def test_a_quota_leaves_the_file_as_it_was(known, gemm_profile, share):
    before, most = contents(), int(known.path.stat().st_size * share)
    limited = (
        f"import resource, tracedb.cli; resource.setrlimit(resource.RLIMIT_FSIZE, ({most},) * 2); tracedb.cli.main()"
    )
    status, _, err = run([sys.executable, "-c", limited, "ingest", gemm_profile])
    assert (status, err.count("\n")) == (2, 1) and "quota" in err and contents() == before


@pytest.mark.full
def test_eight_ingests_and_three_readers_all_succeed(db, amd):
    inputs = [shutil.copy(path, f"{n}.pkl") for n, path in enumerate(sorted(amd.glob("gfx1*/profile_*.pkl"))[:7])]
    alone = tracedb.open("alone.db")
    packets = {path.removesuffix(".pkl"): alone.ingest(path).counts.get("packet", 0) for path in inputs}
    counts = (
        "SELECT name, (SELECT count(*) FROM packet p, launch l WHERE l.id = p.launch_id AND l.run_id = run.id) FROM run"
    )
    writers = [subprocess.Popen([*TRACEDB, "ingest", path], stderr=subprocess.PIPE) for path in [inputs[0], *inputs]]
    seen, problems = [], []

    def read(engine):
        with tracedb.open() as reader:
            while any(writer.poll() is None for writer in writers):
                try:
                    seen.extend(reader.sql(counts, engine=engine).rows)
                except Exception as error:
                    problems.extend([] if "there is no database" in str(error) else [error])
                threading.Event().wait(0.05)

    readers = [threading.Thread(target=read, args=[engine]) for engine in ("sqlite", "sqlite", "duckdb")]
    for reader in readers:
        reader.start()
    said = [writer.communicate()[1] for writer in writers]
    for reader in readers:
        reader.join()
    assert [writer.returncode for writer in writers] == [0] * 8, said
    assert problems == [] and seen and set(seen) <= set(packets.items())
    assert dict(db.sql(counts).rows) == packets and len(contents()["run"]) == 7


@pytest.mark.parametrize("command", [["rm", "latest"], ["runs"]])
@pytest.mark.full
def test_a_command_that_must_wait_says_so(known, command):
    with closing(sqlite3.connect("trace.db", isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        waiting = subprocess.Popen([*TRACEDB, *command], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
        assert waiting.stderr.readline() == "Waiting for another process that is using trace.db.\n"
    waiting.communicate()
    assert waiting.returncode == 0


def test_a_database_in_a_read_only_folder_can_be_queried(tmp_path):
    (tmp_path / "archive").mkdir()
    with tracedb.open("archive/trace.db") as db:
        write_known_run(db)
    db.path.chmod(0o444)
    db.path.parent.chmod(0o555)
    # Permissions stop root only once it has given up the right to override them.
    plainly = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    outcomes = [
        run([*plainly, *TRACEDB, *command, "--db", db.path])
        for command in (["query", "top kernels"], ["sql", "FROM kernels"], ["diff", "1", "1"], ["rm", "1"])
    ]
    assert [done.status for done in outcomes] == [0, 0, 0, 2] and "cannot be written" in outcomes[-1].err
    assert "matmul_a" in outcomes[0].out and os.listdir("archive") == ["trace.db"]
    db.path.parent.chmod(0o755)
