"""What the program's threads did: library calls and NVTX."""

import json
import operator
import re
from array import array
from collections.abc import Sequence
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from tracedb.formats.foreign_sqlite import Columns
from tracedb.recorders.nsys.export import Batch, Export, known, own_id, process_of
from tracedb.store.arrays import UNKNOWN, Integers, integers, interleaved, mapped, objects
from tracedb.store.event_writer import Numbering
from tracedb.store.origins import Extents

RUNTIME = "CUPTI_ACTIVITY_KIND_RUNTIME"
_NVTX = "NVTX_EVENTS"
_CALLS = {
    RUNTIME: "cuda_runtime",
    "CUPTI_ACTIVITY_KIND_OVERHEAD": "overhead",
    "CUBLAS_EVENTS": "cublas",
    "CUDNN_EVENTS": "cudnn",
    "OSRT_API": "os_runtime",
}
TABLES = (_NVTX, *_CALLS)

# NVTX's event types, each with its twin for events that were imported from text.
_MARKS, _NESTED, _FREE = (34, 65), (59, 70), (60, 71)
_NAMED = (*_MARKS, *_NESTED, *_FREE)
_DOMAIN = 75
_NAMING = (33, 39, 64, 72, 73, 74, _DOMAIN, 76)
_PAYLOADS: Columns = {
    **dict.fromkeys(("uint64Value", "int64Value", "uint32Value", "int32Value"), int),
    **dict.fromkeys(("doubleValue", "floatValue"), float),
    "jsonText": str,
}
_VERSION = re.compile(r"_v[0-9]{4,5}$")
# What torch.autograd.profiler.emit_nvtx puts after a name.
_TORCH_DETAILS = re.compile(r", (?:seq|op_id|sizes) = ")
_TORCH_NUMBER = re.compile(r", op_id = ([0-9]{1,18})\b")
_TORCH_SHAPES = re.compile(r", sizes = (\[[][0-9, ]*\])")
_TORCH_OPERATOR = re.compile(r"[a-z_]\w*::|\w+Backward[0-9]*$")
# The usual form of all that, in texts that each follow a comma and this separator.
_SEPARATOR = "\x1e"
_TORCH_RANGE = re.compile(
    _SEPARATOR + r"([^,]*+)(?:, seq = [0-9]++|)(?:, op_id = ([0-9]{1,18})\b(?:, sizes = (\[[][0-9, ]*\])|)|)"
)
_NO_SPAN = -1
_STILL_OPEN = "ends of NVTX ranges that were still open"


class Spans(NamedTuple):
    """By column. A call has its event's `id` and its correlation as `key`. An operator has its operation's `id`."""

    extents: Extents
    id: Integers
    key: Integers


class _Range(NamedTuple):
    """What becomes of an NVTX event: a span if it has a `head`, and a marker if it has a name for one."""

    head: int = _NO_SPAN
    is_operator: bool = False
    marker: str | None = None
    problem: str | None = None


def write(export: Export) -> tuple[Spans, Spans]:
    """Write the host's spans. Returns PyTorch's operators and the CUDA calls."""
    operators, calls = array("q"), array("q")
    _write_ranges(export, operators)
    for table in _CALLS:
        _write_calls(export, table, calls)
    *of_operators, operation = np.frombuffer(operators, np.int64).reshape(-1, 4).T
    *of_calls, event, correlation = np.frombuffer(calls, np.int64).reshape(-1, 5).T
    return Spans(Extents(*of_operators), operation, operation[:0]), Spans(Extents(*of_calls), event, correlation)


def _write_calls(export: Export, table: str, calls: "array[int]") -> None:
    @cache
    def head(thread: int, name_id: int) -> int:
        name = export.string(name_id)
        return _head(export, thread, *(_cuda_call(name) if table == RUNTIME else (name, _CALLS[table])))

    for batch in export.batches(table, {"globalTid": int, "nameId": int, "correlationId": int}):
        threads, names, correlations = batch.of("globalTid", "nameId", "correlationId")
        events = _write_spans(export, batch, mapped(head, threads, names))
        if table == RUNTIME:
            extents = threads.clip(0), batch.start, batch.start + batch.dur.clip(0)
            calls.frombytes(interleaved(len(events), *extents, events, correlations))


def _write_spans(export: Export, batch: Batch, heads: Integers) -> Integers:
    """Returns each row's event, or 0. They are written thread by thread, as the rows of one track store faster."""
    rows = np.argsort(batch.columns["globalTid"], kind="stable")
    rows = rows[heads[rows] != _NO_SPAN]
    events = np.zeros(len(heads), np.int64)
    events[rows] = integers(export.run.events_by_head(heads[rows], batch.start[rows], batch.dur[rows]), len(rows))
    return events


def _write_ranges(export: Export, operators: "array[int]") -> None:
    """Pushed ranges nest on their thread, and so are spans. All but PyTorch's operators are also written as markers."""
    run = export.run
    columns: Columns = {"eventType": int, "globalTid": int, "domainId": int, "text": str, "textId": int}
    ranges: list[_Range] = []
    listed_names: list[str] = []
    name_numbers = Numbering[str]()

    @cache
    def domains() -> dict[tuple[int, int], str]:
        return {
            (process_of(thread), domain): text or export.string(text_id)
            for kind, thread, domain, text, text_id in export.foreign.typed_rows(_NVTX, columns)
            if kind == _DOMAIN
        }

    @cache
    def described(kind: int, thread: int, domain: int, name_number: int, from_torch: int) -> int:
        """Its position in `ranges`."""
        name = listed_names[name_number]
        is_operator = bool(from_torch) and kind in _NESTED and bool(_TORCH_OPERATOR.match(name))
        if known(domain) and (of := domains().get((process_of(known(thread)), domain))):
            name = f"{of}:{name}"
        if kind in _NAMED:
            head = _head(export, thread, export.checked(name), "nvtx") if kind in _NESTED else _NO_SPAN
            ranges.append(_Range(head, is_operator, None if is_operator else export.checked(name)))
        else:
            ranges.append(_Range(problem=None if kind in _NAMING else "NVTX events of an unknown type"))
        return len(ranges) - 1

    for batch in export.batches(_NVTX, {**columns, **_PAYLOADS}):
        names, numbers, shapes, from_torch = _parsed(_texts(export, batch))
        numbered = np.fromiter(map(name_numbers.__getitem__, names), np.int64, len(names))
        listed_names += name_numbers.since(len(listed_names))
        which = mapped(described, *batch.of("eventType", "globalTid", "domainId"), numbered, from_torch)
        used = np.flatnonzero(np.bincount(which))
        heads, are_operators = np.zeros((2, len(ranges)), np.int64)
        heads[used], are_operators[used] = zip(*(ranges[n][:2] for n in used.tolist()), strict=True)
        events, is_operator = _write_spans(export, batch, heads[which]), are_operators[which] > 0

        rows = np.flatnonzero(is_operator)
        rows = rows[np.argsort(events[rows], kind="stable")]
        operations = run.operation_columns(
            events[rows], number=numbers[rows], shapes=objects(shapes)[rows] if any(shapes) else None
        )
        # One that never ended was still open for all that follows.
        still_open = batch.dur[rows] == UNKNOWN
        ends = np.where(still_open, 2**63 - 1, batch.start[rows] + batch.dur[rows].clip(0))
        threads = batch.columns["globalTid"][rows].clip(0)
        operators.frombytes(interleaved(len(rows), threads, batch.start[rows], ends, operations))
        run.skip(_STILL_OPEN, int(still_open.sum()))
        others = np.flatnonzero(~is_operator)
        of_markers = (which, events, batch.start, batch.dur, *batch.of("eventType", "globalTid"))
        for payload, n, *values in zip(
            _payloads(batch, others), *(c[others].tolist() for c in of_markers), strict=True
        ):
            _write_marker(export, ranges[n], payload, *values)


def _texts(export: Export, batch: Batch) -> list[str]:
    """A name that the program registered beforehand is among the export's strings."""
    texts: list[str] = batch.columns["text"]
    if all(texts):
        return texts
    kinds, text_ids = (column.tolist() for column in batch.of("eventType", "textId"))
    described = zip(texts, kinds, text_ids, strict=True)
    return [
        text or (export.string(text_id).replace(_SEPARATOR, " ") if kind in _NAMED else "")
        for text, kind, text_id in described
    ]


def _parsed(texts: list[str]) -> tuple[Sequence[str], Integers, Sequence[str | None], Integers]:
    """Each range's name, and where PyTorch wrote it: its number, its shapes, and 1."""
    parts = _TORCH_RANGE.split(f",{_SEPARATOR}".join(["", *texts]))
    names, digits, shapes = parts[1::4], parts[2::4], parts[3::4]
    from_torch = np.ones(len(texts), np.int8)
    for row in compress(range(len(texts)), map(operator.not_, digits)):
        names[row], number, shapes[row] = _torch_range(texts[row])
        digits[row], from_torch[row] = number or str(UNKNOWN), names[row] != texts[row]
    return names, np.fromstring(",".join(digits), np.int64, sep=","), shapes, from_torch


def _write_marker(
    export: Export,
    described: _Range,
    payload: str | None,
    event: int,
    start_ns: int,
    dur_ns: int,
    kind: int,
    thread: int,
) -> None:
    run = export.run
    if described.problem:
        run.skip(described.problem)
    if described.marker is None:
        return
    is_point = kind in _MARKS
    run.skip(_STILL_OPEN, dur_ns == UNKNOWN and not is_point)
    rank = export.rank(process_of(known(thread)))
    end_ns = None if is_point or dur_ns == UNKNOWN else start_ns + dur_ns
    run.marker(described.marker, start_ns, end_ns, rank=rank, arguments=None if event else payload)
    if event and payload:
        run.event_arguments([event], [payload])


def _payloads(batch: Batch, rows: Integers) -> list[str | None]:
    """For each row, the first kind of payload that it has, as JSON."""
    payloads: list[str | None] = [None] * len(rows)
    for name, kind in reversed(list(_PAYLOADS.items())):
        column = batch.columns[name]
        values = objects([column[row] for row in rows.tolist()]) if kind is str else column[rows]
        given = values != "" if kind is str else np.isfinite(values) & (values != UNKNOWN)
        for n in np.flatnonzero(given).tolist():
            payloads[n] = json.dumps({"payload": kind(values[n])}, separators=(",", ":"))
    return payloads


def _torch_range(text: str) -> tuple[str | Any, ...]:
    """The name, the number and the shapes. `aten::mm, op_id = 7` is an operator, and `forward, op_id = 6` is not."""
    if not (details := _TORCH_DETAILS.search(text)):
        return text, None, None
    number, shapes = _TORCH_NUMBER.search(text), _TORCH_SHAPES.search(text)
    return text[: details.start()], number and number[1], shapes and shapes[1]


def _cuda_call(name: str) -> tuple[str, str]:
    is_driver = name.startswith("cu") and not name.startswith("cuda")
    return _VERSION.sub("", name), "cuda_driver" if is_driver else "cuda_runtime"


def _head(export: Export, thread: int, name: str, kind: str) -> int:
    process = process_of(known(thread))
    stream = f"process {own_id(process)} thread {own_id(known(thread))}"
    return export.run.event_head(name, export.host(process), "host", stream, kind)
