"""One of a framework's ops raised an error."""

from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.kernel_facts import sentence
from tracedb.analysis.explain.profile import Profile
from tracedb.text import shortened


def find(profile: Profile) -> Iterator[Finding]:
    for row in profile.rows("operation_errors", with_warm_up=True):
        number = "" if row["op"] is None else f" (operation {row['op']})"
        yield Finding(
            row["operation"],
            f"{shortened(row['operation'], 60)}{number} failed: {sentence(row['error'])}",
            "If it ran out of memory, `tracedb query 'address map'` shows what lay where.",
            profile.command("query", "operation errors"),
            failure=True,
            place=Place.of(row, "operation_id"),
        )
