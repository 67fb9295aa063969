"""What the `growth` benchmark runs: every view, command and served part, on a short synthetic run and a long one.

Most of the runs are those on which the tests know each view's rows, so no view is left out. Each is repeated end to
end, with kernels and names of its own in every repeat. One more has a kernel and a marker of its own in each step,
and in another all kernels have the same name.
"""

import inspect
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import tracedb
from scripts.synthetic.long_runs import one_name, repeated, steps
from tracedb import cli
from tracedb.query.catalogue import Catalogue
from tracedb.web.parts import memory, overview
from tracedb.web.parts.serving import SERVED
from tracedb.web.server import parts
from tracedb.web.server.site import USUAL_LIMITS, Site

REPEATS = int(os.environ.get("TRACEDB_GROWTH_REPEATS", "1000"))
LENGTHS = (REPEATS, 10 * REPEATS)

# What these do depends on what the run holds. The Parquet export works out every view on DuckDB.
ON_EVERY_RUN = ("explain", "export --to parquet -o {output}")
ON_STEPS = ("query steps", "query 'top kernels'", "diff {other} latest", "diff latest latest", "explain")
ON_ONE_NAME = (
    "explain",
    "explain k#5",
    "query 'k#5 time'",
    "show k#5 source",
    "diff latest latest",
    "report -o {output}.html",
)
ON_THE_KNOWN_RUN = (
    "runs",
    "schema",
    "query --list --run latest",
    "query timeline --between step#3",
    "query 'top kernels' --between step#3 --launched",
    "query matmul_a_5 launches",
    "query matmul_a_5 history",
    "query gemm time",
    "explain matmul_a_5",
    "explain --against {other}",
    "show matmul_a_5",
    "show matmul_a_5 source",
    "blame matmul_a_5 ADD",
    "diff {other} latest",
    "diff latest latest",
    "report -o {output}.html",
    "export --to perfetto -o {output}.pftrace",
    "export --to duckdb -o {output}.duckdb",
    "sql 'SUMMARIZE launches'",
    "sql 'SELECT * FROM kernel_stats' --engine sqlite",
    "ingest {other}",
    "rename latest renamed",
    "prune --keep 1",
    "rm latest",
)
# These run `_PROGRAM`, whose compiler is so slow that it takes a tenth as many steps.
ON_A_PROGRAM = ("record", "bisect --good HEAD~1 --fail-if kernels>0")
_PROGRAM = """from tinygrad import Tensor
from tinygrad.helpers import profile_marker

for n in range({steps}):
    profile_marker(f"step {{n}}")
    (Tensor.empty(n + 2) + 1).realize()
"""

# What a page asks the server for in the known run, by the parameter's name.
_KEY = dict(
    parse_qsl(
        "kernel_id=1&compilation_id=2&pass_id=1&rule_id=1&operation_id=1&space_id=1&n=1&seq=0&most=20&q=a&number=2"
        "&file=model.py&tab=counters&skipped=0&longest_first=true&lanes=0,1,2&lane=0&start=0&end=99999999&resolution=1"
    )
)
_OTHER_KEYS = {
    **{part: [{"a_kernel_id": "1", "b_kernel_id": "3"}] for part in ("pair_source", "pair_divergence")},
    "overview_table": [{"view": view} for view in overview._SLOW_TABLES],
    "memory_table": [{"view": view} for view in memory.TABLES],
}


class Work(NamedTuple):
    """`actions` do the same to the short run and to the long one. A command ends by raising SystemExit."""

    run: str
    title: str
    actions: list[Callable[[], object]]


def all_work(scratch: Path) -> Iterator[Work]:
    known = import_module("tests.query.known")
    commands = (*ON_EVERY_RUN, *ON_THE_KNOWN_RUN, *ON_A_PROGRAM, "serve")
    covered = {*known.SUBJECT_OF, *(command.split()[0] for command in commands)}
    if missing := {*cli.COMMANDS, *Catalogue(built_in_only=True).views} - covered:
        sys.exit(f"The benchmark does not run {', '.join(sorted(missing))}.")

    yield from _commands("steps", ON_STEPS, _places(scratch, "steps", steps, with_other=True))
    yield from _commands("one name", ON_ONE_NAME, _places(scratch, "one-name", one_name, with_other=False))
    own = [subject for subject in known.SUBJECTS if hasattr(subject, "write_run")]
    for subject in own:
        name = subject.__name__.rpartition(".")[2]
        with tracedb.open(seed := scratch / f"{name}.db") as db, db.recorder("synthetic") as run:
            subject.write_run(run)
        places = _places(scratch, name, partial(repeated, seed), with_other=False)
        yield from _commands(name, [*_queries([subject]), *ON_EVERY_RUN], places)
    with tracedb.open(seed := scratch / "known.db") as db:
        import_module("tests.synthetic").write_known_run(db)
    places = _places(scratch, "known", partial(repeated, seed), with_other=True)
    yield from _served_parts(scratch, places)
    views = _queries([subject for subject in known.SUBJECTS if subject not in own])
    yield from _commands("known", [*views, *ON_EVERY_RUN, *ON_THE_KNOWN_RUN], places)
    yield from _on_a_program(scratch)


def _places(
    scratch: Path, run: str, write: Callable[[Path, int, str], Path], *, with_other: bool
) -> list[dict[str, Path]]:
    places = []
    for length in LENGTHS:
        path, other = (scratch / f"{run}-{length}-{side}.db" for side in ("ours", "other"))
        write(path, length, "_")
        if with_other:
            write(other, length, "_other_")
        places.append({"db": path, "other": other, "output": path.with_suffix("")})
    return places


def _queries(subjects: Sequence[Any]) -> list[str]:
    return [f"query {view} --format=csv" for subject in subjects for view in subject.ROWS]


def _commands(run: str, commands: Sequence[str], places: list[dict[str, Path]]) -> Iterator[Work]:
    for command in commands:
        words = shlex.split(command if command == "schema" else f"{command} --db={{db}}")
        lines = [[word.format(**place) for word in words] for place in places]
        yield Work(run, command.format(other="other.db", output="out"), [partial(_command, line) for line in lines])


def _command(arguments: list[str], folder: Path = Path()) -> None:
    os.chdir(folder)
    sys.argv = ["tracedb", *arguments]
    cli.main()


def _served_parts(scratch: Path, places: list[dict[str, Path]]) -> Iterator[Work]:
    """As the server's workers make them. The run is compared with itself, so that it has the parts of a diff."""
    parts.load()
    sites = [Site(place["db"], Path(mkdtemp(dir=scratch)), None, None, USUAL_LIMITS) for place in places]
    for name, (make, _) in SERVED.items():
        _reader, *parameters = inspect.signature(make).parameters.values()
        required = [one.name for one in parameters if one.default is one.empty]
        for key in _OTHER_KEYS.get(name) or [{parameter: _KEY[parameter] for parameter in required}]:
            title = " ".join(["serve:", name, key.get("view", "")]).strip()
            yield Work("known", title, [partial(parts.part, site, name, parts.PageScope(1, 1), key) for site in sites])


def _on_a_program(scratch: Path) -> Iterator[Work]:
    """In repositories whose last commit adds a step."""
    folders = [scratch / f"program-{length}" for length in LENGTHS]
    for folder, length in zip(folders, LENGTHS, strict=True):
        folder.mkdir()
        git = ["git", "-C", str(folder), "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
        subprocess.run([*git, "init", "--quiet"], check=True)
        for count in (length // 10, length // 10 + 1):
            (folder / "steps.py").write_text(_PROGRAM.format(steps=count), encoding="utf-8")
            subprocess.run([*git, "add", "steps.py"], check=True)
            subprocess.run([*git, "commit", "--quiet", "--message", f"{count} steps"], check=True)
    for command in ON_A_PROGRAM:
        line = [*shlex.split(command), "--", "env", "DEV=NULL", sys.executable, "steps.py"]
        yield Work("program", command, [partial(_command, line, folder) for folder in folders])
