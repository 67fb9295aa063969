"""The report's table of kernels, and the pages of those that fit."""

from collections.abc import Sequence

from tracedb.model.counters import metric_values
from tracedb.model.kernel_views import KernelViews
from tracedb.web.packing.packer import USE_KERNEL, Packer
from tracedb.web.parts import kernel, kernel_assembly, kernel_findings, kernel_launches, kernels
from tracedb.web.parts.waves import wave_tracks

# A launch's row is far smaller than its counters, so this many are listed for each that has those.
_ROWS_PER_DETAILED_LAUNCH = 50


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
    if kernel_findings.is_cheap(reader):
        page.add("kernel_findings", kernel_findings.kernel_findings(reader))
    added = _pack_pages(packer, [one for one in listed if packer.wants("kernel", one)][: budget.kernel_pages])
    if added < len(listed):
        counts = f"{added:,} of {len(listed):,}"
        page.leave_out("kernels", f"{counts} kernels have their source and counters here. {USE_KERNEL}")


def _pack_pages(packer: Packer, kernel_ids: Sequence[int]) -> int:
    """Returns how many of them fit."""
    page, reader, budget = packer.page, packer.reader, packer.budget
    views = KernelViews(reader.engine, reader.run, kernel_ids, reader.between)
    names, most_launches = reader.numbered_names, budget.launches_per_kernel
    launches = {kernel_id: views.launches(kernel_id) for kernel_id in kernel_ids}
    counted = {one: launches[one].with_counters(most_launches, views.launches_with_metrics) for one in kernel_ids}
    metrics = metric_values(
        reader.connection, reader.run.id, [one.launch_id for own in counted.values() for one in own]
    )
    full_at, disassembled = page.bytes + budget.kernel_bytes, 0
    for added, kernel_id in enumerate(kernel_ids):
        if page.bytes >= full_at:
            return added
        page.add(f"kernel-{kernel_id}", data := kernel.kernel_page(reader, views, kernel_id, names, most_launches))
        for tab in ("counters", "operations"):
            if tables := kernel.kernel_tables(reader, views, kernel_id, data["name"], tab):
                page.add(f"kernel_tables-{kernel_id}-{tab}", tables)
        if data["has_assembly"]:
            may_disassemble = disassembled < budget.disassemblies
            code = kernel_assembly.assembly(reader, views, kernel_id, data["name"], may_disassemble=may_disassemble)
            page.add(f"kernel_assembly-{kernel_id}", code)
            disassembled += code.get("disassembled", False)
        if data["launches"]:
            rows = _ROWS_PER_DETAILED_LAUNCH * most_launches
            page.add(f"kernel_launches-{kernel_id}", kernel_launches.launch_list(reader, launches[kernel_id], rows))
        for launch in counted[kernel_id]:
            details = kernel_launches.launch_details(reader, launch, metrics[launch.launch_id])
            page.add(f"kernel_launch-{kernel_id}-{launch.n}", details)
        for launch in launches[kernel_id].with_waves(most_launches):
            limits = {"most_waves": budget.waves_per_launch, "most_issues": budget.issues_per_launch}
            page.add(f"kernel_waves-{kernel_id}-{launch.n}", wave_tracks(reader, kernel_id, launch.launch_id, **limits))
    return len(kernel_ids)
