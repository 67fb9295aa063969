"""Cutting a script into statements."""

import sqlite3

from tracedb.query.catalogue import identifiers


def split_statements(script: str) -> tuple[list[str], str]:
    """The statements that a semicolon ends, and the unfinished rest. Those of only comments are dropped."""
    statements = []
    *pieces, last = script.split(";")
    rest = ""
    for piece in pieces:
        rest += piece + ";"
        if sqlite3.complete_statement(rest):
            statements += [rest.strip()] if identifiers(rest) else []
            rest = ""
    rest += last
    return statements, rest if identifiers(rest) or "/*" in rest else ""
