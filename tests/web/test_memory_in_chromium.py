import re
import shlex

import pytest

from tests.support import DATA, required

pytestmark = pytest.mark.full


def test_a_tinygrad_run_has_the_numbers_of_the_command_line(small, report, cli):
    report.write()
    assert report.texts("header nav a") == ["overview", "timeline", "kernels", "passes", "memory"]
    assert "emulated" in report.texts(".caveat")[0]
    assert report.texts(".figure[data-column=launches] b") == [str(len(small.query("launches")))]
    assert report.check_tables() >= 5
    for finding in report.page.locator(".finding").all():
        words = shlex.split(finding.locator(".command").text_content())[1:]
        assert cli(*words).status == 0
    assert report.texts(".finding a p") == small.explain().column("evidence")
    assert report.click("header a:text('memory')").check_tables() == 2


def test_a_ttnn_report_leads_from_its_error_to_its_memory(db, report):
    db.ingest(required(DATA / "ttnn" / "reports" / "conv_attn_n150_unversioned"))
    report.write().click(".finding:has-text('Failed operation') a")
    assert report.texts("h1") == ["58 ttnn.repeat"]
    assert "1,371,008 B per bank are free, and the largest free block is 1,366,912 B." in report.texts(".note")
    assert report.check_tables() == 4
    report.click(".tabs a:text('flow')").click(".node:has-text('54 ttnn.add')")
    assert report.texts("h1") == ["54 ttnn.add"]
    assert report.click(".tabs a:text('tensors')").check_tables() == 1
    assert report.click(".tabs a:text('use')").check_tables() == 3

    bars = report.page.locator(".plot").first.locator(".trace").first.locator(".point")
    tallest = max((bar.bounding_box() for bar in bars.all()), key=lambda box: box["height"])
    report.page.mouse.click(tallest["x"] + tallest["width"] / 2, tallest["y"] + 10, delay=50)
    report.page.wait_for_url(re.compile("tab=details"))
    assert report.drawn().texts("h1") == ["10 ttnn.layer_norm"]
