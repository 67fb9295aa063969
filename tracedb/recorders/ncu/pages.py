"""Reading Nsight Compute's tables: the details page has a row for each metric, and the raw page a column."""

import math
import re
import sys
from collections.abc import Iterable

import numpy as np

from tracedb.errors import TraceDBError
from tracedb.formats.local_numbers import clean
from tracedb.formats.sheet_columns import Batch, Part, batches, skip_unended_row
from tracedb.formats.sheets import Header, Sheet, key
from tracedb.recorders.ncu.detection import DETAILS
from tracedb.recorders.ncu.results import FACTS, Results
from tracedb.store.advice_writer import Advice
from tracedb.store.recorder import Recorder

# These describe the launch. Every other column or line is a metric.
_DESCRIPTIVE = {
    *(*FACTS, "id", "process_name", "kernel_time", "time", "context", "grid_offset", "grid_dimensions", "api_call_id"),
    *("thread_id", "mangled_name", "original_demangled_name", "cuprogram", "cufunction"),
}
_SEVERITIES = {"OPT": "optimization", "WRN": "warning", "ERR": "error"}
_SPEEDUP_OF = {"local": "unit", "global": "kernel"}
_WITH_UNIT = re.compile(r"(.*?)\s*\[(.*)\]")


def read_table(sheet: Sheet, results: Results, run: Recorder) -> None:
    sheet.labels = _DESCRIPTIVE
    if sheet.quoted:  # as ncu wrote it, and it prints two decimals or six
        sheet.fallback_mark = "grouping"
    _check_columns(Part(sheet, sheet.first_header, sheet.line))
    _read_batches(batches(sheet, run, _ends_without_a_value), results, run)


def read_list(sheet: Sheet, results: Results, run: Recorder) -> None:
    """The GUI's export is a raw page on its side. Each line `ID` begins more launches."""
    tables: list[tuple[int, list[list[str]]]] = []
    for row in sheet.rows(with_header=True):
        if key(row[0]) == "id":
            tables.append((sheet.line, []))
        if sheet.unended and row[-1] and not row[-1].endswith("}"):
            skip_unended_row(sheet, run)
        else:
            tables[-1][1].append(row)
    for line, table in filter(lambda found: found[1], tables):
        launches = [[row[n] if n < len(row) else "" for row in table] for n, cell in enumerate(table[0]) if n and cell]
        part = Part(sheet, Header([row[0] for row in table]), line)
        _read_batches([Batch(part, np.full(len(launches), line), launches)], results, run)


def _read_batches(found: Iterable[Batch], results: Results, run: Recorder) -> None:
    part, metrics = None, None
    for batch in found:
        header = batch.part.header
        if batch.part is not part:
            _check_columns(part := batch.part)
            results.begin_table()
            units, metrics = [""] * len(header.keys), None
        is_launch = batch.starts_with_digit(header.columns["id"])
        # `--print-details all` has tables of its own between the rows, such as one of GPUs by their ids.
        if "process_id" in header.columns:
            is_launch &= batch.starts_with_digit(header.columns["process_id"])
        is_raw = "metric_value" not in header.columns
        for row in batch.only(~is_launch).rows:
            if is_raw and metrics is None and not any(units) and _is_row_of_units(header, row):
                units = list(map(clean, row)) + units[len(row) :]
            elif not clean(row[0]).startswith("=="):
                run.skip("rows that are not launches, such as the program's own output")
        if not (batch := batch.only(is_launch)):
            continue
        if is_raw:
            batch.check_widths(header.width)
            metrics = metrics or _metric_columns(batch, units, results)
            results.add(batch, batch.cells(*metrics), np.tile(np.array([*metrics.values()], np.int64), len(batch)))
        else:
            _read_details(batch, results, run)


def _read_details(batch: Batch, results: Results, run: Recorder) -> None:
    header = batch.part.header
    batch.check_widths(max(header.columns[name] for name in DETAILS) + 1)
    names = batch.cells(header.columns["metric_name"])
    named = set(filter(clean, set(names)))
    is_metric = np.fromiter(map(named.__contains__, names), np.bool_, len(names))
    if rules := batch.only(~is_metric):
        _read_advice(rules, results, run)
    if batch := batch.only(is_metric):
        columns = {
            name: header.column(name) for name in ("metric_name", "metric_unit", "body_item_label", "section_name")
        }
        metric = batch.described(columns, lambda row: results.metric(batch.sheet, *row.values()))
        results.add(batch, batch.cells(header.columns["metric_value"]), metric)


def _read_advice(batch: Batch, results: Results, run: Recorder) -> None:
    names = ("rule_name", "rule_type", "rule_description", "estimated_speedup_type", "estimated_speedup")
    rules, kinds, texts, scopes, estimates = (list(map(clean, batch.cells(batch.part.header.column(n)))) for n in names)
    descriptions, ids = results.identities(batch)
    speedups = batch.values(estimates).real.tolist()
    for n, result in enumerate(zip(descriptions.tolist(), ids.tolist(), strict=True)):
        if rules[n] and texts[n]:
            speedup = speedups[n] if math.isfinite(speedups[n]) else None
            severity, scope = _SEVERITIES.get(kinds[n], "info"), _SPEEDUP_OF.get(scopes[n].lower())
            results.advice[result].append(Advice(rules[n], severity, sys.intern(texts[n]), None, speedup, scope))
        else:
            run.skip("rows that are neither a metric nor advice")


def _metric_columns(batch: Batch, units: list[str], results: Results) -> dict[int, int]:
    """The number of the metric in each column that has one. The GUI puts a unit into the heading."""
    metrics = {}
    batch.sheet.line = batch.part.line
    for n, heading in enumerate(batch.part.header.headings):
        name, unit = found.groups() if (found := _WITH_UNIT.fullmatch(heading)) else (heading, units[n])
        if name and key(name) not in _DESCRIPTIVE:
            metrics[n] = results.metric(batch.sheet, name, unit)
    return metrics


def _check_columns(part: Part) -> None:
    columns = part.header.columns
    if "id" not in columns and {"minimum", "average"} <= columns.keys():
        raise TraceDBError(
            f"{part.sheet.source.path} is the output of ncu's --print-summary, which has no launches, only their "
            "minimum, maximum and average. Run ncu without --print-summary, and with --csv --page raw."
        )
    needed = ["id", *(DETAILS if columns.keys() & DETAILS else ())]
    needed += [] if columns.keys() & {"function_name", "demangled_name"} else ["kernel_name"]
    for name in needed:
        if name not in columns:
            raise part.missing_column("ID" if name == "id" else name.replace("_", " ").title())


def _is_row_of_units(header: Header, row: list[str]) -> bool:
    described = (header.columns["id"], header.columns.get("kernel_name", 0))
    return len(row) > max(described) and not any(clean(row[n]) for n in described)


def _ends_without_a_value(header: Header, row: list[str]) -> bool:
    return header.column("metric_value") not in (None, len(row) - 1)
