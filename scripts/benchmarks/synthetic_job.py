"""A synthetic training job of any size: four ranks with nested host spans, three streams, markers and a counter."""

from pathlib import Path
from typing import Any

import numpy as np

from tracedb import Recorder
from tracedb.store.rows import KernelId

RANKS = 4
_OPS_PER_STEP, _OPS_PER_LAYER, _OPS_PER_COLLECTIVE = 1000, 20, 50
_OPS = ("linear", "matmul", "softmax", "layer_norm", "gelu", "add", "mul", "dropout", "copy_", "sum")
_KERNELS = 200
_LOADING_NS = 3_000_000
# An op, its inner op, the call and the kernel; and shares of a layer and of a collective with its call.
_EVENTS_PER_OP = 4 + 1 / _OPS_PER_LAYER + 2 / _OPS_PER_COLLECTIVE


def write_job(database: Path, events: int) -> None:
    """The run has at least so many events, in whole steps."""
    steps = int(np.ceil(events / RANKS / _EVENTS_PER_OP / _OPS_PER_STEP))
    with Recorder(database, f"synthetic-{events}", synthetic=True) as run:
        kernels = [
            run.kernel(f"{_OPS[n % len(_OPS)]}_kernel_{n}", grid=(64 + n,), block=(256,)) for n in range(_KERNELS)
        ]
        all_reduce = run.kernel("ncclDevKernel_AllReduce_Sum_bf16_RING_LL")
        for rank in range(RANKS):
            _write_rank(run, rank, steps, np.array(kernels), all_reduce)


def _write_rank(run: Recorder, rank: int, steps: int, kernels: Any, all_reduce: KernelId) -> None:
    chance, count = np.random.default_rng(rank), steps * _OPS_PER_STEP
    host, gpu = run.device("python", rank=rank), run.device(f"GPU {rank}", rank=rank)
    which = np.arange(count) % _KERNELS
    slots = chance.integers(18_000, 42_000, (steps, _OPS_PER_STEP))
    step_ns = _LOADING_NS + 33_000 * _OPS_PER_STEP
    step_starts = np.arange(steps) * step_ns
    starts = (step_starts[:, None] + _LOADING_NS + np.cumsum(slots, axis=1) - slots).ravel()
    slots = slots.ravel()

    def spans(names: Any, numbers: Any, start_ns: Any, dur_ns: Any, kind: str, thread: str = "main") -> Any:
        heads = np.array([run.event_head(name, host, stream=thread, kind=kind) for name in names])
        return np.asarray(run.events_by_head(heads[numbers % len(heads)], start_ns, dur_ns))

    each_step, layers = np.arange(steps), starts[::_OPS_PER_LAYER]
    layer_ns = slots.reshape(-1, _OPS_PER_LAYER).sum(axis=1) - 500
    spans(["train_step"], each_step, step_starts, step_ns - 100_000, "user_annotation")
    spans(["enumerate(DataLoader)#__next__"], each_step, step_starts + 1000, _LOADING_NS - 50_000, "user_annotation")
    spans([f"Block_{n}" for n in range(50)], np.arange(len(layers)), layers, layer_ns, "python_function")
    ops = spans([f"aten::{op}" for op in _OPS], which, starts + 200, slots - 3000, "cpu_op")
    inner = spans([f"aten::_{op}" for op in _OPS], which, starts + 2000, slots - 7000, "cpu_op")
    calls = spans(["cudaLaunchKernel"], which, starts + 5000, chance.integers(3000, 6000, count), "cuda_runtime")
    run.operation_columns(ops, shapes="[[32, 512, 768]]")
    operations = run.operation_columns(inner, shapes="[[32, 512, 768]]")
    run.event_arguments(calls[::100], [f'{{"correlation": {n}}}' for n in range(0, count, 100)])

    # Each kernel starts once it is launched and the one before it has ended.
    lengths = (1500 + which**2 + chance.integers(0, 800, count)).astype(np.int64)
    before = np.cumsum(lengths + 900) - lengths - 900
    began = np.maximum.accumulate(starts + 12_000 - before) + before
    heads = np.array([run.launch_head(kernel, gpu, "7") for kernel in kernels.tolist()])
    launched = np.asarray(run.events_by_head(heads[which], began, lengths))
    run.launches_of(launched)
    run.cause_columns(launched, operation=operations, call=calls, launched_ns=starts + 5000)
    run.flows(calls, launched, "ac2g")

    asked = starts[::_OPS_PER_COLLECTIVE]
    asking = spans(["nccl:all_reduce"], np.arange(len(asked)), asked, 9000, "cpu_op", "collectives")
    waits = chance.integers(200_000, 700_000, len(asked))
    _, reduced = run.launch_columns([all_reduce] * len(asked), gpu, asked + 15_000, waits, stream="20")
    run.cause_columns(np.asarray(reduced), call=asking, launched_ns=asked)
    copies = ["Memcpy HtoD (Pinned -> Device)"] * steps
    run.event_columns(copies, gpu, step_starts + 2_000_000, 900_000, category="copy", stream="13", bytes=2**24)

    run.counter_track("memory in use", gpu, starts[::4], 2e9 + 4e6 * np.abs(500 - np.arange(0, count, 4) % 1000))
    for step, start_ns in enumerate(step_starts.tolist()):
        run.marker(f"ProfilerStep#{step}", start_ns, start_ns + step_ns - 100_000, rank=rank)
    for n, (start_ns, dur_ns) in enumerate(zip(layers.tolist(), layer_ns.tolist(), strict=True)):
        run.marker(f"layer {n % 50}", start_ns, start_ns + dur_ns, rank=rank)
