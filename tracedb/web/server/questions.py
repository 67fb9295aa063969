"""In a worker: answering phrases and SQL. An answer goes into a file, so that no slow download keeps a read going."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal, TextIO

import msgspec

from tracedb.database import Database
from tracedb.errors import TraceDBError
from tracedb.output.machine import plain_value, write_csv, write_json
from tracedb.query.answer import Question, answering
from tracedb.query.names import kernel_words
from tracedb.query.reference import relations
from tracedb.query.result import Result, Stream, batches
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.query.statements import split_statements
from tracedb.web.parts.tables import table_of
from tracedb.web.server.errors import LimitError
from tracedb.web.server.site import Limits, Site

_MOST_NAMES = 20_000


class Asked(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A phrase, a statement, or with neither the list of runs. The format `table` is for the page."""

    phrase: str | None = None
    sql: str | None = None
    run: str | None = None
    between: tuple[str, ...] = ()
    top: int | None = None
    launched: bool = False
    engine: Literal["duckdb", "sqlite"] = "duckdb"
    format: Literal["json", "csv", "table"] = "json"


def write_answer(site: Site, asked: Asked, path: Path) -> None:
    with (
        Database(site.database, views=site.views) as database,
        _answer(database, asked) as result,
        path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as output,
    ):
        if asked.format == "table":
            output.write(_table(result, site.limits))
        else:
            most_rows = None if asked.sql is None else site.limits.downloaded_rows
            write = write_csv if asked.format == "csv" else write_json
            write(_limited(result, output, most_rows, site.limits.downloaded_bytes), output)


def completions(site: Site) -> dict[str, Any]:
    """The words that the page offers while a question is typed."""
    with Database(site.database, views=site.views) as database, database._reading() as connection:
        catalogue = database.catalogue
        return {
            "topics": [[topic, view.question] for view in catalogue.views.values() for topic in view.topics],
            "relations": [[one.name, one.description, one.columns] for one in relations(catalogue)],
            "names": kernel_words(connection)[:_MOST_NAMES],
        }


@contextmanager
def _answer(database: Database, asked: Asked) -> Iterator[Result]:
    if asked.sql is not None:
        finished, rest = split_statements(asked.sql)
        if len(statements := [*finished, *([rest] if rest else [])]) != 1:
            raise TraceDBError("give one SQL statement at a time.")
        with database.stream_sql(statements[0], engine=asked.engine) as result:
            yield result
    elif asked.phrase is not None:
        question = Question(asked.phrase, asked.run, asked.between, asked.top, asked.launched, may_be_file=False)
        with (
            database._reading() as connection,
            answering(SQLiteEngine(connection, database.catalogue), question) as result,
        ):
            yield result
    else:
        yield database.runs()


def _table(result: Result, limits: Limits) -> str:
    first = islice(chain.from_iterable(batches(result)), limits.shown_rows + 1)
    rows = [dict(zip(result.columns, map(plain_value, row), strict=True)) for row in first]
    shown = table_of(rows, result.shown)["shown"] if rows and result.shown else result.columns
    table = table_of(rows[: limits.shown_rows], (), result.columns)
    text = json.dumps(table | {"shown": shown, "more": len(rows) > limits.shown_rows, "notes": result.notes})
    if len(text) > limits.shown_bytes:
        raise LimitError("this answer is too large for a page.", "Ask for fewer rows or columns, or download it.")
    return text


def _limited(result: Result, output: TextIO, most_rows: int | None, most_bytes: int) -> Result:
    """A download is whole or refused, since nothing in a file could say that it was cut."""
    source, count = batches(result), 0

    def fetch(_: int) -> list[tuple[Any, ...]]:
        nonlocal count
        count += len(rows := next(source, []))
        if most_rows is not None and count > most_rows:
            raise LimitError(f"this answer has more than {most_rows:,} rows.", "Narrow it, or use `tracedb sql`.")
        if output.tell() > most_bytes:
            raise LimitError("this answer is too large to download.", "Narrow it, or use the command line.")
        return rows

    return Stream(result.columns, fetch) if isinstance(result, Stream) else result
