"""A synthetic counter collection, saved as spreadsheets and editors save it."""

import csv
import gzip
import io
import random

import pytest

from tests.support import picked
from tracedb import TraceDBError
from tracedb.formats.sheets import find_sheet
from tracedb.formats.source import Source

NAME = "void ns::k<1, 2>(int, float*)"
TABLE = [
    ["Dispatch_Id", "Kernel_Name", "Counter_Name", "Counter_Value", "Start_Timestamp", "End_Timestamp"],
    ["1", NAME, "SQ_LDS_BANK_CONFLICT", "1536.000000", "2072010192658723", "2072010192659724"],
    ["1", NAME, "SQ_LDS_IDX_ACTIVE", "2684354560.000000", "2072010192658723", "2072010192659724"],
    ["1", NAME, "LDSBankConflict", "12.345", "2072010192658723", "2072010192659724"],
]


def saved(delimiter=",", table=TABLE, **changes):
    text = io.StringIO()
    swaps = {"conflicts": "1536.000000", "active": "2684354560.000000", "percent": "12.345", "start": TABLE[1][4]}
    swaps = {swaps[name]: value for name, value in changes.items()}
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([swaps.get(c, c) for c in r] for r in table)
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        saved(),
        saved().replace("\n", "\r\n").encode("utf-8-sig"),
        saved("\t").encode("utf-16"),
        "sep=;\n" + saved(";", conflicts="1536", active="2684354560,000", percent="12,345"),
        saved(";", conflicts="1.536", active="2.684.354.560", percent="12,345"),
        saved(conflicts="1,536", active="2,684,354,560"),
        saved(";", conflicts="1\u202f536", active="2 684 354 560,0", percent="12,345"),
        saved(conflicts="1.53600000e+03"),
        "Counters of the kernel,,,,,\n,,,,,\n" + saved().replace("\n", "\n,,,,,\n\n") + "Total,,,9,,\n",
        saved(table=[[cell.upper().replace("_", " ") for cell in TABLE[0]], *TABLE[1:]]),
        saved(table=[[*row[::-1], ""] for row in TABLE]),
        saved().replace(",1", ",   1").replace(',"', ',   "'),
        saved().removesuffix("\n"),
        saved().replace("SQ_LDS_IDX_ACTIVE", "\x1b[1mSQ_LDS_IDX_ACTIVE\x1b[0m").replace("\n1,", "\n1.0,"),
        saved() + "\ufeff" + saved(),
        saved(table=[*TABLE[:2], TABLE[0], *TABLE[2:]]),
        saved(table=[[*TABLE[0], "Note"], *([*row, "two\nlines"] for row in TABLE[1:])]),
    ],
)
def test_the_numbers_stay_the_same(db, tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    db.ingest("a.csv")
    assert picked(db.query("bank conflicts"), "kernel", "conflicts", "active", "reported_percent") == [
        ("k<1, 2>", 1536, 2684354560, 12.345)
    ]
    assert db.query("launches").column("dur_ns") == [1001]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (saved(start="2.07E+15"), "line 2: 2.07E.15 has lost its last digits"),
        (saved(";", start="2,07201E+15"), "lost its last digits"),
        (saved(active="2.68E+09"), "line 3: 2.68E.09 has lost"),
        (saved(";", conflicts="1.536", active="1", percent="1"), "decimal mark or a thousands separator"),
        (saved(";", conflicts="19,2", active="1", percent="1"), "not a whole number"),
        (saved(start="########"), "not a number"),
        (saved()[:-40], "cut off"),
        (saved()[: saved().rindex("float")], "cut off in the middle of a quoted cell"),
        (saved(table=TABLE[:1]), "no dispatches"),
        (saved().removesuffix("\n") + saved(), "line 4: the row has 11 cells and the header 6"),
        (saved(table=[*TABLE[:2], ["a\nnote"], TABLE[2][:5]]), "line 5: the row has 5 cells"),
    ],
)
def test_what_cannot_be_read_names_its_cause(db, tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(TraceDBError, match=cause):
        db.ingest("a.csv")
    assert not db.path.exists()


def test_timestamps_that_stop_at_fifteen_digits_get_a_warning(db, tmp_path):
    rows = [[str(n), "k", "SQ_WAVES", "1", f"2072010192658{n}20", f"2072010192659{n}70"] for n in range(3)]
    (tmp_path / "a.csv").write_text(saved(table=[TABLE[0], *rows]))
    assert "15 digits" in db.ingest("a.csv").warnings[0]


def test_a_last_cell_that_may_be_cut_is_left_out_and_counted(db, tmp_path):
    (tmp_path / "a.csv").write_text(saved(table=[row[:4] for row in TABLE[:3]]).removesuffix("4560.000000\n"))
    stored = db.ingest("a.csv")
    assert picked(db.query("PMC"), "counter", "value") == [("SQ_LDS_BANK_CONFLICT", 1536)]
    assert stored.skipped == {"last rows that may be cut off in their last cell": 1}
    assert "no line break at its end" in stored.warnings[0]


def test_an_end_time_that_is_cut_is_no_negative_duration(db, tmp_path):
    (tmp_path / "a.csv").write_text(saved()[:-3])
    assert db.ingest("a.csv").skipped == {"last rows that may be cut off in their last cell": 1}
    assert db.query("launches").column("dur_ns") == [1001]


def test_a_count_that_was_printed_with_six_digits_gets_a_warning(db, tmp_path):
    (tmp_path / "a.csv").write_text(saved(active="2.68435e+09"))
    assert "such as 2.68435e+09" in db.ingest("a.csv").warnings[0]
    assert db.query("bank conflicts")[0]["active"] == 2_684_350_000


def test_counts_keep_all_64_bits(db, tmp_path):
    (tmp_path / "a.csv").write_text(saved(conflicts=f"{2**63 - 1}.0", active=str(2**64 - 1)))
    assert db.ingest("a.csv").skipped == {"numbers beyond 64 bits, stored as NULL": 1}
    assert db.query("PMC").column("value") == [2**63 - 1, None]


@pytest.mark.parametrize(("start", "length"), [(1_700_000_000_000_000_001, 1001), (2**64 - 1002, None)])
def test_times_keep_all_64_bits(db, tmp_path, start, length):
    (tmp_path / "a.csv").write_text(saved(start=str(start)).replace(TABLE[1][5], str(start + 1001)))
    db.ingest("a.csv")
    assert db.query("launches").column("dur_ns") == [length]


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_share_a_long_start_are_split_as_any_others(tmp_path, seed):
    chance, table = random.Random(seed), [["id", "name", "rest"]]
    # The later ones end a long start inside its cell, or break the row.
    pieces = ["", " ", "a", "1,5", '"', "x" * 120, 'a "b", c', "\n"][: 5 + seed]
    for n in range(30):
        start = [str(n), "k<1, 2>" * 20 + chance.choice(pieces)]
        table += [[*start, *chance.choices(pieces, k=chance.randrange(4))] for _ in range(5)]
    (tmp_path / "a.csv").write_text(text := saved(table=table))
    sheet = find_sheet(Source(tmp_path / "a.csv"), "name", lambda keys: keys[0] == "id")
    rows = [row for block in sheet.blocks() for row in block.rows]
    assert rows == list(csv.reader(io.StringIO(text), skipinitialspace=True))


def test_a_quoted_line_break_can_lie_between_two_pieces_of_the_file(db, tmp_path):
    note = "x" * 700_000 + "\n" + "y" * 700_000
    table = [[*TABLE[0], "Note"], [*TABLE[1], note], [*TABLE[2], ""]]
    (tmp_path / "a.csv").write_text(saved(table=table))
    db.ingest("a.csv")
    assert picked(db.query("bank conflicts"), "conflicts", "active") == [(1536, 2684354560)]


@pytest.mark.parametrize(
    ("before", "filler", "size", "cause"),
    [
        ("", ",", 34 * 2**20, "a line of over 32 MiB"),
        ("", ",", 2**22, "over 100,000 cells"),
        ("", ",", 200_000, "over 100,000 cells"),
        ("1,", "x", 17 * 2**20, "a cell of over 16 MiB"),
        ('1,"', "x" * 1023 + "\n", 2**12, "line 5: a quote is not closed within 2 MiB"),
        ("1,k,SQ_", "X", 2**20, "name .* over 1 MiB"),
    ],
    ids=["line", "commas", "columns", "cell", "quote", "name"],
)
def test_what_is_past_a_limit_is_refused(db, tmp_path, before, filler, size, cause):
    text = saved() + before + filler * size + ",1,1,2\n"
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode(), 1))
    with pytest.raises(TraceDBError, match=cause):
        db.ingest("a.csv.gz")
