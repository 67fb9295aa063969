"""The options that several commands share."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tracedb.cli.completion import kernel_names, run_names


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"
    MARKDOWN = "markdown"


DatabaseOption = Annotated[
    Path | None, Option("--db", metavar="PATH", help="The database. Default: $TRACEDB_DB, else ./trace.db.")
]
ViewsOption = Annotated[
    Path | None,
    Option(
        "--views",
        metavar="FOLDER",
        help="Your own .sql views. Default: $TRACEDB_VIEWS, else ~/.config/tracedb/views.",
    ),
]
FormatOption = Annotated[Format, Option("--format", case_sensitive=False, help="How to print rows.")]
JsonOption = Annotated[bool, Option("--json", help="The same as --format jsonl.")]
NameOption = Annotated[str | None, Option("--name", metavar="RUN", help="The run's name.")]
PortOption = Annotated[
    int | None, Option(min=0, max=65535, metavar="N", help="The server's port. Default: 8642, or else a free one.")
]
NoBrowserOption = Annotated[bool, Option("--no-browser", help="Only print the server's link.")]
SubjectArgument = Annotated[
    str,
    Argument(
        help="A kernel or a schedule, as in a phrase. NAME#2 takes the second match.", autocompletion=kernel_names
    ),
]
SubjectRunOption = Annotated[
    str | None, Option("--run", metavar="RUN", help="Default: the newest that matches.", autocompletion=run_names)
]
RUN_HELP = "A run's name or id, latest, or latest~1."
RunArgument = Annotated[str, Argument(help=RUN_HELP, autocompletion=run_names)]
BetweenOption = Annotated[
    tuple[str, str] | None,
    Option("--between", metavar="A [B]", help="Only what starts from marker A until the next B."),
]

_NO_MARKER = "\0"  # cannot occur in a real argument
_OPTION = re.compile(r"--|-[a-zA-Z]")


def markers_of(between: tuple[str, str] | None) -> list[str]:
    return [marker for marker in between or () if marker != _NO_MARKER]


def with_lone_marker_padded(arguments: list[str]) -> list[str]:
    """`--between` takes one value or two, which the parser cannot express."""
    ours = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if ours[:1] == ["record"] or "--between" not in ours[:-1]:
        return arguments
    second = ours.index("--between") + 2
    if second < len(ours) and not _OPTION.match(ours[second]):
        return arguments
    return [*arguments[:second], _NO_MARKER, *arguments[second:]]
