"""The source line behind each line of MLIR, LLVM IR, PTX or AMD assembly, from the text's own debug information."""

import re
from collections import Counter
from pathlib import PurePosixPath
from typing import NamedTuple

from tracedb.ir.lines import split
from tracedb.ir.locations import location_table

_STRING = r'"((?:[^"\\\n]|\\.)*+)"'
_NUMBER = r"([0-9]{1,9})"
_DEEPEST = 64
_ASSEMBLY = re.compile(r"^\s?\.(?:target sm_|amdgcn_target )", re.MULTILINE)
_MLIR_PART = re.compile(rf"{_STRING}(?::{_NUMBER})?|(#loc\w*+)")
_FILE = re.compile(rf"^[ \t]*+\.file\s+{_NUMBER} {_STRING}(?: {_STRING})?", re.MULTILINE)
_LOC = re.compile(rf"\s*\.loc\s+{_NUMBER} {_NUMBER} {_NUMBER}")
_INLINED_AT = re.compile(rf"inlined_at {_NUMBER} {_NUMBER} {_NUMBER}")
_INLINE_BLOCK = re.compile(r"\s*(?:(// begin inline asm|;;#ASMSTART)|// end inline asm|;;#ASMEND)")
_CALLER = re.compile(rf"@\[ ([^:\n@]++):{_NUMBER}")
_INSTRUCTION = re.compile(r"\s*+(?:@!?%?\w++ )?[a-z][\w.]*+(?:[\s;]|::|$)")
_FUNCTION_END = re.compile(r"(?:\$L__|\.L)func_end")
_METADATA = re.compile(r"^(![0-9]++) = (?:distinct )?!DI\w++\((.*)\)$", re.MULTILINE)
_FIELD = re.compile(rf"\b(line|scope|inlinedAt|file|filename|directory): (?:{_STRING}|(!?[0-9]{{1,9}}))")
_COMMENT = re.compile(r"\s(?://|;) .*")
_DEBUG_DEFINITION = re.compile(r"^(?:#di_\w++|![0-9]++|!llvm\.ident) = .*\n|(?<= !)[0-9]++", re.MULTILINE)
_DEBUG_USE = re.compile(r"!dbg (![0-9]+)")


class SourceLine(NamedTuple):
    file: str
    line: int


# A line, and then the calls through which it was inlined.
Stack = tuple[SourceLine, ...]


def is_assembly(text: str) -> bool:
    return bool(_ASSEMBLY.search(text, 0, 2000))


def is_instruction(line: str) -> bool:
    return bool(_INSTRUCTION.match(line))


def without_debug_information(text: str) -> str:
    """What stays the same when the source file moves, or its lines shift. MLIR's `loc` is left as it is."""
    if is_assembly(text):
        return "\n".join(_COMMENT.sub("", line) for line in split(text) if is_instruction(line))
    return _DEBUG_DEFINITION.sub("", text)


def stacks(text: str) -> dict[int, Stack]:
    """By position among the text's lines. Those whose source is not known are left out."""
    read = _in_assembly if is_assembly(text) else _in_llvm if "!DILocation(" in text else _in_mlir
    return {n: stack for n, stack in read(text).items() if stack}


def _in_mlir(text: str) -> dict[int, Stack]:
    known: dict[str, Stack] = {}

    def resolved(location: str) -> Stack:
        parts = [
            known.get(alias, ()) if alias else (SourceLine(_unescaped(file, 16), int(line)),)
            for file, line, alias in _MLIR_PART.findall(location)
            if alias or (line and int(line))
        ]
        # The parts of a fused location are alternatives, and not calls.
        if location.startswith("loc(fused"):
            return next(filter(None, parts), ())
        return tuple(line for part in parts[:_DEEPEST] for line in part)[:_DEEPEST]

    for alias, value in location_table(text).items():
        known[alias] = resolved(value)
    found: dict[int, Stack] = {}
    opened: dict[int, int] = {}
    for n, line in enumerate(split(text)):
        indent = len(line) - len(code := line.lstrip())
        if code.endswith("{") and not code.startswith("}"):
            opened[indent] = n
        elif code.endswith(")") and not code.startswith("#") and (at := code.rfind(" loc(")) >= 0:
            # An op with a region has its location after the region.
            found[opened.pop(indent, n) if code.startswith("}") else n] = resolved(code[at + 1 :])
    return found


def _in_assembly(text: str) -> dict[int, Stack]:
    files = {
        number: str(PurePosixPath(_unescaped(first, 8), _unescaped(second, 8)))
        for number, first, second in _FILE.findall(text)
    }
    paths = Counter(PurePosixPath(file).name for file in set(files.values()))
    in_full = {name: file for file in files.values() if paths[name := PurePosixPath(file).name] == 1}
    found: dict[int, Stack] = {}
    earlier: dict[tuple[str, ...], Stack] = {}
    stack: Stack = ()
    in_block = is_placed = False
    for n, line in enumerate(split(text)):
        if edge := _INLINE_BLOCK.match(line):
            in_block, is_placed = bool(edge[1]), False
        # LLVM counts the lines of inline assembly as if they followed the first in the source file.
        elif (place := _LOC.match(line)) and not (in_block and is_placed):
            # AMD's assembly names the callers in a comment, without their folders. PTX points to an earlier place.
            callers = tuple(SourceLine(in_full.get(file, file), int(at)) for file, at in _CALLER.findall(line))
            if not callers and (call := _INLINED_AT.search(line)):
                callers = earlier.get(call.groups()) or _placed(files, call)
            stack = earlier[place.groups()] = (*_placed(files, place), *callers)[:_DEEPEST]
            is_placed = True
        elif _FUNCTION_END.match(line):
            stack = ()
        elif is_instruction(line):
            found[n], is_placed = stack, True
    return found


def _placed(files: dict[str, str], place: re.Match[str]) -> Stack:
    """Line 0 is for code that the compiler made up or merged."""
    return (SourceLine(files[place[1]], int(place[2])),) if place[1] in files and int(place[2]) else ()


def _in_llvm(text: str) -> dict[int, Stack]:
    nodes = {
        name: {key: string or value for key, string, value in _FIELD.findall(fields)}
        for name, fields in _METADATA.findall(text)
    }

    def resolved(name: str) -> Stack:
        stack = []
        for _ in range(_DEEPEST):
            if not (node := nodes.get(name)):
                break
            file = nodes.get(nodes.get(node.get("scope", ""), {}).get("file", ""), {})
            if "filename" in file and (line := node.get("line", "")).isdecimal() and len(line) < 10 and int(line):
                path = PurePosixPath(*(_unescaped(file.get(key, ""), 16) for key in ("directory", "filename")))
                stack.append(SourceLine(str(path), int(line)))
            name = node.get("inlinedAt", "")
        return tuple(stack)

    uses = {n: use[1] for n, line in enumerate(split(text)) if line[:1] == " " and (use := _DEBUG_USE.search(line))}
    known = {name: resolved(name) for name in set(uses.values())}
    return {n: known[name] for n, name in uses.items()}


def _unescaped(string: str, base: int) -> str:
    """Compilers write bytes outside ASCII as two hexadecimal digits, and assemblers as three octal ones."""
    if "\\" not in string:
        return string
    escape = rb"\\(?:([0-9A-Fa-f]{2})|(.))" if base == 16 else rb"\\(?:([0-3][0-7]{2})|(.))"
    plain = re.sub(escape, lambda found: found[2] or bytes([int(found[1], base)]), string.encode(errors="replace"))
    return plain.decode(errors="backslashreplace")
