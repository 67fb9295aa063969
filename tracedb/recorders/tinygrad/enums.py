"""Choosing the names for a capture's enum numbers, which differ from one tinygrad to the next."""

from typing import Any, NamedTuple

from tracedb.errors import TraceDBError
from tracedb.formats.pickles import expect, kind
from tracedb.recorders.tinygrad.description import Enums
from tracedb.recorders.tinygrad.passes import Site
from tracedb.recorders.tinygrad.releases import RELEASES, Release


def _each(ops: str, value: Any) -> dict[str, Any]:
    return dict.fromkeys(ops.split(), value)


# The ops that may carry an argument of each class. These hold for checkouts between releases too.
_OPS_BY_ARG = {
    "KernelInfo": {"SINK"},
    "ProgramInfo": {"PROGRAM"},
    "CallInfo": {"CALL", "FUNCTION"},
    "Kernel": {"KERNEL"},
    "ParamArg": {"PARAM", "BUFFER"},
    "BufferizeOpts": {"BUFFERIZE", "STAGE"},
    "bytes": {"BINARY"},
    **_each("ConstFloat InvalidType", {"CONST"}),
}
_SOURCE_COUNTS = {
    **_each("SOURCE BINARY UNIQUE LUNIQUE DEVICE", 0),
    **_each("CAST BITCAST EXP2 LOG2 SIN SQRT RECIPROCAL NEG TRUNC PERMUTE FLIP SPECIAL DETACH", 1),
    **_each("ADD MUL SHL SHR IDIV CDIV MAX MOD CMOD CMPLT CMPNE CMPEQ XOR OR AND THREEFRY SUB FDIV POW", 2),
    **_each("FLOORDIV FLOORMOD RESHAPE EXPAND", 2),
    **_each("WHERE MULACC WMMA PAD SHRINK", 3),
}
_ARG_CLASSES = {
    **_each("ADD MUL CMPLT CMPNE WHERE INDEX END AFTER RESHAPE EXPAND", {"NoneType"}),
    **_each("RANGE PERMUTE WMMA", {"tuple"}),
    **_each("SOURCE SPECIAL", {"str"}),
    "CONST": {"int", "bool", "float", "ConstFloat", "InvalidType"},
}


class _Shape(NamedTuple):
    number: int
    sources: int
    arg: str


def enum_number(member: Any) -> int:
    return expect(member.pickled_args[0], int)


def choose_enums(
    nodes: list[tuple[Any, int, Any]], sites: list[Site], saved: Enums, asked: Enums | None
) -> tuple[Enums, str]:
    """The tables to use, and where they come from. They are empty where nothing proves any.

    `nodes` has the op, the number of sources and the argument of each kind of node.
    """
    if "Ops" in saved:
        return saved, "saved while recording"
    shapes = {_Shape(enum_number(op), sources, kind(arg)) for op, sources, arg in nodes}
    if asked is not None:
        if not all(_plausible(shape, asked.get("Ops", {})) for shape in shapes):
            raise TraceDBError(
                "the tinygrad given with --tinygrad numbers its ops differently from the one that wrote this "
                "capture. Name the Python that recorded it, or leave the option out."
            )
        return asked, "--tinygrad"
    lines = {(site.name, site.place[1]) for site in sites}
    for release in RELEASES:
        if _proven(release, shapes, lines):
            return release.enums, f"tinygrad {release.version}, shown by the file's structure"
    return {}, "unknown"


def _plausible(shape: _Shape, ops: dict[int, str]) -> bool:
    op = ops.get(shape.number)
    return op is not None and op in _OPS_BY_ARG.get(shape.arg, (op,))


def _proven(release: Release, shapes: set[_Shape], lines: set[tuple[str, int]]) -> bool:
    """Shapes cannot tell ADD from MUL. The lines that passes are called from show that the code is the release's."""
    same_lines = [line == release.pass_lines[name] for name, line in lines if name in release.pass_lines]
    ops = release.enums["Ops"]
    return (
        bool(same_lines)
        and all(same_lines)
        and all(
            _plausible(shape, ops)
            and shape.sources == _SOURCE_COUNTS.get(ops[shape.number], shape.sources)
            and shape.arg in _ARG_CLASSES.get(ops[shape.number], (shape.arg,))
            for shape in shapes
        )
    )
