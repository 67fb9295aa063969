"""Keeping the source files of a recorded program, from the copies that hook/_tracedb_sources.py saved."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tracedb.store.recorder import Recorder


def saved_sources(folder: Path) -> dict[str, str]:
    """Texts by path, from all the program's processes."""
    import msgspec

    texts: dict[str, str] = {}
    for saved in sorted(folder.glob("*.sources")):
        with suppress(OSError, msgspec.DecodeError):  # a process that was killed while it wrote
            texts = msgspec.json.decode(saved.read_bytes(), type=dict[str, str]) | texts
    return texts


def keep_sources(run: Recorder, texts: Mapping[str, str]) -> None:
    """Only the files in which the run has a line of the user's."""
    for file in sorted({frame.file for frame in run._locations if not frame.installed}) if texts else ():
        # PyTorch's profiler cuts the folders of sys.path off a path.
        known = os.path.normpath(file)
        fitting = [path for path in texts if path == known or path.endswith(os.sep + known)]
        if len(fitting) == 1:
            run.embedded_source(file, texts[fitting[0]])
