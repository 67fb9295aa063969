"""Spans laid out in lanes, in columns of small numbers that pack well."""

from collections.abc import Hashable
from typing import Any

from tracedb.query.result import Row

_MOST_LANES = 256


class Numbering(dict[Any, int]):
    """Gives each distinct key a number, in the order in which the keys are first looked up."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


class Track:
    """Takes spans by start, the longest first. Each gets the first free lane, so a child lies under its parent."""

    def __init__(self, **about: Any) -> None:
        self.about = about
        self._lanes: list[dict[str, list[Any]]] = []
        self._starts: list[int] = []
        self._ends: list[int] = []

    def add(self, start: int, length: int | None, kind: int) -> bool:
        """False where there is no lane left."""
        n = next((n for n, end in enumerate(self._ends) if end <= start), len(self._ends))
        if n == len(self._ends):
            if n == _MOST_LANES:
                return False
            self._lanes.append({"gaps": [], "lengths": [], "kinds": []})
            self._starts.append(0)
            self._ends.append(0)
        lane = self._lanes[n]
        lane["gaps"].append(start - self._starts[n])
        lane["lengths"].append(-1 if length is None else length)
        lane["kinds"].append(kind)
        self._starts[n], self._ends[n] = start, start + (length or 0)
        return True

    def packed(self) -> Row:
        return self.about | {"lanes": self._lanes}
