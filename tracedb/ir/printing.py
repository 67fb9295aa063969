"""Graphs as text: a line for each node, such as `%5: int = MUL(%3, 4)`, with plain constants written in place."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count, groupby

from tracedb.ir.graph import sources_first
from tracedb.ir.lines import Line
from tracedb.ir.nodes import Nodes, Shape, SharedHead
from tracedb.ir.vocabulary import BLOCK_ENDS, BLOCK_STARTS, IMPLIED_TYPES, PROGRAM, SEQUENCE, SOURCE
from tracedb.text import plural

_DEEPEST_INDENT = 40
_SPELLED_COLOUR = re.compile(r"\\x1b\[[0-9;]*m")


def in_order(nodes: Nodes, root: int) -> list[int]:
    """Sources first. A program that has been put in order keeps that order."""

    def sources(number: int) -> tuple[int, ...]:
        if nodes.heads[number].op != PROGRAM:
            return nodes.sources[number]
        return tuple(sorted(nodes.sources[number], key=lambda source: nodes[source].op != SEQUENCE))

    return sources_first(root, sources)


def graph_lines(
    nodes: Nodes, root: int, *, every_node: bool = False, shapes: Mapping[int, Shape] | None = None
) -> list[str]:
    listed = in_order(nodes, root) if every_node else _listed(nodes, root)
    names = {number: n for n, number in enumerate(listed)}
    return [_line(nodes, number, names, shapes.get(number) if shapes else None) for number in listed]


def linear_lines(nodes: Nodes, program: int) -> list[str] | None:
    """A program's ops in the order that they run, indented in loops and branches. None where it has no such order."""
    parts = nodes.sources[program] if nodes[program].op == PROGRAM else ()
    if (sequence := next((part for part in parts if nodes[part].op == SEQUENCE), None)) is None:
        return None
    names = {number: n for n, number in enumerate(nodes.sources[sequence])}
    lines, depth = [], 0
    for number in nodes.sources[sequence]:
        depth = max(depth - (nodes[number].op in BLOCK_ENDS), 0)
        lines.append("  " * min(depth, _DEEPEST_INDENT) + _line(nodes, number, names))
        depth += nodes[number].op in BLOCK_STARTS
    return lines


def shape_text(shape: Sequence[int | str]) -> str:
    return f"({', '.join(map(str, shape))}{',' if len(shape) == 1 else ''})"


def graph_diff(nodes: Nodes, before: int, after: int, became: Mapping[int, int]) -> list[Line]:
    """A node keeps the name of the one that it replaced, so that its users do not show as changed."""
    old, new = _listed(nodes, before), _listed(nodes, after)
    old_names = {number: n for n, number in enumerate(old)}
    heirs = _heirs(nodes, before, after, set(old) - set(new), set(new) - set(old), became)
    fresh = count(len(old))
    names = {n: old_names[heirs.get(n, n)] if n in heirs or n in old_names else next(fresh) for n in new}
    old_lines = [_line(nodes, number, old_names) for number in old]
    new_lines = [_line(nodes, number, names) for number in new]
    runs = groupby(_merged(old_lines, new_lines, [names[number] for number in new]), lambda line: line.mark == " ")
    return [line for _, run in runs for line in sorted(run, key=lambda line: line.mark != "-")]


def count_changes(
    nodes: Nodes, before: int, after: int, became: Mapping[int, int], members: Callable[[int], set[int]]
) -> tuple[int, int]:
    """The lines that `graph_diff` adds and removes, without printing the graphs. `members` gives a graph's nodes."""
    heads, sources, literals = nodes.heads, nodes.sources, nodes.literals
    old_members, new_members = members(before), members(after)
    # A graph that is only a constant has a line for it.
    gone = old_members - new_members - literals | {before} & literals
    come = new_members - old_members - literals | {after} & literals
    heirs = _heirs(nodes, before, after, gone, come, became)

    def operands(number: int) -> list[int | str]:
        return [_literal(heads[one]) if one in literals else heirs.get(one, one) for one in sources[number]]

    unchanged = 0
    for new, old in heirs.items():
        now, was = heads[new], heads[old]
        if now is was or (now.op == was.op and _around_operands(now) == _around_operands(was)):
            only_renamed = tuple(map(heirs.get, sources[new], sources[new])) == sources[old]
            unchanged += only_renamed or operands(new) == operands(old)
    return len(come) - unchanged, len(gone) - unchanged


def plain_arg(arg: str) -> str:
    """Kernel names inside arguments carry their colours."""
    return _SPELLED_COLOUR.sub("", arg)


def _listed(nodes: Nodes, root: int) -> list[int]:
    return [number for number in in_order(nodes, root) if number == root or number not in nodes.literals]


def _line(nodes: Nodes, number: int, names: Mapping[int, int], shape: Shape | None = None) -> str:
    heads = nodes.heads
    operands = [f"%{names[source]}" if source in names else _literal(heads[source]) for source in nodes.sources[number]]
    kind, ending = _around_operands(heads[number])
    kind += f" {shape_text(shape)}" if shape else ""
    return f"%{names[number]}{kind} = {heads[number].op}({', '.join(operands)}){ending}"


def _around_operands(head: SharedHead) -> tuple[str, str]:
    """A line's type, and its argument and tag. Heads that differ can be printed alike."""
    ending = ""
    if head.arg is not None:
        ending = " " + (f"<{plural(len(head.arg.splitlines()), 'line')}>" if head.op == SOURCE else plain_arg(head.arg))
    kind = "" if head.dtype in (None, "void") else f": {head.dtype}"
    return kind, ending if head.tag is None else f"{ending} tag={head.tag}"


def _literal(head: SharedHead) -> str:
    return str(head.arg) if head.dtype in IMPLIED_TYPES else f"{head.arg}:{head.dtype}"


def _heirs(
    nodes: Nodes, before: int, after: int, gone: set[int], come: set[int], became: Mapping[int, int]
) -> dict[int, int]:
    """For new nodes, the old ones whose place they take: as the replay says, else by their position in the graph."""
    heirs = {became[old]: old for old in sorted(gone) if became.get(old) in come}
    gone = gone.difference(heirs.values())
    if not gone or len(heirs) == len(come):
        return heirs
    pairs, seen = [(before, after)], set()
    while pairs:
        old, new = pairs.pop()
        if new in seen or new not in come:
            continue
        seen.add(new)
        if new not in heirs and old in gone:
            heirs[new] = old
            gone.remove(old)
        pairs += zip(nodes.sources[heirs.get(new, old)], nodes.sources[new], strict=False)
    return heirs


def _merged(old: list[str], new: list[str], names: list[int]) -> Iterator[Line]:
    """Lines are unique and an old line's name is its position, so no search is needed."""
    kept = set(old).intersection(new)
    removed = [n for n in reversed(range(len(old))) if old[n] not in kept]
    for line, name in zip(new, names, strict=True):
        while removed and removed[-1] <= name < len(old):
            yield Line("-", old[removed.pop()])
        yield Line(" " if line in kept else "+", line)
    yield from (Line("-", old[n]) for n in reversed(removed))
