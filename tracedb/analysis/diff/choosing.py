"""What the NAME of `--kernel` or of a rule stands for."""

from collections import Counter
from collections.abc import Sequence

from tracedb.analysis.diff.matching import Pair
from tracedb.analysis.diff.sides import Side, SideKernel
from tracedb.errors import NoMatchError
from tracedb.model.kernel_names import reference_to
from tracedb.model.passes import Compilation, compilations
from tracedb.query.names import Names
from tracedb.query.numbering import numbered
from tracedb.text import listed


def kernels_named(name: str, side: Side) -> list[SideKernel]:
    ids = {
        (member, kernel_id)
        for member in side.members
        for names in [Names(member.engine.connection, [member.run])]
        for match in names.matches(name)
        for kernel_id in (
            match.ids("kernel") if match.entries else [e.id for e in names.of_run(match.run) if e.kind == "kernel"]
        )
    }
    return [kernel for kernel in side.kernels if not ids.isdisjoint(kernel.places)]


def references(a: Side, b: Side) -> dict[SideKernel, str]:
    """What `--kernel` calls each kernel. It turns to B only where A has too few of the name, so some have nothing."""
    found: dict[SideKernel, str] = {}
    taken: Counter[str] = Counter()
    for side in (a, b):
        sharing, so_far = Counter(kernel.row["kernel"] for kernel in side.kernels), Counter[str]()
        for kernel in side.kernels:
            so_far[name := kernel.row["kernel"]] += 1
            if so_far[name] > taken[name]:
                found[kernel] = f"{name}#{so_far[name]}" if sharing[name] > 1 else name
        taken = sharing
    return found


def pair_with(kernel_id: int, b: Side, pairs: list[Pair]) -> Pair:
    for pair in pairs:
        if any((b.members[0], kernel_id) in kernel.places for kernel in pair.b):
            return pair
    raise NoMatchError(f"that kernel is not among those of {b.name} that are compared.", "Leave out any --between.")


def chosen_pair(names: Sequence[str], a: Side, b: Side, pairs: list[Pair], notes: list[str]) -> Pair:
    pair_of = {kernel: pair for pair in pairs for kernel in (*pair.a, *pair.b)}

    def one(reference: str, *sides: Side) -> SideKernel:
        for name, nth in dict.fromkeys([(reference, None), numbered(reference)]):
            # A whole name in B beats part of one in A.
            for side in sorted(sides, key=lambda side: all(k.row["kernel"] != name for k in side.kernels)):
                if len(found := kernels_named(name, side)) >= (nth or 1):
                    notes.extend(_others(name, nth, [f"{k.row['kernel']} ({pair_of[k].status})" for k in found]))
                    notes.extend(_otherwise_called(reference, found[nth - 1]) if nth else ())
                    return found[(nth or 1) - 1]
        member = sides[0].members[0]
        advice = Names(member.engine.connection, [member.run]).suggestion(reference)
        raise NoMatchError(f'no kernel matches "{reference}" in {" or ".join(side.name for side in sides)}.', advice)

    if len(names) == 2:
        return Pair([one(names[0], a)], [one(names[1], b)], "request")
    return pair_of[one(names[0], a, b)]


def schedule_named(reference: str, side: Side, notes: list[str]) -> Compilation | None:
    """The compilation of a schedule in the side's first run. None where the name is a kernel's, or nothing's."""
    engine, run = side.members[0]
    for name, nth in dict.fromkeys([(reference, None), numbered(reference)]):
        for match in Names(engine.connection, [run]).matches(name):
            if match.ids("kernel"):
                return None
            ids = set(match.ids("schedule"))
            if len(found := [one for one in compilations(engine.connection, run) if one.schedule_id in ids]) >= (
                nth or 1
            ):
                notes.extend(_others(name, nth, [one.name for one in found]))
                return found[(nth or 1) - 1]
    return None


def _otherwise_called(reference: str, kernel: SideKernel) -> list[str]:
    member, kernel_id = kernel.places[0]
    own = reference_to(member.engine.connection, member.run, kernel_id)
    if own == reference or numbered(own)[0] != numbered(reference)[0]:
        return []
    return [f'A diff counts each piece of code once. In run {member.run.name}, "{reference}" is called "{own}".']


def _others(name: str, nth: int | None, found: list[str]) -> list[str]:
    others = [f'"{name}#{n}" is {other}' for n, other in enumerate(found[1:], 2)]
    return [f"There are more: {listed(others, 4)}."] if others and not nth else []
