"""Ingests a synthetic TT-NN memory report with ten million rows of buffers. The vendor's viewer cannot open such."""

from scripts.benchmarks.measure import TRACEDB, Row, Setting, ingest_cost, measure, typical
from scripts.synthetic.ttnn import write_model

BUFFER_ROWS = 10_000_000


def rows(setting: Setting) -> list[Row]:
    scratch, rounds = setting.scratch, setting.rounds
    report, db = write_model(scratch / "synthetic" / "db.sqlite", BUFFER_ROWS), scratch / "bench.db"
    cost = ingest_cost([report], db, rounds)
    ours, theirs = db.stat().st_size / 1e6, report.stat().st_size / 1e6
    question = typical(
        [measure([TRACEDB, "query", f"L1 op:{BUFFER_ROWS // 2000}", f"--db={db}"]) for _ in range(rounds)]
    )
    return [
        Row(f"ingest {BUFFER_ROWS:,} buffer rows (synthetic)", str(cost), "", "", "500 MB", cost.peak_mb < 500),
        Row("size", f"{ours:.1f} MB", f"{theirs:.0f} MB", f"1/{theirs / ours:.0f}", "1/10", theirs >= 10 * ours),
        Row("one operation's L1", str(question), "", "", "", None),
    ]
