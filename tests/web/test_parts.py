"""Each part can be asked for alone, as a server would."""

from contextlib import closing

import pytest

from tracedb.query.catalogue import Catalogue
from tracedb.query.sqlite_engine import SQLiteEngine
from tracedb.store import file
from tracedb.store.runs import find_run
from tracedb.web.parts.kernel import kernel_page
from tracedb.web.parts.memory import memory
from tracedb.web.parts.passes import compilation
from tracedb.web.parts.reader import Reader


@pytest.fixture
def reader(known):
    with closing(file.open_for_reading(known.path)) as connection:
        engine, run = SQLiteEngine(connection, Catalogue(built_in_only=True)), find_run(connection, "latest")
        yield lambda *between: Reader(known.path, engine, run, between)


def test_a_kernels_page_needs_only_its_id(known, reader):
    kernel_id = known.query("matmul_a kernels")[0]["kernel_id"]
    page = kernel_page(reader(), kernel_id, most_launches=1, most_waves=9, most_issues=9, may_disassemble=False)
    assert page["source"] == "void matmul_a() {}"
    assert ([launch["n"] for launch in page["launches"]], page["more_launches"]) == ([1], 1)
    assert page["launches"][0]["metrics"]["rows"] == [("occupancy", 62.5, "%")]


def test_a_compilation_needs_only_its_id_and_says_when_it_is_cut_short(known, reader):
    row = known.query("compilations")[0]
    whole, cut = (compilation(reader(), row["compilation_id"], most_work=work, most_rewrites=1) for work in (9999, 0))
    assert len(whole["passes"]) == len(cut["passes"]) == row["passes"]
    assert (whole["complete"], cut["complete"], cut["listings"]) == (True, False, [])


def test_memory_over_time_has_each_change(reader):
    assert [[10, 100], [20, 400], [200, 350], [600, 250]] in [one["points"] for one in memory(reader())["over_time"]]
