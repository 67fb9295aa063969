import getpass
import gzip
import lzma
import os
import pickle
import random
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import rows, run
from tests.synthetic import call, point, span, write_profile
from tracedb import TraceDBError
from tracedb.formats import pickle_reader, source


def profile(path, *durations_us):
    Path(path).parent.mkdir(exist_ok=True)
    return write_profile(
        Path(path), [span("AMD", "gemm", 100 * n, 100 * n + dur) for n, dur in enumerate(durations_us)]
    )


def durations(db, run=None):
    return db.query("events", run=run).column("dur_ns")


def test_the_same_input_twice_is_one_run(cli):
    cli("ingest", profile("gemm.pkl", 1))
    shutil.copy("gemm.pkl", "renamed.bin")
    status, _, err = cli("ingest", "renamed.bin")
    assert status == 0 and "already stored, as run gemm" in err
    assert len(cli("runs", "--format", "json").rows) == 1


def test_a_duplicate_under_its_own_name_is_not_read_again(db, tmp_path):
    stages = []
    db.ingest(write_profile(tmp_path / "p.pkl", [GOOD]))
    assert db.ingest("p.pkl", progress=stages.append).outcome == "duplicate" and stages == []


def test_replace_swaps_the_run_in_place(db):
    first = db.ingest(profile("a.pkl", 1, 2), name="kept")
    db.ingest(profile("b.pkl", 3))
    again = db.ingest("a.pkl", replace=True)
    assert (again.run, again.outcome, again.counts) == (first.run, "replaced", first.counts)
    assert durations(db, "kept") == [1000, 2000]
    assert len(db.runs()) == 2 and rows(db, "PRAGMA foreign_key_check") == []


def test_a_default_name_gets_a_suffix_and_a_taken_name_is_an_error(db, cli):
    files = [profile(f"day{n}/gemm.pkl", n) for n in (1, 2, 3)]
    assert cli("ingest", "--each", *files[:2]).status == 0
    assert db.runs().column("run") == ["gemm", "gemm-2"]
    assert cli("ingest", files[2], "--name", "gemm").status == 2
    assert cli("ingest", "--each", *files, "--name", "x").status == 2
    assert len(db.runs()) == 2


def test_each_goes_on_after_a_bad_file(db, cli):
    assert cli("ingest", "--each", "missing.pkl", profile("gemm.pkl", 1)).status == 2
    assert len(db.runs()) == 1


def test_a_folder_is_one_run_and_its_other_files_are_counted(db, tmp_path):
    shutil.copy(profile("day.1/a.pkl", 1), "day.1/copy.pkl")
    profile("day.1/b.pkl", 2)
    (tmp_path / "day.1" / "notes.txt").write_text("hello")
    (tmp_path / "day.1" / "model.pkl").write_bytes(pickle.dumps({"weights": 1}))
    stored = db.ingest(tmp_path / "day.1")
    assert (stored.run.name, sorted(durations(db))) == ("day.1", [1000, 2000])
    assert stored.skipped == {"files that are not traces": 2, "files that repeat another": 1}


@pytest.mark.full
def test_the_counters_of_a_folders_files_add_up(db, amd):
    assert db.ingest(amd / "gfx1100").counts["launch"] == 6
    assert db.query("r_32_32_16_2 PMC totals")[0]["value"] == 197234 + 197088


def test_no_path_means_tinygrads_latest_capture(db, cli, live, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert "no tinygrad capture" in cli("ingest").err
    capture = live("small.py")
    shutil.copy(capture.profile, tmp_path / f"profile.pkl.{getpass.getuser()}")
    shutil.copy(capture.rewrites, tmp_path / f"rewrites.pkl.{getpass.getuser()}")
    stored = db.ingest()
    assert (stored.run.name, stored.counts) == ("profile", capture.stored.counts)


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, source.zstd.compress])
def test_compression_is_found_by_content(db, tmp_path, compress):
    (tmp_path / "gemm").write_bytes(compress(profile("plain.pkl", 7).read_bytes()))
    db.ingest("gemm")
    assert durations(db) == [7000]
    assert db.ingest("plain.pkl").outcome == "duplicate"


def test_ingest_never_imports_tinygrad(live):
    capture = live("small.py")
    code = "import sys, tracedb; tracedb.open().ingest(*sys.argv[1:]); print('tinygrad' in sys.modules)"
    assert run([sys.executable, "-c", code, capture.profile, capture.rewrites]).out == "False\n"


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def disguised(opcodes):
    """Opcodes behind an opening that passes for a profile's."""
    return b"\x80\x04\x8c\x1dtinygrad.helpers.ProfileEvent0" + opcodes


GOOD = span("AMD", "k", 1, 2)
BAD_FILES = {
    "empty": (lambda good: b"", "is empty"),
    "text": (lambda good: b"hello\n", "not a trace"),
    "lfs": (lambda good: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    "foreign pickle": (lambda good: pickle.dumps({"a": 1}), "not a trace"),
    "truncated": (lambda good: good[:40960], "ends in the middle of a record (at byte 40,960)"),
    "last byte missing": (lambda good: good[:-1], "ends in the middle"),
    "line endings changed": (lambda good: good.replace(b"\n", b"\r\n"), "damaged"),
    "truncated gzip": (lambda good: gzip.compress(good)[:-100], "cut off"),
    "truncated xz": (lambda good: lzma.compress(good)[:-100], "cut off"),
    "truncated zstd": (lambda good: source.zstd.compress(good)[:-100], "cut off"),
    "damaged gzip": (lambda good: gzip.compress(good)[:-8] + bytes(8), "damaged"),
    "os.system": (lambda good: pickle.dumps(Calls(os.system, "touch ran")), "nothing in it was run"),
    "old os.system": (lambda good: b"cos\nsystem\n(S'touch ran'\ntR.", "not a trace"),
    "hidden os.system": (lambda good: pickle.dumps([GOOD, Calls(os.system, "touch ran")]), "asks to run posix.system"),
    "hidden eval": (lambda good: pickle.dumps([GOOD, Calls(eval, "open('ran', 'w')")]), "asks to run builtins.eval"),
    "huge memo": (lambda good: disguised(b"]r\xff\xff\xff\x7f."), "hostile"),
    "huge length": (lambda good: disguised(b"\x8e" + (2**40).to_bytes(8, "little")), "bad.pkl"),
    "endless nesting": (lambda good: disguised(b"})" + b"\x85" * 1_000_000 + b"Ns."), "hostile"),
    "not a list": (lambda good: pickle.dumps({"events": GOOD}), "not laid out like"),
    "wrong field": (lambda good: pickle.dumps([span(["AMD"], "k", 1, 2)]), "not laid out like"),
    "absurd time": (lambda good: pickle.dumps([span("AMD", "k", "1e999999", 2)]), "not laid out like"),
    "nan time": (lambda good: pickle.dumps([span("AMD", "k", "NaN", 2)]), "not laid out like"),
    "missing field": (lambda good: pickle.dumps([point("AMD", "alloc", 1, 0)]), "not laid out like"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_gets_one_line_and_changes_nothing(db, cli, tmp_path, case):
    make, complaint = BAD_FILES[case]
    (tmp_path / "bad.pkl").write_bytes(make(profile("bad.pkl", *range(1000)).read_bytes()))
    with db.recorder("earlier") as earlier:
        earlier.marker("start", 0)
    before = db.path.read_bytes()
    status, out, err = cli("ingest", profile("good.pkl", 1), "bad.pkl")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("error: bad.pkl") and complaint in err
    assert db.path.read_bytes() == before
    assert sorted(os.listdir()) == ["bad.pkl", "good.pkl", "trace.db"]


def test_a_failed_ingest_creates_no_database(cli, tmp_path):
    (tmp_path / "folder").mkdir()
    assert [cli("ingest", path).status for path in ("missing.pkl", "folder", os.devnull)] == [2, 2, 2]
    assert os.listdir() == ["folder"]


def test_a_function_that_no_list_forbids_is_not_called_either(db, tmp_path):
    events = [GOOD, Calls(tempfile.mkdtemp, "", "ran", str(tmp_path))]
    assert db.ingest(write_profile(tmp_path / "p.pkl", events)).skipped == {"events of the unknown class mkdtemp": 1}
    assert sorted(os.listdir()) == ["p.pkl", "trace.db"]


def test_decompression_has_a_limit(db, tmp_path, monkeypatch):
    monkeypatch.setattr(pickle_reader, "LARGEST_INPUT_BYTES", 2**20)
    (tmp_path / "bomb").write_bytes(gzip.compress(pickle.dumps([GOOD]) + bytes(2**21)))
    with pytest.raises(TraceDBError, match="holds more than"):
        db.ingest("bomb")


@pytest.mark.full
@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, source.zstd.compress])
def test_a_decompression_bomb_is_refused_at_its_start(db, tmp_path, compress):
    opening = pickle.dumps([GOOD])
    (tmp_path / "bomb").write_bytes(compress(opening) + compress(bytes(2**24)) * 3200)
    with pytest.raises(TraceDBError, match="times its size"):
        db.ingest("bomb")


@pytest.mark.full
def test_a_pickle_that_expands_through_shared_references_is_refused(tmp_path):
    """Under half a megabyte holds ten thousand million buffer numbers."""
    write_profile(tmp_path / "p.pkl", [call("AMD", "k", 1, bufs=[1] * 100_000)] * 100_000)
    capped = "import resource, tracedb.cli; resource.setrlimit(resource.RLIMIT_DATA, (2**31,) * 2); tracedb.cli.main()"
    status, _, err = run([sys.executable, "-c", capped, "ingest", "p.pkl"])
    assert (status, err.count("\n")) == (2, 1) and "expands beyond any real trace" in err
    assert os.listdir() == ["p.pkl"]


@pytest.mark.full
def test_random_damage_is_stored_or_refused_but_never_a_crash(db, live, tmp_path):
    capture, chance = live("symbolic.py"), random.Random(1)
    for original in [capture.profile, capture.rewrites] * 15:
        damaged = bytearray(original.read_bytes())
        damaged[chance.randrange(len(damaged))] ^= 1 << chance.randrange(8)
        (tmp_path / "damaged").write_bytes(damaged)
        with suppress(TraceDBError):
            db.ingest("damaged")
    assert 0 < len(db.runs()) < 30
    assert rows(db, "PRAGMA foreign_key_check") == []


@pytest.mark.parametrize(
    ("name", "start", "command"),
    [
        ("my run.nsys-rep", b"\0\1", "`nsys export --type sqlite --output 'my run.sqlite' 'my run.nsys-rep'`"),
        (
            "renamed",
            b"NVIDIA Tegra Profiler Report 2025",
            "`nsys export --type sqlite --output renamed.sqlite renamed`",
        ),
        ("report1.qdstrm", b"\0\1", "`QdstrmImporter --input-file FILE`"),
        ("app.pftrace", b"\n\0", "`traceconv json FILE trace.json`"),
    ],
)
def test_a_known_format_that_cannot_be_read_gets_its_export_command(cli, tmp_path, monkeypatch, name, start, command):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / name).write_bytes(start + bytes(100))
    for path in (name, "."):
        status, _, err = cli("ingest", path)
        assert status == 2 and command in err


def test_a_local_file_with_a_colon_is_local(db, tmp_path, monkeypatch):
    monkeypatch.setenv("TRACEDB_SSH", "false")
    write_profile(tmp_path / "at-12:30.pkl", [GOOD])
    assert db.ingest("at-12:30.pkl").run.name == "at-12:30"
    with pytest.raises(TraceDBError, match="does not exist"):
        db.ingest("./at-12:31.pkl")
