"""Reading untrusted pickles, each in a disposable process.

No code in a pickle is ever run. But a few bytes can still exhaust memory, time or the C stack, and only another
process survives that. It also does the first work on what it read, and sends back the far smaller result.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from tracedb.errors import TraceDBError
from tracedb.formats.resource_limits import resource_limits
from tracedb.formats.source import LARGEST_INPUT_BYTES, Source

_WORKER = Path(__file__).with_name("pickle_worker.py")
# A capture has two pickles, and each takes about ten times its size in memory while it is read.
_WORKERS_AT_ONCE = 2
_CHUNK_BYTES = 2**20


class Job(NamedTuple):
    """The worker returns `function(contents, *arguments)`, where `contents` are inert records.

    The function's module may import only the standard library and modules of tracedb that do the same.
    """

    source: Source
    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()


@contextmanager
def read_pickles(jobs: Sequence[Job]) -> Iterator[Iterator[Any]]:
    """Starts the workers, and gives each job's result in order. Leaving the block stops them.

    Of jobs that start together, the later gets its file first. So list the longer one later.
    """
    with ExitStack() as stack:

        def start(job: Job) -> "subprocess.Popen[bytes]":
            # -I and -S: nothing in the working folder or the environment is imported, and the start is quick.
            command, pipe = [sys.executable, "-I", "-S", str(_WORKER), job.function.__module__], subprocess.PIPE
            worker = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL))
            stack.callback(worker.kill)
            return worker

        def results() -> Iterator[Any]:
            for n, job in enumerate(jobs):
                result = _result(job, workers[n])
                if len(workers) < len(jobs):
                    workers[n].wait()
                    workers.append(start(following := jobs[len(workers)]))
                    _send(following, workers[-1])
                yield result

        workers = list(map(start, jobs[:_WORKERS_AT_ONCE]))
        for n in reversed(range(len(workers))):
            _send(jobs[n], workers[n])
        yield results()


def limits_for_storing(sources: Sequence[Source]) -> AbstractContextManager[None]:
    """Limits the work on the results. A pickle can list a large object a million times, at two bytes each."""
    size, names = sum(source.size for source in sources), " or ".join(str(source.path) for source in sources)
    message = f"{names} expands beyond any real trace of its size, so it is damaged or hostile."
    return resource_limits(10 + 5 * size / 2**20, 2**29 + 60 * size, message)


def _send(job: Job, worker: "subprocess.Popen[bytes]") -> None:
    assert worker.stdin
    with suppress(BrokenPipeError), worker.stdin:  # `_result` says why the worker is gone
        pickle.dump((str(job.source.path), job.function.__name__, job.arguments), worker.stdin)
        worker.stdin.writelines(job.source.chunks(_CHUNK_BYTES, LARGEST_INPUT_BYTES))


def _result(job: Job, worker: "subprocess.Popen[bytes]") -> Any:
    assert worker.stdout
    try:
        with worker.stdout:
            # The worker's own pickler wrote this, and the only classes that it names for the file's objects are inert.
            result, error = pickle.load(worker.stdout)
    except (EOFError, pickle.UnpicklingError):  # a limit ended the worker
        message = f"{job.source.path} nests or expands beyond any real trace, so it is damaged or hostile."
        raise TraceDBError(message) from None
    if error:
        raise error
    return result
