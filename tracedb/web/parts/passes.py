"""One compilation's passes, the IR after each as a diff, and what its rules did.

The file has all of it in one part. The server gives the list of passes first, which needs no IR, and the rest as it
is looked at.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from weakref import WeakKeyDictionary

from tracedb.analysis.graphs import GraphHistory
from tracedb.analysis.histories import open_history
from tracedb.analysis.history import History, State
from tracedb.errors import NoMatchError
from tracedb.ir.lines import Line, near_changes, tally
from tracedb.ir.ops import tagged_spans
from tracedb.ir.printing import graph_diff
from tracedb.model.nodes import StoredNodes
from tracedb.model.pass_places import fired_rules
from tracedb.model.passes import Pass, RuleMatch
from tracedb.query.result import Row
from tracedb.web.parts.compilations import find_compilation, has_passes, origin
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served

# Work is counted in lines of a graph's listing, which must be replayed and printed. A line of text costs far less.
_TEXT_LINES_PER_WORK = 20
_WORK_PER_PASS = 10
_OF_PASS = (
    *("seq", "depth", "label", "name", "changed", "rewrites", "dur_ns"),
    *("unit", "error", "added", "removed", "afterwards"),
)
_MOST_REWRITES = 50
# A search comes again with each letter typed. This has the last compilation's id, and its passes' changed lines.
_searched: WeakKeyDictionary[Reader, tuple[int, dict[int, str]]] = WeakKeyDictionary()


def compilation(
    reader: Reader, compilation_id: int, nodes: StoredNodes | None = None, *, most_work: int, most_rewrites: int
) -> Row:
    """Passes after `most_work` is used up have no IR. Sharing `nodes` saves reading them for each compilation."""
    history = _history(reader, compilation_id, nodes)
    data, listings, complete = _outline(reader, history), _Listings(history), True
    for one, row in zip(history.passes, data["passes"], strict=True):
        listings.work += _WORK_PER_PASS
        if listings.work > most_work:
            row["left_out"], complete = True, False
        else:
            row |= listings.ir(one) | {"rewritten": listings.rewritten(one, None, 0, most_rewrites)}
    return data | listings.packed() | {"gaps": _gaps(history), "work": listings.work, "complete": complete}


@served("compilation", when=has_passes)
def outline(reader: Reader, compilation_id: int) -> Row:
    return _outline(reader, _history(reader, compilation_id))


@served("pass", when=has_passes)
def pass_ir(reader: Reader, compilation_id: int, seq: int) -> Row:
    history = _history(reader, compilation_id)
    listings = _Listings(history)
    return listings.ir(_pass(history, seq)) | listings.packed()


@served("rewrites", when=has_passes)
def rewrites(
    reader: Reader, compilation_id: int, seq: int, most: int, rule_id: int | None = None, start: int = 0
) -> Row:
    """Some of a pass's rewrites by one rule, or by each."""
    history = _history(reader, compilation_id)
    listings = _Listings(history)
    found = listings.rewritten(_pass(history, seq), rule_id, max(start, 0), min(max(most, 0), _MOST_REWRITES))
    return {"rewritten": found} | listings.packed()


@served("pass_tallies", when=has_passes)
def tallies(reader: Reader, compilation_id: int) -> Row:
    """What only a replay of every pass can tell: the lines that each changed, and the changes that none made."""
    history, counted = _history(reader, compilation_id), []
    for one in history.passes:
        if _lacks_tally(one) and (states := _states(history, one)):
            counted.append((one.seq, *history.count_changes(*states, one)))
    return {"tallies": counted, "gaps": _gaps(history)}


@served("pass_changes", when=has_passes)
def changes(reader: Reader, compilation_id: int, q: str) -> list[int]:
    """The passes that added or removed a line with this text, in any letter case."""
    history, wanted = _history(reader, compilation_id), q.lower()
    if not isinstance(history, GraphHistory):  # a log's texts can be too many to keep, and are quick to rule out
        likely = (
            one
            for one in history.passes
            if any(wanted in (history.content(str(state)) or "").lower() for state in _states(history, one) or ())
        )
        return [one.seq for one in likely if wanted in _changed_text(history, one)]
    if reader not in _searched or _searched[reader][0] != compilation_id:
        _searched[reader] = compilation_id, {one.seq: _changed_text(history, one) for one in history.passes}
    return [seq for seq, text in _searched[reader][1].items() if wanted in text]


def _history(reader: Reader, compilation_id: int, nodes: StoredNodes | None = None) -> History:
    return open_history(reader.connection, reader.run, find_compilation(reader, compilation_id).id, nodes)


def _pass(history: History, seq: int) -> Pass:
    if not (found := next((one for one in history.passes if one.seq == seq), None)):
        raise NoMatchError(f"{history.compilation.name} has no pass {seq}.")
    return found


def _outline(reader: Reader, history: History) -> Row:
    """A pass's `fired` has each rule's id, count and time, and `rules` their names and texts."""
    fired = fired_rules(reader.connection, history.compilation.id)
    passes = [
        {name: getattr(one, name) for name in _OF_PASS}
        | {"fired": [(rule.rule_id, rule.rewrites, rule.dur_ns) for rule in fired.get(one.id, ())]}
        for one in history.passes
    ]
    return {
        "origin": origin(reader, find_compilation(reader, history.compilation.id)),
        "language": history.compilation.language or ("graph" if isinstance(history, GraphHistory) else "text"),
        "passes": passes,
        "rules": {rule.rule_id: (rule.name, rule.text) for rules in fired.values() for rule in rules},
    }


def _gaps(history: History) -> list[int]:
    """The passes that follow a change that no recorded pass made."""
    return [one.following.seq for one in history.transitions() if one.made_by is None and one.following]


def _states(history: History, one: Pass) -> tuple[State, State] | None:
    """The IR before and after a pass, if both are known and they differ."""
    before, after = history.before(one), history.after(one)
    return (before, after) if before is not None and after is not None and before != after else None


def _lacks_tally(one: Pass) -> bool:
    return one.added is None and one.changed is not None and not one.stale


def _changed_text(history: History, one: Pass) -> str:
    lines = history.diff(*states, one) if (states := _states(history, one)) else []
    return "\n".join(text for mark, text in lines if mark != " ").lower()


class _Listings:
    """Each distinct line is kept once. A listing is its diff marks, and its lines' numbers as differences."""

    def __init__(self, history: History) -> None:
        self.work, self._history = 0, history
        self._lines: dict[str, int] = {}
        self._listings: list[tuple[str, list[int]]] = []
        self._listing_of: dict[State, int] = {}

    def packed(self) -> Row:
        text = "\n".join(self._lines)
        tags = {text[start:end]: tag for start, end, tag in tagged_spans(text)}
        return {"lines": list(self._lines), "listings": self._listings, "tags": list(tags.items())}

    def ir(self, one: Pass) -> Row:
        history = self._history
        row: Row = {"caveat": history.caveat(one) if one.changed != 0 and not one.error else None}
        if states := _states(history, one):
            marked = history.diff(*states, one)
            self._listing_of[states[1]] = self._listing(marked)
            if _lacks_tally(one):
                row["added"], row["removed"] = tally(marked)
            return row | {"listing": self._listing_of[states[1]], "is_diff": True}
        state = history.after(one)
        if state is None and one.error:  # a pass that failed shows what it was given
            state = history.before(one)
        if state is not None and state not in self._listing_of:
            self._listing_of[state] = self._listing([Line(" ", line) for line in history.lines(state)])
        return row if state is None else row | {"listing": self._listing_of[state]}

    def rewritten(self, one: Pass, rule_id: int | None, start: int, most: int) -> dict[int, list[int | None]]:
        """By the rule's id, a listing for each of some rewrites. None for one whose nodes were not recorded."""
        by_rule = defaultdict(list)
        for match in self._history.matches(one) if one.rewrites else ():
            if rule_id in (None, match.rule_id):
                by_rule[match.rule_id].append(match)
        return {rule: list(map(self._rewrite, own[start : start + most])) for rule, own in by_rule.items()}

    def _rewrite(self, match: RuleMatch) -> int | None:
        if not isinstance(history := self._history, GraphHistory) or not (sides := history.sides(match)):
            return None
        marked = graph_diff(history.nodes, *sides, {})
        self.work += len(marked)
        return self._listing(line for line in near_changes(marked, 1) if line.mark != "@")

    def _listing(self, lines: Iterable[Line]) -> int:
        marks, numbers = [], [0]
        for mark, text in lines:
            marks.append(mark)
            numbers.append(self._lines.setdefault(text, len(self._lines)))
        self.work += len(marks) // (1 if isinstance(self._history, GraphHistory) else _TEXT_LINES_PER_WORK)
        self._listings.append(("".join(marks), [b - a for a, b in pairwise(numbers)]))
        return len(self._listings) - 1
