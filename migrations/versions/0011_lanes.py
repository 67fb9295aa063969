"""The timeline's lanes. Runs that are already there get none: a reader works theirs out when it draws them."""

from alembic import op
from sqlalchemy import BLOB, INTEGER, TEXT, Column, ForeignKey

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "lane",
        Column("id", INTEGER, primary_key=True),
        Column("run_id", INTEGER, ForeignKey("run.id"), nullable=False),
        Column("holds", TEXT, nullable=False),
        Column("device_id", INTEGER, ForeignKey("device.id")),
        Column("stream", TEXT),
        Column("rank", INTEGER),
        Column("counter_track_id", INTEGER, ForeignKey("counter_track.id")),
        *(Column(name, INTEGER, nullable=False) for name in ("depth", "spans", "levels")),
        Column("first_event_id", INTEGER, ForeignKey("event.id")),
        Column("first_marker_id", INTEGER, ForeignKey("marker.id")),
        sqlite_strict=True,
    )
    op.create_index("lane_by_run", "lane", ["run_id"])
    op.create_table(
        "lane_block",
        Column("id", INTEGER, primary_key=True),
        Column("run_id", INTEGER, ForeignKey("run.id"), nullable=False),
        Column("lane_id", INTEGER, ForeignKey("lane.id"), nullable=False),
        *(Column(name, INTEGER, nullable=False) for name in ("level", "seq", "start_ns", "end_ns", "resolution_ns")),
        Column("items", BLOB, nullable=False),
        Column("arrows", BLOB),
        sqlite_strict=True,
    )
    op.create_index("lane_block_by_run", "lane_block", ["run_id", "lane_id", "level", "seq"])
