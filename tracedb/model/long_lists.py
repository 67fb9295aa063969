"""Searching, sorting and paging a view that has too many rows to send."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tracedb.model.scoped import scoped_view
from tracedb.query.result import Result
from tracedb.query.scope import Scope
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store.runs import Run
from tracedb.store.views import quoted

_MOST_WORDS = 20


class LongList(NamedTuple):
    """`texts` are the columns that words are looked for in. `numbers` has, by what a search calls it, each column that
    a number can be asked of, as in "op 12". `sortable` has the others that can be sorted by."""

    view: str
    texts: Sequence[str]
    numbers: Mapping[str, str]
    sortable: Sequence[str]

    def page(self, engine: SQLiteEngine, run: Run, search: str, sort: str, skipped: int, most: int) -> Result:
        """`sort` is a column, after a minus for the highest first. Any other text gives the view's own order."""
        terms, values = self._conditions(search.lower().split()[:_MOST_WORDS])
        order = engine.catalogue.views[self.view].tags["order"]
        column = self.numbers.get(sort.lstrip("-"), sort.lstrip("-"))
        if column in (*self.texts, *self.numbers.values(), *self.sortable):
            order = f"{quoted(column)} {'DESC' if sort.startswith('-') else 'ASC'} NULLS LAST, {order}"
        sql = f"SELECT * FROM {self.view} WHERE {' AND '.join(['TRUE', *terms])} ORDER BY {order} LIMIT ? OFFSET ?"
        with scoped_view(engine, self.view, Scope(run)):
            return engine.select(sql, [*values, most, skipped])

    def _conditions(self, words: list[str]) -> tuple[list[str], list[Any]]:
        text = " || ' ' || ".join(f"coalesce({quoted(column)}, '')" for column in self.texts)
        numbers = ", ".join(f"CAST({quoted(column)} AS TEXT)" for column in self.numbers.values())
        terms, values = [], []
        while words:
            word = words.pop(0)
            if word in self.numbers and words and words[0].isdecimal():
                terms.append(f"CAST({quoted(self.numbers[word])} AS TEXT) = ?")
                values.append(words.pop(0))
            else:
                terms.append(f"(instr(lower({text}), ?) OR ? IN ({numbers}))")
                values += [word, word]
        return terms, values
