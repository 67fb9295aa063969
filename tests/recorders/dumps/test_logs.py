"""Synthetic logs, small enough to work out by eye. test_compilers.py has real ones."""

import gzip
import random
import tracemalloc
import zlib

import pytest

from tests.support import picked
from tracedb import TraceDBError


def function(name, *instructions):
    return f"define i32 @{name}(i32 %x) {{\n" + "".join(f"  {line}\n" for line in instructions) + "}\n"


def after(name, unit, *texts):
    head = "; ModuleID = 'a.c'\n\n" if unit == "[module]" else ""
    return f"; *** IR Dump After {name} on {unit} ***\n{head}" + "\n".join(texts)


MUL, SHL, RET = "%y = mul i32 %x, 2", "%y = shl i32 %x, 1", "ret i32 %y"
F, G = function("f", MUL, RET), function("g", "%y = load i32, ptr null, !tbaa !7", RET)
LOG = "".join(
    [
        after("First", "[module]", F, G, "!7 = !{}\n"),
        after("InstCombinePass", "f", F.replace(MUL, SHL)),
        after("InstCombinePass", "g", G.replace("!7", "!2")),
        after("Wrapper<a, b c>", "f", F.replace(MUL, SHL)),
        after("Idle", "[module]", F.replace(MUL, SHL), G, "!7 = !{}\n"),
        after("GlobalOptPass", "[module]", F.replace(MUL, SHL), G.replace("define", "define internal"), "!7 = !{}\n"),
        after("Last", "f", F.replace(MUL, SHL)),
    ]
)
PASSES = [
    ("f", "InstCombinePass", 1, 1, 1),
    ("f", "Wrapper<a, b c>", 0, 0, 0),
    ("f", "Last", 0, 0, 0),
    ("g", "InstCombinePass", 0, 0, 0),
    ("g", "GlobalOptPass", 1, 1, 1),
    ("a.c", "First", None, None, None),
    ("a.c", "Idle", 0, None, None),
    ("a.c", "GlobalOptPass", 1, 1, 1),
]


def ingested(db, tmp_path, content):
    path = tmp_path / "build.log"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    db.ingest(path)
    return picked(db.query("passes"), "compilation", "pass", "changed", "added", "removed")


def test_a_function_pass_is_compared_with_that_functions_last_text(db, tmp_path):
    assert ingested(db, tmp_path, LOG) == PASSES
    assert picked(db.blame("f", "shl"), "pass", "example") == [("InstCombinePass", SHL)]
    assert db.blame("f", r"mul i\d+", removed=True)[0]["pass"] == "InstCombinePass"
    assert db.blame("g", "internal")[0]["pass"] == "GlobalOptPass"
    assert db.query("a.c passes").column("pass") == ["First", "Idle", "GlobalOptPass"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda log: log.replace("\n", "\r\n"),
        lambda log: log.replace("\n", "\r\n").encode("utf-16"),
        lambda log: log.encode("utf-8-sig"),
        lambda log: log.replace("\n", "  \n").replace("\n  %", "\n\xa0\xa0%"),
        lambda log: gzip.compress(log.encode()),
        lambda log: log.removesuffix("\n"),
        lambda log: "".join(f"2026-01-02T03:04:05.678Z {line}\n" for line in log.splitlines()),
        lambda log: "make: entering\n" * 20_000 + log + "make: done\n",
        lambda log: log.replace("; ***", "\x1b[1ma.c:1:2: warning: unused\x1b[0m\n  int x;\n      ^\n; ***"),
        lambda log: log.replace(f"  {RET}", f"[2/3] Building b.o\n  {RET}"),
        lambda log: log.replace("; ***", "no newline; ***"),
        lambda log: log.replace(" on f ***", " on f ***[2/3] Building b.o"),
    ],
    ids=[
        "crlf",
        "utf-16",
        "bom",
        "pasted",
        "gzip",
        "no-last-newline",
        "timestamps",
        "preamble",
        "warnings",
        "interleaved",
        "glued",
        "glued-after",
    ],
)
def test_a_log_as_people_save_it_reads_the_same(db, tmp_path, saved):
    assert ingested(db, tmp_path, saved(LOG)) == PASSES
    assert db.runs()[0]["status"] == "complete"
    assert str(db.show("f")) == F.replace(MUL, SHL)


@pytest.mark.parametrize(
    "cut_after", ["*** IR Dump After GlobalO", "GlobalOptPass on [module] ***\n", "define internal i3"]
)
def test_a_cut_log_keeps_its_whole_passes_and_says_so(db, tmp_path, cli, cut_after):
    (tmp_path / "cut.log").write_text(LOG[: LOG.index(cut_after) + len(cut_after)])
    done = cli("ingest", "cut.log")
    assert done.status == 0 and "cut off" in done.err
    assert db.runs()[0]["status"] == "partial"
    assert db.query("passes").column("pass") == [
        "InstCombinePass",
        "Wrapper<a, b c>",
        "InstCombinePass",
        "First",
        "Idle",
    ]


def test_a_module_that_is_cut_between_functions_does_not_lose_one(db, tmp_path):
    log = after("First", "[module]", F, G, "!7 = !{}\n") + after("Second", "[module]", F, G)
    assert [name for _, name, *_ in ingested(db, tmp_path, log)] == ["First"]


def test_the_pass_after_a_loop_pass_is_not_blamed_for_it(db, tmp_path):
    def body(step):
        return f"  br label %1\n\n1:\n  {step}\n  br i1 %c, label %1, label %2\n\n2:\n  ret void\n"

    def loop(step):
        return "\n; Preheader:\n" + body(step).replace("1:\n", "; Loop:\n1:\n").replace("2:\n", "; Exit blocks\n2:\n")

    unit = "loop %1 in function f"
    log = [
        after("LCSSAPass", "f", f"define void @f() {{\n{body(MUL)}}}\n"),
        after("Idle", unit, loop(MUL)),
        after("Reduce", unit, loop(SHL)),
        after("Innocent", "f", f"define void @f() {{\n{body(SHL)}}}\n"),
    ]
    assert [row[1:3] for row in ingested(db, tmp_path, "".join(log))][1:] == [
        ("Idle", 0),
        ("Reduce", 1),
        ("Innocent", None),
    ]
    assert db.blame("f", "shl")[0]["pass"] == db.blame("f", "mul", removed=True)[0]["pass"] == "Reduce"


def test_a_log_of_inputs_alone_as_triton_writes_it(db, tmp_path):
    def before(name, kind, op):
        banner = f"// -----// IR Dump Before {name}: flag{{a=1 }} ('builtin.module' operation) //----- //"
        return f'{banner}\n#loc = loc("k.py":1:1)\nmodule {{\n  {kind}.func @k() {{\n    {op} loc(#loc)\n  }}\n}}\n\n'

    once = before("Combine", "tt", "tt.dot") + before("Lower", "tt", "tt.dot") + before("Last", "llvm", "nvvm.mma")
    assert ingested(db, tmp_path, once * 2) == 2 * [
        ("k", "Combine (flag)", 0, 0, 0),
        ("k", "Lower (flag)", 1, 2, 2),
        ("k", "Last (flag)", None, None, None),
    ]
    assert db.blame("k#2", "tt.dot", removed=True)[0]["pass"] == "Lower (flag)"
    assert picked(db.query("intrinsics"), "tag", "op") == 2 * [("intrinsic", "nvvm.mma")]


def test_dumps_before_a_profilers_table_are_read_with_it(db, tmp_path):
    header = '"ID","Process ID","Process Name","Kernel Name","Metric Name","Metric Unit","Metric Value"\n'
    (tmp_path / "both.log").write_text(LOG + header + '"0","7","a.out","f","gpu__time_duration.sum","ns","40"\n')
    db.ingest(tmp_path / "both.log")
    assert db.query("launches").column("dur_ns") == [40] and "InstCombinePass" in db.passes("g").column("pass")


@pytest.mark.full
def test_a_log_is_never_held_whole(db, tmp_path):
    ingested(db, tmp_path, LOG)  # so that imports are not counted
    with (tmp_path / "large.log").open("w") as log:
        for n in range(400):
            log.write(after("P", "f", function("f", *[MUL + " " * 1000] * 100, f"ret i32 {n}")))
    tracemalloc.start()
    try:
        stored = db.ingest(tmp_path / "large.log")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert stored.counts["pass"] == 400 and peak < (tmp_path / "large.log").stat().st_size / 3


def test_a_gzipped_log_that_was_cut_off_keeps_its_whole_passes(db, tmp_path):
    packer = zlib.compressobj(wbits=31)
    start = packer.compress(LOG[: LOG.index("define internal")].encode()) + packer.flush(zlib.Z_SYNC_FLUSH)
    assert [name for _, name, *_ in ingested(db, tmp_path, start)][-2:] == ["First", "Idle"]
    assert db.runs()[0]["status"] == "partial"


def test_a_pass_that_changes_only_globals_or_metadata_shows_the_line(db, tmp_path):
    log = [
        after("First", "[module]", "@unused = global i32 1\n", G, "!7 = !{}\n"),
        after("GlobalDCEPass", "[module]", G, "!7 = !{}\n"),
        after("Idle", "g", G),
        after("Retag", "g", G.replace("!7", "!8")),
    ]
    changed = [row[1:] for row in ingested(db, tmp_path, "".join(log)) if row[2]]
    assert changed == [("GlobalDCEPass", 1, 0, 2), ("Retag", 1, 1, 1)]
    assert "-@unused = global i32 1" in str(db.show("g", at="GlobalDCEPass", diff=True))
    assert db.blame("g", "@unused", removed=True)[0]["pass"] == "GlobalDCEPass"


def test_the_helpers_of_a_gpu_kernel_have_passes_and_are_not_kernels(db, tmp_path):
    kernel = F.replace("define", "define ptx_kernel")
    ingested(db, tmp_path, after("First", "[module]", kernel, G, "!7 = !{}\n") + after("P", "g", function("g", RET)))
    assert db.query("kernels").column("kernel") == ["f"]
    assert db.blame("g", "load", removed=True)[0]["pass"] == "P"


DIFFS = "".join(
    [
        "*** IR Dump At Start ***\n; ModuleID = 'a.c'\n\n" + F + "\n" + function("g", "ret i32 0"),
        f"*** IR Dump After InstCombinePass on f ***\n \n-  {MUL}\n+  {SHL}\n   {RET}\n\n",
        "*** IR Dump After Idle on g omitted because no change ***\n",
        "*** IR Dump After IPSCCPPass on [module] ***\n",
        f"\n*** IR for function [module] ***\n \n   {SHL}\n   {RET}\n",
        "\n*** IR for function [module] ***\n \n-  ret i32 0\n+  ret i32 poison\n\n",
    ]
)


def test_diffs_are_read_and_their_unnamed_functions_recognised(db, tmp_path):
    assert ingested(db, tmp_path, DIFFS) == [
        ("f", "InstCombinePass", 1, 1, 1),
        ("g", "Idle", 0, 0, 0),
        ("g", "IPSCCPPass", 1, 1, 1),
        ("a.c", "IPSCCPPass", 1, 1, 1),
    ]
    assert (str(db.show("f")), str(db.show("g"))) == (F.replace(MUL, SHL), function("g", "ret i32 poison"))


@pytest.mark.parametrize("start", [f"-  {MUL}\n", f"   {MUL}\n"])
def test_a_diff_that_is_cut_off_is_left_out(db, tmp_path, start):
    (tmp_path / "cut.log").write_text(DIFFS[: DIFFS.index(f"-  {MUL}")] + start)
    assert not db.ingest("cut.log").counts.get("pass") and db.runs()[0]["status"] == "partial"


def dump_folder(tmp_path, *, without=()):
    """LOG as -ir-dump-directory writes it, with numbers that sort wrongly as text."""
    (tmp_path / "dumps").mkdir()
    for n, dump in enumerate(LOG.split("; *** IR")[1:], 7):
        if n not in without:
            (tmp_path / "dumps" / f"{n}-1f-function-2e-P{n}-after.ll").write_text(f"; *** IR{dump}")
    return sorted((tmp_path / "dumps").iterdir())


def test_a_folder_of_dumps_is_one_log_in_whatever_order_its_files_are_given(db, tmp_path):
    files = dump_folder(tmp_path)
    random.Random(1).shuffle(files)
    db.ingest(*files)
    assert picked(db.query("passes"), "compilation", "pass", "changed", "added", "removed") == PASSES


def test_the_pass_after_a_missing_file_is_not_blamed_for_it(db, tmp_path):
    db.ingest(*dump_folder(tmp_path, without=[8]))
    assert picked(db.passes("f"), "pass", "changed")[0] == ("Wrapper<a, b c>", None)
    assert db.blame("f", "shl")[0]["pass_id"] is None


def test_a_folder_that_two_compilations_wrote_into_is_refused(db, tmp_path):
    dump_folder(tmp_path)
    (tmp_path / "dumps" / "8-1f-function-2e-Other-after.ll").write_text(after("Other", "f", F))
    with pytest.raises(TraceDBError, match="two compilations"):
        db.ingest("dumps")


@pytest.mark.parametrize(("place", "mebibytes"), [("InstCombinePass", 1), ("@g", 1), ("@g", 5)])
def test_a_name_past_the_limit_is_refused(db, tmp_path, place, mebibytes):
    with pytest.raises(TraceDBError, match="name of over 1 MiB"):
        ingested(db, tmp_path, LOG.replace(place, place + "x" * mebibytes * 2**20, 1))
