"""A saved view's bare rows for a part of a run, for a reader that asks many views and words its own notes."""

from collections.abc import Iterator
from contextlib import contextmanager

from tracedb.model.run_summary import all_events
from tracedb.query.availability import can_answer
from tracedb.query.narrowing import as_interval, statement
from tracedb.query.result import Row
from tracedb.query.scope import Scope
from tracedb.query.shape import shape_of
from tracedb.query.sqlite_engine import SQLiteEngine

_READ_ALL_EVENTS = ("device_busy", "idle_causes", "copies")


def scoped_rows(engine: SQLiteEngine, name: str, scope: Scope, top: int | None = None) -> list[Row]:
    """A view that is about a whole run ignores the interval."""
    return list(streamed_rows(engine, name, scope, top))


def streamed_rows(engine: SQLiteEngine, name: str, scope: Scope, top: int | None = None) -> Iterator[Row]:
    """The same, a batch at a time. The engine can answer nothing else until the last row has been taken."""
    if can_answer(engine.connection, scope.run, engine.catalogue.views[name]):
        with scoped_view(engine, name, scope, top) as sql, engine.selecting(sql) as rows:
            yield from rows


@contextmanager
def scoped_view(engine: SQLiteEngine, name: str, scope: Scope, top: int | None = None) -> Iterator[str]:
    """Gives the statement that reads a view. Meanwhile the view's tables have only the scope's rows."""
    view = engine.catalogue.views[name]
    shape = shape_of(engine, view)
    scopes = [scope if shape.takes_interval() else scope._replace(interval=None)]
    sql, narrowed = statement(shape, scopes, top=top)
    if name in _READ_ALL_EVENTS and not scope.interval:
        narrowed["event"] = all_events(engine.connection, scope.run.id)
    with engine.views([as_interval(needed, scopes) for needed in engine.catalogue.with_needs(view)], narrowed):
        yield sql
