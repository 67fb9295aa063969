"""Deleting a run. Both steps work inside the caller's transaction."""

import sqlite3

from tracedb.store import schema


def delete_run(connection: sqlite3.Connection, run_id: int) -> None:
    for table in reversed(schema.metadata.sorted_tables):
        if table is schema.content:
            continue
        if table is schema.run:
            owned = "id = ?"
        elif "run_id" in table.c:
            owned = "run_id = ?"
        else:
            (owner,) = table.c[0].foreign_keys
            owned = f'{table.c[0].name} IN (SELECT id FROM "{owner.column.table.name}" WHERE run_id = ?)'
        connection.execute(f'DELETE FROM "{table.name}" WHERE {owned}', (run_id,))


def delete_unused_content(connection: sqlite3.Connection) -> None:
    used = " UNION ".join(
        f'SELECT {key.parent.name} FROM "{table.name}" WHERE {key.parent.name} IS NOT NULL'
        for table in schema.metadata.sorted_tables
        for key in table.foreign_keys
        if key.references(schema.content)
    )
    connection.execute(f"DELETE FROM content WHERE hash NOT IN ({used})")
