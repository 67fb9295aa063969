from tracedb.cli.options import DatabaseOption, Format, FormatOption, JsonOption
from tracedb.cli.terminal import print_rows
from tracedb.database import Database


def runs(format: FormatOption = Format.TABLE, json: JsonOption = False, db: DatabaseOption = None) -> None:
    """List the runs, oldest first.

    Example: tracedb runs --format json
    """
    with Database(db) as database:
        print_rows(database.runs(), format, json)
