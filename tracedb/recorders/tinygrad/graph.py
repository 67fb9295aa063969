"""A capture's IR nodes: each distinct one is stored once, and all can be looked up."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tracedb.ir.graph import fingerprint, sources_first
from tracedb.ir.vocabulary import without_device
from tracedb.recorders.tinygrad.nodes import Nodes, head_of
from tracedb.recorders.tinygrad.render import Renderer
from tracedb.store.recorder import Recorder
from tracedb.store.rows import Head, NodeId


class Graph:
    """Nodes go by tinygrad's numbers. One node has many of those, so compare nodes with `id`."""

    def __init__(self, nodes: Nodes, renderer: Renderer, run: Recorder) -> None:
        self.renderer = renderer
        self._variants, self._fields, self._sources = nodes.variants, nodes.fields, nodes.sources
        self._heads = [nodes.distinct.heads[place - 1] for place in nodes.heads]
        self._starts: Any = np.cumsum(np.insert(nodes.source_counts, 0, 0), dtype=np.int64).data
        self._described = cache(self._description)
        self.ops_under = cache(self._ops_under)
        earlier, merged = run.distinct_nodes(nodes.distinct), np.asarray(nodes.merged)
        self._ids = cast("Sequence[NodeId]", np.where(merged, merged + earlier, 0).data)

    def id(self, node: int) -> NodeId:
        return self._ids[node]

    def ids(self, nodes: Iterable[int]) -> list[NodeId]:
        return list(map(self._ids.__getitem__, nodes))

    def id_column(self, nodes: "array[int]") -> NDArray[np.integer]:
        return np.take(self._ids, nodes)

    def sources(self, node: int) -> tuple[int, ...]:
        return tuple(self._sources[self._starts[node] : self._starts[node + 1]])

    def head(self, node: int) -> Head:
        return self._heads[self._variants[node]]

    def op(self, node: int) -> str:
        return self._heads[self._variants[node]].op

    def dtype(self, node: int) -> Any:
        return self._fields[self._variants[node]][1]

    def arg(self, node: int) -> Any:
        return self._fields[self._variants[node]][2]

    def _ops_under(self, root: int) -> Counter[str]:
        """How many distinct nodes of each op a graph has."""
        distinct = {self._ids[node]: node for node in sources_first(root, self.sources)}
        return Counter(map(self.op, distinct.values()))

    def body(self, root: int) -> tuple[NodeId, ...]:
        """What identifies a kernel's AST. The root's own argument changes with settings such as BEAM."""
        return tuple(map(self.id, self.sources(root)))

    def compute_fingerprint(self, root: int) -> str:
        return fingerprint(root, self.sources, lambda node: self._described(self._variants[node], node == root))

    def _description(self, variant: int, is_root: bool) -> str:
        op, dtype, arg, _ = self._fields[variant]
        head = head_of(self.renderer, op, dtype, None if is_root else arg, None)
        return repr((head.op, head.dtype, without_device(head.arg) if isinstance(head.arg, str) else head.arg))
