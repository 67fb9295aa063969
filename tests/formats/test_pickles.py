"""The process that reads a pickle hands back nothing that could harm the one that stores it."""

import os
import pickle
import subprocess

import pytest
from tinygrad import dtypes
from tinygrad.helpers import TracingKey
from tinygrad.uop.ops import Ops, RewriteTrace, TrackedGraphRewrite

from tests.support import rows
from tests.synthetic import point, span, write_profile
from tracedb import TraceDBError


def write_trace(path, nodes):
    """A synthetic rewrites.pkl of nodes alone, each given as its sources."""
    fields = {number: (Ops.ADD, dtypes.int, sources, None, None) for number, sources in nodes.items()}
    path.write_bytes(pickle.dumps(RewriteTrace([], [], fields)))
    return path


def test_equal_nodes_are_merged_and_each_process_keeps_its_own(db, tmp_path):
    first = write_trace(tmp_path / "a.pkl", {2: (), 1: (), 4: (1, 2), 0: (2, 1)})
    second = write_trace(tmp_path / "b.pkl", {1: (), 0: (1,)})
    assert db.ingest(first, second).counts["ir_node"] == 4
    assert rows(db, "SELECT node_id, seq, source_id FROM ir_edge") == [(2, 0, 1), (2, 1, 1), (4, 0, 3)]


@pytest.mark.parametrize(
    "nodes", [{0: (1,), 1: ()}, {0: (0,)}, {0: (), 1: (-2,)}, {0: (), 1: (5,)}, {2**31: ()}, {0: ("a",)}], ids=str
)
def test_nodes_that_form_no_graph_are_refused(db, tmp_path, nodes):
    with pytest.raises(TraceDBError, match="not laid out like"):
        db.ingest(write_trace(tmp_path / "rewrites.pkl", nodes))


def write_pass(path, **changes):
    """A synthetic rewrites.pkl of two passes. The second rewrites node 0 to node 1."""
    fields = {n: (Ops.CONST, dtypes.int, (), n, None) for n in range(2)}
    steps = [TrackedGraphRewrite(("a.py", 1), 0, [], name, 0, False, False, False) for name in ("idle", "busy")]
    vars(steps[1]).update({"matches": [(0, 1, ("rules.py", 7), 2e-6)]} | changes)
    path.write_bytes(pickle.dumps(RewriteTrace([TracingKey("job")], [steps], fields)))
    return path


def test_a_second_process_has_its_own_nodes_in_its_rewrites(db, tmp_path):
    db.ingest(write_pass(tmp_path / "a.pkl"), write_pass(tmp_path / "b.pkl", name="other"))
    found = rows(db, "SELECT pass_id, seq, before_id, after_id, dur_ns FROM rewrite")
    assert found == [(2, 0, 1, 2, 2000), (4, 0, 3, 4, 2000)]


@pytest.mark.parametrize(
    "changes", [{"loc": ("a.py", "1")}, {"sink": -1}, {"matches": [(0, 2, ("rules.py", 7), 0.1)]}], ids=str
)
def test_a_pass_with_a_wrong_field_is_refused(db, tmp_path, changes):
    with pytest.raises(TraceDBError, match="not laid out like"):
        db.ingest(write_pass(tmp_path / "rewrites.pkl", **changes))


def test_a_trace_of_nothing_is_an_empty_run(db, tmp_path):
    assert not db.ingest(write_trace(tmp_path / "rewrites.pkl", {})).counts.get("ir_node")


class Odd:
    pass


def test_a_record_cannot_choose_how_it_is_sent_back(db, tmp_path):
    odd = Odd()
    vars(odd)["__reduce_xx__"] = Odd
    data = pickle.dumps([span("AMD", "k", 0, 1), point("TINY", "tracedb unused", 0, odd=odd)])
    (tmp_path / "p.pkl").write_bytes(data.replace(b"__reduce_xx__", b"__reduce_ex__"))
    assert db.ingest("p.pkl").counts["launch"] == 1


def test_a_value_that_nests_too_deeply_to_send_back_is_refused(db, tmp_path):
    data = pickle.dumps([point("TINY", "tracedb unused", 0, odd="here")], protocol=3)
    (tmp_path / "p.pkl").write_bytes(data.replace(b"X\x04\0\0\0here", b")" + b"\x85" * 50_000))
    with pytest.raises(TraceDBError, match="nests or expands"):
        db.ingest("p.pkl")


def test_no_reader_outlives_a_failed_ingest(db, tmp_path, monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    paths = [write_profile(tmp_path / f"{n}.pkl", [span("AMD", "k", n, n + 1)] * 5000) for n in range(3)]
    paths[0].write_bytes(paths[0].read_bytes()[:-9])
    with pytest.raises(TraceDBError, match="ends in the middle"):
        db.ingest(*paths)
    assert len(started) == 2 and None not in [process.returncode for process in started]


def test_the_reader_imports_nothing_from_the_working_folder(db, tmp_path, monkeypatch):
    (tmp_path / "decimal.py").write_text("open('ran', 'w')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    db.ingest(write_profile(tmp_path / "p.pkl", [span("AMD", "k", 0, 1)]))
    assert not os.path.exists("ran")
