"""IR graphs. Nothing here knows of the database."""
