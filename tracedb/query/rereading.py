"""Reading a phrase by the looser grammar: finding the NAME among its words, and the view for the rest."""

from collections.abc import Callable, Sequence

from tracedb.errors import NoMatchError, TraceDBError
from tracedb.query.loose import loose_readings, sentence_of, splits, topics_of, topics_of_operations
from tracedb.query.names import EXACT, LABEL, RUN, Match, Names
from tracedb.query.ordinary_words import is_ordinary, is_word_of
from tracedb.query.phrase import Reading
from tracedb.query.shape import Shape
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.query.vocabulary import decisive, is_filler, terms
from tracedb.store.runs import Run

# A reading, all that its NAME matches, the view that answers, and the matches that have its data.
Understood = tuple[Reading, list[Match], Shape, list[Match]]
ChooseView = Callable[[Reading, list[Match]], tuple[Shape, list[Match]]]


class Rereader:
    def __init__(self, engine: SQLiteEngine, runs: Sequence[Run], phrase: str, choose_view: ChooseView) -> None:
        self._engine, self._runs, self._phrase, self._choose_view = engine, runs, phrase, choose_view
        self._names = Names(engine.connection, runs)
        self._sentence, self._topics = sentence_of(phrase), topics_of(engine.catalogue.views.values())
        self._known = {term for topic in self._topics for term in topic.terms.all}
        self._unmatched: str | None = None

    def read(self, *, with_name: bool = True) -> Understood | None:
        """None if it has no reading. It is an error if the view that it asks for cannot answer."""
        of_operations = topics_of_operations(self._engine.catalogue.views.values(), self._topics) if with_name else []
        for name, rest in splits(self._sentence):
            if name and not with_name:
                break
            kinds = [(self._topics, self._names.meant), *[(of_operations, self._names.operations)] * bool(name)]
            tries = []
            for topics, find in kinds:
                if groups := loose_readings(self._sentence, name, rest, topics):
                    self._unmatched = self._unmatched or name
                    if matches := self._meant(name, find) if name else [Match(r, RUN, []) for r in self._runs]:
                        tries.append((groups, matches))
            failures = []
            for groups, matches in sorted(tries, key=lambda one: one[1][0].tier):
                try:
                    return self._first_that_fits(groups, matches)
                except TraceDBError as error:
                    failures.append(error)
            if failures:
                raise failures[0]
        return None

    def unclear(self, unmatched: str | None) -> NoMatchError:
        from tracedb.query.unclear import unclear

        name = self._unmatched or unmatched
        return unclear(self._engine, self._runs, self._phrase, self._sentence, self._topics, name)

    def _first_that_fits(self, groups: list[list[Reading]], matches: list[Match]) -> Understood:
        unfitting = []
        for group in groups:
            by_view = {reading.views[0]: reading for reading in reversed(group)}
            views = list(dict.fromkeys(reading.views[0] for reading in group))
            try:
                shape, with_data = self._choose_view(group[0]._replace(views=views), matches)
            except NoMatchError:  # the data is missing, and another view would answer another question
                raise
            except TraceDBError as error:
                unfitting.append(error)
                continue
            return by_view.get(shape.view, group[0]._replace(order=None)), matches, shape, with_data
        raise unfitting[0]

    def _meant(self, name: str, find: Callable[[str], list[Match]]) -> list[Match]:
        """The more a word could mean something else, the better it must match."""
        found = find(name)
        if not found and " " in name and not (self._is_known(name) or any(map(is_filler, name.split()))):
            return find(name.replace(" ", "_")) or find(name.replace(" ", ""))  # "layer norm"
        said = terms(name).all
        if decisive(said) or name.isdecimal():
            return [match for match in found if match.tier == EXACT]
        if self._is_known(name):
            return [m for m in found if m.tier <= LABEL or (m.tier == RUN and m.run.name.lower() == name.lower())]
        return [match for match in found if len(name) > 2 or match.tier <= LABEL or is_word_of(name, match)]

    def _is_known(self, text: str) -> bool:
        return is_ordinary(text) or terms(text).all <= self._known
