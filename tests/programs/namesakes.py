"""Three kernels with one name and one signature, run directly and then by a JIT. Each has more flops than the last."""

from tinygrad import Tensor, TinyJit


@TinyJit
def step(x):
    a = (x + 1).contiguous()
    b = (a * a + 2).contiguous()
    return (b * b * b * b + b).contiguous().realize()


for _ in range(4):
    step(Tensor([1.0] * 8).realize())
