"""The schema, the writer, and opening and upgrading a file."""
