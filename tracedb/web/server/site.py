"""What one server serves, and its limits."""

from pathlib import Path
from typing import NamedTuple


class Limits(NamedTuple):
    """docs/serve.md describes these."""

    question_seconds: float = 30
    part_seconds: float = 300
    shown_rows: int = 10_000
    shown_bytes: int = 20_000_000
    downloaded_rows: int = 1_000_000
    downloaded_bytes: int = 1_000_000_000


USUAL_LIMITS = Limits()


class Site(NamedTuple):
    """`scratch` is a private folder for answers. `first_run` is the id of the run that the bare URL opens."""

    database: Path
    scratch: Path
    views: Path | None
    first_run: int | None
    limits: Limits
