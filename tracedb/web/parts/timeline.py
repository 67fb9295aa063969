"""The timeline as the server gives it: its tracks, a window of their lanes, one span, and a selection's figures.

A page knows a span by its lane's number and its start. NumPy is imported only when one of these is asked for.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from tracedb.errors import NoMatchError
from tracedb.model import timeline as model
from tracedb.model.runs import run_facts
from tracedb.query.notes import TIMING_CAVEATS
from tracedb.query.result import Row
from tracedb.text import plural, shortened
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served
from tracedb.web.parts.tracks import Numbering

if TYPE_CHECKING:
    from tracedb.model.lanes import Lane, RunLanes

_MOST_BUCKETS = 8000
_MOST_LANES = 1000
_MOST_ARROWS = 1000
_MOST_LINKS = 20
_MOST_LINES = 12
_MOST_TOTALS = 5000
_ORDER = ("intervals", "points", "work", "range", "host", "samples")
_LANES: "WeakKeyDictionary[Reader, RunLanes]" = WeakKeyDictionary()


def lanes_of(reader: Reader) -> "RunLanes":
    from tracedb.model.lanes import RunLanes

    if reader not in _LANES:
        _LANES[reader] = RunLanes(reader.connection, reader.run.id)
    return _LANES[reader]


def has_timeline(reader: Reader) -> bool:
    return model.timeline_end(reader.connection, reader.run.id) is not None


@served("timeline", when=has_timeline)
def outline(reader: Reader) -> Row:
    """The tracks, in the order that they are drawn, with their lanes still empty."""
    lanes, devices = lanes_of(reader), reader.devices()
    counters = model.counter_names(reader.connection, reader.run.id)
    has_ranks = len({device["rank"] for device in devices.values()} - {None}) > 1
    tracks: dict[tuple[Any, ...], Row] = {}
    for lane in lanes.lanes:
        name, device_id = counters.get(lane.counter_track_id or 0, (None, lane.device_id))
        device = devices.get(device_id or 0, {"device": None, "rank": lane.rank, "timing": None})
        rank, stream, place = device["rank"], lane.stream or "", _ORDER.index(lane.holds) if lane.holds in _ORDER else 0
        # Each rank's markers and devices come before any host, whose deep stacks would push them off the screen.
        key = (lane.holds == "host", rank is not None, rank, device_id or 0, place, len(stream), stream, name or "")
        if key not in tracks:
            details = [
                f"rank {rank}" if has_ranks and rank is not None else None,
                device["device"] if name else f"#{stream}" if stream.isdecimal() else stream,
                {"range": "ranges", "points": "points"}.get(lane.holds),
                "emulated" if device["timing"] == "emulated" else None,
            ]
            about = {"name": name or device["device"] or "Markers", "detail": " · ".join(filter(None, details))}
            about |= {"holds": lane.holds, "rank": rank, "device_id": device_id, "stream": lane.stream, "lanes": []}
            tracks[key] = about | ({"range": lanes.value_range(lane)} if lane.holds == "samples" else {})
        tracks[key]["lanes"].append({"id": lane.number})
    return {
        "from": 0,
        "to": model.timeline_end(reader.connection, reader.run.id),
        "tracks": [tracks[key] for key in sorted(tracks)],
        "has_ranks": has_ranks,
        "has_arrows": reader.has("flow") or reader.has("cause"),
        "events": sum(lane.spans for lane in lanes.lanes if lane.device_id),
        "caveats": list(_caveats(reader)),
    }


def _caveats(reader: Reader) -> Iterator[str]:
    if run_facts(reader.connection, reader.run.id).synthetic:
        yield "This run is synthetic."
    for timing, said in TIMING_CAVEATS.items():
        if names := dict.fromkeys(row["device"] for row in reader.devices().values() if row["timing"] == timing):
            yield f"Times on {shortened(', '.join(names), 80)} are {said}."
    if unplaced := model.unplaced_events(reader.connection, reader.run.id):
        yield f"The timeline and its figures lack {plural(unplaced, 'event')} with no known start."


@served("timeline_window", when=has_timeline)
def window(reader: Reader, lanes: str, start: int, end: int, resolution: int) -> Row:
    """`lanes` are numbers with commas between them. `arrows` is None where there are too many to draw."""
    run, kinds = lanes_of(reader), Numbering()
    start, end = _moment(start), _moment(end)
    resolution = _moment(max(resolution, (end - start) // _MOST_BUCKETS))
    packed = {}
    arrows: set[tuple[int, int, int, int]] | None = set()
    for lane in (_lane(run, number) for number in lanes.split(",")[:_MOST_LANES] if number):
        found = run.window(lane, start, end, resolution, arrows=0 if arrows is None else _MOST_ARROWS)
        packed[lane.number] = packed_lane(run, lane, found.items, kinds)
        if arrows is not None:
            arrows = None if found.arrows is None or len(arrows) > _MOST_ARROWS else arrows.union(found.arrows)
    return {
        "lanes": packed,
        "kinds": [kind[:3] for kind in kinds],
        "arrows": None if arrows is None else sorted(arrows),
    }


def packed_lane(run: "RunLanes", lane: "Lane", items: Any, kinds: Numbering) -> Row:
    """As columns, in which a start counts from the one before and an unknown length is -1."""
    import numpy as np

    if items is None:
        return {"gaps": [], "lengths": []}
    packed = {"gaps": np.diff(items.start, prepend=0).tolist(), "lengths": items.length.tolist()}
    if lane.holds == "samples":
        return packed | {"lows": items.low.tolist(), "highs": items.high.tolist()}
    distinct, which = np.unique(items.kind, return_inverse=True)
    numbers = np.array([kinds[kind] for kind in run.kinds(lane, distinct.tolist()).values()])
    groups = {"sizes": items.size.tolist(), "idle": items.idle.tolist()} if items.size.max() > 1 else {}
    return packed | {"kinds": numbers[which].tolist()} | groups


@served("timeline_span", when=has_timeline)
def span(reader: Reader, lane: int, start: int) -> Row:
    """An event or a marker, with all that is known of it and the spans that arrows join it to."""
    from tracedb.model.lanes import OF_MARKERS

    run, connection, run_id = lanes_of(reader), reader.connection, reader.run.id
    own = _lane(run, str(lane))
    row, about = _span(run, own, _moment(start))
    if own.holds in OF_MARKERS:
        arguments = model.marker_arguments(connection, run_id, (own.first_marker_id or 0) + row)
        return about | {"arguments": model.argument_pairs(connection, arguments)}
    if (facts := model.event_facts(connection, run_id, (own.first_event_id or 0) + row)) is None:
        return about
    arrows = run.window(own, start, start + 1, arrows=2**62).arrows or []
    lines, of_kernel = model.source_lines(connection, facts, _MOST_LINES + 1)
    links = []
    for arrow in arrows[:_MOST_LINKS]:
        number, other = arrow[2:] if (outgoing := arrow[:2] == (lane, start)) else arrow[:2]
        links.append(_span(run, _lane(run, str(number)), other)[1] | {"outgoing": outgoing})
    return (about | facts._asdict()) | {
        "arguments": model.argument_pairs(connection, facts.arguments),
        "lines": [line._asdict() for line in lines[:_MOST_LINES]],
        "more_lines": len(lines) > _MOST_LINES,
        "lines_of_kernel": of_kernel,
        "links": links,
        "arrows": arrows[:_MOST_ARROWS],
        "more_links": len(arrows) - len(links),
    }


def _span(run: "RunLanes", lane: "Lane", start: int) -> tuple[int, Row]:
    items = None if lane.holds == "samples" else run.window(lane, start, start + 1).items
    if items is None or items.start[-1] != start:
        raise NoMatchError("this run has no event at that place.")
    (kind,), length = run.kinds(lane, items.kind[-1:].tolist()).values(), int(items.length[-1])
    about = {"lane": lane.number, "start": start, "end": None if length < 0 else start + length}
    return int(items.row[-1]), about | {"name": kind.name, "category": kind.category}


@served("timeline_selection", when=has_timeline)
def selection(reader: Reader, start: int, end: int) -> Row:
    """The figures of each device and stream, and the totals by name with the greatest self time."""
    from tracedb.model.selection import Selection

    start, end = _moment(start), _moment(max(start, end))
    # An event of no length can start at the run's very end.
    end += end == model.timeline_end(reader.connection, reader.run.id)
    found = Selection(lanes_of(reader), start, end, communication_names(reader))
    totals = found.totals({device_id: row["rank"] for device_id, row in reader.devices().items()})
    longest = sorted(totals.items(), key=lambda item: -(item[1].self_ns or 0))
    return {
        "devices": [
            {"device_id": device_id, **busy.whole._asdict()}
            | {"streams": [{"stream": stream, **own._asdict()} for stream, own in busy.streams.items()]}
            for device_id, busy in found.busy.items()
        ],
        "totals": [
            {"name": kind.name, "category": kind.category, "kernel_id": kind.kernel_id, "rank": rank, **total._asdict()}
            for (rank, kind), total in longest[:_MOST_TOTALS]
        ],
        "more": len(longest) > _MOST_TOTALS,
    }


def communication_names(reader: Reader) -> set[int]:
    meanings = reader.ask("event_meanings", whole_run=True)
    return {row["event_name_id"] for row in meanings if row["meaning"] == "communication"}


def _lane(run: "RunLanes", number: str) -> "Lane":
    if not (number.isascii() and number.isdecimal() and len(number) < 10 and int(number) < len(run.lanes)):
        raise NoMatchError("this run's timeline has no such lane.")
    return run.lanes[int(number)]


def _moment(ns: int) -> int:
    """Within what SQLite and NumPy can hold."""
    return min(max(ns, -(2**62)), 2**62)
