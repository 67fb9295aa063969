"""Phrases, the catalogue of saved views, and the SQLite and DuckDB engines."""
