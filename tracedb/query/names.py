"""What the NAME of a phrase stands for."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tracedb.query.numbering import Numbering, numbered
from tracedb.store.runs import Run
from tracedb.text import listed, nearest, shortened, storable

EXACT, LABEL, PART, RUN = range(4)
_ASCII_WORD = re.compile(r"[a-z0-9_]{1,100}")  # what LIKE compares in any letter case
RECENT_RUNS = 10
_HOW = ("by name", "by label", "by part of a name")


class Entry(NamedTuple):
    kind: str  # kernel, schedule, compilation, or operation, whose `id` is that of its name
    id: int
    name: str
    labels: list[str]
    full_name: str = ""
    is_candidate: bool = False  # a kernel that a search compiled only to time it


class Match(NamedTuple):
    """A match of a run's name has no entries: it stands for the whole run."""

    run: Run
    tier: int
    entries: list[Entry]

    def ids(self, kind: str) -> list[int]:
        return [entry.id for entry in self.entries if entry.kind == kind]

    def __str__(self) -> str:
        if self.tier == RUN:
            return f"the name of run {self.run.name}"
        names = list(dict.fromkeys(shortened(entry.name, 40) for entry in self.entries))
        shared = f" ({len(self.entries)} in all)" if len(self.entries) > len(names) else ""
        return f"{listed(names, 3)}{shared} {_HOW[self.tier]} in run {self.run.name}"


class Names:
    def __init__(self, connection: sqlite3.Connection, runs: Sequence[Run]) -> None:
        self._connection, self._runs = connection, runs

    def of_run(self, run: Run) -> list[Entry]:
        return self._entries([run])[run.id]

    def matches(self, name: str) -> list[Match]:
        """Each run's best match: the better kinds of match first, and within a kind the newest run."""
        wanted = _folded(name)
        found, by_run = [], self._entries(self._runs, storable(wanted))
        for run in self._runs:
            entries = by_run[run.id]
            # A search's many candidates share their kernel's labels, and perhaps its name.
            candidates = [e for e in entries if e.is_candidate and _folded(e.name) == wanted]
            entries = [e for e in entries if not e.is_candidate]
            # r_3_2 and R_3_2 can be different kernels, so the letter case decides where it can.
            exact = [e for e in entries if name in (e.name, e.full_name or None)]
            exact = exact or [e for e in entries if _folded(e.name) == wanted]
            tiers = (
                exact if any(e.kind == "kernel" for e in exact) else candidates + exact,
                [e for e in entries if wanted in e.labels],
                [e for e in entries if wanted in _folded(e.name)]
                or [e for e in entries if wanted in _folded(e.full_name)],
            )
            tier = next((tier for tier, matched in enumerate(tiers) if matched), RUN)
            if tier != RUN or wanted in _folded(run.name):
                found.append(Match(run, tier, tiers[tier] if tier != RUN else []))
        return sorted(found, key=lambda match: (match.tier, -match.run.id))

    def meant(self, reference: str) -> list[Match]:
        """As `matches`, where NAME#N also stands for one of the things that NAME matches."""
        name, nth = numbered(reference)
        if (found := self.matches(reference)) or not nth:
            return found
        best = [match for match in self.matches(name) if match.entries]
        choices = [(match, self.choices(match)) for match in best if match.tier == best[0].tier]
        return [match._replace(entries=[own[nth - 1][0]]) for match, own in choices if nth <= len(own)]

    def choices(self, match: Match) -> list[tuple[Entry, int | None]]:
        """What NAME#1, NAME#2 and so on stand for, each with the id of its compilation."""
        numbering = Numbering(self._connection, match.run)
        distinct = {(entry.kind, entry.id): entry for entry in reversed(match.entries or self.of_run(match.run))}
        return [(entry, one) for key, entry in reversed(distinct.items()) for one in numbering.compilations(*key)]

    def recent(self, name: str) -> list[Match]:
        """Of many runs, the exact matches in the newest few. `matches` begins with them, but reads all runs."""
        if len(self._runs) <= RECENT_RUNS:
            return []
        return [one for one in Names(self._connection, self._runs[:RECENT_RUNS]).matches(name) if one.tier == EXACT]

    def each_match(self, name: str) -> Iterator[Match]:
        """`matches`, for a caller that stops at the first that suits it."""
        yield from (recent := self.recent(name))
        yield from self.matches(name)[len(recent) :]

    def operations(self, name: str) -> list[Match]:
        """The framework's ops of a name, ordered as `matches`. "mm" is aten::mm if there is one, not aten::addmm."""
        wanted, found = _folded(name), []
        like = f"%{max(_ASCII_WORD.findall(storable(wanted)), key=len, default='')}%"
        for run in self._runs:
            rows = self._connection.execute(
                "WITH named AS (SELECT id, name FROM main.event_name WHERE run_id = ?1 AND name LIKE ?2) "
                "SELECT id, name FROM named WHERE id IN (SELECT e.name_id FROM main.operation o "
                "CROSS JOIN main.event e WHERE o.run_id = ?1 AND e.id = o.event_id) ORDER BY id",
                (run.id, like),
            )
            entries = [Entry("operation", row_id, text, []) for row_id, text in rows if wanted in _folded(text)]
            whole = [e for e in entries if _folded(e.name) == wanted]
            last = [e for e in entries if re.split(r"::|\.", _folded(e.name))[-1] == wanted]
            if entries:
                found.append(Match(run, EXACT if whole else PART, whole or last or entries))
        return sorted(found, key=lambda match: match.tier)

    def suggestion(self, name: str) -> str:
        base, nth = numbered(name)
        if nth and (best := next(self.each_match(base), None)) and nth > (count := len(self.choices(best))):
            return f'"{base}" has only {count} to choose from in run {best.run.name}.'
        entries = [entry for run in self._runs[:RECENT_RUNS] for entry in self.of_run(run)]
        entries = [entry for entry in entries if not entry.is_candidate]
        spellings = {label: f'"{label}" ({entry.name})' for entry in reversed(entries) for label in entry.labels}
        spellings |= {text: f'"{text}"' for text in [e.name for e in entries] + [run.name for run in self._runs]}
        if close := nearest(name, spellings):
            return f"Did you mean {' or '.join(spellings[text] for text in close)}?"
        kernels = list(dict.fromkeys(shortened(entry.name, 60) for entry in entries if entry.kind == "kernel"))
        return f"The kernels are {listed(kernels)}." if kernels else "`tracedb runs` lists the runs."

    def _entries(self, runs: Sequence[Run], wanted: str = "") -> defaultdict[int, list[Entry]]:
        """By run, at least those that can match. SQLite drops the rest far sooner than Python could."""
        like = {"like": f"%{max(_ASCII_WORD.findall(wanted), key=len, default='')}%", "label": wanted}
        of_runs = f"run_id IN ({', '.join(str(run.id) for run in runs)})"
        entries: defaultdict[int, list[Entry]] = defaultdict(list)
        for run_id, row_id, name, full_name, candidate, labels in self._connection.execute(
            "SELECT run_id, id, name, full_name, candidate, "
            "(SELECT json_group_array(label) FROM main.kernel_label WHERE kernel_id = id) "
            f"FROM main.kernel WHERE {of_runs} AND (name LIKE :like OR full_name LIKE :like "
            "OR EXISTS (SELECT 1 FROM main.kernel_label WHERE kernel_id = id AND label = :label))",
            like,
        ):
            entries[run_id].append(Entry("kernel", row_id, name, json.loads(labels), full_name or "", bool(candidate)))
        # Many runs are all runs, and a scan reads their schedules sooner than the index, which "+" turns off.
        of_all = "+" * (len(runs) > RECENT_RUNS) + of_runs
        for run_id, row_id, name in self._connection.execute(
            f"SELECT run_id, id, name FROM main.schedule WHERE name LIKE :like AND {of_all}", like
        ):
            entries[run_id].append(Entry("schedule", row_id, name, []))
        # A compilation with a name of its own, as a TileLang factory has, stands for the kernel that it made.
        for run_id, row_id, name, kernel_id in self._connection.execute(
            "SELECT run_id, id, name, kernel_id FROM main.compilation c INDEXED BY compilation_names "
            f"WHERE {of_runs} AND schedule_id IS NULL AND name LIKE :like "
            "AND name IS NOT (SELECT name FROM main.kernel WHERE id = c.kernel_id)",
            like,
        ):
            entries[run_id].append(Entry("kernel" if kernel_id else "compilation", kernel_id or row_id, name, []))
        return entries


def with_graphs(connection: sqlite3.Connection, match: Match) -> Match:
    """Adds the compilation of the graph that each kernel was cut from, where the passes are the whole graph's."""
    graphs = connection.execute(
        "SELECT min(c.id), c.name FROM main.compilation c CROSS JOIN main.schedule_call s "
        "WHERE c.run_id = ? AND c.language NOT NULL AND s.schedule_id = c.schedule_id "
        f"AND s.kernel_id IN ({', '.join(map(str, match.ids('kernel')))}) "
        "AND s.kernel_id NOT IN (SELECT kernel_id FROM main.compilation WHERE run_id = ? AND kernel_id NOT NULL) "
        "GROUP BY s.kernel_id",
        (match.run.id, match.run.id),
    )
    added = [Entry("compilation", row_id, name, []) for row_id, name in dict.fromkeys(graphs)]
    return match._replace(entries=match.entries + added)


def kernel_words(connection: sqlite3.Connection) -> list[str]:
    """Every kernel's name and label, in all runs."""
    return [word for (word,) in connection.execute("SELECT name FROM kernel UNION SELECT label FROM kernel_label")]


def _folded(name: str) -> str:
    return " ".join(name.lower().split())
