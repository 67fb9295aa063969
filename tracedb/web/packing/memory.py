"""The report's memory, tensors and operations."""

from tracedb.web.packing.packer import Packer
from tracedb.web.parts import memory, operations

_USE_QUERY = 'For any other, run `tracedb query "address map op:N"`.'


def pack(packer: Packer) -> None:
    page, reader = packer.page, packer.reader
    data, tensors = memory.memory(reader), memory.tensors(reader, most_rows=packer.budget.tensors)
    if not (data["peaks"] or tensors):
        return
    page.add("memory", data)
    if tensors:
        page.add("tensors", tensors)
    if tensors or reader.ask("memory_spaces", whole_run=True):
        _operations(packer)


def _operations(packer: Packer) -> None:
    page, reader, budget = packer.page, packer.reader, packer.budget
    found = operations.operations(reader, most_rows=budget.operations, most_buffers=budget.buffers_per_space)
    if found is None:
        return
    page.add("operations", found.data)
    if found.data["more"]:
        page.leave_out("memory", f"The plots show the first {budget.operations:,} operations. {_USE_QUERY}")
    for space in found.data["spaces"]:
        if len(space["blocks"]) < space["buffers"]:
            counts = f"{len(space['blocks']):,} of {space['buffers']:,}"
            page.leave_out("memory", f"The plot of {space['name']} has the largest {counts} buffers.")
    chosen = found.fullest_first[: budget.operation_pages]
    for operation_id, data in operations.operation_pages(reader, chosen).items():
        page.add(f"operation-{operation_id}", data)
    if len(chosen) < len(found.fullest_first):
        counts = f"{len(chosen):,} of {len(found.fullest_first):,}"
        page.leave_out("memory", f"The {counts} operations with the fullest memory have details here. {_USE_QUERY}")
