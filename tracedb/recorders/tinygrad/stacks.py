"""The Python stacks in a capture, and which of their frames are the user's."""

import re
from collections.abc import Sequence
from typing import Any

from tracedb.formats.pickles import expect
from tracedb.formats.python_frames import is_installed
from tracedb.recorders.tinygrad.groups import Group
from tracedb.store.source_writer import Frame

_DEEPEST_FRAME = 200
_PACKAGE = re.compile(r".*[/\\]tinygrad[/\\]")
# `record` runs some of tinygrad's functions from its own, which are no part of the program.
_HOOK = re.compile(r".*[/\\](_tracedb_\w+|sitecustomize)\.py")
# `python -c` calls its program <string>, as dataclasses and tinygrad's pattern compiler call the code that they make.
_GENERATED = {("<string>", "__init__"), ("<string>", "compiled_match")}


class Stacks:
    def __init__(self, groups: Sequence[Group]) -> None:
        # A checkout of tinygrad can lie anywhere, with the user's programs beside it. The passes show where.
        files = (group.steps[0].site.place[0] for group in groups if group.steps)
        self._package = next((found[0] for file in files if (found := _PACKAGE.match(file))), None)
        self._frames: dict[tuple[str, int, str, str], Frame | None] = {}

    def frames(self, stack: Any) -> tuple[Frame, ...]:
        """A stack as tinygrad keeps it: (file, line, function, code) for each frame, innermost first."""
        keys = (
            (expect(file, str), expect(line, int), expect(function, str), expect(code, str))
            for file, line, function, code in (stack or ())[:_DEEPEST_FRAME]
        )
        return tuple(filter(None, map(self._frame, keys)))

    def _frame(self, key: tuple[str, int, str, str]) -> Frame | None:
        if key not in self._frames:
            file, line, function, code = key
            installed = bool(self._package and file.startswith(self._package)) or is_installed(file)
            text = None if code in ("", "<missing>") else code
            frame = Frame(file, line, function, text, installed or (file, function) in _GENERATED)
            self._frames[key] = None if _HOOK.fullmatch(file) else frame
        return self._frames[key]


def as_text(frames: Sequence[Frame]) -> str | None:
    return "\n".join(f"{frame.file}:{frame.line}\t{frame.function}\t{frame.code or ''}" for frame in frames) or None


def users_frame(frames: Sequence[Frame]) -> Frame | None:
    return next((frame for frame in frames if not frame.installed), None)


def caller(frames: Sequence[Frame]) -> str | None:
    """The user's line, as `train.py:23: loss.realize()`."""
    frame = users_frame(frames)
    return frame and f"{frame.file}:{frame.line}" + (f": {frame.code}" if frame.code else "")
