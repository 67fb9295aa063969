"""The report's comparison with another run."""

from tracedb.analysis.diff.code import CodeComparer
from tracedb.analysis.diff.sides import Member
from tracedb.web.packing.packer import USE_KERNEL, Packer
from tracedb.web.parts import comparison


def pack(packer: Packer) -> None:
    if packer.reader.baseline is None:
        return
    page, reader, budget, baseline = packer.page, packer.reader, packer.budget, packer.reader.baseline.member
    found = comparison.comparison(reader, *packer.reader.baseline, most_counters=budget.compared_counters)
    page.add("diff", found.data)
    wanted = [pair for pair in found.changed if packer.wants("kernel", pair.b_kernel_id)]
    chosen = wanted[: budget.compared_kernels]
    comparer = CodeComparer(baseline, Member(reader.engine, reader.run))
    for pair in chosen:
        page.add(f"pair-{pair.row}", comparison.kernel_pair(comparer, pair.a_kernel_id, pair.b_kernel_id))
    if len(chosen) < len(found.changed):
        counts = f"{len(chosen):,} of {len(found.changed):,}"
        page.leave_out("diff", f"The code of {counts} changed kernels is compared here. {USE_KERNEL}")
    if found.counters > budget.compared_counters:
        counts = f"{budget.compared_counters:,} of {found.counters:,}"
        page.leave_out("diff", f"The diff has the {counts} counters that changed most.")
