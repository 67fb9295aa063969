"""The report's compilations."""

from tracedb.model.nodes import StoredNodes
from tracedb.web.packing.packer import USE_KERNEL, Packer
from tracedb.web.parts import passes


def pack(packer: Packer) -> None:
    page, reader, budget = packer.page, packer.reader, packer.budget
    rows = passes.listed_compilations(reader, lambda row: packer.is_focused and packer.wants_compilation(row))
    if not rows:
        return
    listed = rows[: budget.compilation_rows]
    page.add("passes", passes.compilation_table(listed))
    nodes = StoredNodes(reader.connection)
    full_at, work, complete = page.bytes + budget.pass_bytes, 0, 0
    for row in filter(packer.wants_compilation, listed):
        if work >= budget.pass_work or page.bytes >= full_at:
            break
        # The compilation that uses up the work may finish, unless it alone is over the limit.
        data = passes.compilation(
            reader, row["compilation_id"], nodes, most_work=budget.pass_work, most_rewrites=budget.rewrites_per_rule
        )
        page.add(f"compilation-{row['compilation_id']}", data)
        work += data["work"]
        complete += data["complete"]
    if complete < len(rows):
        counts = f"{complete:,} of {len(rows):,}"
        page.leave_out("passes", f"{counts} compilations have all their passes here. {USE_KERNEL}")
