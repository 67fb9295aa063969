"""The kernels that a capture's compilations made."""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tracedb.formats.pickles import expect, kind, optional
from tracedb.recorders.tinygrad.graph import Graph
from tracedb.recorders.tinygrad.groups import Group
from tracedb.recorders.tinygrad.labels import labels_in_ast
from tracedb.recorders.tinygrad.passes import RENDER
from tracedb.recorders.tinygrad.profile import signature
from tracedb.recorders.tinygrad.render import Renderer
from tracedb.recorders.tinygrad.symbolic import evaluate
from tracedb.store.rows import Estimates, NodeId
from tracedb.text import plain_name

_IN_SYMBOLS = frozenset(string.ascii_letters + string.digits + "_")


@dataclass(eq=False)
class Kernel:
    """All that is known of a kernel. A profile alone gives only the name, and on some devices the binary."""

    name: str
    profile_key: bytes | None = None
    source: str | None = None
    binary: bytes | None = None
    grid: list[int | None] | None = None
    block: list[int | None] | None = None
    options: str | None = None
    labels: list[str] = field(default_factory=list)
    compute_fingerprint: str | None = None
    candidate: bool = False  # a search compiled it only to time it
    rejection: str | None = None  # what the device's compiler said, where it refused the source
    lowered: Callable[[], str] | None = None
    signature: tuple[tuple[int, ...], tuple[int, ...]] | None = None
    expressions: tuple[Any, Any, Any] = (None, None, None)
    renderer: Renderer = field(default_factory=lambda: Renderer({}))

    @property
    def symbolic(self) -> bool:
        return any(kind(expression) == "UOp" for expression in self.expressions)

    def estimates(self, variables: dict[str, int]) -> Estimates:
        return Estimates(*(evaluate(expression, variables, self.renderer) for expression in self.expressions))


@dataclass
class Programs:
    by_group: dict[Group, Kernel] = field(default_factory=dict)
    by_node: dict[NodeId, Kernel] = field(default_factory=dict)


def symbol_of(name: str) -> str:
    """The function name that tinygrad gives a kernel: `E_(i*8)` becomes `E_28i2A829`."""
    return "".join(letter if letter in _IN_SYMBOLS else f"{ord(letter):02X}" for letter in name)


def ast_of(group: Group) -> int | None:
    """The root of what a kernel's compilation started from. None for other compilations."""
    step = group.step("View Base AST") or group.step(RENDER)
    return step.sink if step else None


def read_programs(groups: list[Group], graph: Graph, rejections: Sequence[Any] = ()) -> Programs:
    """`rejections` are the hook's notes on sources that the device's compiler refused."""
    messages = {expect(note["source"], str): expect(note["message"], str).rstrip() for _, note in rejections}
    programs = Programs()
    distinct: dict[Any, Kernel] = {}
    for group in groups:
        view = group.step("View Program")
        if view and kind(graph.arg(view.sink)) == "ProgramInfo":
            kernel = _from_program(group, view.sink, graph)
        elif kind(getattr(group.key, "ret", None)) == "ProgramSpec":
            kernel = _from_spec(group, graph)
        elif (rejected := _rejected(group, graph)) is not None:
            kernel = _from_program(group, rejected, graph)
            kernel.rejection = messages.get(kernel.source or "")
        else:
            continue
        # Launches name their program by its key, so two compilations with one key made one kernel.
        identity = kernel.profile_key or (kernel.name, kernel.source, kernel.binary, kernel.compute_fingerprint)
        programs.by_group[group] = distinct.setdefault(identity, kernel)
        if view:
            programs.by_node[graph.id(view.sink)] = programs.by_group[group]
    return programs


def _rejected(group: Group, graph: Graph) -> int | None:
    """The program that had been rendered when compiling it raised an exception."""
    if (render := group.step(RENDER)) and render.count:
        program, result = render.last_match
        rendered = "SOURCE" in map(graph.op, graph.sources(program))
        if rendered and graph.op(result) == "REWRITE_ERROR" and kind(graph.arg(program)) == "ProgramInfo":
            return program
    return None


def _from_program(group: Group, program: int, graph: Graph) -> Kernel:
    sink, *parts = graph.sources(program)
    kernel = _described(group, graph.arg(program), sink, graph)
    # Told apart by type, so that they are found when op names are unknown. 0.13 has a device name before the source.
    for arg in map(graph.arg, parts):
        kernel.source = arg if isinstance(arg, str) else kernel.source
        kernel.binary = arg if isinstance(arg, bytes) else kernel.binary
    kernel.expressions = _expressions(getattr(graph.arg(sink), "estimates", None))
    kernel.profile_key = next((key for key in group.key.keys if isinstance(key, bytes)), None)
    return kernel


def _from_spec(group: Group, graph: Graph) -> Kernel:
    spec, render = group.key.ret, group.step(RENDER)
    kernel = _described(group, spec, graph.sources(render.sink)[0] if render else None, graph)
    kernel.source, kernel.binary = optional(spec.src, str), optional(spec.lib, bytes)
    kernel.expressions = _expressions(getattr(spec, "estimates", None))
    return kernel


def _described(group: Group, info: Any, optimised: int | None, graph: Graph) -> Kernel:
    kernel = Kernel(plain_name(expect(info.name, str)), renderer=graph.renderer)
    kernel.grid, kernel.block = _size(info.global_size), _size(info.local_size)
    kernel.signature = signature(info.outs, info.ins)
    if (ast := ast_of(group)) is not None:
        kernel.compute_fingerprint = graph.compute_fingerprint(ast)
        kernel.labels = labels_in_ast(graph, ast)
    if optimised is not None:
        kernel.lowered = partial(graph.compute_fingerprint, optimised)
        if (applied := getattr(graph.arg(optimised), "applied_opts", None)) is not None:
            kernel.options = " ".join(_option(option, graph.renderer) for option in applied)
        if "WMMA" in graph.ops_under(optimised):
            products = [label for label in kernel.labels if label not in ("reduce", "elementwise")]
            kernel.labels = [*(products or ["gemm"]), "wmma"]
    return kernel


def _option(option: Any, renderer: Renderer) -> str:
    operands = [renderer.text(operand).replace(" ", "") for operand in (option.axis, option.arg) if operand is not None]
    return f"{renderer.name(option.op)}({','.join(operands)})"


def _size(size: Any) -> list[int | None] | None:
    return None if size is None else [extent if isinstance(extent, int) else None for extent in size]


def _expressions(estimates: Any) -> tuple[Any, Any, Any]:
    return (None, None, None) if estimates is None else (estimates.ops, estimates.mem, estimates.lds)
