"""What is made of one pickle in the process that unpickles it. Imports here must be few, and none from outside."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tracedb.errors import TraceDBError
from tracedb.formats.pickles import expect, kind
from tracedb.recorders.tinygrad.description import Enums
from tracedb.recorders.tinygrad.enums import choose_enums
from tracedb.recorders.tinygrad.nodes import Merger, Nodes
from tracedb.recorders.tinygrad.passes import Passes, read_passes
from tracedb.recorders.tinygrad.profile import Profile, read_profile
from tracedb.recorders.tinygrad.render import Renderer


class Trace(NamedTuple):
    """A RewriteTrace."""

    passes: Passes
    nodes: Nodes
    enums: Enums
    enums_origin: str


def read_file(contents: Any, path: str, saved: Enums, asked: Enums | None) -> Profile | Trace:
    with layout_errors_explained([path]):
        if kind(contents) != "RewriteTrace":
            return read_profile(expect(contents, list))
        merger = Merger(expect(contents.uop_fields, dict))
        passes = read_passes(contents.keys, contents.rewrites)
        enums, origin = choose_enums(merger.shapes(), passes.sites, saved, asked)
        return Trace(passes, merger.nodes(Renderer(enums)), enums, origin)


@contextmanager
def layout_errors_explained(paths: Sequence[object]) -> Iterator[None]:
    """A pickle can hold anything in any field. What does not fit shows up as one of these errors."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise TraceDBError(
            f"{' or '.join(map(str, paths))} is not laid out like a capture of tinygrad 0.12 to 0.14 "
            f"({kind(error)}: {str(error)[:100]}). Record it again with one of those releases."
        ) from error
