from tracedb.cli.options import DatabaseOption, RunArgument
from tracedb.cli.terminal import note
from tracedb.database import Database


def rm(run: RunArgument, db: DatabaseOption = None) -> None:
    """Remove a run.

    Example: tracedb rm latest~1
    """
    with Database(db) as database:
        removed = database.remove(run)
    note(f"Removed {removed.name}.")
