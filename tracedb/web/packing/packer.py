"""What the packing of every section works with."""

from collections.abc import Sequence

from tracedb.analysis.subject import Subject
from tracedb.query.names import Names
from tracedb.query.result import Row
from tracedb.web.budget import Budget
from tracedb.web.page import Page
from tracedb.web.parts.reader import Reader

USE_KERNEL = "Choose others with --kernel NAME."


class Packer:
    """`names` are those given with --kernel."""

    def __init__(self, page: Page, reader: Reader, budget: Budget, names: Sequence[str]) -> None:
        self.page, self.reader = page, reader
        self.budget = budget.focused() if names else budget
        self.named = {entry for name in names for entry in _matching(reader, name)}
        self.is_focused = bool(names)

    def wants(self, kind: str, row_id: int | None) -> bool:
        """Whether --kernel lets a kernel, schedule or compilation have details."""
        return not self.is_focused or (kind, row_id) in self.named

    def wants_compilation(self, row: Row) -> bool:
        return any(self.wants(kind, row[f"{kind}_id"]) for kind in ("kernel", "schedule", "compilation"))


def _matching(reader: Reader, name: str) -> list[tuple[str, int]]:
    """The kind and the id of each kernel, schedule and compilation that a name matches."""
    names = Names(reader.connection, [reader.run])
    if matches := names.matches(name):
        return [(entry.kind, entry.id) for entry in matches[0].entries or names.of_run(reader.run)]
    # This reads NAME#N as `show` does, and says what is wrong with any other name.
    subject = Subject(reader.connection, name, reader.run.name, compiled=False)
    found = [("compilation", subject.history.compilation.id)] if subject.has_passes else []
    return found if subject.kernel_id is None else [("kernel", subject.kernel_id), *found]
