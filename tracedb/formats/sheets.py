"""CSV files as tools write them and as spreadsheets save them again: with any delimiter, and under title rows.

Python's `csv` module does the parsing. DuckDB's reader is no faster as a whole, splits a quoted cell that has spaces
before it, and needs hundreds of megabytes for the thousands of columns that profilers write.
"""

import csv
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from tracedb.errors import TraceDBError
from tracedb.formats.limits import LONGEST_ROW, LONGEST_VALUE, MOST_COLUMNS, too_long
from tracedb.formats.local_numbers import Numbers, UnreadableNumberError, clean
from tracedb.formats.source import Source

_DELIMITERS = ",;\t|"
_START_OF_HEADER = 2**16
_LONG_START = 100
# Delimiters inside quotes count here too, so this is far above the limit on columns.
_MOST_DELIMITERS = 40 * MOST_COLUMNS
_LONGEST_ROW_WITH_BREAKS = 2**21
# An extra line that shows whether the text before it ends inside quotes: then it is no row of its own.
_END = "\0end"

IsHeader = Callable[[list[str]], bool]


def key(heading: str) -> str:
    """`kernel_name` for `Kernel Name`, `Kernel_Name` and ` kernel-name `."""
    return re.sub(r"[\s_-]+", "_", clean(heading).lower())


def find_sheet(source: Source, mention: str, is_header: IsHeader) -> "Sheet | None":
    """The table under the first line that matches `mention` in lower case, and whose keys satisfy `is_header`."""
    head, mentions = source.head_text, re.compile(mention, re.MULTILINE).search
    # Nsight Compute prints its table last, after all that the program printed.
    if not (is_log := "==PROF==" in head) and not mentions(head.lower()):
        return None
    lines = chain.from_iterable(map(_lines, source.texts() if is_log else [head]))
    for n, whole_line in enumerate(lines):
        if mentions((line := whole_line[:_START_OF_HEADER]).lower()):
            for delimiter in _DELIMITERS:
                if is_header(list(map(key, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))))):
                    return Sheet(source, n, delimiter, is_header, quoted=line.startswith('"'))
    return None


class Header:
    """`width` leaves out empty headings at the end, and `columns` has each key's first position."""

    def __init__(self, cells: list[str]) -> None:
        self.headings = list(map(clean, cells))
        self.keys = list(map(key, cells))
        self.columns = {name: n for n, name in reversed(list(enumerate(self.keys)))}
        self.width = max((n + 1 for n, heading in enumerate(self.headings) if heading), default=0)

    def column(self, *keys: str) -> int | None:
        return next((self.columns[name] for name in keys if name in self.columns), None)


class Block(NamedTuple):
    """Rows as they were parsed, with the line on which each ends. `unended` is for a last cell that nothing closes."""

    lines: Sequence[int]
    rows: list[list[str]]
    unended: bool


class Sheet:
    """A table in a file. `line` is the line that errors name.

    A recorder can set two things before it reads numbers. `labels` has the keys of columns that only look like
    numbers, such as a version. `fallback_mark` is for `Numbers`.
    """

    def __init__(self, source: Source, lines_above: int, delimiter: str, is_header: IsHeader, *, quoted: bool) -> None:
        self.source, self.is_header, self.quoted = source, is_header, quoted
        self._lines_above, self._delimiter = lines_above, delimiter
        self.line = lines_above + 1
        self.labels: Collection[str] = ()
        self.fallback_mark = "." if delimiter == "," else None
        self.unended = False

    @cached_property
    def first_header(self) -> Header:
        return Header(next(block.rows[0] for block in self.blocks() if block.rows))

    @property
    def header(self) -> list[str]:
        return self.first_header.headings

    def column(self, *keys: str) -> int | None:
        return self.first_header.column(*keys)

    @cached_property
    def numbers(self) -> Numbers:
        return Numbers(self._cells_with_numbers, self.fallback_mark)

    def rows(self, *, with_header: bool = False) -> Iterator[list[str]]:
        """For small tables: the rows that are neither empty nor the header. `line` and `unended` follow along."""
        for block in self.blocks():
            for self.line, row in zip(block.lines, block.rows, strict=True):
                self.unended = block.unended
                if any(cells := list(map(clean, row))) and (with_header or cells != self.header):
                    yield cells

    def error(self, problem: str) -> TraceDBError:
        return TraceDBError(f"{self.source.path}, line {self.line:,}: {problem}")

    def missing_column(self, heading: str) -> TraceDBError:
        return self.error(f"the header has no {heading} column. Ingest the file as the profiler wrote it.")

    def whole(self, text: str, what: str) -> int | None:
        try:
            value = self.numbers.exact(text)
        except ValueError:
            raise self.error(f'{what} is "{text[:40]}", which is not a number. Ingest the original file.') from None
        except UnreadableNumberError as error:
            raise self.error(error.problem) from None
        if isinstance(value, Decimal):
            raise self.error(
                f"{what} is {text}, which is not a whole number. A spreadsheet may have taken a thousands separator "
                "for a decimal mark. Ingest the original file."
            )
        return value

    def blocks(self) -> Iterator[Block]:
        """All rows from the header on, about a megabyte at a time."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_VALUE))
        done = 0
        unclosed: list[str] = []
        for text in self.source.texts(longest_line=LONGEST_ROW):
            lines = unclosed + _lines(text)
            above = min(max(self._lines_above - done, 0), len(lines))
            lines, done = lines[above:], done + above
            ends, rows = self._parsed(lines)
            used = ends[-1] if ends else 0
            unended = not text.endswith(("\n", '"'))
            yield Block(
                [done + end for end in ends] if len(rows) < used else range(done + 1, done + used + 1), rows, unended
            )
            unclosed, done = lines[used:], done + used
            # These lines are parsed again with each piece of the file.
            if sum(map(len, unclosed)) + len(unclosed) > _LONGEST_ROW_WITH_BREAKS:
                self.line = done + 1
                raise self.error("a quote is not closed within 2 MiB. The file is damaged: copy it again.")
        if unclosed:
            raise TraceDBError(f"{self.source.path} is cut off in the middle of a quoted cell. Copy it again.")

    def _parsed(self, lines: list[str]) -> tuple[Sequence[int], list[list[str]]]:
        """The rows that end in these lines, and for each how many lines are used up after it."""
        path, size = self.source.path, sum(map(len, lines))
        too_wide = TraceDBError(f"{path} has a row of over {MOST_COLUMNS:,} cells, which is past tracedb's limit.")
        if size > _MOST_DELIMITERS and sum(line.count(self._delimiter) for line in lines) > _MOST_DELIMITERS:
            raise too_wide
        ends: Sequence[int] = range(1, len(lines) + 1)
        try:
            rows = self._sharing_starts(lines) or self._split(lines)
            if len(rows) <= len(lines):  # a quoted cell has a line break
                ended = (f"{line}\n" for line in [*lines, _END])
                reader = csv.reader(ended, delimiter=self._delimiter, skipinitialspace=True)
                numbered = [(reader.line_num, row) for row in reader]
                ends, rows = [end for end, _ in numbered[:-1]], [row for _, row in numbered]
        except csv.Error:  # the only error of a reader that is not strict
            raise too_long(path, "a cell", LONGEST_VALUE) from None
        if max(map(len, rows)) > MOST_COLUMNS:
            raise too_wide
        return ends, rows[:-1]

    def _split(self, lines: list[str]) -> list[list[str]]:
        return list(csv.reader([*lines, _END], delimiter=self._delimiter, skipinitialspace=True))

    def _sharing_starts(self, lines: list[str]) -> list[list[str]] | None:
        """What `_split` gives, where most lines repeat the start of the line before, up to the end of a long cell.

        That is a C++ kernel's name in each row of a launch, and can be nine tenths of a file. It is parsed only once.
        """
        closing, start = f'"{self._delimiter}', ""
        starts, which, rests = [start], list[int](), list[str]()
        for line in lines:
            if not (start and line.startswith(start)):
                end = line.find(closing, _LONG_START)
                start = line[: end + len(closing)] if end > 0 else ""
                starts.append(start)
                if len(starts) > len(rests) // 2 + 100:
                    return None
            which.append(len(starts) - 1)
            rests.append(line[len(start) :])
        firsts, lasts = self._split(starts), self._split(rests)
        if len(firsts) <= len(starts) or len(lasts) <= len(rests):  # a line ends, or was cut, inside quotes
            return None
        # A start ends in a delimiter, and so in an empty cell, in whose place the rest goes.
        shared = [cells[:-1] for cells in firsts]
        return [shared[n] + last if last else firsts[n][:] for n, last in zip(which, lasts, strict=False)] + lasts[-1:]

    def _cells_with_numbers(self) -> Iterator[str]:
        labels = {n for n, name in enumerate(self.first_header.keys) if name in self.labels}
        for row in chain.from_iterable(block.rows for block in self.blocks()):
            yield from (cell for n, cell in enumerate(row) if n not in labels) if labels else row


def _lines(text: str) -> list[str]:
    # `cat` leaves the byte order mark of each file at the start of a line.
    lines = text.replace("\n\ufeff", "\n").removeprefix("\ufeff").split("\n")
    return lines[:-1] if text.endswith(("\n", "\n\ufeff")) else lines
