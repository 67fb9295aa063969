"""Nothing that a recorded program has done is lost to a signal or to a database that cannot be written."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile

import pytest

from tests.ingest import toy
from tests.support import TRACEDB, picked, rows, run, tinygrad_environment
from tests.synthetic import call, write_profile

WRITES_A_CAPTURE = ["sh", "-c", 'printf "toy\\ngemm 5\\n" > "$TRACEDB_CAPTURE/toy.txt"']
# It stands in for tinygrad by its module's name, and like it saves at exit. Saving is slow, so a second signal hits it.
SAVES_AT_EXIT = """
import atexit, os, shutil, signal, sys, threading, time
import tinygrad.helpers

@atexit.register
def save():
    print("saving", flush=True)
    time.sleep(0.3)
    shutil.copy("ready.pkl", tinygrad.helpers.temp("profile.pkl"))

{setup}
print("ready", flush=True)
time.sleep(60)
"""
ENDS_ITS_POOL_EARLY = """
import multiprocessing, os, time
import tinygrad

if __name__ != "__main__":
    os.mkdir("starting")
    time.sleep(60)
(tinygrad.Tensor.empty(4) + 1).realize()
with multiprocessing.get_context("spawn").Pool(1):
    while not os.path.exists("starting"):
        time.sleep(0.05)
"""


def stopped(command, send, environment=None, after=("ready",)):
    """The exit status of `record`, which is signalled each time that the program has printed one of the lines."""
    with subprocess.Popen(
        [*TRACEDB, "record", "--", *command],
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as process:
        for line in after:
            assert process.stdout.readline() == f"{line}\n"
            send(process.pid)
        return process.wait(60)


def to_group(pid, number=signal.SIGTERM):
    os.killpg(pid, number)


def to_record(pid):
    os.kill(pid, signal.SIGTERM)


@pytest.mark.parametrize(
    ("number", "status"), [pytest.param(signal.SIGINT, 130, marks=pytest.mark.full), (signal.SIGTERM, 143)]
)
@pytest.mark.full
def test_a_tinygrad_program_that_is_stopped_keeps_its_capture(db, number, status):
    program = (
        "import time, tinygrad; (tinygrad.Tensor.empty(4) + 1).realize(); print('ready', flush=True); time.sleep(60)"
    )
    command = [sys.executable, "-c", program]
    assert stopped(command, lambda pid: to_group(pid, number), tinygrad_environment()) == status
    assert picked(db.runs(), "status", "launches") == [("partial", 1)]


@pytest.mark.parametrize(
    ("send", "shell", "setup", "status"),
    [
        (to_record, False, "", 143),
        (to_record, True, "", 143),
        (to_group, True, "", 143),
        (to_group, False, "signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))", 0),
        pytest.param(to_record, False, "threading.Timer(600, print).start()", 143, marks=pytest.mark.full),
    ],
    ids=["plain", "in a shell", "in a shell, as a group", "with a handler of its own", "with a thread"],
)
@pytest.mark.full
def test_sigterm_lets_the_program_finish_its_capture(db, tmp_path, send, shell, setup, status):
    (tmp_path / "tinygrad").mkdir()
    (tmp_path / "tinygrad" / "__init__.py").touch()
    (tmp_path / "tinygrad" / "helpers.py").write_text("temp = None")
    write_profile(tmp_path / "ready.pkl", [call("AMD", "k", 1)])
    (tmp_path / "program.py").write_text(SAVES_AT_EXIT.format(setup=setup))
    command = [sys.executable, "program.py"]
    command = ["sh", "-c", f"{shlex.join(command)}; true"] if shell else command
    assert stopped(command, send, after=("ready", "saving")) == status
    assert picked(db.runs(), "status", "launches") == [("partial", 1)]


@pytest.mark.full
def test_a_worker_that_its_pool_ends_while_it_starts_is_no_process_of_the_run(db, tmp_path):
    (tmp_path / "program.py").write_text(ENDS_ITS_POOL_EARLY)
    done = run([*TRACEDB, "record", "--", sys.executable, "program.py"], env=tinygrad_environment())
    assert done.status == 0, done.err
    assert picked(db.runs(), "status", "launches") == [("complete", 1)]
    assert rows(db, "SELECT DISTINCT stream FROM event") == [(None,)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_while_storing_says_where_the_capture_is_and_sigterm_waits(db, cli, tmp_path, monkeypatch, number):
    pending = [number]

    class Interrupted(toy.Toy):
        def record(self, *arguments):
            if pending:
                signal.raise_signal(pending.pop())
            super().record(*arguments)

    toy.register(monkeypatch, Interrupted())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        status, _, err = cli("record", "--", *WRITES_A_CAPTURE)
    finally:
        signal.signal(signal.SIGINT, previous)
    if number == signal.SIGINT:
        assert status == 130 and not db.path.exists()
        assert cli(*shlex.split(err.partition("To store it: tracedb ")[2].splitlines()[0])).status == 0
    assert db.query("launches").column("kernel") == ["gemm"]


@pytest.mark.parametrize("path", ["missing/trace.db", "/proc/trace.db", "."])
def test_a_database_that_cannot_be_written_is_refused_before_the_program_runs(cli, path):
    assert cli("record", "--db", path, "--", "touch", "ran").status == 2
    assert not os.path.exists("ran")
