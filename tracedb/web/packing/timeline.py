"""The report's timeline: every lane, at the finest resolution that fits."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tracedb.model.lanes import OF_EVENTS, OF_MARKERS, Lane, RunLanes
from tracedb.model.timeline import launches_of
from tracedb.output.units import duration
from tracedb.query.result import Row
from tracedb.store.blocks import Spans
from tracedb.web.packing.packer import Packer
from tracedb.web.parts import timeline
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.tracks import Numbering

_EVENTS_PER_ARROW = 3
_EVENTS_PER_SAMPLE = 5
_SEE_THEM = "To see them, use --between MARKER or `tracedb serve`."


def pack(packer: Packer) -> None:
    page, budget = packer.page, packer.budget
    if not timeline.has_timeline(packer.reader):
        return
    data, left_out = packed_timeline(packer.reader, most_events=budget.events, most_markers=budget.markers)
    page.add("timeline", data)
    for sentence in left_out:
        page.leave_out("timeline", sentence)


def packed_timeline(reader: Reader, *, most_events: int, most_markers: int) -> tuple[Row, list[str]]:
    """The served outline with its lanes filled in, and what that leaves out."""
    data, run, kinds = timeline.outline(reader), timeline.lanes_of(reader), Numbering()
    start, end, data["run_end"] = 0, data["to"] + 1, data["to"]
    if interval := reader.interval:
        start, end = interval.start_ns, end if interval.end_ns is None else interval.end_ns
        data |= {"from": start, "to": min(end, data["to"])}
    packed, left_out = {}, []
    sorts = [("events", OF_EVENTS, most_events), ("markers", OF_MARKERS, most_markers)]
    for what, holds, most in (*sorts, ("counter samples", ("samples",), most_events // _EVENTS_PER_SAMPLE)):
        lanes = [lane for lane in run.lanes if lane.holds in holds]
        resolution, found = _finest(run, lanes, start, end, most)
        for lane, items in zip(lanes, found, strict=True):
            packed[lane.number] = timeline.packed_lane(run, lane, items, kinds)
            if items and what == "events":
                _add_launches(reader, lane, items, packed[lane.number])
        if resolution:
            which = f"{_grouped(found)} {what}, all shorter than {duration(resolution)},"
            left_out.append(f"{which} are drawn only in groups. {_SEE_THEM}")
            if what == "events":
                data["whole"] = timeline.selection(reader, data["from"], data["to"])
    for track in data["tracks"]:
        track["lanes"] = [lane | packed[lane["id"]] for lane in track["lanes"]]
    communication = timeline.communication_names(reader)
    data["kinds"] = [(*kind[:3], int(kind.name_id in communication)) for kind in kinds]
    if (arrows := _arrows(run, start, end, most_events // _EVENTS_PER_ARROW)) is None:
        left_out.append(f"The run has too many arrows for one file. {_SEE_THEM}")
    # As columns, with each start counted from one that is near it.
    from_lane, from_ns, to_lane, to_ns = np.array(arrows or [], np.int64).reshape(-1, 4).T
    data["arrows"] = np.array([from_lane, np.diff(from_ns, prepend=0), to_lane, to_ns - from_ns]).tolist()
    return data, left_out


def _finest(run: RunLanes, lanes: Sequence[Lane], start: int, end: int, most: int) -> tuple[int, list[Any]]:
    """The least resolution at which the lanes have at most so many spans, and those. It is 0 where all are whole."""

    def read(resolution: int) -> list[Any]:
        return [run.window(lane, start, end, resolution).items for lane in lanes]

    if sum(lane.spans for lane in lanes) <= most:
        return 0, read(0)
    resolution = 2 ** (end - start).bit_length()
    found = read(resolution)
    while resolution > 1:
        finer = read(resolution // 2)
        if sum(len(items.start) for items in finer if items) > max(most, len(lanes)):
            return resolution, found
        resolution, found = resolution // 2, finer
    return 0, found


def _grouped(lanes: Sequence[Any]) -> str:
    """Groups of samples do not keep their sizes."""
    if not (spans := [items.size for items in lanes if isinstance(items, Spans)]):
        return "Some"
    sizes = np.concatenate(spans)
    return f"{sizes[sizes > 1].sum():,} of {sizes.sum():,}"


def _add_launches(reader: Reader, lane: Lane, items: Any, packed: Row) -> None:
    """Each launch's number, or 0. A host span in which a kernel ran gets that kernel too."""
    ids = np.where(items.size == 1, items.row + (lane.first_event_id or 0), 0).tolist()
    if not (launches := launches_of(reader.connection, reader.run.id, ids)):
        return
    packed["launches"] = [launches[one][1] if one in launches else 0 for one in ids]
    if lane.holds != "work":
        packed["kernels"] = [launches[one][0] if one in launches else 0 for one in ids]


def _arrows(run: RunLanes, start: int, end: int, most: int) -> list[tuple[int, int, int, int]] | None:
    found: set[tuple[int, int, int, int]] = set()
    for lane in (lane for lane in run.lanes if lane.holds in OF_EVENTS):
        for first, last in pairwise([start, *run.leaf_starts(lane, start, end), end]):
            found.update(run.window(lane, first, last, arrows=2**62).arrows or ())
            if len(found) > most:
                return None
    return sorted(found)
