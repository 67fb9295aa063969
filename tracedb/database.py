"""The Python API. Whatever a command does, a method here does. Heavy libraries are imported where they are used."""

import os
import sqlite3
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from tracedb.collector import collector_paused
from tracedb.errors import TraceDBError
from tracedb.query.catalogue import Catalogue
from tracedb.query.references import Located, Reference, Resolver
from tracedb.query.result import Result
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store import file
from tracedb.store.runs import Run, find_run, old_runs, rename

if TYPE_CHECKING:
    from tracedb.analysis.bisect import Bisection, Trial
    from tracedb.analysis.diff import Diff
    from tracedb.analysis.diff.sides import Member
    from tracedb.analysis.listing import Listing
    from tracedb.analysis.subject import Subject
    from tracedb.query.duckdb_engine import DuckDBEngine
    from tracedb.recorders.protocol import Window
    from tracedb.store.recorder import Recorder
    from tracedb.store.rows import Recorded, Stored

PathLike = str | os.PathLike[str]


def _silent(_: object) -> None:
    pass


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | int | os.PathLike) else list(given)


def _words(command: Sequence[PathLike]) -> list[str]:
    if isinstance(command, str):
        raise TraceDBError('give the command as a list of words, such as ["python", "train.py"].')
    return [os.fspath(word) for word in command]


class Database:
    """A trace database. The file is created by the first run that is stored, never by reading."""

    def __init__(self, path: PathLike | None = None, *, views: PathLike | None = None) -> None:
        self.path = file.database_path(path)
        self._views = views
        self._reader: sqlite3.Connection | None = None
        self._identity: tuple[int, int] | None = None
        self._duckdb: DuckDBEngine | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file. The next call opens it again."""
        for opened in (self._duckdb, self._reader):
            if opened is not None:
                opened.close()
        self._duckdb = self._reader = None

    @property
    def catalogue(self) -> Catalogue:
        self._views_so_far.load_plugins()
        return self._views_so_far

    @cached_property
    def _views_so_far(self) -> Catalogue:
        """Without plugins' views until something needs them."""
        return Catalogue(self._views)

    def ingest(
        self,
        *paths: PathLike,
        name: str | None = None,
        replace: bool = False,
        tinygrad: PathLike | None = None,
        progress: Callable[[str], None] = _silent,
        peak_flops: float | None = None,
        peak_bytes: float | None = None,
    ) -> "Stored":
        """Store files and folders as one run; with no path, tinygrad's latest capture.

        A string can be "[user@]host:path", or "other.db:RUN". Of a whole other database, every run is copied and the
        last is returned. `tinygrad` is a Python to ask for op names. `progress` is told each stage of the work.
        `peak_flops` and `peak_bytes` are the devices' peak FLOP/s and bytes/s.
        """
        stored = []
        for outcome in self.ingest_many(
            *paths,
            name=name,
            replace=replace,
            tinygrad=tinygrad,
            progress=progress,
            peak_flops=peak_flops,
            peak_bytes=peak_bytes,
        ):
            if isinstance(outcome, TraceDBError):
                raise outcome
            stored.append(outcome)
        return stored[-1]

    def ingest_many(
        self,
        *paths: PathLike,
        each: bool = False,
        search: bool = False,
        name: str | None = None,
        replace: bool = False,
        tinygrad: PathLike | None = None,
        progress: Callable[[str], None] = _silent,
        tell: Callable[["Stored | TraceDBError | str"], None] = _silent,
        peak_flops: float | None = None,
        peak_bytes: float | None = None,
    ) -> list["Stored | TraceDBError"]:
        """Like `ingest`, but goes on after a bad input, and returns what became of each run.

        `each` makes a run of each path, and `search` one of each new report under them. `tell` gets each outcome as
        soon as it is known, and notes.
        """
        from tracedb.ingest.inputs import Inputs
        from tracedb.ingest.remote import Hosts
        from tracedb.recorders.protocol import Options

        if name is not None and (search or (each and len(paths) > 1)):
            flag = "--all" if search else "--each"
            raise TraceDBError(f"--name names one run, and {flag} makes several. Leave one of them out.")
        outcomes = []
        with Hosts(progress) as hosts:
            python = os.fspath(tinygrad) if tinygrad else None
            options = Options(progress, python, peak_flops=peak_flops, peak_bytes=peak_bytes)
            inputs = Inputs(self.path, hosts, options, replace=replace)
            if search:
                batches = [inputs.store_new(folder, tell) for folder in paths or ["."]]
            else:
                batches = [inputs.store(batch, name) for batch in ([[p] for p in paths] if each and paths else [paths])]
            for outcome in chain.from_iterable(batches):
                outcomes.append(outcome)
                tell(outcome)
        return outcomes

    def reports(self, *folders: PathLike, progress: Callable[[str], None] = _silent) -> Result:
        """The reports under local or remote folders, oldest first, each with the run that already holds it."""
        from tracedb.ingest.inputs import Inputs
        from tracedb.ingest.remote import Hosts
        from tracedb.recorders.protocol import Options

        with Hosts(progress) as hosts:
            inputs = Inputs(self.path, hosts, Options(progress))
            found = [one for folder in folders or ["."] for one in inputs.search(folder)]
        result = Result(list(found[0].row()), [tuple(one.row().values()) for one in found])
        result.shown = ("name", "recorder", "bytes", "modified_at", "status", "run??", "path")
        result.notes = inputs.warnings
        return result

    def record(
        self,
        command: Sequence[PathLike],
        *,
        name: str | None = None,
        passes: bool = False,
        window: "Window | None" = None,
        progress: Callable[[str], None] = _silent,
        peak_flops: float | None = None,
        peak_bytes: float | None = None,
    ) -> "Recorded":
        """Run a program with capture on, and store what it wrote, even if it failed.

        `passes` adds the IR at each pass where that costs a recompilation. `window` is the part of a PyTorch program
        to profile. `peak_flops` and `peak_bytes` are the devices' peak FLOP/s and bytes/s.
        """
        from tracedb.ingest.live import record
        from tracedb.recorders.protocol import Options, Window

        options = Options(progress, passes=passes, window=window or Window())
        return record(self.path, _words(command), name, options._replace(peak_flops=peak_flops, peak_bytes=peak_bytes))

    def record_tilelang(
        self,
        file: PathLike,
        arguments: Mapping[str, Any] | None = None,
        *,
        factory: str | None = None,
        target: str | None = None,
        python: PathLike | None = None,
        name: str | None = None,
        progress: Callable[[str], None] = _silent,
    ) -> "Recorded":
        """Run a TileLang kernel file, lower its kernel with no GPU, and store every pass, even if one failed."""
        from tracedb.ingest.live import record
        from tracedb.recorders import registry
        from tracedb.recorders.protocol import KernelFile, Options

        kernel = KernelFile(Path(file), arguments or {}, factory, target, os.fspath(python or sys.executable))
        command, said = registry.named("tilelang").compile_command(kernel)
        return record(self.path, command, name, Options(progress), said=said)

    def recorder(self, name: str | None = None, *, synthetic: bool = False) -> "Recorder":
        """A `Recorder` that writes a run into this database."""
        from tracedb.store.recorder import Recorder

        return Recorder(self.path, name, synthetic=synthetic)

    def query(
        self,
        phrase: PathLike,
        *,
        run: str | int | None = None,
        between: str | Sequence[str] = (),
        top: int | None = None,
        launched: bool = False,
    ) -> Result:
        """Answer a phrase, or run a saved view by name or a .sql file by path. `between` is one marker or two.

        With `launched`, device work is between them if the host launched it there, wherever it then ran.
        """
        from tracedb.query.answer import Question, answer

        question = Question(os.fspath(phrase), run, _listed(between), top, launched)
        with self._reading() as connection:
            return answer(SQLiteEngine(connection, self._views_so_far), question)

    @contextmanager
    def stream(
        self,
        phrase: PathLike,
        *,
        run: str | int | None = None,
        between: str | Sequence[str] = (),
        top: int | None = None,
        launched: bool = False,
    ) -> Iterator[Result]:
        """`query` for a long answer, in a `with`. Iterating over it reads rows as they are needed, and keeps none."""
        from tracedb.query.answer import Question, answering

        question = Question(os.fspath(phrase), run, _listed(between), top, launched)
        with self._reading() as opened, answering(SQLiteEngine(opened, self._views_so_far), question) as result:
            yield result

    def explain(
        self,
        name: str | None = None,
        *,
        run: str | int | None = None,
        between: str | Sequence[str] = (),
        against: Reference | None = None,
        progress: Callable[[str], None] = _silent,
    ) -> Result:
        """Findings on a run or a kernel, the most costly first. With `against`, on why it is slower than that run."""
        from tracedb.analysis.explain import explain
        from tracedb.analysis.explain.profile import find_profile

        with self._reading() as connection, collector_paused():
            profile = find_profile(SQLiteEngine(connection, self.catalogue), self.path, name, run, _listed(between))
            if against is None:
                return explain(profile)
        from tracedb.analysis.explain.against import explain_against
        from tracedb.query.numbering import numbered

        with self.resolve(against) as earlier:
            kernel: int | list[str] = []
            if name and profile.named:
                # A number counts within one run, and a diff would read it as the earlier run's.
                kernel = profile.named.ids("kernel")[0] if numbered(name)[1] else [name]
            diff = self.diff(against, profile.run.id, kernel=kernel, between=between, progress=progress)
            return explain_against(profile, earlier, diff, str(against))

    def passes(self, name: str, *, run: str | int | None = None) -> Result:
        """One kernel's or schedule's passes, with its nodes before and after each, and the lines added and removed."""
        from tracedb.analysis.pass_list import pass_rows

        with self._subject(name, run) as subject:
            return pass_rows(subject)

    def show(
        self,
        name: str,
        what: str = "ir",
        *,
        at: str | int | None = None,
        before: bool = False,
        rewrite: int | None = None,
        diff: bool = False,
        run: str | int | None = None,
    ) -> "Listing":
        """A kernel's source, ast, python, linear, asm, ir, graph, rewrites, lines or stack.

        `at` is a pass, "input" or "all".
        """
        from tracedb.analysis.show import Place, show

        with self._subject(name, run, compiled=what not in ("source", "asm", "lines")) as subject:
            return show(subject, what, Place(at, before, rewrite, diff))

    def graph(
        self,
        name: str,
        *,
        at: str | int | None = None,
        before: bool = False,
        rewrite: int | None = None,
        run: str | int | None = None,
    ) -> Result:
        """The graph after a pass, before it, or after one of its rewrites: a row for each node, with the root last."""
        from tracedb.analysis.show import Place, graph_rows

        with self._subject(name, run) as subject:
            return graph_rows(subject, Place(at, before, rewrite))

    def blame(self, name: str, op: str, *, removed: bool = False, run: str | int | None = None) -> Result:
        """The pass and rule that introduced an op, or removed it: a row for each time, with the first on top."""
        from tracedb.analysis.blame import blame

        with self._subject(name, run) as subject:
            return blame(subject, op, removed=removed)

    def diff(
        self,
        a: Reference | Sequence[Reference],
        b: Reference | Sequence[Reference],
        *,
        kernel: str | int | Sequence[str] = (),
        between: str | Sequence[str] = (),
        fail_if: str | Sequence[str] = (),
        progress: Callable[[str], None] = _silent,
    ) -> "Diff":
        """Compare two runs. A side is a run, a trace file, "other.db:RUN", or a list of those.

        `kernel` is a name, one for each side, or the `kernel_id` of one in `b`.
        """
        from tracedb.analysis.diff import compare
        from tracedb.analysis.diff.gates import parse_rule

        rules = list(map(parse_rule, _listed(fail_if)))
        notes: list[str] = []
        kernels = kernel if isinstance(kernel, int) else _listed(kernel)
        with ExitStack() as opened, collector_paused():
            # Before anything is stored, since that would change what `latest` means.
            sides = [
                [found for one in _listed(side) for found in Resolver(self._reading, opened).all(one)]
                for side in (a, b)
            ]
            if not all(sides):
                raise TraceDBError("each side of a diff needs a run.")
            ours, theirs = ([self._member(found, notes, progress) for found in side] for side in sides)
            with file.explained(self.path):
                found = compare(ours, theirs, _listed(between), kernels, rules)
        found.notes[:0] = notes
        return found

    def bisect(
        self,
        command: Sequence[PathLike],
        *,
        good: str,
        bad: str = "HEAD",
        fail_if: str | Sequence[str],
        in_place: bool = False,
        max_runs: int = 10,
        progress: Callable[[str], None] = _silent,
        tell: Callable[["Trial | str"], None] = _silent,
    ) -> "Bisection":
        """Record a command at commits of the current folder's repository, to find the first that breaks a rule.

        `tell` gets each commit's verdict as soon as it is known, and warnings.
        """
        from tracedb.analysis.bisect import bisect

        words, rules = _words(command), _listed(fail_if)
        return bisect(self, words, good, bad, rules, in_place=in_place, max_runs=max_runs, progress=progress, tell=tell)

    def sql(
        self,
        statement: str,
        parameters: Sequence[Any] = (),
        *,
        engine: Literal["duckdb", "sqlite"] = "duckdb",
        progress: Callable[[str], None] = _silent,
    ) -> Result:
        """Run one read-only statement over all runs. `parameters` fill its question marks."""
        with self._engine(engine) as chosen:
            return chosen.run(statement, parameters, progress)

    @contextmanager
    def stream_sql(
        self,
        statement: str,
        parameters: Sequence[Any] = (),
        *,
        engine: Literal["duckdb", "sqlite"] = "duckdb",
        progress: Callable[[str], None] = _silent,
    ) -> Iterator[Result]:
        """`sql` for a long answer, as `stream` is to `query`."""
        with self._engine(engine) as chosen, chosen.stream(statement, parameters, progress) as result:
            yield result

    def runs(self) -> Result:
        """The stored runs, oldest first."""
        from tracedb.query.answer import list_runs

        with self._reading() as connection:
            return list_runs(SQLiteEngine(connection, self._views_so_far))

    def remove(self, run: str | int) -> Run:
        """Remove a run, with the sources and binaries that only it used."""
        return self.remove_many(run)[0]

    def remove_many(self, *runs: str | int) -> list[Run]:
        """Remove all of these runs, or none. `latest~1` counts from the runs as they were."""
        from tracedb.store.removal import remove_runs

        return remove_runs(self.path, lambda opened: list(dict.fromkeys(find_run(opened, run) for run in runs)))

    def prune(
        self,
        *,
        keep: int | None = None,
        older_than: timedelta | None = None,
        spare: str | int | Sequence[str | int] = (),
        dry_run: bool = False,
    ) -> list[Run]:
        """Remove all runs but the newest `keep`, those stored within `older_than`, and those in `spare`."""
        from tracedb.store.removal import prune_runs

        if keep is None and older_than is None:
            raise TraceDBError("say which runs are old, with --keep N, --older-than AGE or both.")
        if (keep or 0) < 0 or (older_than or timedelta()) < timedelta():
            raise TraceDBError("a number of runs or an age cannot be negative.")
        choose = partial(old_runs, keep=keep or 0, age=older_than, spared=_listed(spare))
        if dry_run:
            with self._reading() as connection:
                return choose(connection)
        return prune_runs(self.path, choose)

    def rename(self, run: str | int, name: str) -> Run:
        """Give a run a new name."""
        return rename(self.path, run, name)

    def questions(self, *, run: str | int | None = None) -> Result:
        """The saved views by subject, with the phrases that ask for each. With `run`, those that it can answer."""
        from tracedb.query.answerable import answerable
        from tracedb.query.reference import list_questions

        if run is None:
            return list_questions(self.catalogue.views.values())
        with self._reading() as connection:
            return list_questions(answerable(SQLiteEngine(connection, self.catalogue), run))

    def schema(self, name: str | None = None) -> Result:
        """The meaning of each column of a view or table, or of them all."""
        from tracedb.query.reference import describe

        return describe(self.catalogue, name)

    @contextmanager
    def resolve(self, reference: Reference) -> Iterator[list[Located | Path]]:
        """In a `with`: what RUN, "other.db:RUN", a trace file, or several of those between commas stand for."""
        with ExitStack() as opened:
            yield Resolver(self._reading, opened).all(reference)

    @contextmanager
    def locate(self, reference: Reference) -> Iterator[Located]:
        """In a `with`: the stored run that RUN or "other.db:RUN" stands for."""
        with ExitStack() as opened:
            yield Resolver(self._reading, opened).one(reference)

    def _member(self, found: Located | Path, notes: list[str], progress: Callable[[str], None]) -> "Member":
        from tracedb.analysis.diff.sides import Member

        if isinstance(found, Path):
            stored = self.ingest(found, progress=progress)
            notes += [f"{found} is stored as run {stored.run.name}.", *stored.warnings]
            notes += [f"Skipped {what}: {count:,}." for what, count in stored.skipped.items()]
            with self._reading() as connection:
                return Member(SQLiteEngine(connection, Catalogue(built_in_only=True)), stored.run)
        return Member(*found)

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with file.explained(self.path):
            if self._identity != (identity := file.identity(self.path)):
                self.close()
                self._identity = identity
            if self._reader is None:
                self._reader = file.open_for_reading(self.path)
            else:
                file.wait_until_readable(self._reader, self.path)
            yield self._reader

    @contextmanager
    def _engine(self, name: str) -> Iterator["SQLiteEngine | DuckDBEngine"]:
        if name not in ("duckdb", "sqlite"):
            raise TraceDBError(f'the engine is "duckdb" or "sqlite", not "{name}".')
        with self._reading() as connection:
            if name == "sqlite":
                yield SQLiteEngine(connection, self.catalogue)
                return
            from tracedb.query.duckdb_engine import DuckDBEngine

            self._duckdb = self._duckdb or DuckDBEngine(connection, self.path, self.catalogue)
            yield self._duckdb

    @contextmanager
    def _subject(self, name: str, run: str | int | None, *, compiled: bool = True) -> Iterator["Subject"]:
        from tracedb.analysis.subject import Subject

        with self._reading() as connection, file.snapshot(connection), collector_paused():
            yield Subject(connection, name, run, compiled=compiled)
