import base64
import gzip
import json
import re
from pathlib import Path

from tracedb import TextChange


def packed_parts():
    found = re.findall(r'id="part-(kernels|kernel-\d+)">([^<]*)', Path("report.html").read_text())
    return {name: json.loads(gzip.decompress(base64.b64decode(text))) for name, text in found}


def test_a_numbered_name_is_the_same_kernel_in_the_table_for_show_and_for_the_report(db, cli):
    with db.recorder("synthetic") as run:
        for source, compilations in (("one", 2), ("two", 0), ("three", 1)):
            kernel = run.kernel("E_4", source=source)
            for _ in range(compilations):
                run.compiler_pass(run.compilation("E_4", kernel=kernel), "lower", text=TextChange("", source))
    assert cli("report", "-o", "report.html", "--kernel", "E_4#4").status == 0
    parts = packed_parts()
    names = [row[0] for row in parts.pop("kernels")["rows"]]
    assert names == ["E_4#1", "E_4#3", "E_4#4"]
    assert [str(db.show(name, "source")).strip() for name in names] == ["one", "two", "three"]
    assert [page["source"] for page in parts.values()] == ["three"]
    assert "has only 4" in cli("report", "-o", "report.html", "--kernel", "E_4#5").err
