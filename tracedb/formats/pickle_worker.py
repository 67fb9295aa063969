"""The disposable process of `pickle_reader`. It runs as a script.

It takes one job and then the file's bytes on stdin, and replies on stdout. The reply is written only once it is whole.
"""

import gc
import os
import pickle
import sys
import threading
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

# What tinygrad pickled under a raised limit must be pickled again here.
_DEEPEST_REPLY = 10_000
# Nesting that would overflow the stack of the process that loads the reply overflows this smaller one first.
_STACK_BYTES = 2**18


def _skip_package_imports(module: str) -> None:
    """Make the packages above a module importable without running their __init__, which imports far more."""
    folder = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    parts = module.split(".")
    for count in range(1, len(parts)):
        package = sys.modules[".".join(parts[:count])] = ModuleType(".".join(parts[:count]))
        package.__path__ = [os.path.join(folder, *parts[:count])]


def _set_hard_limits(seconds: int, memory_bytes: int) -> None:
    # Not every system has these limits.
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))


def _loaded(path: str, data: bytes) -> Any:
    from tracedb.errors import TraceDBError
    from tracedb.formats import inert

    outcome: list[tuple[Any, Exception | None]] = []

    def load() -> None:
        try:
            outcome.append((inert.loads(data), None))
        except Exception as error:
            outcome.append((None, error))

    threading.stack_size(_STACK_BYTES)
    thread = threading.Thread(target=load)
    thread.start()
    thread.join()
    contents, error = outcome[0]
    if error:
        raise TraceDBError(f"{path} {inert.problem(error, len(data))}.")
    return contents


def main() -> None:
    gc.disable()
    _skip_package_imports(module := sys.argv[1])
    from tracedb.errors import TraceDBError
    from tracedb.formats import inert
    from tracedb.formats.resource_limits import resource_limits

    path, function, arguments = pickle.load(sys.stdin.buffer)
    data = sys.stdin.buffer.read()
    # Real captures need a tenth of this time, and a fifth of this memory.
    seconds, memory_bytes = 5 + len(data) // 2**20, 2**28 + 60 * len(data)
    too_much = f"{path} expands beyond any real trace of its size, so it is damaged or hostile."
    try:
        work = getattr(import_module(module), function)
        _set_hard_limits(seconds, memory_bytes)
        contents = _loaded(path, data)
        del data
        with resource_limits(seconds, memory_bytes, too_much):  # for systems without hard limits
            result = work(contents, *arguments)
        sys.setrecursionlimit(_DEEPEST_REPLY)
        reply = inert.dumps((result, None))
    except TraceDBError as error:
        reply = pickle.dumps((None, error))
    except (MemoryError, RecursionError):
        os._exit(1)
    except Exception:  # a bug of ours, which must not pass for a hostile file
        import traceback

        reply = pickle.dumps((None, RuntimeError(f"reading {path} failed:\n{traceback.format_exc()}")))
    sys.stdout.buffer.write(reply)
    sys.stdout.flush()
    os._exit(0)  # freeing the objects would take as long as reading them


if __name__ == "__main__":
    main()
