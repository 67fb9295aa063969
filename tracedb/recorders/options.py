"""What a caller can tell the recorders, beyond the files."""

from collections.abc import Callable
from typing import NamedTuple


class Options(NamedTuple):
    progress: Callable[[str], None]
    tinygrad_python: str | None = None
