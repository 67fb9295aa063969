"""IR or assembly with the source line of each op or instruction in the margin."""

import re
from pathlib import PurePosixPath

from tracedb.analysis.subject import Subject
from tracedb.formats.python_frames import is_installed
from tracedb.ir.lines import split
from tracedb.ir.source_lines import is_assembly, stacks

_DEBUG_SECTION = re.compile(r"\s*\.section\s+\.debug_")
_DEBUG_LINE = re.compile(r"\s*\.(?:loc|file|cfi_\w+)\b|#loc\d* = |![0-9]+ = |(?:\$L__|\.L)tmp[0-9]+:")
_ALIAS = re.compile(r" loc\(#loc\d*\)$|, !dbg ![0-9]+")


def assembly_of(subject: Subject) -> str | None:
    """The PTX or AMD assembly that the compiler wrote, where one of its last passes has it."""
    if not subject.has_passes:
        return None
    # A disassembly of the binary can follow, which has no lines.
    texts = (subject.history.content(one.output_hash) or "" for one in reversed(subject.history.passes[-3:]))
    text = next(filter(is_assembly, texts), None)
    return text and (with_source_lines(text) or text)


def with_source_lines(text: str) -> str | None:
    """Without the debug information that the margin replaces. None where the text has none."""
    margins = {}
    for n, stack in stacks(text).items():
        # The kernel's own file counts even where it is installed or generated.
        file, line = next(frame for frame in stack if frame.file == stack[-1].file or not is_installed(frame.file))
        margins[n] = f"{PurePosixPath(file).name}:{line}"
    if not margins:
        return None
    width, last, rows = max(map(len, margins.values())), max(margins), []
    for n, code in enumerate(split(text)):
        if n > last and _DEBUG_SECTION.match(code):
            break
        if not _DEBUG_LINE.match(code):
            rows.append(f"{margins.get(n, ''):<{width}}  {_ALIAS.sub('', code).expandtabs(4)}".rstrip() + "\n")
    return "".join(rows)
