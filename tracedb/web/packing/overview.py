"""The report's overview."""

from contextlib import suppress

from tracedb.errors import NoMatchError
from tracedb.query.answer import Question, answer
from tracedb.query.result import Row
from tracedb.web.packing.packer import Packer
from tracedb.web.parts import findings, overview
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.tables import table_of

_MOST_ROWS = 500
_MOST_SUBJECTS_WITH_ROWS = 8


def pack(packer: Packer) -> None:
    page, reader = packer.page, packer.reader
    page.add("overview", data := overview.overview(reader))
    page.add("totals", overview.totals(reader))
    for view in data["slow_tables"]:
        if table := overview.overview_table(reader, view=view):
            page.add(f"overview_table-{view}", table)

    # A file cannot ask, so it holds the answer to each finding's command.
    found = findings.findings(reader)
    numbers: dict[tuple[str, ...], int] = {}
    subjects = [one for finding in found["findings"] for one in finding["subjects"][:_MOST_SUBJECTS_WITH_ROWS]]
    for asked in (lead["params"] for one in subjects for lead in one["leads"] if lead["section"] == "rows"):
        if (key := (asked["phrase"], *asked["between"])) not in numbers:
            numbers[key] = len(numbers)
            with suppress(NoMatchError):
                page.add(f"finding_rows-{numbers[key]}", _rows(reader, asked["phrase"], asked["between"]))
        asked["number"] = numbers[key]
    page.add("findings", found)


def _rows(reader: Reader, phrase: str, between: list[str]) -> Row:
    result = answer(reader.engine, Question(phrase, reader.run.name, between, _MOST_ROWS + 1, may_be_file=False))
    shown = result.shown or result.columns
    ids = [column for column in result.columns if column.endswith("_id") and column != "run_id"]
    return table_of(result[:_MOST_ROWS], shown, ids) | {"more": len(result) > _MOST_ROWS, "remarks": result.notes}
