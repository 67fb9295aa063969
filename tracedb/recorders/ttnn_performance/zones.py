"""`profile_log_device.csv`: the moments at which each RISC of each core entered and left a zone."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from tracedb.formats.grouping import Records, WaitingRecords, changes, sorted_by
from tracedb.formats.sheets import Sheet
from tracedb.recorders.ttnn_performance.detection import OF_ZONES
from tracedb.recorders.ttnn_performance.results import Launches
from tracedb.recorders.ttnn_performance.rows import checked_batches
from tracedb.store.arrays import UNKNOWN, Integers, objects
from tracedb.store.event_writer import Numbering
from tracedb.store.recorder import Recorder

_OPENS = {"ZONE_START": 1, "begin": 1, "ZONE_END": 0, "end": 0}
_FACT = re.compile(r"(ARCH|CHIP_FREQ\[MHz\]|Max Compute Cores): *(\w+)")
_OF_TRACKS = ("pcie_slot", "core_x", "core_y", "risc_processor_type", "zone_name")
_OF_LAUNCHES = ("pcie_slot", "run_host_id", "trace_id", "trace_id_counter")


class _Track(NamedTuple):
    """One zone on one RISC."""

    slot: int
    core: str
    risc: str
    zone: str


def write(sheet: Sheet, run: Recorder, prefix: str, launches: Launches | None) -> None:
    with WaitingRecords(cycle="i8", call="i4", opens="i1") as edges:
        tracks, calls = _read(sheet, run, edges)
        if not tracks:
            run.warn(f"{sheet.source.path} has no zones. Profile with TT_METAL_DEVICE_PROFILER=1.")
            return
        facts = dict(_FACT.findall(sheet.source.head_text[:1000]))
        arch, ordered = facts.pop("ARCH", None), sorted(tracks)
        devices = {slot: run.device(f"{prefix}device {slot}", arch=arch) for slot, *_ in ordered}
        for device in devices.values():
            for name, value in facts.items():
                run.fact(name, value, device)
        kernel, launch = _links([(f"{prefix}device {slot}", *numbers) for slot, *numbers in calls], launches)
        slots, cores, riscs, zones = zip(*ordered, strict=True)
        on, core, lane, name = np.array([devices[slot] for slot in slots]), *map(objects, (cores, riscs, zones))
        track_of = np.argsort([tracks[track] for track in ordered])
        for _, found in edges.grouped(track_of):
            starts, cycles = _paired(found, run)
            starts, cycles = starts[order := sorted_by(track_of[starts["owner"]], starts["cycle"])], cycles[order]
            track, call = track_of[starts["owner"]], starts["call"]
            place = {"device": on[track], "core": core[track], "lane": lane[track]}
            run.region_columns(name[track], cycles, starts["cycle"], kernel=kernel[call], launch=launch[call], **place)


def _read(sheet: Sheet, run: Recorder, edges: WaitingRecords) -> tuple[Numbering[_Track], Numbering[tuple[int, ...]]]:
    """Returns the tracks, which own the edges, and the calls: each a slot, a call count, a trace and a replay."""
    tracks, calls, kinds = Numbering[_Track](), Numbering[tuple[int, ...]](), Numbering[str]()

    def track(row: dict[str, str]) -> int:
        slot, x, y = (sheet.whole(row[name], name) for name in _OF_TRACKS[:3])
        return tracks[_Track(slot or 0, f"{x},{y}", row["risc_processor_type"], row["zone_name"])]

    def call(row: dict[str, str]) -> int:
        slot, *numbers = (sheet.whole(row[name], name) for name in _OF_LAUNCHES)
        return calls[(slot or 0, *(UNKNOWN if number is None else number for number in numbers))]

    for batch in checked_batches(sheet, run, OF_ZONES):
        header = batch.part.header
        if (phase := header.column("type", "zone_phase")) is None:
            raise batch.part.missing_column("type")
        kind = batch.described({"type": phase}, lambda row: kinds[row["type"][:20]])
        for name, count in zip(kinds, np.bincount(kind).tolist(), strict=False):
            run.skip(f"{name or 'other'} rows, which are not zones", count * (name not in _OPENS))
        opens = np.array([_OPENS.get(name, -1) for name in kinds])[kind]
        batch, opens = batch.only(opens >= 0), opens[opens >= 0]
        cycle = batch.wholes(header.column("time[cycles_since_reset]"), "the time")
        usable = (cycle >= 0) & (cycle < 2**62)
        run.skip("starts and ends of zones without a usable time", int((~usable).sum()))
        batch = batch.only(usable)
        owner = batch.described({name: header.column(name) for name in _OF_TRACKS}, track)
        of_call = batch.described({name: header.column(name) for name in _OF_LAUNCHES}, call)
        edges.add(owner, cycle=cycle[usable], call=of_call, opens=opens[usable])
    return tracks, calls


def _links(calls: list[tuple[object, ...]], launches: Launches | None) -> tuple[Integers, Integers]:
    """The kernel and the launch of each call, where exactly one launch has its device and numbers."""
    links = {}
    if launches:
        columns = (launches.device, launches.call, launches.trace, launches.replay)
        keys = list(zip(*(column.tolist() for column in columns), strict=True))
        repeats, ids = Counter(keys), zip(launches.kernel.tolist(), launches.launch.tolist(), strict=True)
        links = {key: pair for key, pair in zip(keys, ids, strict=True) if repeats[key] == 1 and key[1] != UNKNOWN}
    kernel, launch = np.array([links.get(call, (UNKNOWN, UNKNOWN)) for call in calls]).T
    return kernel, launch


def _paired(edges: Records, run: Recorder) -> tuple[Records, Integers]:
    """The starts, and their cycles. An end closes the last start of its own launch: a full buffer drops ends."""
    edges = edges[sorted_by(*(edges[name] for name in ("owner", "call", "cycle", "opens")))]
    is_new = changes(*(edges[name] for name in ("owner", "call", "cycle", "opens")))
    run.skip("rows that repeat another", int((~is_new).sum()))
    edges = edges[is_new]
    cycles = edges["cycle"].tolist()
    lengths, unopened = [UNKNOWN] * len(edges), 0
    opened: list[int] = []
    early_end = None
    firsts = changes(edges["owner"], edges["call"]).tolist()
    for n, (is_first, opens) in enumerate(zip(firsts, edges["opens"].tolist(), strict=True)):
        if is_first:
            opened, early_end = [], None
        if opens and early_end == cycles[n]:  # a zone of no length, whose end was sorted first
            lengths[n], unopened = 0, unopened - 1
        elif opens:
            opened.append(n)
        elif opened:
            start = opened.pop()
            lengths[start] = cycles[n] - cycles[start]
        else:
            early_end, unopened = cycles[n], unopened + 1
    of_starts = np.array(lengths, np.int64)[edges["opens"] == 1]
    run.skip("ends of zones that never began", unopened)
    run.skip("cycles of zones that never ended, stored as NULL", int((of_starts == UNKNOWN).sum()))
    return edges[edges["opens"] == 1], of_starts
