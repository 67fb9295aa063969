"""The enums of tinygrad's releases, and where each release calls some of its passes. A test checks both."""

from typing import NamedTuple


class Release(NamedTuple):
    version: str
    members: dict[str, str]  # each enum's members in order, numbered from 1
    pass_lines: dict[str, int]

    @property
    def enums(self) -> dict[str, dict[int, str]]:
        return {enum: dict(enumerate(names.split(), 1)) for enum, names in self.members.items()}


RELEASES = (
    Release(
        "0.12.0",
        {
            "Ops": (
                "DEFINE_GLOBAL DEFINE_VAR BIND SPECIAL DEFINE_LOCAL DEFINE_REG NOOP REWRITE_ERROR PROGRAM LINEAR "
                "SOURCE BINARY SINK AFTER GROUP GEP VECTORIZE INDEX LOAD STORE WMMA CAST BITCAST EXP2 LOG2 SIN SQRT "
                "RECIPROCAL NEG TRUNC ADD MUL SHL SHR IDIV MAX MOD CMPLT CMPNE CMPEQ XOR OR AND THREEFRY SUB FDIV "
                "POW WHERE MULACC BARRIER RANGE IF END ENDIF VCONST CONST CUSTOM CUSTOMI UNIQUE DEVICE KERNEL "
                "ASSIGN CUSTOM_KERNEL LUNIQUE CONTIGUOUS CONTIGUOUS_BACKWARD DETACH BUFFERIZE COPY BUFFER "
                "BUFFER_VIEW MSELECT MSTACK ENCDEC RESHAPE PERMUTE EXPAND PAD SHRINK FLIP MULTI REDUCE_AXIS REDUCE "
                "ALLREDUCE UNROLL CONTRACT CAT PTRCAT"
            ),
            "AxisType": "GLOBAL WARP LOCAL LOOP GROUP_REDUCE REDUCE UPCAST UNROLL THREAD OUTER PLACEHOLDER",
            "OptOps": "TC UPCAST UNROLL LOCAL THREAD GROUP GROUPTOP NOLOCALS PADTO SWAP",
            "AddrSpace": "GLOBAL LOCAL REG",
        },
        {
            "earliest rewrites": 552,
            "apply rangeify": 277,
            "initial symbolic": 48,
            "final rewrite": 104,
            "flatten range": 62,
            "linearize/render": 176,
            "number the uops": 550,
        },
    ),
    Release(
        "0.13.0",
        {
            "Ops": (
                "DEFINE_VAR BIND SPECIAL DEFINE_LOCAL DEFINE_REG NOOP REWRITE_ERROR PARAM FUNCTION CALL PROGRAM "
                "LINEAR SOURCE BINARY SINK AFTER GROUP GEP STACK TUPLE GETTUPLE GETADDR INDEX LOAD STORE WMMA "
                "SHAPED_WMMA CAST BITCAST EXP2 LOG2 SIN SQRT RECIPROCAL NEG TRUNC ADD MUL SHL SHR CDIV MAX CMOD "
                "CMPLT CMPNE CMPEQ XOR OR AND THREEFRY SUB FDIV POW FLOORDIV FLOORMOD WHERE MULACC BARRIER RANGE IF "
                "END ENDIF WAIT CONST CUSTOM CUSTOMI INS UNIQUE DEVICE LUNIQUE CONTIGUOUS CONTIGUOUS_BACKWARD "
                "DETACH STAGE COPY BUFFER BUFFER_VIEW MSELECT MSTACK CUSTOM_FUNCTION RESHAPE PERMUTE EXPAND PAD "
                "SHRINK FLIP MULTI REDUCE ALLREDUCE UNROLL CONTRACT VCAT PTRCAT"
            ),
            "AxisType": "GLOBAL WARP LOCAL LOOP GROUP_REDUCE REDUCE UPCAST UNROLL THREAD PLACEHOLDER",
            "OptOps": "TC UPCAST UNROLL LOCAL THREAD GROUP GROUPTOP NOLOCALS PADTO SWAP",
            "AddrSpace": "GLOBAL LOCAL REG",
        },
        {
            "earliest rewrites": 582,
            "apply rangeify": 270,
            "initial symbolic": 44,
            "final rewrite": 102,
            "flatten range": 61,
            "linearize/render": 199,
            "number the uops": 202,
        },
    ),
    Release(
        "0.14.0",
        {
            "Ops": (
                "SPECIAL BUFFER NOOP REWRITE_ERROR PARAM FUNCTION CALL PROGRAM LINEAR SOURCE BINARY SINK AFTER "
                "GROUP STACK TUPLE GETTUPLE GETADDR INDEX SHRINK LOAD STORE WMMA CAST BITCAST EXP2 LOG2 SIN SQRT "
                "RECIPROCAL NEG TRUNC ADD MUL SHL SHR CDIV MAX CMOD CMPLT CMPNE CMPEQ XOR OR AND THREEFRY SUB FDIV "
                "POW FLOORDIV FLOORMOD WHERE MULACC BARRIER RANGE IF END ENDIF CONST CUSTOM CUSTOMI INS CONTIGUOUS "
                "CONTIGUOUS_BACKWARD DETACH STAGE COPY MSELECT MSTACK CUSTOM_FUNCTION RESHAPE PERMUTE EXPAND PAD "
                "FLIP UNSHARD REDUCE ALLREDUCE PYLITERAL"
            ),
            "AxisType": "DEVICE GLOBAL WARP LOCAL WEAK GROUP_REDUCE REDUCE UPCAST UNROLL THREAD PLACEHOLDER LOOP",
            "OptOps": "TC UPCAST UNROLL LOCAL THREAD GROUP GROUPTOP NOLOCALS PADTO SWAP",
            "AddrSpace": "GLOBAL LOCAL REG ALU",
        },
        {
            "earliest rewrites": 589,
            "apply rangeify": 320,
            "initial symbolic": 309,
            "final rewrite": 379,
            "flatten range": 57,
            "linearize/render": 488,
            "number the uops": 233,
        },
    ),
)
