"""The report's memory, tensors and operations."""

from collections import Counter

from tracedb.model.operations import of_operations
from tracedb.query.result import Row
from tracedb.web.packing.packer import Packer
from tracedb.web.parts import memory, operation, operations

_SERVE = "`tracedb serve` has them all."


def pack(packer: Packer) -> None:
    page, reader = packer.page, packer.reader
    if not memory.has_section(reader):
        return
    page.add("memory", data := memory.memory(reader))
    if memory.has_use(reader):
        page.add("memory_use", memory.memory_use(reader))
        for view in memory.TABLES:
            if table := memory.memory_table(reader, view=view):
                page.add(f"memory_table-{view}", table)
    for space in data["spaces"]:
        _space(packer, space)
    if operations.has_tensors(reader):
        most = packer.budget.tensors
        rows = operations.tensor_rows(reader, most + 1)
        page.add("tensors", operations.tensors(reader, rows[:most]) | {"more": len(rows) > most})
    if operations.has_operations(reader):
        _operations(packer)


def _space(packer: Packer, space: Row) -> None:
    most_operations, most_buffers = packer.budget.operations, packer.budget.buffers_per_space
    data = memory.over_operations(
        packer.reader, space["id"], 0, most_operations=most_operations, most_buffers=most_buffers
    )
    packer.page.add(f"memory_space-{space['id']}", data)
    if data["more"]:
        packer.page.leave_out("memory", f"The plots of {space['name']} have its first {most_operations:,} operations.")
    if data["more_blocks"]:
        packer.page.leave_out("memory", f"The plot of {space['name']} has its largest {most_buffers:,} buffers.")


def _operations(packer: Packer) -> None:
    page, reader, budget = packer.page, packer.reader, packer.budget
    found = operations.operation_rows(reader, 0, budget.operations + 1)
    rows = found[: budget.operations]
    fullness = Counter[int]()
    if reader.has("memory_space"):
        for row in of_operations(reader.engine, "memory_levels", reader.run.id, [row["operation_id"] for row in rows]):
            fullness[row["operation_id"]] = max(fullness[row["operation_id"]], row["percent"] or 0)

    def weight(row: Row) -> tuple[float, ...]:
        return bool(row["error"]), fullness[row["operation_id"]], row["device_ns"] or 0, row["self_ns"] or 0

    chosen = [row["operation_id"] for row in sorted(rows, key=weight, reverse=True)[: budget.operation_pages]]
    page.add("operations", operations.operations(reader, rows) | {"more": len(found) > len(rows), "first": chosen[:1]})
    if operations.has_tensors(reader):
        page.add("flow", operations.flow(reader, rows))
    for operation_id, data in operation.operation_pages(reader, chosen).items():
        page.add(f"operation-{operation_id}", data)
    if len(chosen) < len(found):
        listed = f"The first {len(rows):,} operations are listed. " * (len(rows) < len(found))
        which = "with the fullest memory" if fullness else "that take the longest"
        page.leave_out("memory", f"{listed}The {len(chosen):,} operations {which} have details here. {_SERVE}")
