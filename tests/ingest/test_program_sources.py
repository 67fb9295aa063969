import sys
from pathlib import Path

import pytest

from tests.support import rows, tinygrad_environment

pytestmark = pytest.mark.full

FILES = {
    "layer.py": "# café\ndef twice(x):\n    return x * 2\n",
    "edited.py": "def thrice(x):\n    return x * 3\n",
    "settings.py": "PASSWORD = 'in no stack'\n",
    "program.py": (
        "from tinygrad import Tensor\nimport edited, layer, settings\n"
        "(edited.thrice(layer.twice(Tensor([1.0, 2.0]))) + 1).realize()\n"
        "open('edited.py', 'w').write('# changed while the program ran')\n"
    ),
}


def test_record_keeps_the_files_that_have_lines_in_the_run_as_they_ran(db, monkeypatch):
    for name, value in tinygrad_environment().items():
        monkeypatch.setenv(name, value)
    for name, text in FILES.items():
        Path(name).write_text(text, encoding="utf-8")
    assert db.record([sys.executable, "program.py"]).exit_status == 0
    assert "edited.py" in {Path(file).name for file in db.query("lines").column("file") if file}
    kept = rows(db, "SELECT file, text FROM embedded_source JOIN content ON hash = text_hash")
    assert {Path(file).name: text for file, text in kept} == {name: FILES[name] for name in ("layer.py", "program.py")}
