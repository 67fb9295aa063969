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
            of_kernels[profile.reference(row["kernel_id"], row["kernel"])].append(row)
    for kernel, rows in of_kernels.items():
        # A name in parentheses, such as (total), is the recorder's and no region of the code.
        inner = [row for row in rows if not row["region"].startswith("(")]
        worst, *others = inner or rows
        where = f" of {shortened(kernel, 60)}" if kernel else ""
        most = f"up to {worst['max_cycles']:,} in one pass, over {plural(worst['passes'], 'pass')}."
        following = listed([f"{row['region']} with {row['max_cycles']:,}" for row in others[:2]])
        if inner:
            evidence = f"The region {worst['region']}{where} takes the most cycles: {most}"
            evidence += f" Next: {following}." * bool(others)
            advice = "Tune that region first. If it holds other regions, look at the longest of those."
        else:
            evidence = f"Only the total cycles{where} are known: {most}"
            advice = "Time some regions of its code, and ingest their cycles, to see where these go."
        command = profile.command("query", "region totals")
        yield Finding(kernel or worst["region"], evidence, advice, command, kernel_id=worst["kernel_id"])
