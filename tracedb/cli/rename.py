from typing import Annotated

from typer import Argument

from tracedb.cli.options import DatabaseOption, RunArgument
from tracedb.cli.terminal import note
from tracedb.database import Database


def rename(old: RunArgument, new: Annotated[str, Argument(help="Its new name.")], db: DatabaseOption = None) -> None:
    """Rename a run.

    Example: tracedb rename latest baseline
    """
    with Database(db) as database:
        renamed = database.rename(old, new)
    note(f"Run {renamed.id} is now called {renamed.name}.")
