import random
from itertools import combinations

import pytest

from tests.support import DATA, required
from tracedb import TextChange

pytestmark = pytest.mark.full

# The exit block stands before the loop, as clang puts it, so a use above its definition is not always loop-carried.
LLVM = """\
; Function Attrs: nounwind
define i32 @total(i32 %n) {
entry:
  br label %loop
exit:                 ; preds = %loop
  %last = phi i32 [ %next, %loop ]
  ret i32 %last
loop:                 ; preds = %loop, %entry
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
}
define i32 @other() {
  %r = mul i32 %i, 2
}
"""
MACHINE = """\
# Machine code for function total: NoPHIs
0B\tbb.0:
\t  successors: %bb.1(0x80000000); %bb.1(100.00%)
16B\t  %0:gr32 = MOV32r0
32B\tbb.1:
\t; predecessors: %bb.0, %bb.1
\t  successors: %bb.1(0x7c000000)
48B\t  %1:gr32 = INC32r %0:gr32
64B\t  %0:gr32 = COPY %1:gr32
"""
ALLOCATED = """\
# Machine code for function total: NoVRegs
bb.1:
; predecessors: %bb.0
  $eax = INC32r $eax
"""
MLIR = """\
func.func @total(%n: index) {
  // the sum
  %r = scf.for %i = %n to %n step %n iter_args(%s = %n) -> (index) {
    %t = arith.addi %s, %i : index
    scf.yield %t : index
  }
}
"""
FX = """\
def forward(self, x: "f32[8]"):
    # File: model.py:3 in forward, code: y = x.relu()
    relu: "f32[8]" = torch.ops.aten.relu.default(x);  x = None
    return (relu,)
"""


def drawn(page):
    """The boxes, and the positions of those at each arrow's two ends."""
    boxes = page.locator(".node rect").evaluate_all(
        "all => all.map((one) => one.getBBox()).map((b) => [b.x, b.y, b.x + b.width, b.y + b.height])"
    )
    ends = page.locator(".edge").evaluate_all(
        "all => all.map((e) => [0, e.getTotalLength()].map((at) => e.getPointAtLength(at)).map((p) => [p.x, p.y]))"
    )

    def box_at(x, y):
        return next(n for n, b in enumerate(boxes) if b[0] - 2 < x < b[2] + 2 and b[1] - 2 < y < b[3] + 2)

    return boxes, [(box_at(*start), box_at(*end)) for start, end in ends]


def test_a_graph_follows_values_round_loops_and_leaves_comments_out(db, report):
    with db.recorder() as run:
        for language, text in (("llvm", LLVM), ("llvm", MACHINE), ("llvm", ALLOCATED), ("mlir", MLIR), ("fx", FX)):
            run.compiler_pass(run.compilation("synthetic", language=language), "build", text=TextChange("", text))
    report.write()

    def arrows(compilation):
        page = report.visit(f"passes?compilation={compilation}&tab=graph").page
        ops = report.texts(".node .title")
        signs = page.locator(".edge").evaluate_all("all => all.map((e) => e.matches('.back') ? '~>' : '->')")
        return sorted(f"{ops[a]} {sign} {ops[b]}" for (a, b), sign in zip(drawn(page)[1], signs, strict=True))

    assert arrows(1) == [
        *("%n -> icmp", "add -> icmp", "add -> phi", "add ~> phi"),
        *("icmp -> br", "phi -> add", "phi -> ret"),
    ]
    assert arrows(2) == ["COPY ~> INC32r", "INC32r -> COPY", "MOV32r0 -> INC32r"]
    assert arrows(3) == ["bb.1: -> $eax = INC32r $eax"]
    assert arrows(4) == ["%n -> scf.for", "arith.addi -> scf.yield", "scf.for -> arith.addi", "scf.yield ~> scf.for"]
    assert arrows(5) == ["aten.relu.default -> return", "x -> aten.relu.default"]


def test_a_large_graph_has_separate_boxes_and_an_arrow_between_the_right_two(db, report):
    chance = random.Random(1)
    sources = [sorted({chance.randrange(max(n - 12, 0), n) for _ in range(2)}) if n else [] for n in range(300)]
    text = "\n".join(f"%{n} = op{n} " + ", ".join(f"%{one}" for one in used) for n, used in enumerate(sources))
    with db.recorder() as run:
        run.compiler_pass(run.compilation("large"), "build", text=TextChange("", text))
    boxes, arrows = drawn(report.write().visit("passes?pass=0&tab=graph").page)
    assert len(boxes) == 250
    assert not any(a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for a, b in combinations(boxes, 2))
    assert arrows == [(one, n) for n, used in enumerate(sources[:250]) for one in used]
    assert report.click(".stepper a:text('Later')").texts(".node .title")[-1] == "op299"


def test_only_a_plain_click_opens_a_node(db, report):
    db.ingest(required(DATA / "ttnn" / "reports" / "conv_attn_n150_unversioned"))
    page = report.write().visit("memory?tab=flow").page
    page.locator("a.node").first.scroll_into_view_if_needed()
    before, box = page.url, page.locator("a.node").first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(x, y, button="right")
    page.mouse.down()
    page.mouse.move(x + 8, y, steps=2)
    page.mouse.up()
    assert report.drawn().page.url == before
    assert report.click("a.node").page.url != before
