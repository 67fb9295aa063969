"""Where in a run each pass ran and each rule fired. A search's candidates count too."""

import sqlite3
from collections import defaultdict
from typing import NamedTuple


class PassName(NamedTuple):
    """All the passes of one name. The id and the place are those of the first."""

    pass_id: int
    name: str
    calls: int
    changed: int | None
    compilations: int
    rewrites: int | None
    self_time_ns: int | None
    compilation_id: int
    seq: int


class RuleTotal(NamedTuple):
    rule_id: int
    rule: str
    rule_text: str | None
    file: str | None
    rewrites: int
    compilations: int
    time_ns: int | None


class PassPlace(NamedTuple):
    compilation_id: int
    seq: int
    unit: str | None
    changed: int | None
    error: str | None
    rewrites: int | None
    added: int | None
    removed: int | None
    time_ns: int | None


class RulePlace(NamedTuple):
    compilation_id: int
    seq: int
    name: str
    rewrites: int
    time_ns: int | None


class FiredRule(NamedTuple):
    """A rule in one pass."""

    rule_id: int
    name: str
    text: str | None
    rewrites: int
    dur_ns: int | None


def pass_names(connection: sqlite3.Connection, run_id: int) -> list[PassName]:
    """The slowest first, or else in the order of their first calls."""
    rows = connection.execute(
        "SELECT min(id), name, count(*), sum(changed), count(DISTINCT compilation_id), sum(rewrites), sum(self_ns), "
        "compilation_id, seq FROM pass WHERE run_id = ? GROUP BY name ORDER BY 7 DESC, 1",
        [run_id],
    )
    return list(map(PassName._make, rows))


def rule_totals(connection: sqlite3.Connection, run_id: int) -> list[RuleTotal]:
    """Those that fired most come first."""
    rows = connection.execute(
        "SELECT u.id, u.name, u.text, u.file, rewrites, compilations, time_ns FROM ("
        "SELECT rule_id, count(*) AS rewrites, count(DISTINCT compilation_id) AS compilations, "
        "sum(w.dur_ns) AS time_ns FROM pass p JOIN rewrite w ON w.pass_id = p.id WHERE p.run_id = ? GROUP BY rule_id"
        ") JOIN rule u ON u.id = rule_id ORDER BY rewrites DESC, u.id",
        [run_id],
    )
    return list(map(RuleTotal._make, rows))


def pass_places(connection: sqlite3.Connection, run_id: int, pass_id: int | None = None) -> dict[str, list[PassPlace]]:
    """By name, in order. With `pass_id`, only those of that pass's name."""
    named = "TRUE" if pass_id is None else "name = (SELECT name FROM pass WHERE id = :id AND run_id = :run)"
    places = defaultdict(list)
    for name, *place in connection.execute(
        "SELECT name, compilation_id, seq, unit, changed, error, rewrites, added, removed, dur_ns "
        f"FROM pass WHERE run_id = :run AND {named} ORDER BY 2, 3",
        {"run": run_id, "id": pass_id},
    ):
        places[name].append(PassPlace(*place))
    return dict(places)


def rule_places(connection: sqlite3.Connection, run_id: int, rule_id: int | None = None) -> dict[int, list[RulePlace]]:
    """By the rule's id, for one rule or for all, in order."""
    chosen = "TRUE" if rule_id is None else "rule_id = :id"
    places = defaultdict(list)
    for rule, *place in connection.execute(
        "SELECT rule_id, compilation_id, p.seq, p.name, count(*), sum(w.dur_ns) FROM pass p "
        f"JOIN rewrite w ON w.pass_id = p.id WHERE p.run_id = :run AND {chosen} "
        "GROUP BY p.id, rule_id ORDER BY 2, 3",
        {"run": run_id, "id": rule_id},
    ):
        places[rule].append(RulePlace(*place))
    return dict(places)


def fired_rules(connection: sqlite3.Connection, compilation_id: int) -> dict[int, list[FiredRule]]:
    """By the pass's id, with those that fired most first."""
    fired = defaultdict(list)
    for pass_id, *rule in connection.execute(
        "SELECT p.id, u.id, u.name, u.text, count(*), sum(w.dur_ns) FROM pass p JOIN rewrite w ON w.pass_id = p.id "
        "JOIN rule u ON u.id = w.rule_id WHERE p.compilation_id = ? GROUP BY p.id, u.id ORDER BY 5 DESC, min(w.seq)",
        [compilation_id],
    ):
        fired[pass_id].append(FiredRule(*rule))
    return dict(fired)
