"""The compiler had to end a graph. Each break counts, since the fusion that it prevents cannot be measured."""

from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.kernel_facts import one_line, place, sentence
from tracedb.analysis.explain.profile import Profile


def find(profile: Profile) -> Iterator[Finding]:
    for row in profile.rows("graph_breaks", with_warm_up=True):
        where = f" at {place(row)}" if row["file"] else ""
        code = f" ({one_line(row['code'], 60)})" if row["code"] else ""
        caller = f" It is reached from {row['called_from']}." if row["called_from"] else ""
        yield Finding(
            f"{row['file']}:{row['line']}" if row["file"] else row["compilation"],
            f"The graph breaks{where}{code}: {sentence(row['reason'] or 'no reason is given')}{caller}",
            sentence(row["hint"] or "Move that line out of the compiled function"),
            profile.command("query", "graph breaks"),
            place=Place.of(row, "file", "line"),
        )
