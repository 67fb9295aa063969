"""Real Triton, which compiles without a GPU, against what it and NVIDIA's tools say themselves."""

import json
import os
import re
import shutil

import pytest

import tracedb
from tests.support import ROOT, TRACEDB, picked, program_path, required, run

pytestmark = pytest.mark.full

ENVIRONMENT = ROOT / ".venv" / "triton"
MATMUL, TUNED = program_path("triton_matmul.py"), program_path("triton_tuned.py")
RESOURCES = ("shared_bytes", "registers", "scalar_registers", "scratch_bytes", "group_threads")


def line_of(program, code):
    return program.read_text().partition(code)[0].count("\n") + 1


def python(folder, *words, record=(), **settings):
    """`record` has the run's name, and any flags."""
    recording = [*TRACEDB, "record", "--db", folder / "trace.db", "--name", *record, "--"] if record else []
    environment = os.environ | {"TRITON_CACHE_DIR": str(folder / "cache")} | settings
    done = run([*recording, required(ENVIRONMENT / "bin" / "python"), *words], env=environment)
    assert done.status == 0, done.err
    (folder / f"{record[0] if record else 'plain'}.json").write_text(json.dumps(done))
    return done


def printed(folder, name):
    return json.loads((folder / f"{name}.json").read_text())[1:]


@pytest.fixture(scope="module")
def matmuls(made_once):
    def make(folder):
        python(folder, MATMUL, "cuda", "2", TRITON_KERNEL_DUMP="1", TRITON_DUMP_DIR=str(folder / "dump"))
        python(folder, MATMUL, "cuda", "2", record=["hit"])
        for target, stages in (("cuda", "2"), ("cuda", "4"), ("hip", "2")):
            python(folder, MATMUL, target, stages, record=[target + stages, "--passes"])

    return made_once("triton matmuls", make)


@pytest.fixture(scope="module")
def tuned(made_once):
    def make(folder):
        python(folder, TUNED, TRITON_CACHE_DIR=str(folder / "plain"), TRITON_DUMP_PTXAS_LOG="1")
        python(folder, TUNED, record=["first"], TRITON_DUMP_PTXAS_LOG="1")
        python(folder, TUNED, record=["again"])

    return made_once("triton tuned", make)


def opened(folder):
    shutil.copy(folder / "trace.db", "recorded.db")
    return tracedb.open("recorded.db")


def test_recording_changes_neither_the_output_nor_the_kernels_hash(matmuls):
    out, err = printed(matmuls, "plain")
    assert printed(matmuls, "hit")[0] == printed(matmuls, "cuda2")[0] == out
    for name in ("cuda2", "cuda4", "hip2"):
        assert printed(matmuls, name)[1].partition("Stored run")[0] == err


@pytest.mark.parametrize(
    ("name", "resources"),
    [
        ("hit", (16384, 59, None, 0, 128)),
        ("cuda2", (16384, 59, None, 0, 128)),
        ("cuda4", (32768, 58, None, 0, 128)),
        ("hip2", (8192, 66, 23, 0, 256)),
    ],
)
def test_a_variant_is_one_kernel_with_its_resources_and_lines(matmuls, name, resources):
    with opened(matmuls) as db:
        (row,) = db.query("registers", run=name)
        assert tuple(row[column] for column in RESOURCES) == resources
        assert row["spilled_registers" if name == "hip2" else "spill_store_bytes"] == 0
        assert row["options"].startswith("BM=64, BN=64, BK=32, num_warps=4, num_stages=")
        (dot,) = (row for row in db.query("matmul lines", run=name) if row["op"] == "tt.dot")
        line = line_of(MATMUL, "tl.dot(")
        assert (dot["file"], dot["line"], dot["code"]) == (str(MATMUL), line, "acc = tl.dot(x, y, acc)")
        instruction = "v_mfma" if name == "hip2" else "wgmma.mma_async"
        for listing, op in (
            (db.show("matmul", "asm", run=name), instruction),
            (db.show("matmul", "lines", at="llir", run=name), r"mfma\.|wgmma\.mma_async"),
        ):
            assert re.search(rf"(?m)^(\S*) .*(?:{op})", str(listing))[1] == f"triton_matmul.py:{line}"
        assert str(db.show("matmul", "source", run=name)).startswith("def matmul(")


def test_passes_are_blamed_and_timed_and_two_configs_part_at_the_first_that_reads_num_stages(matmuls, cli):
    with opened(matmuls) as db:
        for op, culprit in [
            ("ttng.warp_group_dot", "TritonGPUAccelerateMatmul"),
            ("ttg.async_copy_global_to_local", "TritonGPUPipeline"),
            ("ttg.shared", "AllocateSharedMemoryNv"),
        ]:
            assert db.blame("matmul", op, run="cuda4")[0]["pass"].startswith(f"{culprit} (")
        assert db.blame("matmul", "ttng.warp_group_dot", run="hit")[0]["pass"] == "ttgir"
        for name in ("cuda4", "hip2"):
            assert len(db.query("compilations", run=name)) == 1
            own = [row for row in db.query("passes", run=name) if "(" in row["pass"] and not row["depth"]]
            assert len(own) > 50 and all(None not in (row["changed"], row["dur_ns"]) for row in own)
        assert db.passes("matmul", run="hit")[0]["pass"] == "(cache hit)"
        assert db.diff("cuda2", "cuda4", kernel="matmul").divergence["pass"].startswith("TritonGPUAssignLatencies")
        assert [row["status"] for row in db.diff("cuda2", "cuda4").kernels] == ["changed"]
        assert db.diff("hit", "cuda4", kernel="matmul").divergence["pass"] == "ttgir"
        assert not db.diff("hit", "cuda2", kernel="matmul").divergence
    shown = cli("diff", "cuda2", "cuda4", "--kernel", "matmul", "--db", "recorded.db").out
    assert re.search(r"registers +59 +58", shown) and re.search(r"16\.0 KiB +32\.0 KiB", shown)
    assert "TritonGPUAssignLatencies" in shown


@pytest.mark.parametrize("way", ["record", "log"])
def test_a_pass_that_runs_others_is_blamed_for_its_own_work_and_timed_once(tmp_path, db, way):
    """The culprits are the passes whose source in Triton makes these changes."""
    program = program_path("triton_specialized.py")
    if way == "record":
        python(tmp_path, program, record=["scores", "--passes"])
    else:
        (tmp_path / "a.log").write_text(python(tmp_path, program, MLIR_ENABLE_DUMP="1", MLIR_ENABLE_TIMING="1").err)
        db.ingest("a.log")
    for op, removed, culprit in [
        ("ttg.memdesc_trans", False, "TritonGPUOptimizeDotOperands"),
        ("nvws.aref.create", False, "NVWSInsertAref"),
        ("nvws.aref.create", True, "NVWSLowerAref"),
        (r"ttg\.warp_specialize\(", False, "NVWSLowerWarpGroup"),
        (r"ttg\.warp_specialize\(", True, "ConvertWarpSpecializeToLLVM"),
    ]:
        assert db.blame("scores", op, removed=removed)[0]["pass"].startswith(f"{culprit} (")
    own = [row for row in db.query("passes") if "(" in row["pass"]]
    assert len(own) > 80 and all((row["self_ns"] is None) == (row["depth"] > 0) for row in own)


def test_a_kernel_that_only_moved_is_the_same_at_every_pass(matmuls, tmp_path):
    shutil.copy(matmuls / "trace.db", tmp_path)
    (tmp_path / "moved.py").write_text("# One line more.\n" + MATMUL.read_text())
    python(tmp_path, "moved.py", "cuda", "2", record=["moved", "--passes"])
    with tracedb.open(tmp_path / "trace.db") as db:
        assert [row["status"] for row in db.diff("cuda2", "moved").kernels] == ["same"]
        assert not db.diff("cuda2", "moved", kernel="matmul").divergence


def test_a_cache_that_was_moved_gives_every_stage_as_triton_wrote_it(matmuls, db):
    shutil.copytree(matmuls / "cache", "moved")
    assert not db.ingest("moved").skipped
    found = picked(db.query("registers"), *RESOURCES)
    assert sorted(found) == [(8192, 66, 23, 0, 256), (16384, 59, None, 0, 128), (32768, 58, None, 0, 128)]
    for n, folder in enumerate(sorted((matmuls / "cache").iterdir()), 1):
        for file in folder.glob("matmul.*"):
            if file.suffix not in (".json", ".cubin", ".hsaco"):
                assert str(db.show(f"matmul#{n}", at=file.suffix[1:])).strip() == file.read_text().strip()


def test_a_dump_folder_has_all_but_what_only_the_metadata_says(matmuls, db):
    assert not db.ingest(matmuls / "dump").skipped
    assert picked(db.query("registers"), *RESOURCES) == [(None, 59, None, 0, 128)]
    assert "HGMMA" in str(db.show("matmul", at="sass")) and "wgmma" in str(db.show("matmul", "asm"))


def test_an_autotuners_trials_are_candidates_and_its_program_sees_no_difference(tuned):
    plain, recorded = (re.sub(r"Compile time = .*", "", printed(tuned, name)[0]) for name in ("plain", "first"))
    assert plain == recorded
    with opened(tuned) as db:
        rows = db.query("shift search", run="first")
        assert picked(rows, "options", "best_ns", "chosen") == 2 * [
            ("BLOCK=256, num_warps=2, num_stages=3", 125_000, 1),
            ("BLOCK=64, num_warps=1, num_stages=3", 500_000, 0),
            ("BLOCK=2048, num_warps=1, num_stages=3, maxnreg=24", 2_000_000, 0),
            ("BLOCK=16, num_warps=4, num_stages=3", None, 0),
        ]
        assert {row["problem"] for row in rows} == {"n=48, fp32, fp32", "n=32, fp32, fp32"}
        kernels = {row["kernel_id"]: row for row in db.query("registers", run="first")}
        assert all(kernels[row["candidate_id"]]["options"].startswith(row["options"]) for row in rows if row["best_ns"])
        assert "CompileTimeAssertionFailure" in db.query("compile errors", run="first")[0]["error"]
        assert "tensor<256xf32>" in str(db.show("shift", at="ttir", run="first"))
        helper = line_of(TUNED, "return x - tl.max"), "centred", "tt.reduce"
        assert helper in picked(db.query("shift lines", run="first"), "line", "function", "op")
        assert "fill" in db.query("kernels", run="first").column("kernel"), "a child process compiled it"
        again = picked(db.query("shift search", run="again"), "options", "best_ns", "chosen")
        assert again == 2 * [("BLOCK=256, num_warps=2, num_stages=3", None, 1)]


def test_spills_agree_with_ptxas_and_cuobjdump(tuned, db):
    report = r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads\n.*Used (\d+) registers"
    said = sorted(tuple(map(int, found)) for found in re.findall(report, printed(tuned, "plain")[0]))
    with opened(tuned) as recorded:
        columns = ("scratch_bytes", "spill_store_bytes", "spill_load_bytes", "registers")
        assert sorted(row for row in picked(recorded.query("registers", run="first"), *columns) if row[3]) == said
    assert said[-1][1] > 0
    (tool,) = ENVIRONMENT.glob("lib/*/site-packages/triton/backends/nvidia/bin/cuobjdump")
    usage = "".join(run([tool, "--dump-resource-usage", file]).out for file in (tuned / "cache").glob("*/*.cubin"))
    db.ingest(tuned / "cache")
    dumped = sorted((int(registers), int(stack)) for registers, stack in re.findall(r"REG:(\d+) STACK:(\d+)", usage))
    assert sorted(picked(db.query("registers"), "registers", "scratch_bytes")) == dumped


def test_a_hook_that_does_not_fit_turns_itself_off(tmp_path, db):
    changed = "import linecache, runpy, sys; linecache.getlines = (lambda plain: lambda file, *more: "
    changed += "1 / 0 if sys._getframe(1).f_code.co_name == '_code_in' else plain(file, *more))(linecache.getlines); "
    changed += f"sys.argv[1:] = ['hip', '2']; runpy.run_path({str(MATMUL)!r})"
    environment = os.environ | {"TRITON_CACHE_DIR": str(tmp_path / "cache")}
    done = run([*TRACEDB, "record", "--", required(ENVIRONMENT / "bin" / "python"), "-c", changed], env=environment)
    assert "shared 8192" in done.out and done.err.count("failed and is turned off") == 1


def test_a_pass_that_fails_is_named_and_the_program_prints_what_it_would_anyway(matmuls, tmp_path):
    text = next(file for file in (matmuls / "cache").glob("*/*.ptx")).with_suffix(".ttgir").read_text()
    # Triton has no lowering for tan.
    broken, count = re.subn(
        r"(%\w+) = arith.truncf (\S+) : (.*) to ", r"%t = math.tan \2 : \3\n\1 = arith.truncf %t : \3 to ", text
    )
    (tmp_path / "broken.ttgir").write_text(broken)
    program = (
        "import triton\nfrom triton.backends.compiler import GPUTarget\n"
        "try: triton.compile('broken.ttgir', target=GPUTarget('cuda', 90, 32))\n"
        "except RuntimeError as error: print(error)"
    )
    plain, recorded = python(tmp_path, "-c", program), python(tmp_path, "-c", program, record=["broken", "--passes"])
    assert count == 1 and (recorded.out, recorded.err.partition("Stored run")[0]) == (plain.out, plain.err)
    with tracedb.open(tmp_path / "trace.db") as db:
        (failure,) = db.query("compile errors")
        assert failure["pass"].startswith("ConvertTritonGPUToLLVM") and "tan" in failure["error"]
