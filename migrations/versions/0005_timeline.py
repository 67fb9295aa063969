"""Tracks, flows, counter tracks, events' arguments and markers' ranks.

Events that are already there get no track and no depth: working those out takes about as long as ingesting them.
"""

from alembic import op
from sqlalchemy import INTEGER, REAL, TEXT, Column, ForeignKey
from sqlalchemy.schema import SchemaItem

revision = "0005"
down_revision = "0004"

# A marker that came from a host span has that span's name and start. Where several ranks share both, they are paired
# one to one.
RANKS_OF_MARKERS = """
WITH span AS (
    SELECT e.run_id, n.name, e.start_ns, d.rank,
           row_number() OVER (PARTITION BY e.run_id, n.name, e.start_ns ORDER BY e.id) AS n
    FROM (SELECT DISTINCT run_id, name, start_ns FROM marker WHERE end_ns IS NOT NULL) m
    CROSS JOIN event e ON e.run_id = m.run_id AND e.start_ns = m.start_ns AND e.category = 'host'
    JOIN event_name n ON n.id = e.name_id AND n.name = m.name
    JOIN device d ON d.id = e.device_id AND d.rank IS NOT NULL
), numbered AS (
    SELECT id, run_id, name, start_ns, row_number() OVER (PARTITION BY run_id, name, start_ns ORDER BY id) AS n
    FROM marker WHERE end_ns IS NOT NULL
)
UPDATE marker SET rank = paired.rank
FROM (SELECT numbered.id, span.rank FROM numbered JOIN span USING (run_id, name, start_ns, n)) paired
WHERE paired.id = marker.id
"""


def _link(name: str, table: str, *, key: bool = False) -> SchemaItem:
    return Column(name, INTEGER, ForeignKey(f"{table}.id"), nullable=False, primary_key=key)


def _run_table(name: str, *columns: SchemaItem) -> None:
    op.create_table(name, Column("id", INTEGER, primary_key=True), _link("run_id", "run"), *columns, sqlite_strict=True)
    op.create_index(f"{name}_by_run", name, ["run_id"])


def _detail_table(name: str, *columns: SchemaItem) -> None:
    op.create_table(name, *columns, sqlite_strict=True, sqlite_with_rowid=False)


def upgrade() -> None:
    _run_table(
        "track",
        _link("device_id", "device"),
        Column("stream", TEXT),
        Column("holds", TEXT, nullable=False),
        Column("depths", INTEGER, nullable=False),
    )
    # Alembic would add the reference apart from the column, which SQLite cannot do.
    op.execute("ALTER TABLE event ADD COLUMN track_id INTEGER REFERENCES track (id)")
    op.add_column("event", Column("depth", INTEGER))
    _detail_table("event_detail", _link("event_id", "event", key=True), Column("arguments", TEXT, nullable=False))
    _run_table("flow", Column("name", TEXT), _link("from_event_id", "event"), _link("to_event_id", "event"))
    _run_table("counter_track", _link("device_id", "device"), Column("name", TEXT, nullable=False))
    _detail_table(
        "counter_track_value",
        _link("counter_track_id", "counter_track", key=True),
        Column("at_ns", INTEGER, primary_key=True),
        Column("seq", INTEGER, primary_key=True),
        Column("value", REAL, nullable=False),
    )
    op.add_column("marker", Column("rank", INTEGER))
    op.add_column("marker", Column("arguments", TEXT))
    op.execute(RANKS_OF_MARKERS)
