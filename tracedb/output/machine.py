"""Rows for programs: every column, with raw and whole values."""

import csv
import json
import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, TextIO

from tracedb.query.result import Result, batches
from tracedb.text import printable

# Japanese Excel takes the full-width signs too.
_FORMULA_STARTS = tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")
_NOTHING_TO_ESCAPE = {int, type(None)}
_PLAIN = {str, *_NOTHING_TO_ESCAPE}


def write_json(result: Result, output: TextIO) -> None:
    output.write("[")
    for n, rows in enumerate(batches(result)):
        output.write(",\n " * bool(n) + ",\n ".join(_objects(result.columns, rows)))
    output.write("]\n")


def write_jsonl(result: Result, output: TextIO) -> None:
    for rows in batches(result):
        output.write("".join(line + "\n" for line in _objects(result.columns, rows)))


def write_csv(result: Result, output: TextIO) -> None:
    on_terminal = output.isatty()

    def cell(value: Any) -> Any:
        value = plain_value(value)
        if isinstance(value, list | dict):
            return json.dumps(value)
        if not isinstance(value, str):
            return value
        # A spreadsheet would run such text as a formula.
        value = "'" + value if value.startswith(_FORMULA_STARTS) else value
        return printable(value) if on_terminal else value

    lines = _Lines()
    writer = csv.writer(lines)
    writer.writerow(map(cell, result.columns))
    for rows in batches(result):
        writer.writerows([value if type(value) in _NOTHING_TO_ESCAPE else cell(value) for value in row] for row in rows)
        output.write("".join(lines))
        lines.clear()


class _Lines(list[str]):
    def write(self, line: str) -> None:
        # A writer quotes only the characters of its own line ending, so it gets both and the extra one is cut.
        self.append(line[:-2] + "\n")


def _objects(columns: Sequence[str], rows: list[tuple[Any, ...]]) -> Iterator[str]:
    for row in rows:
        values = row if _PLAIN.issuperset(map(type, row)) else map(plain_value, row)
        yield json.dumps(dict(zip(columns, values, strict=True)))


def plain_value(value: Any) -> Any:
    """A value in the types that JSON has."""
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain_value(item) for key, item in value.items()}
    return str(value)
