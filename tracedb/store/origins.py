"""Joining a device's work to the call and the operation that launched it, whatever their order in the source."""

from typing import NamedTuple

import numpy as np

from tracedb.store.arrays import UNKNOWN, Integers, by_start, groups

# In place of a row: nothing has the key, or several things have it.
NONE, SEVERAL = -1, -2


class Extents(NamedTuple):
    """Spans on their threads, by column. Of equal spans, the earlier row is the outer one."""

    thread: Integers
    start: Integers
    end: Integers

    def take(self, rows: Integers) -> "Extents":
        return Extents(self.thread[rows], self.start[rows], self.end[rows])


def rows_with(scopes: Integers, keys: Integers, wanted_scopes: Integers, wanted: Integers) -> Integers:
    """For each wanted key, the one row that has it in the same scope, or `NONE` or `SEVERAL`."""
    found = np.full(len(wanted), NONE)
    in_scope = dict(groups(scopes))
    for scope, asking in groups(wanted_scopes):
        if (rows := in_scope.get(scope)) is not None:
            rows = rows[np.argsort(keys[rows], kind="stable")]
            ordered, asking = keys[rows], asking[wanted[asking] != UNKNOWN]
            first, stop = (np.searchsorted(ordered, wanted[asking], side) for side in ("left", "right"))
            found[asking[stop - first == 1]] = rows[first[stop - first == 1]]
            found[asking[stop - first > 1]] = SEVERAL
    return found


def outermost_keys(calls: Extents, keys: Integers) -> Integers:
    """The correlation ids, less those that only repeat an outer call's, as a driver's call can repeat the runtime's."""
    order = by_start(calls.start, calls.end)
    order = order[np.lexsort((keys[order], calls.thread[order]))]
    thread, _, end = calls.take(order)
    ordered = keys[order]
    new = np.ones(len(order), bool)
    new[1:] = (thread[1:] != thread[:-1]) | (ordered[1:] != ordered[:-1])
    first = np.flatnonzero(new)[np.cumsum(new) - 1]
    kept = keys.copy()
    kept[order[~new & (end <= end[first])]] = UNKNOWN
    return kept


def innermost(spans: Extents, inner: Extents) -> Integers:
    """For each of `inner`, the row of the innermost span around it on its thread, or `NONE`."""
    found = np.full(len(inner.thread), NONE)
    on_thread = dict(groups(spans.thread)) if len(found) else {}
    for thread, asking in groups(inner.thread):
        if (rows := on_thread.get(thread)) is None:
            continue
        rows = rows[by_start(spans.start[rows], spans.end[rows])]
        latest = np.searchsorted(spans.start[rows], inner.start[asking], "right") - 1
        latest = _last_reaching(spans.end[rows], latest, inner.end[asking])
        found[asking] = np.where(latest >= 0, rows[latest], NONE)
    return found


def _last_reaching(ends: Integers, lasts: Integers, moments: Integers) -> Integers:
    """For each of `lasts`, the last span up to it that reaches the moment, or -1."""
    found = lasts.copy()
    short = np.arange(len(lasts))
    for _ in range(2):
        short = short[found[short] >= 0]
        short = short[ends[found[short]] < moments[short]]
        found[short] -= 1
    if len(short := short[found[short] >= 0]):
        # The same question about pairs of spans is half as large.
        pairs = _last_reaching(np.maximum(ends[:-1:2], ends[1::2]), found[short] // 2, moments[short])
        second = 2 * pairs + 1
        found[short] = second - ((pairs >= 0) & (ends[second] < moments[short]))
    return found
