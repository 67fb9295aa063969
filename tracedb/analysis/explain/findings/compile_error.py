"""A compilation failed."""

from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.kernel_facts import sentence
from tracedb.analysis.explain.profile import Profile
from tracedb.text import shortened


def find(profile: Profile) -> Iterator[Finding]:
    for row in profile.rows("compile_errors", with_warm_up=True):
        yield Finding(
            row["compilation"],
            f"{shortened(row['compilation'], 60)} failed at {row['pass']}: {sentence(row['error'])}",
            "The passes before that one are kept, so `tracedb show` has the IR that it was given.",
            profile.command("query", "compile errors"),
            kernel_id=row["kernel_id"],
            failure=True,
            place=Place.of(row, "compilation_id", "seq"),
        )
