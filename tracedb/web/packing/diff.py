"""The report's comparison with another run."""

from tracedb.web.packing.packer import USE_KERNEL, Packer
from tracedb.web.parts import comparison


def pack(packer: Packer) -> None:
    if packer.reader.baseline is None:
        return
    page, reader, budget = packer.page, packer.reader, packer.budget
    data, found = comparison.comparison(reader, most_counters=budget.compared_counters)
    page.add("diff", data)
    # A group of kernels has no id, and no one source.
    differing = [
        ids for row in found.kernels if row["status"] != "same" and any(ids := (row["a_kernel_id"], row["b_kernel_id"]))
    ]
    chosen = [ids for ids in differing if packer.wants("kernel", ids[1])][: budget.compared_kernels]
    comparer = comparison.comparer_of(reader)
    for a_id, b_id in chosen:
        key = f"{a_id or ''}-{b_id or ''}"
        page.add(f"pair_source-{key}", comparison.pair_source(comparer, a_id, b_id))
        page.add(f"pair_divergence-{key}", comparison.pair_divergence(comparer, a_id, b_id))
    if len(chosen) < len(differing):
        counts = f"{len(chosen):,} of {len(differing):,}"
        page.leave_out("diff", f"The code of {counts} changed, added or removed kernels is here. {USE_KERNEL}")
    if len(found.counters) > budget.compared_counters:
        counts = f"{budget.compared_counters:,} of {len(found.counters):,}"
        page.leave_out("diff", f"The diff has the {counts} counters that changed most.")
