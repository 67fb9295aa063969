"""Working out, for a whole run on DuckDB, the `@fullest` views, which repeat every live buffer at every operation."""

from collections.abc import Collection

from tracedb.query.duckdb_copy import Connection
from tracedb.store.views import quoted

_OPERATIONS_AT_ONCE = 2000
_LIVE_BUFFERS = """
WITH spaces AS (
    SELECT s.device_id, s.name AS space, max(l.operation_id) AS last_id
    FROM memory_level l JOIN memory_space s ON s.id = l.space_id
    GROUP BY ALL
)
SELECT coalesce(sum(coalesce(free_operation_id, last_id) - alloc_operation_id + 1), 0)
FROM allocation JOIN spaces USING (device_id, space)
"""


def live_buffers(duck: Connection) -> int:
    """About how many rows such a view has. Where buffers are never freed, that is the square of the run's length."""
    return int(duck.execute(_LIVE_BUFFERS).fetchall()[0][0])


def materialise(duck: Connection, views: Collection[str]) -> None:
    """Replace the views of a long run by tables.

    DuckDB compares each operation with each buffer, so it is shown a stretch of operations and their buffers at a time.
    """
    ((first, last),) = duck.execute("SELECT min(operation_id), max(operation_id) FROM memory_level").fetchall()
    if first is None or last - first < _OPERATIONS_AT_ONCE:
        return
    made = {name: quoted(f"all of {name}") for name in views}
    for table in ("memory_level", "allocation"):
        duck.execute(f"ALTER TABLE {table} RENAME TO whole_{table}")
    for low in range(first, last + 1, _OPERATIONS_AT_ONCE):
        high = low + _OPERATIONS_AT_ONCE - 1
        # Tables, since over filtered views DuckDB misjudges the sizes and plans a cross product.
        duck.execute(
            "CREATE OR REPLACE TABLE memory_level AS FROM whole_memory_level "
            f"WHERE operation_id BETWEEN {low} AND {high};"
            "CREATE OR REPLACE TABLE allocation AS FROM whole_allocation "
            f"WHERE alloc_operation_id <= {high} AND coalesce(free_operation_id >= {low}, true)"
        )
        for name, table in made.items():
            into = f"CREATE TABLE {table} AS" if low == first else f"INSERT INTO {table}"
            duck.execute(f"{into} FROM {quoted(name)}")
    for table in ("memory_level", "allocation"):
        duck.execute(f"DROP TABLE {table}; ALTER TABLE whole_{table} RENAME TO {table}")
    for name, table in made.items():
        duck.execute(f"DROP VIEW {quoted(name)}; ALTER TABLE {table} RENAME TO {quoted(name)}")
