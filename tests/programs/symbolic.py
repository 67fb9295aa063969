"""A JIT over a variable number of rows. Prints tinygrad's own count of the operations in each call."""

from tinygrad import GlobalCounters, Tensor, TinyJit, Variable
from tinygrad.helpers import profile_marker

table = Tensor.ones(10, 8).contiguous().realize()
step = TinyJit(lambda x: ((x + 1).contiguous().sum(0) * 2).contiguous().realize())
for rows in range(2, 8):
    profile_marker("step")
    GlobalCounters.reset()
    step(table[: Variable("i", 1, 10).bind(rows)])
    print("flops", GlobalCounters.global_ops)
