"""The report's compilations, and what leads to them."""

from tracedb.model.nodes import StoredNodes
from tracedb.model.pass_places import pass_names, pass_places, rule_places
from tracedb.web.packing.packer import USE_KERNEL, Packer
from tracedb.web.parts import compilations, passes


def pack(packer: Packer) -> None:
    page, reader, budget = packer.page, packer.reader, packer.budget
    rows = compilations.listed_compilations(reader, lambda row: packer.is_focused and packer.wants_compilation(row))
    if not rows:
        return
    listed = rows[: budget.compilation_rows]
    page.add("passes", compilations.compilation_table(listed))
    nodes, packed = StoredNodes(reader.connection), set()
    full_at, work, complete = page.bytes + budget.pass_bytes, 0, 0
    for row in filter(packer.wants_compilation, listed):
        if work >= budget.pass_work or page.bytes >= full_at:
            break
        # The compilation that uses up the work may finish, unless it alone is over the limit.
        data = passes.compilation(
            reader, row["compilation_id"], nodes, most_work=budget.pass_work, most_rewrites=budget.rewrites_per_rule
        )
        page.add(f"compilation-{row['compilation_id']}", data)
        packed.add(row["compilation_id"])
        work += data["work"]
        complete += data["complete"]
    _pack_index(packer, packed)
    if complete < len(rows):
        counts = f"{complete:,} of {len(rows):,}"
        page.leave_out("passes", f"{counts} compilations have all their passes here. {USE_KERNEL}")


def _pack_index(packer: Packer, packed: set[int]) -> None:
    """The totals are the whole run's, and the places are those in the `packed` compilations."""
    page, connection, run_id = packer.page, packer.reader.connection, packer.reader.run.id
    page.add("pass_index", compilations.pass_index(packer.reader))
    page.add("kernel_compilations", packer.reader.kernel_compilations)
    by_name = pass_places(connection, run_id)
    for named in pass_names(connection, run_id):
        calls = (one for one in by_name[named.name] if one.compilation_id in packed)
        page.add(f"pass_places-{named.pass_id}", compilations.pass_place_table(calls))
    for rule_id, places in rule_places(connection, run_id).items():
        fired = (one for one in places if one.compilation_id in packed)
        page.add(f"rule_places-{rule_id}", compilations.rule_place_table(fired))
