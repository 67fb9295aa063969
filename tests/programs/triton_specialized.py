"""Compile a warp-specialized Q @ K.T for Blackwell, with no GPU."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def scores(q, k, out, N, D):
    queries = tl.make_tensor_descriptor(q, [N, D], [D, 1], [128, 64])
    keys = tl.make_tensor_descriptor(k, [N, D], [D, 1], [128, 64])
    outputs = tl.make_tensor_descriptor(out, [N, N], [N, 1], [128, 128])
    row, column = tl.program_id(0) * 128, tl.program_id(1) * 128
    acc = tl.zeros((128, 128), dtype=tl.float32)
    for d in tl.range(0, D, 64, warp_specialize=True):
        acc = tl.dot(queries.load([row, d]), keys.load([column, d]).T, acc)
    outputs.store([row, column], acc.to(tl.float16))


signature = {"q": "*fp16", "k": "*fp16", "out": "*fp16", "N": "i32", "D": "i32"}
aligned = {(i,): [["tt.divisibility", 16]] for i in range(5)}
triton.compile(ASTSource(scores, signature, {}, aligned), target=GPUTarget("cuda", 100, 32))
