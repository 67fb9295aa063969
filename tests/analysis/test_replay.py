import random

import pytest

from tests.support import VERSIONS
from tests.viewer import Viewer
from tracedb import Head, NoMatchError, Rewrite

WRAPPERS = ("get_kernel_graph", "run_rangeify")


def check_pass(db, viewer, name, seq):
    steps = viewer.compilations[name]
    graphs, ours = viewer.graphs(steps[seq]), db.graph(name, at=seq)
    assert viewer.same(db.graph(name, at=seq, before=True), graphs[0]), (name, seq)
    if viewer.same(ours, graphs[-1]):
        return False
    # Where the viewer is wrong, we say so, and our graph is the one that tinygrad handed on.
    assert any("the compiler's viewer" in note for note in ours.notes), (name, seq)
    if steps[seq].name == "get_kernel_graph":
        following = next(step for step in steps[seq:] if step.name == "View Kernel Graph")
    else:
        following = next(step for step in steps[seq + 1 :] if step.depth <= steps[seq].depth)
    assert viewer.same(ours, viewer.node(following.sink)), (name, seq)
    return True


@pytest.mark.full
def test_every_pass_of_a_small_program_replays_as_tinygrad_does(live):
    capture = live("small.py")
    viewer = Viewer(capture)
    passes = [(name, seq, step.name) for name, steps in viewer.compilations.items() for seq, step in enumerate(steps)]
    flagged = {label for name, seq, label in passes if check_pass(capture.db, viewer, name, seq)}
    assert len(passes) > 200 and flagged <= {*WRAPPERS, "casted consts"}


@pytest.mark.full
def test_a_sample_of_a_training_runs_passes_replays_as_tinygrad_does(live):
    capture = live("training.py")
    viewer = Viewer(capture)
    passes = [
        (name, seq)
        for name, steps in viewer.compilations.items()
        for seq, step in enumerate(steps)
        if 0 < len(step.matches) < 300
    ]
    assert sum(check_pass(capture.db, viewer, *one) for one in random.Random(0).sample(passes, 120)) < 5


def test_the_graph_after_each_single_rewrite_is_tinygrads(live):
    capture = live("small.py")
    viewer = Viewer(capture)
    checked = 0
    for name in ("r_3_2", "Schedule 2 Kernels n1"):
        for seq, step in enumerate(viewer.compilations[name]):
            for n, graph in enumerate(viewer.graphs(step)[1:]):
                assert viewer.same(capture.db.graph(name, at=seq, rewrite=n), graph), (name, seq, n)
                checked += 1
    assert checked > 80


@pytest.mark.parametrize("version", VERSIONS)
def test_a_passs_replayed_output_is_the_next_ones_recorded_input(live, version):
    passes = live("small.py", version=version).db.passes("gemm")
    unrecorded = [row["pass"] for row in passes if "unrecorded" in (row["note"] or "")]
    assert sum(row["changed"] for row in passes) > 10
    assert len(unrecorded) <= 3 and "postopt symbolic" in unrecorded
    assert not [row["note"] for row in passes if "cannot be replayed" in (row["note"] or "")]


def test_node_counts_are_tinygrads(live):
    capture = live("small.py")
    viewer = Viewer(capture)
    for row, step in zip(capture.db.passes("r_3_2"), viewer.compilations["r_3_2"], strict=True):
        graphs = viewer.graphs(step)
        assert (row["nodes_before"], row["nodes_after"]) == (len(graphs[0].toposort()), len(graphs[-1].toposort()))


def test_a_graph_far_deeper_than_the_stack_replays(db):
    depth = 30_000
    with db.recorder() as run:
        chain = [(n, Head("NEG"), [n - 1]) for n in range(1, depth + 1)]
        nodes = run.nodes([("new", Head("LOAD"), []), (0, Head("PARAM"), []), *chain])
        lowering = run.compilation("deep", kernel=run.kernel("deep"))
        swap = Rewrite(run.rule("load it"), nodes[0], nodes["new"])
        run.compiler_pass(lowering, "swap", rewrites=[swap], graph=nodes[depth])
    assert [(row["nodes_after"], row["added"], row["removed"]) for row in db.passes("deep")] == [(depth + 1, 1, 1)]
    assert db.blame("deep", "LOAD")[0]["rule"] == "load it"


def test_rewrites_that_loop_are_flagged(db):
    with db.recorder() as run:
        nodes = run.nodes([("x", Head("PARAM"), []), ("wrapped", Head("NEG"), ["x"]), ("root", Head("SINK"), ["x"])])
        lowering = run.compilation("k", kernel=run.kernel("k"))
        wrap = [Rewrite(run.rule("wrap"), nodes["x"], nodes["wrapped"])]
        run.compiler_pass(lowering, "endless", rewrites=wrap, graph=nodes["root"])
        run.compiler_pass(lowering, "once", rewrites=wrap, graph=nodes["root"], traversal="walk")
    endless, once = db.passes("k")
    assert endless["nodes_after"] is None and "cannot be replayed" in endless["note"]
    assert once["nodes_after"] == 3
    with pytest.raises(NoMatchError, match="cannot be replayed"):
        db.show("k", at="endless")


def test_a_type_that_cannot_be_derived_is_flagged(db):
    with db.recorder() as run:
        heads = {"int": Head("CONST", "int"), "long": Head("CONST", "long")}
        nodes = run.nodes(
            [
                *((key, head, []) for key, head in heads.items()),
                ("sum", Head("ADD", "int"), ["int", "int"]),
                ("root", Head("NOVEL", "int"), ["sum"]),
            ]
        )
        widen = [Rewrite(run.rule("widen"), nodes["int"], nodes["long"])]
        lowering = run.compilation("k", kernel=run.kernel("k"))
        run.compiler_pass(lowering, "widen", rewrites=widen, graph=nodes["root"], traversal="retypes")
    graph = db.graph("k", at=0)
    assert graph.column("dtype") == ["long", "long", "int"]
    assert "the type of NOVEL could not be worked out" in graph.notes[-1]


def test_nodes_that_differ_but_are_printed_alike_count_as_unchanged(db):
    with db.recorder() as run:
        nodes = run.nodes(
            [
                ("weak", Head("CONST", "weakint", "4"), []),
                ("index", Head("CONST", "index", "4"), []),
                ("long", Head("CONST", "long", "4"), []),
                ("root", Head("NEG"), ["weak"]),
            ]
        )
        lowering, rule = run.compilation("k", kernel=run.kernel("k")), run.rule("retype")
        for new in ("index", "long"):
            run.compiler_pass(lowering, new, rewrites=[Rewrite(rule, nodes["weak"], nodes[new])], graph=nodes["root"])
    assert [(row["added"], row["removed"]) for row in db.passes("k")] == [(0, 0), (1, 1)]
    assert str(db.show("k", at="long", diff=True)) == "-%0 = NEG(4)\n+%0 = NEG(4:long)\n"
