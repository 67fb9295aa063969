"""The timed region of device code that takes the most cycles. It has no threshold: someone chose to time it."""

from collections import defaultdict
from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding
from tracedb.analysis.explain.profile import Profile
from tracedb.text import listed, plural, shortened


def find(profile: Profile) -> Iterator[Finding]:
    of_kernels = defaultdict(list)
    for row in profile.rows("region_totals", with_warm_up=True):
        if row["max_cycles"]:
            of_kernels[profile.references.get(row["kernel_id"], row["kernel"])].append(row)
    for kernel, rows in of_kernels.items():
        # A name in parentheses, such as (total), is the recorder's and no region of the code.
        worst, *others = [row for row in rows if not row["region"].startswith("(")] or rows
        where = f" of {shortened(kernel, 60)}" if kernel else ""
        following = listed([f"{row['region']} with {row['max_cycles']:,}" for row in others[:2]])
        yield Finding(
            kernel or worst["region"],
            f"The region {worst['region']}{where} takes the most cycles: up to "
            f"{worst['max_cycles']:,} in one pass, over "
            f"{plural(worst['passes'], 'pass')}." + f" Next: {following}." * bool(others),
            "Tune that region first. If it holds other regions, look at the longest of those.",
            profile.command("query", "region totals"),
            kernel_id=worst["kernel_id"],
        )
