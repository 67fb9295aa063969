"""Logs from real compilers, against what the compilers themselves say changed."""

import gzip
import os
import re
import subprocess
from collections import defaultdict
from itertools import pairwise

import pytest

from tests.support import ROOT, newest_tool, picked, program_path, required, required_tool, run

pytestmark = pytest.mark.full

SAID = re.compile(r"^\*\*\* IR Dump After (.*) on (.*?)( omitted because no change)? \*\*\*$", re.MULTILINE)


def compiled(made_once, clang, *flags):
    """A folder with clang's stderr as a.log. Each command runs once for all tests."""

    def make(folder):
        words = [word for flag in flags for word in ("-mllvm", flag)]
        done = run([clang, "-O2", "-c", program_path("loops.c"), *words], cwd=folder)
        assert done.status == 0, done.err
        (folder / "a.log").write_text(done.err)

    return made_once((clang, *flags), make)


@pytest.fixture(params=["default", "newest"])
def dump(request, made_once):
    clang = required_tool("clang") if request.param == "default" else newest_tool("clang")
    return lambda *flags: compiled(made_once, clang, *flags) / "a.log"


def history(db):
    return picked(db.query("passes"), "compilation", "pass", "unit", "changed", "added", "removed")


def verdicts(db):
    """Each pass's verdicts for each unit, as the banners name them."""
    found = defaultdict(list)
    for row in db.query("passes"):
        if row["unit"] != "[module]" or row["kernel_id"] is None:
            found[row["pass"], row["unit"]].append(row)
    return {key: [row["changed"] for row in sorted(rows, key=lambda r: r["pass_id"])] for key, rows in found.items()}


def said_by_llvm(log):
    said = defaultdict(list)
    for name, unit, unchanged in SAID.findall(log.read_text()):
        said[name, unit].append(int(not unchanged))
    return said


@pytest.mark.parametrize(
    ("flags", "most_unknown"),
    [
        (["-print-after-all"], 0.04),
        (["-print-after-all", "-print-module-scope"], 0.01),
        (["-print-after-all", "-print-before-all"], 0),
        (["-print-changed"], 0),
    ],
)
def test_changed_agrees_with_print_changed(db, dump, flags, most_unknown):
    said = said_by_llvm(dump("-print-changed"))
    assert not db.ingest(dump(*flags)).warnings
    ours = verdicts(db)
    # Analyses of machine code are announced only by -print-changed, and LLVM 14 names a loop by its blocks.
    pairs = [
        (key, *pair)
        for key in said
        if len(ours.get(key, ())) == len(said[key])
        for pair in zip(said[key], ours[key], strict=True)
    ]
    assert [pair for pair in pairs if pair[2] not in (pair[1], None)] == []
    assert not [row for row in db.query("passes") if row["changed"] and row["added"] == row["removed"] == 0]
    assert len(pairs) > 400 and sum(pair[1] for pair in pairs) > 60
    assert all(
        key in ours for key, changes in said.items() if any(changes) and not re.search("Analysis|Loop at", str(key))
    )
    assert sum(pair[2] is None for pair in pairs) <= most_unknown * len(pairs)


@pytest.mark.parametrize("flag", ["-print-after-all", "-print-changed", "-print-before-all"])
def test_blame_names_the_passes_that_these_changes_are_known_for(db, dump, flag):
    db.ingest(dump(flag))
    assert db.blame("scale", "fmul")[0]["pass"].startswith("InstCombinePass")
    assert db.blame("scale", "alloca", removed=True)[0]["pass"].startswith("SROAPass")
    assert db.blame("scale", "<4 x float>")[0]["pass"] == "LoopVectorizePass"
    assert db.blame("scale", "fdiv")[0]["event"] == "in the input"


def test_a_real_log_cut_anywhere_keeps_only_whole_passes(db, dump, tmp_path):
    log = dump("-print-after-all")
    text, columns = log.read_text(), ("compilation", "seq", "pass", "changed", "added", "removed")
    db.ingest(log)
    whole = set(picked(db.query("passes"), *columns))
    for n in range(1, 14):
        cut = text[: len(text) * n // 14].rstrip("\n}")
        (tmp_path / "cut.log").write_text(cut)
        db.ingest(tmp_path / "cut.log")
        assert db.runs()[-1]["status"] == "partial", cut[-300:]
        assert set(picked(db.query("passes"), *columns)) < whole


def test_line_counts_are_those_of_diff(db, dump, tmp_path):
    db.ingest(dump("-print-changed"))
    row = next(row for row in db.passes("scale") if row["pass"] == "LoopVectorizePass")
    for name, before in (("a", True), ("b", False)):
        (tmp_path / name).write_text(re.sub(r"[!#]\d+", "", str(db.show("scale", at=row["seq"], before=before))))
    marks = [line[0] for line in run([required_tool("diff"), "--minimal", "a", "b"]).out.splitlines()]
    assert (row["added"], row["removed"]) == (marks.count(">"), marks.count("<"))


@pytest.mark.parametrize("flags", [["-print-after-all"], ["-print-after-all", "-print-before-all"]], ids=str)
def test_a_dump_directory_with_its_log_reads_like_one_log(db, made_once, flags):
    db.ingest(compiled(made_once, newest_tool("clang"), *flags) / "a.log")
    expected = history(db)
    folder = compiled(made_once, newest_tool("clang"), *flags, "-ir-dump-directory=dumps")
    assert not db.ingest(folder / "dumps", folder / "a.log").warnings
    assert history(db) == expected
    assert db.ingest(folder / "dumps").counts["kernel"] == 5


def test_diffs_give_the_texts_that_print_changed_prints(db, made_once):
    def bodies(flag):
        assert not db.ingest(compiled(made_once, newest_tool("clang"), flag) / "a.log").warnings
        rows = [row for row in db.passes("product") if row["changed"] and row["unit"] == "product"]
        texts = {row["label"]: str(db.show("product", at=row["seq"])) for row in rows}
        # A diff has no define line.
        return {label: re.sub(r"(?s)\A.*?\bdefine .*?\n|[!#]\d+", "", text) for label, text in texts.items()}

    whole, diffed = bodies("-print-changed"), bodies("-print-changed=cdiff")
    assert len(diffed) > 30 and diffed == {label: whole[label] for label in diffed}
    assert db.blame("scale", "fmul")[0]["pass"].startswith("InstCombinePass")
    assert db.blame("sum_of_squares", "fastcc")[0]["pass"] == "GlobalOptPass"
    assert db.blame("sum_of_squares", "@square", removed=True)[0]["pass"].startswith("InlinerPass")


def test_a_file_that_is_compiled_twice_in_one_log_is_two_sets_of_kernels(db, made_once, tmp_path):
    log = (compiled(made_once, newest_tool("clang"), "-print-after-all") / "a.log").read_text()
    (tmp_path / "once.log").write_text(optimizer := log[: log.index("*** IR Dump After Pre-ISel")])
    (tmp_path / "twice.log").write_text(optimizer * 2)
    db.ingest("once.log")
    once = history(db)
    db.ingest("twice.log")
    assert history(db) == once * 2


def mlir_log(tmp_path, pipeline, *flags, program="loops.mlir"):
    command = [
        newest_tool("mlir-opt"),
        program_path(program),
        f"--pass-pipeline=builtin.module({pipeline})",
        *flags,
    ]
    path = tmp_path / f"{len(list(tmp_path.glob('*.log')))}.log"
    with path.open("w") as log:
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=log)
    return path


PIPELINE = "symbol-dce,func.func(cse,cse,lower-affine,canonicalize),symbol-dce,convert-scf-to-cf,convert-to-llvm,cse"
ONE_THREAD = "--mlir-disable-threading"


@pytest.mark.parametrize(
    "flags",
    [[], ["--mlir-print-debuginfo"], ["--mlir-print-op-generic"], ["--mlir-print-ir-module-scope", ONE_THREAD]],
    ids=str,
)
def test_mlir_changed_agrees_with_print_ir_after_change(db, tmp_path, flags):
    changes = mlir_log(tmp_path, PIPELINE, "--mlir-print-ir-after-all", "--mlir-print-ir-after-change").read_text()
    said = re.findall(r"IR Dump After (.*) //----- //\n(?:func.func @(\w+))?", changes)
    db.ingest(mlir_log(tmp_path, PIPELINE, "--mlir-print-ir-after-all", *flags))
    own = [row for row in db.query("passes") if row["unit"] != "[module]" or row["kernel_id"] is None]
    assert len(own) == 13 and [row["changed"] for row in own].count(None) == 1
    assert sorted((row["pass"], row["unit"].replace("[module]", "")) for row in own if row["changed"]) == sorted(said)
    assert db.blame("scale", "affine.for", removed=True)[0]["pass"].endswith("(lower-affine)")
    assert db.blame("scale", "cf.cond_br")[0]["pass"].endswith("(convert-scf-to-cf)")


def test_an_mlir_pass_that_fails_keeps_its_error(db, tmp_path):
    stored = db.ingest(mlir_log(tmp_path, "cse,transform-interpreter", "--mlir-print-ir-after-all"))
    ((_, at, error),) = stored.failures
    assert "transform-interpreter" in at and "error:" in error
    assert db.runs()[0]["status"] == "partial"


@pytest.mark.parametrize("before", [[], ["--mlir-print-ir-before-all"]], ids=str)
def test_a_tree_of_dumps_reads_like_the_log(db, tmp_path, cli, before):
    flags = ["--mlir-print-ir-after-all", ONE_THREAD, *before]
    db.ingest(mlir_log(tmp_path, PIPELINE, *flags), name="log")
    expected = [row[1:] for row in history(db)]
    (tmp_path / "out").mkdir()
    mlir_log(tmp_path, PIPELINE, *flags, "--mlir-print-ir-tree-dir=out/tree")
    assert cli("ingest", "--all", "out").status == 0
    assert db.runs().column("run") == ["log", "tree"] and [row[1:] for row in history(db)] == expected


@pytest.mark.parametrize(
    ("nested", "flags"),
    [
        ("gpu.module(cse)", []),
        ("gpu.module(cse)", ["--mlir-print-op-generic"]),
        ("gpu.module(gpu.func(cse))", ["--mlir-print-ir-before-all", ONE_THREAD]),
        ("gpu.module(gpu.func(cse))", ["--mlir-print-ir-module-scope", ONE_THREAD]),
        ("gpu.module(gpu.func(cse))", ["--mlir-print-ir-tree-dir=tree"]),
    ],
    ids=str,
)
def test_functions_of_one_name_in_two_modules_are_two_kernels(db, tmp_path, nested, flags):
    pipeline = f"symbol-dce,{nested},symbol-dce"
    log = mlir_log(tmp_path, pipeline, "--mlir-print-ir-after-all", *flags, program="gpu_modules.mlir")
    db.ingest("tree" if (tmp_path / "tree").exists() else log)
    assert db.query("kernels").column("kernel") == ["step", "step"]
    assert [row[:4] for row in history(db) if row[3]] == [("step", "CSE (cse)", "step", 1)]
    assert db.blame("step#2", "arith.divf", removed=True).column("pass") == ["CSE (cse)"]
    assert "arith.mulf" in str(db.show("step#2")) and "arith.addf" not in str(db.show("step#2", at="all"))
    assert db.blame("step#2", "test.tuned").column("event") == ["in the input"]


@pytest.fixture(scope="module")
def triton_log(made_once):
    def make(folder):
        settings = {"MLIR_ENABLE_DUMP": "1", "LLVM_IR_ENABLE_DUMP": "1", "TRITON_CACHE_DIR": str(folder / "cache")}
        python = required(ROOT / ".venv" / "triton" / "bin" / "python")
        done = run([python, program_path("triton_matmul.py"), "cuda", "4"], env=os.environ | settings)
        assert done.status == 0 and "shared 32768" in done.out, done.err[-2000:]
        (folder / "a.log").write_text(done.err)

    return made_once("triton", make) / "a.log"


def test_a_triton_log_has_one_kernel_with_its_attributes_options_and_lines(db, triton_log):
    assert not db.ingest(triton_log).warnings
    assert db.query("kernels").column("kernel") == ["matmul"]
    for op, culprit in [
        ("ttg.shared", "AllocateSharedMemoryNv"),
        ("ttng.warp_group_dot", "TritonGPUAccelerateMatmul"),
        ("ttg.async_copy_global_to_local", "TritonGPUPipeline"),
    ]:
        assert db.blame("matmul", op)[0]["pass"].startswith(f"{culprit} (")
    assert db.blame("matmul", "tt.call", removed=True)[0]["pass"] == "InlinerPass (inline)"
    passes = db.query("passes")
    assert all(row["added"] + row["removed"] for row in passes if row["changed"] and row["added"] is not None)
    assert "num-stages=4" in next(row["options"] for row in passes if row["pass"].startswith("TritonGPUPipeline"))
    text = str(db.show("matmul", at="TritonGPUAccelerateMatmul"))
    place = re.search(r"ttng\.warp_group_dot .* (loc\(.*\))", text)[1]
    while alias := re.search(r"#loc\d*", place):
        place = re.search(rf"^{alias[0]} = (.*)", text, re.MULTILINE)[1]
    line = program_path("triton_matmul.py").read_text().partition("tl.dot(")[0].count("\n") + 1
    assert f'triton_matmul.py":{line}:' in place


def test_a_triton_pass_is_changed_exactly_where_the_next_dump_differs(db, triton_log):
    _, *parts = re.split(r"(?m)^// -----// (.*)\n", triton_log.read_text().partition("*** IR Dump")[0])
    dumps = [pair for pair in zip(parts[::2], parts[1::2], strict=True) if pair[0].startswith("IR Dump")]
    db.ingest(triton_log)
    ours = db.passes("matmul").column("changed")
    assert len(ours) == len(dumps) > 60
    # The first four are the inliner and the passes inside it. Two later passes each run the one after them.
    inner = [n + 1 for n, (banner, _) in enumerate(dumps) if re.search("DotOperands|WarpSpecializeToLLVM", banner)]
    outer = [n for n in range(4, len(dumps) - 1) if n not in inner]
    assert [ours[n] for n in inner] == [None] * 3
    assert [ours[n] for n in outer[:-1]] == [
        int(dumps[a][1].strip() != dumps[b][1].strip()) for a, b in pairwise(outer)
    ]


def test_a_gzipped_triton_log_that_was_cut_off_keeps_its_whole_passes(db, triton_log, tmp_path):
    db.ingest(triton_log)
    whole, packed = history(db), gzip.compress(triton_log.read_bytes()[: 2**20], 1)
    (tmp_path / "cut.log.gz").write_bytes(packed[: len(packed) // 2])
    assert "cut off" in db.ingest("cut.log.gz").warnings[0] and db.runs()[-1]["status"] == "partial"
    *kept, last = history(db)
    assert len(kept) > 10 and kept == whole[: len(kept)] and last[3] is None


def test_two_logs_part_at_the_pass_that_a_flag_steers(db, dump):
    found = db.diff(dump("-print-changed"), dump("-print-changed", "-force-vector-width=2"), kernel="scale")
    assert found.kernels[0]["status"] == "changed" and found.divergence["pass"] == "LoopVectorizePass"
