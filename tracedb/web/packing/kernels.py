"""The report's table of kernels, and the pages of those that fit."""

from tracedb.web.packing.packer import USE_KERNEL, Packer
from tracedb.web.parts import kernel, kernels


def pack(packer: Packer) -> None:
    page, reader, budget = packer.page, packer.reader, packer.budget
    listed = kernels.listed_kernels(reader, {row_id for kind, row_id in packer.named if kind == "kernel"})
    if not listed:
        return
    table = kernels.kernel_table(reader, listed, most_rows=budget.kernel_rows)
    page.add("kernels", table)
    if table["total"] > budget.kernel_rows:
        counts = f"{budget.kernel_rows:,} of {table['total']:,}"
        page.leave_out("kernels", f"The table has the first {counts} rows. Narrow it with --between.")

    full_at, added, disassembled = page.bytes + budget.kernel_bytes, 0, 0
    for kernel_id in [one for one in listed if packer.wants("kernel", one)][: budget.kernel_pages]:
        if page.bytes >= full_at:
            break
        data = kernel.kernel_page(
            reader,
            kernel_id,
            most_launches=budget.launches_per_kernel,
            most_waves=budget.waves_per_launch,
            most_issues=budget.issues_per_launch,
            may_disassemble=disassembled < budget.disassemblies,
        )
        page.add(f"kernel-{kernel_id}", data)
        added += 1
        disassembled += data["has_binary"]
    if added < len(listed):
        counts = f"{added:,} of {len(listed):,}"
        page.leave_out("kernels", f"{counts} kernels have their source and counters here. {USE_KERNEL}")
