"""Python stacks as torch prints them. A `Stack` has its innermost frame first."""

import re
from functools import lru_cache

from tracedb.formats.python_frames import is_installed
from tracedb.store.source_writer import Frame

Stack = tuple[Frame, ...]

_DEEPEST_FRAME = 200
_TRACEBACK_FRAME = re.compile(
    r'^ *File "(.{1,4096})", line (\d{1,9}), in (.*)(?:\n {4}(?! *File ")(.*))?', re.MULTILINE
)
_TORCH_CHECKOUT = re.compile(r"(?:^|[/\\])torch[/\\](?:_\w+|nn|fx|autograd|utils|optim|distributed)[/\\]")
_HOOK = re.compile(r"[/\\](?:_tracedb_\w+|sitecustomize)\.py$")


def frame(file: str, line: int | None, function: str | None = None, code: str | None = None) -> Frame:
    installed = is_installed(file) or bool(_TORCH_CHECKOUT.search(file))
    return Frame(file, line, function, (code or "").strip() or None, installed)


def innermost_first(frames: list[Frame]) -> Stack:
    return tuple(one for one in reversed(frames[-_DEEPEST_FRAME:]) if not _HOOK.search(one.file))


@lru_cache(maxsize=4096)
def from_traceback(text: str) -> Stack:
    found = _TRACEBACK_FRAME.findall(text)
    return innermost_first([frame(file, int(line), function, code) for file, line, function, code in found])


def as_text(stack: Stack) -> str | None:
    return "\n".join(f"{one.file}:{one.line}\t{one.function}\t{one.code or ''}" for one in stack) or None


def caller(stack: Stack) -> str | None:
    """The user's line, as `train.py:23: model(x)`."""
    own = next((one for one in stack if not one.installed), None)
    return own and f"{own.file}:{own.line}" + (f": {own.code}" if own.code else "")
