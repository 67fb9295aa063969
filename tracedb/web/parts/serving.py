"""How a part is offered by `tracedb serve`, which makes it when the page asks and so leaves nothing out."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from tracedb.web.parts.reader import Reader

# In the order of the page's tabs. A run has a section if it has the part of that name.
SECTIONS = ("overview", "diff", "timeline", "source", "kernels", "passes", "memory")

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Served(NamedTuple):
    make: Callable[..., Any]
    when: "Callable[[Reader], object] | None"


SERVED: dict[str, Served] = {}


def served(name: str, when: "Callable[[Reader], object] | None" = None) -> Callable[[_Function], _Function]:
    """Answer the page's `part(name, key)` with this function, which takes a `Reader` and then the key's values by name.

    They are converted to their annotated types. `when` tells `has(name)` whether a run has the part. It is asked before
    the first screen, so it must not take longer on a larger run.
    """

    def register(make: _Function) -> _Function:
        SERVED[name] = Served(make, when)
        return make

    return register
