"""MLIR's locations: `loc(#loc7)` after an op, and the table of `#loc7 = loc(...)` lines that each dump numbers anew."""

import re

DEFINITION = re.compile(r"^(#[\w$.]+) = (loc\(.*)\n?", re.MULTILINE)
ALIAS_USE = re.compile(r"[#!][\w$.]+")
_SHORT = re.compile(r' loc\((?:#\w+|unknown|"[^"\\\n]*"(?::\d+:\d+|\(#\w+\)))\)')
_PART = re.compile(r' loc\(|"(?:[^"\\\n]|\\.)*+"?|[()\n]')


def without_locations(text: str) -> str:
    """The text without its table, and without the location after each op and argument."""
    if " loc(" not in text:
        return text
    text = _SHORT.sub("", DEFINITION.sub("", text))
    if " loc(" not in text:
        return text
    kept, position, depth = [], 0, 0
    for part in _PART.finditer(text):
        if part[0] == " loc(" and not depth:
            kept.append(text[position : part.start()])
            depth, position = 1, part.end()
        elif depth and part[0] == "\n":  # its brackets do not match
            depth, position = 0, part.start()
        elif depth:
            depth += {"(": 1, " loc(": 1, ")": -1}.get(part[0], 0)
            position = part.end()
    return "".join(kept) + text[position:]


def location_table(text: str) -> dict[str, str]:
    """Each alias that a text defines for a location, such as `#loc7`, with its value. A value can use earlier ones."""
    return dict(DEFINITION.findall(text)) if " = loc(" in text else {}


def with_stable_locations(text: str) -> str:
    """The text with a digest of each location in place of its alias, so that their numbering does not matter."""
    import hashlib  # it loads OpenSSL, and only recorders come here

    digests: dict[str, str] = {}

    def replaced(part: str) -> str:
        return ALIAS_USE.sub(lambda use: digests.get(use[0], use[0]), part)

    for alias, value in location_table(text).items():
        digests[alias] = hashlib.sha256(replaced(value).encode(errors="replace")).hexdigest()[:16]
    return replaced(DEFINITION.sub("", text)) if digests else text
