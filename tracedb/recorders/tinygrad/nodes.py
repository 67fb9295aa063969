"""A capture's IR nodes, merged: about half of them repeat another."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from itertools import count
from operator import iadd
from typing import Any, NamedTuple

from tracedb.formats.pickles import expect, kind
from tracedb.recorders.tinygrad.render import Renderer
from tracedb.store.rows import DistinctNodes, Head

# A node's op, dtype, argument and tag, as they were pickled.
Fields = tuple[Any, Any, Any, Any]


class Nodes(NamedTuple):
    """Nodes go by tinygrad's numbers, which index the first three arrays. Arrays pass between processes at no cost."""

    merged: "array[int]"  # its place among the distinct nodes, from 1; 0 for a number that no node has
    variants: "array[int]"  # its index in `fields` and `heads`
    source_counts: "array[int]"
    sources: "array[int]"  # of one node after the other
    fields: list[Fields]
    heads: list[int]  # a place among the distinct heads, from 1
    distinct: DistinctNodes


def head_of(renderer: Renderer, op: Any, dtype: Any, arg: Any, tag: Any) -> Head:
    text = renderer.text
    if kind(arg) == "Kernel":
        arg = arg.metadata
    arg_text = arg if arg is None or isinstance(arg, str | bytes) else text(arg)
    return Head(renderer.name(op), text(dtype), arg_text, None if tag is None else text(tag))


def _joined(tuples: Iterable[tuple[int, ...]]) -> list[int]:
    return reduce(iadd, tuples, [])  # twice as fast as `chain`


class Merger:
    """Merges nodes before the names of their ops are known, as those are proven from the merged nodes' shapes."""

    def __init__(self, uop_fields: dict[int, Any]) -> None:
        # tinygrad counts its nodes from 0, and leaves out only those that it was numbering when it was interrupted.
        size = max(array("I", list(uop_fields)), default=-1) + 1
        if size > 2 * len(uop_fields) + 100:
            raise ValueError("the nodes are not numbered from 0")
        self._merged, self._variants = [0] * size, [size] * size
        self._sources: list[tuple[int, ...]] = [()] * size
        self._fields: list[Fields] = []
        self._heads: list[int] = []
        self._distinct: defaultdict[tuple[int, ...], int] = defaultdict(count(1).__next__)
        self._merge(uop_fields)
        self._examples = dict(zip(self._heads, self._fields, strict=True))

    def shapes(self) -> list[tuple[Any, int, Any]]:
        """The op, number of sources and argument of each kind of node."""
        kinds = {(node[0], len(node) - 1) for node in self._distinct}
        return [(self._examples[head][0], sources, self._examples[head][2]) for head, sources in kinds]

    def nodes(self, renderer: Renderer) -> Nodes:
        heads = [head_of(renderer, *fields) for fields in self._examples.values()]
        values = _joined(self._distinct)
        if not all(values):
            raise ValueError("a node comes before one of its sources")
        return Nodes(
            array("I", self._merged),
            array("I", self._variants),
            array("I", list(map(len, self._sources))),
            array("I", _joined(self._sources)),
            self._fields,
            self._heads,
            DistinctNodes(heads, array("I", values), array("I", list(map(len, self._distinct)))),
        )

    def _merge(self, uop_fields: dict[int, Any]) -> None:
        """This loop is most of an ingest's reading, so it calls nothing for a node of a kind that it has met."""
        merged, variant_of, sources_of, distinct = self._merged, self._variants, self._sources, self._distinct
        renderer, heads = Renderer({}), defaultdict[Head, int](count(1).__next__)
        # A pickle shares equal objects, so their identity leaves few variants to spell out.
        variants: dict[tuple[Any, ...], tuple[int, int, int | None]] = {}
        for number, node in uop_fields.items():
            op, dtype, sources, arg, tag = node[:5]
            key = (op, dtype) if arg is None and tag is None else (op, dtype, id(arg), id(tag))
            try:
                variant, head, body = variants[key]
            except KeyError:
                variant, head = len(variants), heads[head_of(renderer, op, dtype, arg, tag)]
                # 0.12 keeps a call's body in its argument. It becomes the first source, as in later releases.
                body = expect(arg.ast, int) if kind(arg) == "Kernel" else None
                variants[key] = variant, head, body
                self._fields.append((op, dtype, arg, tag))
                self._heads.append(head)
            if body is not None:
                sources = (body, *sources)
            variant_of[number], sources_of[number] = variant, sources
            if (length := len(sources)) == 2:
                merged[number] = distinct[head, merged[sources[0]], merged[sources[1]]]
            elif length == 1:
                merged[number] = distinct[head, merged[sources[0]]]
            elif length == 3:
                merged[number] = distinct[head, merged[sources[0]], merged[sources[1]], merged[sources[2]]]
            else:
                merged[number] = distinct[(head, *map(merged.__getitem__, sources))]
