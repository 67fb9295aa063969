"""Choosing what answers a phrase: one view, and the scope of each run that it is asked about."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tracedb.errors import NoMatchError, TraceDBError
from tracedb.query.answerable import answers
from tracedb.query.availability import advice_on, can_answer, has_rows, rows_called
from tracedb.query.catalogue import read_view
from tracedb.query.intervals import Interval, find_interval
from tracedb.query.lineage import followed
from tracedb.query.names import EXACT, LABEL, RECENT_RUNS, RUN, Match, Names, with_graphs
from tracedb.query.phrase import Reading, readings, spelled_out
from tracedb.query.qualifiers import unfit
from tracedb.query.ranks import ranks_of
from tracedb.query.scope import Scope
from tracedb.query.shape import Shape, shape_of
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store.runs import Run, all_runs, find_run
from tracedb.text import listed


class Question(NamedTuple):
    """The arguments of `Database.query`. A server sets `may_be_file` to False."""

    phrase: str
    run: str | int | None = None
    between: Sequence[str] = ()
    top: int | None = None
    launched: bool = False
    may_be_file: bool = True


class Choice(NamedTuple):
    """`qualifiers` are those that no scope holds, and `notes` say what was chosen over what.

    `followed` is set where a name was followed through all runs, for a view with `@follows`. `top` and `order` are
    what the phrase itself asked for.
    """

    shape: Shape
    scopes: list[Scope]
    qualifiers: dict[str, int]
    notes: list[str]
    followed: list[Match] | None = None
    top: int | None = None
    order: str | None = None


def choose(engine: SQLiteEngine, question: Question) -> Choice:
    if question.top is not None and question.top < 0:
        raise TraceDBError("--top takes a number of rows, or 0 for all.")
    if len(question.between) > 2:
        raise TraceDBError("--between takes one marker or two.")
    if question.launched and not question.between:
        raise TraceDBError("--launched says how --between counts.", "Name a marker with --between.")
    chooser = _Chooser(engine, question)
    try:
        choice = chooser.choose()
        # What was taken for part of a name can be the start of a plugin's topic.
        if not (chooser.matched_loosely and engine.catalogue.load_plugins()):
            return choice
    except TraceDBError:
        if not engine.catalogue.load_plugins():
            raise
    return chooser.choose()


class _NeedsOldRunsError(Exception):
    pass


class _Chooser:
    def __init__(self, engine: SQLiteEngine, question: Question) -> None:
        self._engine, self._question, self._connection = engine, question, engine.connection
        self._all = question.run == "all"
        if question.run is None or self._all:
            self._runs = all_runs(self._connection)
        else:
            self._runs = [find_run(self._connection, question.run)]
        self._names = Names(self._connection, self._runs)
        self._where = f"run {self._runs[0].name}" if len(self._runs) == 1 else "any run"
        self.matched_loosely = self._reread = self._skipped_old_runs = False

    def choose(self) -> Choice:
        """Old runs' names are searched only if no recent run settles the question."""
        try:
            return self._choose(recent_first=not self._all)
        except (TraceDBError, _NeedsOldRunsError):
            if not self._skipped_old_runs:
                raise
        return self._choose(recent_first=False)

    def _choose(self, *, recent_first: bool) -> Choice:
        self._skipped_old_runs = False
        reading, matches, shape, with_data = self._understand(recent_first=recent_first)
        top = reading.top and min(reading.top, self._question.top or reading.top)
        every_run = self._all or ("all_runs" in shape.view.tags and not reading.name)
        follows = reading.name and "follows" in shape.view.tags and {"kernel_id", "lineage"} <= set(shape.columns)
        if self._skipped_old_runs and (follows or reading.rank is not None):
            raise _NeedsOldRunsError
        if follows:
            matches = with_data = followed(self._connection, with_data, self._runs)
        usable, rank = with_data, reading.rank
        if rank is not None:
            usable = [match for match in usable if rank in ranks_of(self._connection, match.run)] or usable
        intervals = self._intervals(shape, usable, rank, only_first=not (every_run or follows))
        chosen = [match for match in usable if match.run in intervals]
        if chosen[0].tier == EXACT and not follows:
            chosen = [match for match in chosen if match.tier == EXACT]

        notes = [f"Read as {spelled_out(reading, shape.view, top)}: {shape.view.question}".rstrip(": ")] * self._reread
        if reading.name:
            notes.append(f'"{reading.name}" matches {listed(list(map(str, chosen)), 3)}.')
            answering, able = ({match.run for match in some} for some in (chosen, with_data))
            if others := [str(match) for match in with_data if match.run not in answering]:
                notes.append(f"It also matches {listed(others, 3)}; choose with --run.")
            if others := [str(match) for match in matches if match.run not in able]:
                notes.append(f"It also matches {listed(others, 3)}, where there is no such data.")
            if self._skipped_old_runs:
                notes.append(f"Only the newest {RECENT_RUNS} runs were searched; name an older one with --run.")
        elif len(self._runs) > 1 and not every_run:
            newest = "" if chosen[0].run == self._runs[0] else " that can answer"
            notes.append(f"From run {chosen[0].run.name}, the newest{newest}; choose another with --run.")
        if not self._question.launched and any(interval and interval.launched for interval in intervals.values()):
            notes.append("These launches are not on the host's clock, so they count by when it issued them.")
        if reading.name and (hint := shape.view.tags.get("hint")):
            notes.append(hint)
        if reading.name and "compilation" in shape.tables and "launch" not in shape.tables:
            own, chosen = chosen, [with_graphs(self._connection, match) for match in chosen]
            notes += ["Its kernels were compiled as part of a graph, so this is about the whole graph."] * (
                own != chosen
            )
        scopes = [Scope(match.run, match.entries, intervals[match.run], rank) for match in chosen]
        return Choice(shape, scopes, reading.qualifiers, notes, with_data if follows else None, top, reading.order)

    def _understand(self, *, recent_first: bool) -> tuple[Reading, list[Match], Shape, list[Match]]:
        """The reading, its matches from best to worst, its view, and the matches that have the view's data."""
        phrase, self._reread = self._question.phrase.strip(), False
        is_file = self._question.may_be_file and (
            phrase.lower().endswith(".sql") or (os.sep in phrase and os.path.isfile(phrase))
        )
        if is_file:
            # A name that no SQL mentions by accident, so that the file can select from a view of its own stem.
            found = [Reading(None, [read_view(Path(phrase), Path(phrase).name + " file")], {})]
        else:
            found = readings(phrase, self._engine.catalogue.views.values())
        if not self._runs:
            raise NoMatchError("the database has no runs.", "Add one with `tracedb ingest`.")
        if not phrase:
            raise TraceDBError("there is no question.", 'Try `tracedb query "top kernels"` or `tracedb query --list`.')
        exact, failure = None, None
        if matched := self._first_that_matches(found, recent_first=recent_first):
            try:
                exact = (*matched, *self._choose_view(*matched))
            except TraceDBError as error:
                # A view that is asked for by its SQL name is never taken for another.
                is_named = any("_" in view.name and view.name in phrase.split() for view in matched[0].views)
                if is_file or is_named or self._skipped_old_runs:
                    raise
                failure = error
        if exact and not (self.matched_loosely and _may_be_topic(exact[0].name or "", exact[1][0])):
            return exact

        from tracedb.query.rereading import Rereader

        rereader = Rereader(self._engine, self._runs, phrase, self._choose_view)
        try:
            understood = rereader.read(with_name=not exact)
        except TraceDBError as error:
            # That data is missing says more than that a view does not fit.
            raise (error if isinstance(error, NoMatchError) else failure or error) from None
        if understood:
            self.matched_loosely = self._reread = True
            return understood
        if exact:
            return exact
        raise failure or rereader.unclear(found[0].name if found else None)

    def _first_that_matches(self, found: list[Reading], *, recent_first: bool) -> tuple[Reading, list[Match]] | None:
        """With no NAME, every run matches."""
        for reading in found:
            if not reading.name:
                return reading, [Match(run, RUN, []) for run in self._runs]
            if recent_first and (matches := self._names.recent(reading.name)):
                self.matched_loosely, self._skipped_old_runs = False, True
                return reading, matches
            if matches := self._names.meant(reading.name):
                self.matched_loosely = matches[0].tier not in (EXACT, LABEL)
                return reading, matches
        return None

    def _choose_view(self, reading: Reading, matches: list[Match]) -> tuple[Shape, list[Match]]:
        """Of the views that share a topic, such as "errors", the first whose data is in the best match."""
        fitting, unfitting, lacking = [], [], []
        for view in reading.views:
            shape = shape_of(self._engine, view)
            usable = [m for m in matches if m.tier == RUN or any(shape.takes_name(e.kind) for e in m.entries)]
            if qualifier := unfit(reading.qualifiers, shape.columns):
                unfitting.append(TraceDBError(f"{view.name} cannot be narrowed by {qualifier}.", "Leave that out."))
            elif not usable:
                problem = f"{view.name} cannot be narrowed to {_called(matches[0].entries[0].kind)}."
                unfitting.append(TraceDBError(problem, f'Leave "{reading.name}" out.'))
            elif with_data := [match for match in usable if can_answer(self._connection, match.run, view)]:
                fitting.append((shape, with_data))
                if with_data[0] is usable[0]:
                    break
            else:
                lacking.append((view.listed("needs")[0], usable))
        if not fitting:
            raise self._missing(*lacking[0], reading.name) if lacking else unfitting[0]
        shape, with_data = min(fitting, key=lambda choice: matches.index(choice[1][0]))
        other, best = self._engine.catalogue.views.get(shape.view.tags.get("if_empty", "")), with_data[0]
        runs = [match.run for match in with_data] if self._all else [best.run]
        by_name = self._question.phrase.lower().replace(" ", "_").endswith(shape.view.name)
        if other and not by_name and answers(self._engine, other, runs) and not answers(self._engine, shape.view, runs):
            return self._choose_view(reading._replace(views=[other]), matches)
        return shape, with_data

    def _intervals(
        self, shape: Shape, matches: list[Match], rank: int | None, *, only_first: bool
    ) -> dict[Run, Interval | None]:
        """The interval in each of the runs that have it, or only in the first such."""
        if not self._question.between:
            return {match.run: None for match in matches[: 1 if only_first else None]}
        if not shape.takes_interval():
            raise TraceDBError(f"{shape.view.name} is about a whole run, so --between does not apply.", "Leave it out.")
        first, last, *_ = *self._question.between, None
        intervals: dict[Run, Interval | None] = {}
        failures = []
        for match in matches:
            try:
                found = find_interval(self._connection, match.run, first or "", last, rank)
            except NoMatchError as error:
                failures.append(error)
                continue
            if self._question.launched and not has_rows(self._connection, match.run, "cause"):
                failures.append(self._missing("cause", [match], None))
                continue
            intervals[match.run] = found._replace(launched=found.launched or self._question.launched)
            if only_first:
                break
        if not intervals:
            raise failures[0]
        return intervals

    def _missing(self, table: str, matches: list[Match], name: str | None) -> NoMatchError:
        problem = f"there are no {rows_called(table)} in {self._where}."
        if name:
            problem, matches = f'"{name}" matches {matches[0]}, which has no {rows_called(table)}.', matches[:1]
        advice = advice_on(self._connection, [match.run for match in matches], table)
        return NoMatchError(problem, advice or "`tracedb runs` lists the runs.")


def _may_be_topic(name: str, best: Match) -> bool:
    if not name.replace(" ", "").isalpha():
        return False
    from tracedb.query.ordinary_words import may_be_topic

    return may_be_topic(name, best)


def _called(kind: str) -> str:
    return "an operation" if kind == "operation" else f"a {kind}"
