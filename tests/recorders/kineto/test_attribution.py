"""Lines, modules and forward ops, on synthetic traces."""

from tests.recorders.kineto.traces import call, kernel, point, span, stored
from tests.support import DATA, picked, required, rows


def frame(name, ts, dur, **more):
    return span(name, ts, dur, cat="python_function", **more)


def op(name, ts, dur, sequence=None, thread=0, **more):
    return span(name, ts, dur, args={"Sequence number": sequence, "Fwd thread id": thread}, **more)


def node(name, ts, dur, sequence, thread=1, **more):
    return op(f"autograd::engine::evaluate_function: {name}", ts, dur, sequence, thread, **more)


def allocated(ts, size, address):
    return point("i", ts, "[memory]", args={"Bytes": size, "Addr": address, "Device Type": 0, "Device Id": -1})


MODEL = [
    frame("train.py(40): <module>", 0, 1000),
    frame("nn.Module: Net_0", 10, 200),
    frame("model.py(5): forward", 11, 198),
    frame("nn.Module: Linear_0", 20, 60),
    frame("torch/nn/modules/linear.py(130): forward", 21, 58),
    frame("<built-in function linear>", 22, 56),
    op("aten::linear", 25, 50, 7),
    op("aten::addmm", 30, 40, 7),
    op("aten::empty", 31, 2),
    frame("model.py(20): head", 100, 50),
    op("aten::mm", 110, 30, 8),
    node("AddmmBackward0", 300, 100, 7, tid=2),
    op("aten::mm", 310, 80, tid=2),
    op("aten::add_", 500, 10),
]


def test_an_op_has_its_stack_and_backward_work_that_of_its_forward_op(db):
    stored(db, *MODEL, allocated(32, 64, 1), allocated(160, 32, 2))
    assert picked(db.query("op lines"), "operation", "forward_op", "line", "module")[1:] == [
        ("aten::addmm", None, 5, "Net_0/Linear_0"),
        ("aten::empty", None, 5, "Net_0/Linear_0"),
        ("aten::mm", None, 20, "Net_0"),
        ("autograd::engine::evaluate_function: AddmmBackward0", "aten::addmm", 5, "Net_0/Linear_0"),
        ("aten::mm", "aten::addmm", 5, "Net_0/Linear_0"),
        ("aten::add_", None, 1, None),
    ]
    assert rows(db, "SELECT stack FROM operations WHERE name = 'aten::addmm'") == [
        ("torch/nn/modules/linear.py(130): forward\nmodel.py(5): forward\ntrain.py(1): <module>",)
    ]
    lines = db.query("top lines")
    assert picked(lines, "function", "total_ns") == [("forward", 150_000), ("head", 30_000), ("<module>", 10_000)]
    assert "only functions" in lines.notes[0]
    assert picked(db.query("live at peak"), "bytes", "made_by", "line", "module") == [
        (64, "aten::addmm", 5, "Net_0/Linear_0"),
        (32, None, 5, "Net_0"),
    ]


def test_each_launch_of_a_library_kernel_counts_under_its_own_line(db):
    backward = call(320, 3) | {"tid": 2}
    work = [kernel("gemm", 1000 + 100 * n, dur, n) for n, dur in ((1, 40), (2, 30), (3, 20), (4, 10))]
    stored(db, *MODEL, call(40, 1), call(120, 2), backward, *work)
    assert picked(db.query("top lines"), "line", "launches", "total_ns", "shared_ns", "percent") == [
        (5, 2, 60_000, 0, 60.0),
        (20, 1, 30_000, 0, 30.0),
        (None, 1, 10_000, 0, 10.0),
    ]
    assert picked(db.query("gemm lines"), "line", "op", "direction") == [
        (5, "aten::addmm", "both"),
        (20, "aten::mm", "forward"),
        (None, None, None),
    ]
    assert picked(db.query("top modules"), "module", "total_ns", "self_ns", "backward_ns") == [
        ("Net_0", 90_000, 30_000, 20_000),
        ("Net_0/Linear_0", 60_000, 60_000, 20_000),
        ("(no module)", 10_000, 10_000, None),
    ]


def test_a_sequence_number_holds_only_in_its_own_thread(db):
    forward = [op("aten::sin", 0, 5, 1), op("aten::cos", 0, 5, 1, tid=2), op("aten::exp", 10, 5, 2, tid=2)]
    backward = [node("ExpBackward0", 20, 5, 2, 9), node("CosBackward0", 30, 5, 1, 9), node("SinBackward0", 40, 5, 1, 4)]
    result = stored(db, *forward, *backward)
    assert picked(db.query("op lines"), "start_ns", "forward_op") == [(20_000, "aten::exp"), (30_000, "aten::cos")]
    assert result.skipped == {"links to a forward op, where several threads have its number": 1}


def test_a_checkpoints_second_forward_pass_keeps_its_own_module(db):
    again = [frame("nn.Module: Inner_0", 311, 20, tid=2), op("aten::relu", 315, 5, tid=2)]
    stored(db, *MODEL, *again)
    assert rows(db, "SELECT module FROM operation_lines WHERE operation = 'aten::relu'") == [("Inner_0",)]


def test_an_old_traces_call_stack_has_the_line_of_the_call(db):
    stack = "torch/nn/functional.py(1753): linear;train.py(33): <module>"
    stored(db, span("aten::mm", 0, 10, cat="Operator", args={"Call stack": stack}))
    lines = db.query("top lines")
    assert picked(lines, "file", "line", "caveat") == [("train.py", 33, None)]


def test_the_ops_of_a_compilation_are_not_the_programs(db):
    compiling = [op("dynamo", 9, 52), span("torch.compile", 10, 50, cat="user_annotation"), op("aten::mm", 20, 5)]
    stored(db, op("CompiledFunctionBackward", 0, 100), *compiling, tracedb={"events": 1000})
    assert picked(db.query("top ops"), "name", "self_ns") == [("CompiledFunctionBackward", 50_000)]


def test_frames_end_where_the_hook_stopped_tracing_them(db):
    facts = {"stacks_until_ns": 105_000, "files": {"model.py": "/home/model.py"}, "packages": ["torch"]}
    result = stored(db, *MODEL, frame("_tracedb_torch.py(1): _check", 2, 5), frame("x.py(1): f", 3, 1), tracedb=facts)
    assert picked(db.query("top lines"), "file", "total_ns") == [("/home/model.py", 150_000), (None, 40_000)]
    assert "no stacks" in result.warnings[0]
    assert not rows(db, "SELECT name FROM events WHERE start_ns BETWEEN 1 AND 9000")


def test_a_compilers_wrapper_that_the_hook_lists_is_not_the_users(db):
    stored(db, *MODEL, tracedb={"files": {"model.py": "/tmp/torchinductor_me/xe/model.py"}, "packages": ["torch"]})
    assert rows(db, "SELECT DISTINCT installed FROM location WHERE file LIKE '/tmp/%'") == [(1,)]


def test_the_lines_and_modules_of_a_real_gpu_trace_add_up(db):
    db.ingest(required(DATA / "kineto" / "bert_h100.json.gz"))
    [(kernels, work)] = rows(
        db,
        "SELECT sum(dur_ns) FILTER (WHERE category = 'kernel'), sum(dur_ns) FROM event "
        "WHERE category NOT IN ('host', 'range')",
    )
    assert sum(row["total_ns"] for row in db.query("top lines", top=0)) == kernels
    modules = db.query("top modules", top=0)
    assert sum(row["self_ns"] for row in modules) == work
    assert modules[0]["module"].startswith("Bert")
