"""One kernel of each kind, after a marker that says which label it should get."""

from tinygrad import Tensor, dtypes
from tinygrad.helpers import profile_marker

empty = Tensor.empty
cases = [
    ("gemm", lambda: empty(4, 6) @ empty(6, 3)),
    ("gemm", lambda: (empty(2, 5, 6).relu() @ empty(2, 3, 6).transpose(1, 2)).relu()),
    ("gemm", lambda: (empty(3, 1, 7) * empty(1, 5, 7) * 0.25).sum(2)),
    ("gemm", lambda: empty(4, 5, dtype=dtypes.half) @ empty(5, 3, dtype=dtypes.half)),
    ("gemm", lambda: empty(2, 4, 8, 6).transpose(1, 2).reshape(16, 24) @ empty(24, 5)),
    ("conv2d", lambda: empty(1, 2, 8, 8).conv2d(empty(2, 1, 3, 3), groups=2, dilation=2)),
    ("conv", lambda: empty(1, 2, 9).conv2d(empty(3, 2, 3))),
    ("gemv", lambda: empty(5, 7) @ empty(7)),
    ("conv2d", lambda: empty(1, 2, 7, 7).conv2d(empty(3, 2, 3, 3))),
    ("conv2d", lambda: empty(1, 2, 7, 7).conv2d(empty(3, 2, 3, 3), stride=2, padding=1)),
    ("reduce", lambda: (empty(5, 6) * empty(5, 6)).sum(1)),
    ("reduce", lambda: empty(5, 9).square().sum(1)),
    ("reduce", lambda: (empty(3, 1, 7) * empty(1, 5, 7)).max(2)),
    ("elementwise", lambda: empty(5, 1) * empty(1, 6)),
]
for label, make in cases:
    profile_marker(label)
    make().realize()
