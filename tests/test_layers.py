"""The rules of docs/architecture.md about what may stand where."""

import ast
import re

import pytest

from tests.support import ROOT

LAYERS = [
    *({name} for name in ("cli", "web", "output", "database", "analysis", "model", "query", "ingest", "recorders")),
    {"formats"},
    {"store", "ir"},
    {"collector", "forking", "plugins", "text", "tools"},
    {"errors"},
]
DEPTH = {package: n for n, layer in enumerate(LAYERS) for package in layer}
# Recorders and formats query other tools' files, and cannot reach ours.
MAY_HOLD_SQL = {"store", "query", "model", "recorders", "formats"}
SQL = re.compile(r"\bSELECT\b|\bFROM [\w\"]|\b(WHERE|JOIN|ORDER BY|GROUP BY|INSERT INTO|PRAGMA) ")
TOOLS = re.compile(r"tinygrad|tt-?nn|tilelang|kineto|pytorch|rocprof|nsight|\bnsys\b|\bncu\b|compass|triton", re.I)
TEXT_CUTTERS = {"partition", "rpartition", "split", "rsplit", "removeprefix", "removesuffix"}


def modules():
    for path in sorted((ROOT / "tracedb").rglob("*.py")):
        name = path.relative_to(ROOT / "tracedb")
        if name.name not in ("__init__.py", "__main__.py") or len(name.parts) > 1:
            yield name, name.parts[0].removesuffix(".py"), ast.parse(path.read_text())


MODULES = list(modules())


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def texts(tree):
    """Every string but the docstrings."""
    docs = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    found = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and id(node) not in docs)
    return [node.value for node in found if isinstance(node.value, str)]


def sql_in(tree):
    return [text for text in texts(tree) if SQL.search(text)]


def decisions_by_tool(tree):
    """A tool's name that is compared with, looked up, or kept as a key or a constant. A sentence may mention one."""
    deciding = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare | ast.MatchValue | ast.Set | ast.Tuple | ast.List):
            deciding += texts(node)
        elif isinstance(node, ast.Dict):
            deciding += [text for key in node.keys if key for text in texts(key)]
        elif isinstance(node, ast.Subscript):
            deciding += texts(node.slice)
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant):
            deciding += texts(node.value)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "").endswith(("with", "match", "search", "get")):
            deciding += texts(node)
    return [text for text in deciding if TOOLS.search(text) and " " not in text and not text.startswith("--")]


def _starts_late(index):
    """Shortening a message to `[:80]` picks nothing out of it."""
    return not isinstance(index, ast.Slice) or index.lower is not None


def cuts_of_messages(tree):
    """Places that take `str(error)` apart, where `error` was caught by an `except`."""
    caught = {node.name for node in ast.walk(tree) if isinstance(node, ast.ExceptHandler)} | {"error"}
    cut = [node.value for node in ast.walk(tree) if isinstance(node, ast.Subscript) and _starts_late(node.slice)]
    cut += [node.value for node in ast.walk(tree) if isinstance(node, ast.Attribute) and node.attr in TEXT_CUTTERS]
    return [
        text for text in map(ast.unparse, cut) if text.removesuffix(".splitlines()") in {f"str({n})" for n in caught}
    ]


def test_imports_point_down():
    for path, own, tree in MODULES:
        for name in imported(tree):
            if name.startswith("tracedb."):
                used = name.split(".")[1]
                assert used == own or DEPTH[used] > DEPTH[own], f"{path} imports {name}"


def test_nothing_imports_a_recorders_own_package():
    packages = {path.parts[1] for path, own, _ in MODULES if own == "recorders" and len(path.parts) > 2}
    for path, own, tree in MODULES:
        used = {name.split(".")[2] for name in imported(tree) if name.startswith("tracedb.recorders.")}
        assert own == "recorders" or used.isdisjoint(packages), path


def test_sql_stays_in_the_layers_that_own_it():
    assert {
        str(path): found for path, own, tree in MODULES if own not in MAY_HOLD_SQL and (found := sql_in(tree))
    } == {}


def test_recorders_write_through_the_recorder_alone():
    inner = tuple(f"tracedb.store.{name}" for name in ("file", "schema", "staging", "inserting", "views"))
    for path, own, tree in MODULES:
        assert own != "recorders" or not any(name.startswith(inner) for name in imported(tree)), path


def test_a_tools_name_decides_nothing_outside_its_recorder():
    found = {str(path): decisions_by_tool(tree) for path, own, tree in MODULES if own != "recorders"}
    assert {path: names for path, names in found.items() if names} == {}


def test_no_view_asks_which_tool_made_a_run():
    for path in (ROOT / "queries").rglob("*.sql"):
        code = re.sub(r"--.*", "", path.read_text())
        assert not any(TOOLS.search(text) and " " not in text for text in re.findall(r"'[^']*'", code)), path


def test_no_text_is_cut_out_of_an_exceptions_message():
    # A hook runs in the user's program, where the errors are the compiler's and have no fields.
    ours = [(path, tree) for path, _, tree in MODULES if "hook" not in path.parts]
    assert {str(path): found for path, tree in ours if (found := cuts_of_messages(tree))} == {}


@pytest.mark.parametrize(
    ("check", "code"),
    [
        (sql_in, 'read(f"SELECT {name} FROM kernel")'),
        (decisions_by_tool, 'if recorder == "tinygrad": pass'),
        (decisions_by_tool, 'recorder.startswith("ttnn")'),
        (decisions_by_tool, 'ADVICE = {"kineto": 1}'),
        (cuts_of_messages, 'str(error).partition(". ")'),
    ],
)
def test_the_checks_find_what_they_look_for(check, code):
    assert check(ast.parse(code))
