"""What a kernel computes, read from its unoptimised AST."""

from itertools import combinations

from tracedb.formats.pickles import kind
from tracedb.ir.graph import sources_first
from tracedb.recorders.tinygrad.graph import Graph

_PRECEDENCE = ("conv2d", "conv", "gemm", "gemv", "reduce")
_MOST_FACTORS = 16


def labels_in_ast(graph: Graph, root: int) -> list[str]:
    """The most specific label comes first. There are no labels where the op names are unknown."""
    if graph.op(root) != "SINK":
        return []
    nodes = sources_first(root, graph.sources)
    found = {_reduction(graph, node) for node in nodes if graph.op(node) == "REDUCE"}
    if found:
        return [label for label in _PRECEDENCE if label in found and (label != "reduce" or len(found) == 1)]
    # Hand-written kernels and a search's candidates can spell a reduction out, with an accumulator.
    spelled_out = any(graph.op(node) in ("AFTER", "WMMA", "CUSTOM", "INS") for node in nodes)
    return [] if spelled_out else ["elementwise"]


def _reduction(graph: Graph, reduce: int) -> str:
    arg = graph.arg(reduce)
    combine = arg[0] if isinstance(arg, tuple) else arg
    value, *loops = graph.sources(reduce)
    if kind(combine) != "Ops" or graph.renderer.name(combine) != "ADD":
        return "reduce"

    def within_product(node: int) -> tuple[int, ...]:
        return tuple(graph.sources(node)) if graph.op(node) in ("MUL", "CAST") else ()

    # A product can have more than two factors: a scale, say, or a mask.
    factors = [_loads(graph, node) for node in sources_first(value, within_product) if not within_product(node)]
    summed: set[int] = {graph.id(loop) for loop in loops}
    found = {_product(graph, pair, summed) for pair in combinations(factors[:_MOST_FACTORS], 2)}
    return next((label for label in _PRECEDENCE if label in found), "reduce")


def _product(graph: Graph, loads: tuple[list[int], list[int]], summed: set[int]) -> str:
    left, right = ({loop for load in factor for loop in _loops(graph, load)} for factor in loads)
    if not left & right & summed:
        return "reduce"
    # In a gemm each factor has an output axis that the other lacks. With none, this is a batch of dot products.
    own_axes = bool(left - right - summed) + bool(right - left - summed)
    if not own_axes:
        return "reduce"
    if windows := max(_sliding_axes(graph, load, summed) for factor in loads for load in factor):
        return "conv2d" if windows == 2 else "conv"
    return "gemm" if own_axes == 2 else "gemv"


def _loads(graph: Graph, value: int) -> list[int]:
    """The index expressions of the loads that feed a value."""

    def above_loads(node: int) -> tuple[int, ...]:
        return () if graph.op(node) == "INDEX" else tuple(graph.sources(node))

    indexed = [node for node in sources_first(value, above_loads) if graph.op(node) == "INDEX"]
    return [index for node in indexed for index in graph.sources(node)[1:2]]


def _loops(graph: Graph, index: int) -> set[int]:
    return {graph.id(node) for node in sources_first(index, graph.sources) if graph.op(node) == "RANGE"}


def _sliding_axes(graph: Graph, index: int, summed: set[int]) -> int:
    """How many summed axes run over the same addresses as an output axis, as a convolution's window does."""

    def overlap(one: tuple[int, int], other: tuple[int, int]) -> bool:
        (fine, extent), (coarse, _) = sorted([one, other])
        return coarse % fine == 0 and coarse < fine * extent

    # Padding wraps an index in WHERE(inside, index, Invalid), and can take it modulo the buffer's size.
    while graph.op(index) in ("WHERE", "MOD", "FLOORMOD"):
        index = graph.sources(index)[1 if graph.op(index) == "WHERE" else 0]
    strides = _strides(graph, index)
    outputs = [axis for loop, axis in strides.items() if loop not in summed]
    return sum(any(overlap(axis, output) for output in outputs) for loop, axis in strides.items() if loop in summed)


def _strides(graph: Graph, index: int) -> dict[int, tuple[int, int]]:
    """(stride, extent) of each loop that enters the index linearly."""

    def constant(node: int) -> int | None:
        value = graph.arg(node)
        return value if graph.op(node) == "CONST" and isinstance(value, int) else None

    terms: dict[int, dict[int, tuple[int, int]]] = {}
    for node in sources_first(index, graph.sources):
        op, sources = graph.op(node), graph.sources(node)
        terms[node] = {}
        if op == "RANGE" and (extent := constant(sources[0])):
            terms[node] = {graph.id(node): (1, extent)}
        elif op == "ADD":
            terms[node] = terms[sources[0]] | terms[sources[1]]
        elif op == "MUL" and (factor := constant(sources[1])):
            terms[node] = {loop: (step * abs(factor), size) for loop, (step, size) in terms[sources[0]].items()}
    return terms[index]
