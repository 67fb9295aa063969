"""The diff of two runs, and for a kernel of either its sources and where its compilations diverge.

A kernel's parts go by its ids, so they need no comparison of the whole runs.
"""

from collections.abc import Iterable, Sequence

from tracedb.analysis.diff import Diff, compare_sides, timing_notes
from tracedb.analysis.diff.code import CodeComparer
from tracedb.analysis.diff.sides import Member, Side
from tracedb.analysis.diff.words import cause, places
from tracedb.errors import NoMatchError
from tracedb.model.kernel_names import kernel_name, numbered_names
from tracedb.output.diff_words import timing
from tracedb.query.result import Row
from tracedb.web.parts.reader import Reader, command_line
from tracedb.web.parts.serving import served
from tracedb.web.parts.tables import table_of

_IDS = ("a_kernel_id", "b_kernel_id")
_OF_OPERATION = (
    *("operation", "a_calls", "b_calls", "a_device_ns", "b_device_ns", "delta_device_ns"),
    *("a_host_ns", "b_host_ns", "delta_host_ns", "fused_into?"),
)


def _has_baseline(reader: Reader) -> bool:
    return reader.baseline is not None


def comparison(reader: Reader, *, most_counters: int | None) -> tuple[Row, Diff]:
    """The baseline is side A. Gives the page's data, and all that was found."""
    from tracedb.analysis.explain.against import reasons

    assert reader.baseline
    baseline, reference = reader.baseline
    a, b = (Side([member], reader.between) for member in (baseline, Member(reader.engine, reader.run)))
    found = compare_sides(a, b)
    names = [numbered_names(baseline.engine.connection, baseline.run), reader.numbered_names]

    def told_apart(row: Row) -> Row:
        """With the number that its own run's pages give a kernel whose name is shared."""
        ours, theirs = (own.get(row[key]) for own, key in zip(names, _IDS, strict=True))
        sides = {key: name for key, name in (("a_kernel", ours), ("b_kernel", theirs)) if name and key in row}
        title = theirs if row["b_kernel_id"] else ours
        return row | sides | ({"kernel": title} if title and title.rpartition("#")[0] == row["kernel"] else {})

    # A counter that was 0 has no percentage, and comes first if it changed.
    counters = sorted(found.counters, key=lambda row: -abs(row["percent"] or (1e9 if row["delta"] else 0)))
    headline = [_named_for_host(row) for row in found.headline] if found.on_host else found.headline
    verdicts = [row | {"verdict": timing(row)} for row in headline]
    any_lines = any(row["a_lines"] or row["b_lines"] for row in found.kernels)
    kernels = [
        told_apart(row) | {"typical_launch": timing(row), "lines": _lines(row, any_lines)} for row in found.kernels
    ]
    fusions = [
        row | {"in": row["side"].upper(), "took_over": row["operations"], "lines": places(row["lines"])}
        for row in found.fusions
    ]
    causes = [told_apart(row) | {"first_divergence": cause(row)} for row in found.causes]
    passes = [row | {"typical_call": timing(row)} for row in found.passes]
    options = [*reader.between_option, *reader.database_option]
    return {
        "a": baseline.run.name,
        "b": reader.run.name,
        "notes": found.notes,
        "kernel_notes": list(dict.fromkeys([*a.notes, *b.notes, *timing_notes(a, b)])),
        "reasons": reasons(found),
        "command": command_line("tracedb", "diff", reference, reader.run.name, *options),
        "headline": table_of(verdicts, [], ("metric", "a", "b", "percent", "timing", "verdict")),
        "kernels": table_of(kernels, [], list(kernels[0]) if kernels else []),
        "causes": table_of(causes, ("kernel", "first_divergence"), _IDS),
        "fusions": table_of(fusions, ("in", "kernel", "launches", "total_ns", "took_over", "lines?"), ("kernel_id",)),
        "rewrite_rules": _rule_table(comparer_of(reader), found.rewrite_rules),
        "ranks": _table(found.ranks),
        "memory": _table(map(_in_bytes, found.memory if len(found.memory) > 1 else [])),
        "search": table_of(found.search, [], ("metric", "a", "b", "percent")),
        "counters": _table(map(told_apart, counters[:most_counters]), hidden=_IDS),
        "operations": table_of(map(_on_the_host, found.operations), _OF_OPERATION),
        "schedules": table_of(found.schedules, [], ("a", "b", "gained", "lost")),
        "passes": table_of(passes, ("pass", "a_calls", "b_calls", "a_ns", "b_ns", "delta_ns", "typical_call?")),
        "settings": table_of(found.settings, [], ("key", "a", "b")),
    }, found


@served("diff", when=_has_baseline)
def whole_comparison(reader: Reader) -> Row:
    return comparison(reader, most_counters=None)[0]


@served("pair_source", when=_has_baseline)
def served_source(reader: Reader, a_kernel_id: int | None = None, b_kernel_id: int | None = None) -> Row:
    return pair_source(_checked_comparer(reader, a_kernel_id, b_kernel_id), a_kernel_id, b_kernel_id)


@served("pair_divergence", when=_has_baseline)
def served_divergence(reader: Reader, a_kernel_id: int | None = None, b_kernel_id: int | None = None) -> Row:
    return pair_divergence(_checked_comparer(reader, a_kernel_id, b_kernel_id), a_kernel_id, b_kernel_id)


def comparer_of(reader: Reader) -> CodeComparer:
    assert reader.baseline
    return CodeComparer(reader.baseline.member, Member(reader.engine, reader.run))


def pair_source(comparer: CodeComparer, a_kernel_id: int | None, b_kernel_id: int | None) -> Row:
    """`both` has the marked lines of both sources. Without it, `a` or `b` has the one source that there is."""
    if both := comparer.source_diff(a_kernel_id, b_kernel_id):
        return {"both": both}
    return {"a": comparer.source(0, a_kernel_id), "b": comparer.source(1, b_kernel_id)}


def pair_divergence(comparer: CodeComparer, a_kernel_id: int | None, b_kernel_id: int | None) -> Row:
    has_passes, found = comparer.where_kernels_part(a_kernel_id, b_kernel_id)
    if not found:
        return {"has_passes": has_passes, "divergence": None}
    leads = {
        "passes": [one._asdict() for one in found.passes],
        "rule_passes": [one and one._asdict() for one in found.rule_passes],
        "rules": _rule_table(comparer, found.row["rules"]),
    }
    return {"has_passes": True, "divergence": found.row | leads | {"lines": found.lines(), "cause": cause(found.row)}}


def _checked_comparer(reader: Reader, *kernel_ids: int | None) -> CodeComparer:
    assert reader.baseline
    for run, kernel_id in zip((reader.baseline.member.run, reader.run), kernel_ids, strict=True):
        if kernel_id is not None and kernel_name(reader.connection, run, kernel_id) is None:
            raise NoMatchError(f"run {run.name} has no kernel {kernel_id}.")
    return comparer_of(reader)


def _table(rows: Iterable[Row], hidden: Sequence[str] = ()) -> Row:
    """With every column that has a value. To the page, a bare `percent` would be a share."""
    named = [{"delta_percent" if key == "percent" else key: value for key, value in row.items()} for row in rows]
    return table_of(named, list(named[0]) if named else [], hidden)


def _rule_table(comparer: CodeComparer, rules: list[Row]) -> Row:
    rows = [row | {"fired_in_A": row["a"], "fired_in_B": row["b"]} for row in comparer.rules.named_by_side(rules)]
    return table_of(rows, ("rule", "fired_in_A", "fired_in_B", "rule_text"), ("a_rule", "b_rule"))


def _named_for_host(row: Row) -> Row:
    return row | {"metric": "host_time"} if row["metric"] == "time" else row


def _lines(row: Row, any_known: bool) -> str | None:
    return places(row["b_lines"] or row["a_lines"] or []) or ("not known" if any_known else None)


def _on_the_host(row: Row) -> Row:
    """Beside its time on a device, an op's self time is that on the host."""
    return {key.replace("self", "host"): value for key, value in row.items()}


def _in_bytes(row: Row) -> Row:
    """The page takes a column's unit from its name."""
    return {f"{key}_bytes" if key in ("a", "b", "delta") else key: value for key, value in row.items()}
