"""What to say of a phrase that has no reading: the word that is in the way, and the nearest that can be answered."""

from collections.abc import Sequence

from tracedb.errors import NoMatchError
from tracedb.query.answerable import answers
from tracedb.query.loose import MOST_WORDS, Sentence, Topic
from tracedb.query.names import Names
from tracedb.query.ordinary_words import is_ordinary
from tracedb.query.shape import shape_of
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.query.vocabulary import decisive, stems, terms
from tracedb.query.wordings import ELSEWHERE
from tracedb.store.runs import Run
from tracedb.text import nearest, shortened

_MOST_OFFERED, _MOST_TRIED, _RUNS_TRIED = 3, 12, 10
_LIST = "`tracedb query --list` lists the topics."


def unclear(
    engine: SQLiteEngine,
    runs: Sequence[Run],
    phrase: str,
    sentence: Sentence,
    topics: list[Topic],
    unmatched: str | None,
) -> NoMatchError:
    """`unmatched` is a NAME with which the phrase would have had a reading."""
    names, words = Names(engine.connection, runs), sentence.words[:MOST_WORDS]
    said = terms(" ".join(words)).all
    elsewhere = [advice for keys, advice in ELSEWHERE.items() if not said.isdisjoint(stems(keys))][:1]
    known = {term for topic in topics for term in topic.terms.all}
    strange = [word for word in words if not (is_ordinary(word) or terms(word).all <= known or word.isdecimal())]
    name = next((word for word in strange if names.meant(word) or names.operations(word)), None)
    if not elsewhere and (names.meant(phrase) or names.operations(phrase)):
        usual = ("time", "passes", "PMC") if names.meant(phrase) else ("time", "kernels", "stack")
        examples = " or ".join(f'"{phrase} {topic}"' for topic in usual)
        return NoMatchError(f'"{phrase}" is a name without a topic.', f"Try {examples}.")

    spellings = {word for topic in topics for word in topic.text.lower().split()}
    misspelt = {word: close[:1] for word in strange if word != name and (close := nearest(word, spellings, 0.8))}
    wanted = terms(" ".join(w for word in words if word != name for w in misspelt.get(word, [word]))).all
    strange = [word for word in strange if word not in misspelt]
    listed = {topic.text: topic for topic in reversed(topics) if topic.text in topic.view.topics}
    alike = nearest(" ".join(word for word in words if word != name), listed, 0.85)
    near = [listed[text] for text in alike] + _nearest_topics(wanted, topics)
    offers = _offers(engine, list(runs[:_RUNS_TRIED]), wanted, near, alike, named=bool(name))
    offered = " or ".join(f'"{name} {text}"' if name else f'"{text}"' for text in offers)
    advice = [f"Did you mean {offered}?"] * bool(offers) + elsewhere

    if name and not names.meant(name):
        return NoMatchError(
            f'no view answers "{shortened(phrase, 200)}": {name} is a framework\'s op, not a kernel.',
            f'Did you mean "{name} time" or "{name} kernels" or "{name} stack"?',
        )
    in_the_way = [word for word in words if decisive(terms(word).all)]
    if unmatched and not (in_the_way or elsewhere or name) and set(unmatched.split()) & set(strange):
        where = f"run {runs[0].name}" if len(runs) == 1 else "any run"
        others = [f"Without it, there is {offered}."] * bool(offers)
        return NoMatchError(
            f'no kernel matches "{unmatched}" in {where}.', " ".join([names.suggestion(unmatched), *others])
        )
    problem = f'no view answers "{shortened(phrase, 200)}"'
    if in_the_way:
        problem += f', and leaving out "{in_the_way[0]}" would change the question'
    return NoMatchError(problem + ".", " ".join([*(advice or [names.suggestion(phrase)]), _LIST]))


def _nearest_topics(wanted: frozenset[str], topics: list[Topic]) -> list[Topic]:
    """A word counts for more the fewer views have it."""
    views_with = {term: len({topic.view for topic in topics if term in topic.terms.all}) for term in wanted}

    def distance(topic: Topic) -> tuple[float, bool]:
        shared = sum(views_with[term] ** -0.5 for term in sorted(topic.terms.all & wanted))
        return -shared / (1 + len(topic.terms.all - wanted) / 2), topic.text not in topic.view.topics

    return sorted((topic for topic in topics if topic.terms.all & wanted), key=distance)


def _offers(
    engine: SQLiteEngine, runs: list[Run], wanted: frozenset[str], near: list[Topic], alike: list[str], *, named: bool
) -> list[str]:
    """A listed topic for each of the nearest views that have rows. `alike` are topics spelled like the phrase."""
    offers: list[str] = []
    for view in list(dict.fromkeys(topic.view for topic in near))[:_MOST_TRIED]:
        if answers(engine, view, runs) and (not named or shape_of(engine, view).takes_name("kernel")):
            text = max(view.topics, key=lambda text: (text in alike, len(terms(text).all & wanted)))
            offers += [text] * (text not in offers)
        if len(offers) == _MOST_OFFERED:
            break
    return offers
