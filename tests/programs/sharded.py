from tinygrad import Device, Tensor

devices = (Device.DEFAULT, f"{Device.DEFAULT}:1")
(Tensor.ones(16, 16).contiguous().realize().shard(devices, 0) + 1).sum().realize()
