"""Errors meant for users. Each message is a sentence that names the cause and the next step."""


class TraceDBError(Exception):
    """Bad usage or bad input. The command line exits with status 2."""

    exit_status = 2


class NoMatchError(TraceDBError):
    """Nothing matched a phrase, a run's name or a marker's name. The command line exits with status 1."""

    exit_status = 1


class SQLError(TraceDBError):
    """DuckDB's own complaint about a statement. It can span several lines."""
