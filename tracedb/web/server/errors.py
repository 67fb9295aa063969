"""The errors that only a server has."""

from tracedb.errors import TraceDBError


class GoneError(TraceDBError):
    """The run that a page shows is no longer in the database."""


class LimitError(TraceDBError):
    """An answer takes more time, rows or bytes than the server gives one."""
