"""Kernels that share a name, in synthetic runs: each command and page must take NAME#N for the same one."""

import base64
import gzip
import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support import picked
from tracedb import NoMatchError, Region, TextChange

MS = 10**6


def packed_parts(names=r"kernels|kernel-\d+"):
    found = re.findall(f'id="part-({names})">([^<]*)', Path("report.html").read_text())
    return {name: json.loads(gzip.decompress(base64.b64decode(text))) for name, text in found}


def write(db, name, kernels):
    """Each kernel is its name, source, number of compilations, milliseconds a launch, and counters."""
    with db.recorder(name) as run:
        now = 0
        for kernel_name, source, compilations, each, counters in kernels:
            kernel = run.kernel(kernel_name, source=source, compute_fingerprint=source)
            for _ in range(compilations):
                run.compiler_pass(run.compilation(kernel_name, kernel=kernel), "lower", text=TextChange("", source))
            for _ in range(10):
                made = run.launch(kernel, "GPU", now, now := now + each * MS)
                run.counters(made, counters)


@pytest.fixture
def three(db):
    """The first was compiled twice, and so takes up two numbers."""
    kernels = [("one", 2, 1, {"A": 10}), ("two", 0, 2, {"A": 20}), ("three", 1, 7, {"A": 30})]
    write(db, "old", [("E_4", *kernel) for kernel in kernels])
    return db


def followed(cli, command):
    return cli(*shlex.split(command)[1:], "--format", "json")


def test_a_numbered_name_is_the_same_kernel_in_the_table_for_show_and_for_the_report(three, cli):
    assert cli("report", "-o", "report.html", "--kernel", "E_4#4").status == 0
    parts = packed_parts()
    names = sorted(row[0] for row in parts.pop("kernels")["rows"])
    assert names == ["E_4#1", "E_4#3", "E_4#4"]
    assert [str(three.show(name, "source")).strip() for name in names] == ["one", "two", "three"]
    assert [page["source"] for page in parts.values()] == ["three"]
    assert "has only 4" in cli("report", "-o", "report.html", "--kernel", "E_4#5").err


def test_the_command_beside_a_kernels_table_gives_that_kernels_rows(three, cli):
    cli("report", "-o", "report.html", "--kernel", "E_4#3")
    (tables,) = packed_parts(r"kernel_tables-\d+-counters").values()
    assert picked(followed(cli, tables["kernel_counters"]["command"]).rows, "counter", "value") == [("A", 200)]


@pytest.mark.parametrize("phrase", ["{} time", "how long does {} take?"])
def test_a_phrase_takes_a_numbered_name(three, phrase):
    totals = [three.query(phrase.format(f"E_4#{n}")).column("total_ns") for n in (1, 2, 3, 4)]
    assert totals == [[10 * MS], [10 * MS], [20 * MS], [70 * MS]]
    with pytest.raises(NoMatchError, match='"E_4" has only 4 to choose from'):
        three.query(phrase.format("E_4#5"))


def test_a_name_that_ends_in_a_number_of_its_own_comes_first(db):
    write(db, "old", [("k", "one", 0, 1, {}), ("k", "two", 0, 2, {}), ("k#2", "three", 0, 3, {})])
    assert db.query("k#2 time").column("total_ns") == [30 * MS]


def test_a_finding_says_which_one_it_is_about_and_leads_to_it_alone(three, cli):
    (hot,) = three.explain()
    assert hot["subject"] == "E_4" and hot["evidence"].startswith("E_4#4 takes 70.0 ms")
    (summary,) = followed(cli, hot["command"]).rows
    assert [row["dur_ns"] for row in followed(cli, summary["command"]).rows] == [7 * MS] * 10
    assert three.explain("E_4").column("subject") == ["E_4#4", "E_4#3", "E_4#1"]


def test_commands_that_count_otherwise_say_so(three, cli):
    assert 'Elsewhere this is "E_4#4"' in cli("show", "E_4#3").err
    assert 'In run old, "E_4#2" is called "E_4#3"' in cli("diff", "old", "old", "--kernel", "E_4#2").err
    assert "is called" not in cli("diff", "old", "old", "--kernel", "E_4#1").err


def test_against_quotes_each_ones_own_counter_and_leads_to_it(three, cli):
    kernels = [("three", 1, 9, {"A": 60}), ("two", 0, 3, {"A": 20}), ("one", 1, 1, {"A": 900})]
    write(three, "new", [("E_4", *kernel) for kernel in kernels])
    first, second = three.explain(against="old")
    assert picked([first, second], "subject", "cost_ns") == [("E_4#1", 20 * MS), ("E_4#2", 10 * MS)]
    assert "A, from 30 to 60" in first["evidence"] and "counter" not in second["evidence"]
    for row in (first, second, *three.explain("E_4#1", against="old")):
        (opened,) = json.loads(followed(cli, row["command"]).out)["kernels"]
        assert opened["delta_ns"] == row["cost_ns"]
    assert three.explain("E_4#1", against="old").column("cost_ns") == [20 * MS]
    assert cli("diff", "old", "new", "--format", "markdown").out.count("ms longer") == 2


def test_each_kernel_of_a_diff_has_what_opens_it_or_nothing(db):
    write(db, "old", [("E_4_4", "wide", 0, 1, {}), ("r", "one", 0, 1, {})])
    write(
        db,
        "new",
        [("E_4_4", "wide", 0, 1, {}), ("E_4", "new", 0, 2, {}), ("r", "two", 0, 3, {}), ("r", "one", 0, 4, {})],
    )
    rows = db.diff("old", "new").kernels
    assert {row["b_ns"] // MS: row["reference"] for row in rows} == {10: "E_4_4", 20: "E_4", 30: None, 40: "r"}
    for row in rows:
        for kernel in filter(None, (row["reference"], row["b_kernel_id"])):
            assert db.diff("old", "new", kernel=kernel).kernels == [row]


def test_the_hottest_region_is_not_set_against_another_kernels(db):
    with db.recorder("synthetic") as run:
        for source, region, cycles in (("one", "load", 900), ("two", "store", 500)):
            run.regions([Region(region, cycles, run.kernel("add", source=source))])
    rows = db.explain()
    assert rows.column("subject") == ["add#1", "add#2"] and "store" not in rows[0]["evidence"]
