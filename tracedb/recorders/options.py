"""What a user can tell the recorders, beyond the files."""

from collections.abc import Callable
from dataclasses import dataclass


def _silent(stage: str) -> None:
    pass


@dataclass(frozen=True)
class Options:
    tinygrad_python: str | None = None
    progress: Callable[[str], None] = _silent
