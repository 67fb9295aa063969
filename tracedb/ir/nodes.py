"""IR nodes in memory. Structurally equal nodes have one number, so two graphs are equal when their roots are."""

from collections.abc import Callable
from typing import NamedTuple

from tracedb.ir.graph import sources_first
from tracedb.ir.vocabulary import CONSTANT

# A size that is not a number is the name of its variable, or "?".
Shape = tuple[int | str, ...]


class Node(NamedTuple):
    op: str
    dtype: str | None
    arg: str | None
    tag: str | None
    sources: tuple[int, ...]


class SharedHead:
    """What nodes are, apart from their sources. `numbers` has the nodes with this head, by their sources."""

    __slots__ = ("arg", "dtype", "numbers", "op", "tag")

    def __init__(self, op: str, dtype: str | None, arg: str | None, tag: str | None) -> None:
        self.op, self.dtype, self.arg, self.tag = op, dtype, arg, tag
        self.numbers: dict[tuple[int, ...], int] = {}


class Nodes:
    """A node's number is its place in `heads` and `sources`, and its sources have lower ones.

    `literals` are the plain constants, which are printed where they are used.
    """

    def __init__(self) -> None:
        self.heads: list[SharedHead] = []
        self.sources: list[tuple[int, ...]] = []
        self.literals: set[int] = set()
        self._distinct_heads: dict[tuple[str, str | None, str | None, str | None], SharedHead] = {}

    def __getitem__(self, number: int) -> Node:
        head = self.heads[number]
        return Node(head.op, head.dtype, head.arg, head.tag, self.sources[number])

    def head(self, op: str, dtype: str | None, arg: str | None, tag: str | None) -> SharedHead:
        """Equal heads are one object."""
        if (fields := (op, dtype, arg, tag)) not in self._distinct_heads:
            self._distinct_heads[fields] = SharedHead(*fields)
        return self._distinct_heads[fields]

    def add(self, head: SharedHead, sources: tuple[int, ...]) -> int:
        number = head.numbers.setdefault(sources, fresh := len(self.heads))
        if number == fresh:
            self.heads.append(head)
            self.sources.append(sources)
            if not sources and head.op == CONSTANT and head.tag is None:
                self.literals.add(number)
        return number

    def adopt(self, other: "Nodes", root: int) -> int:
        """Copy a graph from another list of nodes."""
        numbers: dict[int, int] = {}
        for number in other.under(root):
            op, dtype, arg, tag, sources = other[number]
            numbers[number] = self.add(self.head(op, dtype, arg, tag), tuple(map(numbers.__getitem__, sources)))
        return numbers[root]

    def under(self, root: int) -> list[int]:
        """The graph's nodes, each after its sources."""
        return sources_first(root, self.sources.__getitem__)

    def members(self, *roots: int) -> set[int]:
        """The nodes of some graphs in no order, which is faster than `under`."""
        sources, found, reached = self.sources, set(roots), list(roots)
        for number in reached:
            for source in sources[number]:
                if source not in found:
                    found.add(source)
                    reached.append(source)
        return found

    def finder(self, op: str) -> Callable[[int], bool]:
        """A test for an op, given in capitals. Each node is looked at once, however many graphs share it."""
        heads, sources = self.heads, self.sources
        found: set[int] = set()
        checked = 0

        def has_op(root: int) -> bool:
            nonlocal checked
            for number in range(checked, root + 1):
                if not found.isdisjoint(sources[number]) or heads[number].op.upper() == op:
                    found.add(number)
            checked = max(checked, root + 1)
            return root in found

        return has_op
