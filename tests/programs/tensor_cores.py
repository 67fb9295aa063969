from tinygrad import Tensor, dtypes

(Tensor.empty(16, 16, dtype=dtypes.half) @ Tensor.empty(16, 16, dtype=dtypes.half)).realize()
