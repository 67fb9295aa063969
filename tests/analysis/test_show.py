import json
import subprocess
import sys

import pytest

from tests.support import TRACEDB, VERSIONS, picked, program_path, required_tool, run, tinygrad_environment
from tracedb import Head, Rewrite, TextChange


@pytest.fixture
def folded(db):
    """(x + 0) * (y + 0), folded by two rewrites; then a pass with nothing to do, and the first again."""
    with db.recorder("synthetic") as run:
        leaves = [
            ("x", Head("LOAD", "int", "x"), []),
            ("y", Head("LOAD", "int", "y"), []),
            ("0", Head("CONST", "int", "0"), []),
        ]
        sums = [(f"{name}+0", Head("ADD", "int"), [name, "0"]) for name in "xy"]
        products = [("in", Head("MUL", "int"), ["x+0", "y+0"]), ("out", Head("MUL", "int"), ["x", "y"])]
        nodes = run.nodes([*leaves, *sums, *products])
        rule = run.rule("fold.py:7", text="x + 0 -> x")
        lowering = run.compilation("k", kernel=run.kernel("k", source="int k();\n"), stack="a.py:1\tmain\tk()")
        folds = [Rewrite(rule, nodes[f"{name}+0"], nodes[name]) for name in "xy"]
        run.compiler_pass(lowering, "simplify", rewrites=folds, graph=nodes["in"])
        run.compiler_pass(lowering, "expand", rewrites=[], graph=nodes["out"])
        run.compiler_pass(lowering, "simplify", rewrites=[], graph=nodes["out"])
    return db


INPUT = """\
%0: int = LOAD() x
%1: int = ADD(%0, 0:int)
%2: int = LOAD() y
%3: int = ADD(%2, 0:int)
%4: int = MUL(%1, %3)
"""
OUTPUT = "%0: int = LOAD() x\n%1: int = LOAD() y\n%2: int = MUL(%0, %1)\n"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("source", "int k();\n"),
        ("stack", "a.py:1 in main\n    k()\n"),
        ("ast", INPUT),
        ("ir --pass input", INPUT),
        ("ir --pass 0 --before", INPUT),
        ("ir", OUTPUT),
        ("ir --pass SIMPL", OUTPUT),
        ("--pass simplify#2 --before", OUTPUT),
        (
            "ir --pass 0 --rewrite 0",
            "%0: int = LOAD() x\n%1: int = LOAD() y\n%2: int = ADD(%1, 0:int)\n%3: int = MUL(%0, %2)\n",
        ),
        ("ir --pass expand --diff", ""),
    ],
)
def test_the_text_at_each_place(folded, cli, arguments, expected):
    assert cli("show", "k", *arguments.split())[:2] == (0, expected)


def test_a_diff_marks_only_the_lines_that_changed(folded, cli):
    assert cli("show", "k", "ir", "--pass", "0", "--diff").out.splitlines() == [
        " %0: int = LOAD() x",
        "-%1: int = ADD(%0, 0:int)",
        " %2: int = LOAD() y",
        "-%3: int = ADD(%2, 0:int)",
        "-%4: int = MUL(%1, %3)",
        "+%4: int = MUL(%0, %2)",
    ]


def test_the_pass_list_counts_nodes_and_lines_and_tells_namesakes_apart(folded, cli):
    assert picked(
        cli("show", "k", "--format", "json").rows, "label", "nodes_before", "nodes_after", "added", "removed"
    ) == [
        ("simplify#1", 6, 3, 1, 3),
        ("expand", 3, 3, 0, 0),
        ("simplify#2", 3, 3, 0, 0),
    ]
    assert "also matches simplify#2 (2)" in cli("show", "k", "ir", "--pass", "simplify").err


def test_all_passes_can_be_searched_with_grep(folded, cli):
    lines = cli("show", "k", "ir", "--all").out.splitlines()
    assert [line for line in lines if line.startswith("=")] == [
        "===== [0] simplify#1  [changed]  [+1 -3] =====",
        "===== [1] expand  [no-op] =====",
        "===== [2] simplify#2  [no-op] =====",
    ]
    assert [line[0] for line in lines if "ADD" in line] == ["-", "-"]


def test_rewrites_show_their_rule_and_are_coloured_on_request(folded, cli, monkeypatch):
    assert cli("show", "k", "rewrites", "--pass", "0", "--rewrite", "1").out.splitlines() == [
        "===== [0] simplify#1, rewrite 1: fold.py:7 =====",
        "# x + 0 -> x",
        " %0: int = LOAD() y",
        "-%1: int = ADD(%0, 0:int)",
    ]
    assert picked(cli("show", "k", "rewrites", "--format", "json").rows, "rewrite", "rule") == [
        (0, "fold.py:7"),
        (1, "fold.py:7"),
    ]
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[31m-%1: int = ADD(%0, 0:int)\x1b[0m" in cli("show", "k", "rewrites").out


def test_a_graph_as_text_and_as_json(folded, cli):
    assert "CONST() 0" in cli("show", "k", "graph", "--pass", "input").out
    assert picked(cli("show", "k", "graph", "--format", "json").rows, "id", "op", "arg", "sources") == [
        (0, "LOAD", "x", []),
        (1, "LOAD", "y", []),
        (2, "MUL", None, [0, 1]),
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        "irr",
        "source --pass 0",
        "ir --format dot",
        "ir --all --pass 0",
        "ir --before",
        "graph --format dot --diff",
        "passes --diff",
    ],
)
def test_options_that_do_not_fit_are_refused(folded, cli, arguments):
    done = cli("show", "k", *arguments.split())
    assert done.status == 2 and done.err.startswith("error: ")


def test_a_pass_that_changed_only_locations_still_shows_its_lines(db):
    before, after = (f"  %0 = arith.addi %a, %b : i32 loc(#loc{n})\n" for n in (1, 2))
    with db.recorder() as run:
        lowering = run.compilation("k", kernel=run.kernel("k"), language="mlir")
        run.compiler_pass(lowering, "relocate", changed=True, text=TextChange(before, after))
    assert str(db.show("k", at="relocate", diff=True)) == f"-{before}+{after}"


def test_a_traces_text_cannot_act_on_the_terminal(db, cli):
    with db.recorder() as run:
        lowering = run.compilation("k", kernel=run.kernel("k", source="a\x1b]0;title\x07\tb\rc"))
        run.compiler_pass(lowering, "p\x1b[2J", text=TextChange("x\n", "\x1b[2Jy\n"), error="\x1b[2J")
    assert cli("show", "k", "source").out == "a\\x1b]0;title\\x07\tb\\rc\n"
    for arguments in (["show", "k"], ["show", "k", "--all"], ["blame", "k", "Jy$"]):
        done = cli(*arguments)
        assert done.status == 0 and "\x1b" not in done.out + done.err


@pytest.mark.full
def test_graphviz_reads_a_hostile_label_as_text(db, cli):
    label = 'a"]; evil [label="\\N &amp;'
    with db.recorder() as recorder:
        nodes = recorder.nodes([("x", Head("LOAD", arg=label), []), ("y", Head("ADD"), ["x", "x"])])
        recorder.compiler_pass(recorder.compilation("k", kernel=recorder.kernel("k")), "p", graph=nodes["y"])
    drawn = json.loads(
        run([required_tool("dot"), "-Tjson"], input=cli("show", "k", "graph", "--format", "dot").out).out
    )
    texts = [[part["text"] for part in node["_ldraw_"] if "text" in part] for node in drawn["objects"]]
    assert texts == [["LOAD", label], ["ADD"]] and len(drawn["edges"]) == 2


@pytest.mark.parametrize("version", VERSIONS)
def test_everything_can_be_shown_for_kernels_and_schedules(live, cli, version):
    db = live("small.py", version=version).db.path
    for name in ("r_3_2", "Schedule 2 Kernels n1"):
        for arguments in (
            "passes",
            "ast",
            "ir",
            "graph",
            "rewrites",
            "python",
            "ir --all",
            "ir --diff",
            "graph --format dot",
        ):
            done = cli("show", name, *arguments.split(), "--db", db)
            assert done.status == 0 and done.out and "\\x1b" not in done.out, (name, arguments, done.err)
    assert "= STORE(" in cli("show", "r_3_2", "linear", "--db", db).out
    assert "r_3_2(" in cli("show", "r_3_2", "source", "--db", db).out
    assert "no machine code" in cli("show", "r_3_2", "asm", "--db", db).err


@pytest.mark.full
@pytest.mark.parametrize("version", VERSIONS)
def test_a_cpu_kernel_is_disassembled(live, version):
    required_tool("clang")
    assert {"ret", "retq"} & set(str(live("small.py", version=version, DEV="CPU").db.show("r_3_2", "asm")).split())


@pytest.mark.full
def test_the_source_that_clang_rejected_is_shown_with_its_message(db, cli):
    required_tool("clang")
    run([*TRACEDB, "record", "--", sys.executable, program_path("rejected.py")], env=tinygrad_environment(DEV="CPU"))
    source = cli("show", "broken", "source")
    assert source.status == 0 and "= no_such_name;" in source.out and "undeclared identifier" in source.err
    assert "= STORE(" in cli("show", "broken", "linear").out


def test_show_and_blame_import_nothing_heavy(live):
    heavy = {"sqlalchemy", "alembic", "duckdb", "numpy", "rich", "pydantic", "tinygrad", "rapidfuzz", "hashlib"}
    for arguments in (["show", "gemm"], ["blame", "gemm", "LOAD"]):
        command = [sys.executable, "-X", "importtime", "-m", "tracedb", *arguments, "--db", live("small.py").db.path]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert not heavy & {line.rpartition("|")[2].strip() for line in log.splitlines()}
