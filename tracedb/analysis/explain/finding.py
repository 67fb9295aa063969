"""What a rule returns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tracedb.model.device_work import Stretches


class Place(NamedTuple):
    """Where in a run the evidence lies, as far as that is known. The interval is the longest one of its kind."""

    start_ns: int | None = None
    dur_ns: int | None = None
    file: str | None = None
    line: int | None = None
    pc: int | None = None
    n: int | None = None
    compilation_id: int | None = None
    seq: int | None = None
    operation_id: int | None = None
    tensor: int | None = None
    rank: int | None = None

    @classmethod
    def of(cls, row: Mapping[str, Any] | None, *columns: str) -> "Place":
        return cls(**{column: row[column] for column in columns}) if row else cls()

    @classmethod
    def longest(cls, *kinds: Stretches) -> "Place":
        found = max(kinds, key=lambda kind: kind.longest_ns)
        return cls(found.longest_start_ns, found.longest_ns)


class Finding(NamedTuple):
    """`subject` is a kernel's name, a device, FILE:LINE or `rank N`.

    `cost_ns` is the most time that could be won, where that was measured, and `whole_ns` what it is a part of, which
    `evidence` names. `command` has the words after `tracedb`. `ops` are the IR ops that may be at fault, of which
    `explain NAME` traces the first that the kernel has. A `failure` comes before everything that is only slow.
    """

    subject: str
    evidence: str
    advice: str
    command: Sequence[str]
    cost_ns: int | None = None
    whole_ns: int | None = None
    kernel_id: int | None = None
    ops: Sequence[str] = ()
    failure: bool = False
    place: Place = Place()
