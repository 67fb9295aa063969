"""A synthetic run of two ranks with random times, and a plain list of what is in it."""

import random
from typing import NamedTuple

from tracedb import Cause, Event

END = 3000
CLOCK = 7_000_000


class Span(NamedTuple):
    name: str
    category: str
    rank: int
    stream: str
    start: int
    end: int


class Made(NamedTuple):
    """A host's spans come by start, and a parent before its children."""

    events: list[Span]
    arrows: list[tuple[Span, Span]]


def _nested(chance, start, end, depth=0):
    yield f"level {depth}", start, end
    if end - start > 60:
        cuts = sorted(chance.sample(range(start, end + 1), k=6))
        for first, last in zip(cuts[::2], cuts[1::2], strict=True):
            yield from _nested(chance, first, last, depth + 1)


def write_random_run(db):
    chance, made = random.Random(1), Made([], [])
    with db.recorder("synthetic-random") as run:
        kernels = {name: run.kernel(name) for name in ("gemm", "ncclKernel_AllReduce")}
        for rank in (0, 1):
            host, gpu = run.device("host", rank=rank), run.device("GPU", rank=rank, timing="emulated")
            calls = [Span(name, "host", rank, "main", *times) for name, *times in _nested(chance, 0, END)]
            ids = run.events(
                [Event(one.name, host, CLOCK + one.start, CLOCK + one.end, stream="main") for one in calls]
            )
            made.events.extend(calls)
            for n, start in enumerate(chance.sample(range(END - 100), 90)):
                name, stream = chance.choice([*kernels, "copy"]), chance.choice("ab")
                end = start + chance.choice([0, 2, 5, 20, 90])
                made.events.append(span := Span(name, "copy" if name == "copy" else "kernel", rank, stream, start, end))
                if name == "copy":
                    (event,) = run.events([Event(name, gpu, CLOCK + start, CLOCK + end, "copy", stream)])
                else:
                    event = run.event_of(run.launch(kernels[name], gpu, CLOCK + start, CLOCK + end, stream=stream))
                call = n % len(calls)
                made.arrows.append((calls[call], span))
                if n % 3:
                    run.causes([Cause(event, call=ids[call])])
                if n % 3 != 1:
                    run.flows([ids[call]], [event])
            for step in (0, 1):
                run.marker(f"ProfilerStep#{551 + step}", CLOCK + 1500 * step, CLOCK + 1500 * step + 1400, rank=rank)
                run.marker("forward", CLOCK + 1500 * step, CLOCK + 1500 * step + 600, rank=rank)
        run.counter_track("power", gpu, range(CLOCK, CLOCK + 1000, 10), [-7.5 if n == 50 else n for n in range(100)])
    return made
