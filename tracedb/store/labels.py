"""Kernel labels that follow from a name: a kernel's own, or a framework op's."""

import re
from collections.abc import Iterable

_PATTERNS = (
    (re.compile(r"conv2d"), "conv2d"),
    (re.compile(r"conv(?!ert|ers|erg|ex)"), "conv"),
    (re.compile(r"attention|attn|attend|fmha|flash_(?:fwd|bwd)"), "attention"),
    (re.compile(r"gemm|matmul|mul_mat(?!_vec)|^cijk_|^nvjet_|^(?:dot|linear)$"), "gemm"),
    (re.compile(r"gemv|mul_mat_vec"), "gemv"),
    (re.compile(r"softmax"), "softmax"),
    (re.compile(r"layer_?norm"), "layernorm"),
    (re.compile(r"batch_?norm"), "batchnorm"),
)
# Libraries whose names say nothing of what one of their kernels does.
_LIBRARIES = re.compile(r"fbgemm|deep_?gemm::")
_ALSO_KNOWN_AS = {"gemm": "matmul", "gemv": "matmul", "conv2d": "conv"}


def labels_in_name(name: str) -> list[str]:
    own = _LIBRARIES.sub(" ", name.lower())
    return [label for pattern, label in _PATTERNS if pattern.search(own)]


def with_synonyms(labels: Iterable[str]) -> list[str]:
    """The labels in lower case and without repeats, followed by the other words that people use for them."""
    given = [label.lower() for label in labels]
    return list(dict.fromkeys(given + [_ALSO_KNOWN_AS[label] for label in given if label in _ALSO_KNOWN_AS]))
