"""Splitting a log into its dumps, without holding more than one."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from tracedb.errors import TraceDBError
from tracedb.formats.limits import LONGEST_NAME, too_long
from tracedb.formats.source import Source
from tracedb.text import without_colours

When = Literal["start", "before", "after", "unchanged", "deleted", "failed", "left out"]

MODULE = "[module]"  # the unit of a pass that ran on a whole module

_CANDIDATE = re.compile(r"IR (?:Dump|Pass|Deleted) ")
_MLIR = re.compile(r"// (?:-----//|\*\*\*) IR Dump (Before|After) ")
_MLIR_UNIT = re.compile(r" \('([^']*)' operation(?:: @(.*))?\)")
_MLIR_FLAG = re.compile(r"(.*): ([\w-]+)")
_LLVM = re.compile(r"\*\*\* IR (Dump At Start|Dump Before|Dump After|Deleted After|Pass):? ?")
_CLEAN_END = re.compile(r"(?://----- //|\*\*\*:?(?: \(.*\))?)\s*\Z")
_TIMING_REPORT = re.compile(r" \.\.\. Execution time report \.\.\.\n===-")
_LONG_SYMBOL = re.compile(rf'@(?:[-\w$.]{{{LONGEST_NAME + 1}}}|"[^"\n]{{{LONGEST_NAME + 1}}})')
_LLVM_WHEN: dict[str, When] = {
    "Dump At Start": "start",
    "Dump Before": "before",
    "Dump After": "after",
    "Deleted After": "deleted",
    "Pass": "left out",
}
_LLVM_ENDINGS: dict[str, When] = {
    " omitted because no change": "unchanged",
    " filtered out": "left out",
    " ignored": "left out",
    " (invalidated)": "deleted",
    " invalidated": "deleted",
}
_OLD_PASS_MANAGER = re.compile(r".*(?<! on) \([\w-]+\)")
# A CI service puts the time before every line.
_TIME = re.compile(r"^\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]? ", re.MULTILINE)
# A profiler prints its table of launches after all that the program printed.
_END_OF_LOG = re.compile(r"^\W?ID\W{1,3}Process ID\W", re.MULTILINE)
_LARGEST_DUMP = 2**30


class Banner(NamedTuple):
    """The line that announces a dump. `unit` is what it says the pass ran on, if it says so."""

    language: str
    when: When
    name: str
    unit: str | None = None
    options: str | None = None
    dur_ns: int | None = None  # from a timing report

    @property
    def title(self) -> str:
        """The pass's name without its flag, as a timing report has it."""
        return self.name.rpartition(" (")[0] or self.name


class Dump(NamedTuple):
    banner: Banner
    body: str
    source: Source
    may_be_cut: bool = False
    after_gap: bool = False  # the IR may have changed since the last dump, and not by this pass
    folders: tuple[str, ...] = ()  # in a tree of dumps, those from the outermost op's down to this one's


def has_dumps(source: Source, language: str) -> bool:
    """A build log can say a lot before its first dump, so a file that the user named is searched to its end."""
    if not (head := source.head_text):
        return False
    texts: Iterable[str] = [head]
    if source.named and not head.startswith(("{", "<")):
        texts = islice(texts_of(source), 1 if _END_OF_LOG.search(head) else None)
    # A program that merely mentions a banner goes on after it.
    return any(
        (language == "mlir" and _TIMING_REPORT.search(text))
        or any(
            banner.language == language and _CLEAN_END.search(text, max(start, end - 2000), end)
            for start, end, banner in banners_in(text, source)
        )
        for text in texts
    )


def only_dumps_before(sources: Iterable[Source], language: str) -> bool:
    """Triton prints each pass's input and never its output."""
    banners = (banner for source in sources for text in texts_of(source) for *_, banner in banners_in(text, source))
    return not any(banner.language == language and banner.when in ("after", "unchanged") for banner in banners)


def read_dumps(source: Source) -> Iterator[Dump]:
    banner: Banner | None = None
    pieces: list[str] = []
    for text in texts_of(source):
        # Only a long line makes a piece this large. It is checked before anything copies it.
        if len(text) > 4 * LONGEST_NAME and _LONG_SYMBOL.search(text):
            raise too_long(source.path, "a name", LONGEST_NAME)
        position = 0
        for start, end, following in banners_in(text, source):
            if banner:
                yield Dump(banner, "".join([*pieces, text[position:start]]), source)
            banner, pieces, position = following, [], end
        if banner:
            pieces.append(text[position:])
            if sum(map(len, pieces)) > _LARGEST_DUMP:
                raise TraceDBError(f"{source.path} has a dump of over 1 GiB. Dump fewer functions at a time.")
    if banner:
        yield Dump(banner, "".join(pieces), source, may_be_cut=True)


def texts_of(source: Source) -> Iterator[str]:
    for text in source.texts(allow_cut=True):
        text = without_colours(_TIME.sub("", text) if _TIME.match(text) else text).replace("\xa0", " ")
        # Terminals and web pages pad the lines that are copied from them.
        yield "\n".join(map(str.rstrip, text.split("\n"))) if " \n" in text or "\t\n" in text else text


def banners_in(text: str, source: Source) -> Iterator[tuple[int, int, Banner]]:
    """Each banner with the start and the end of its line."""
    end = 0
    while found := _CANDIDATE.search(text, end):
        start = text.rfind("\n", 0, found.start()) + 1
        end = text.find("\n", found.end()) + 1 or len(text)
        # Another program's output can come before or after a banner, on its line.
        opening = _MLIR.search(text, start, end) or _LLVM.search(text, start, end)
        if not opening:
            continue
        if end - opening.end() > LONGEST_NAME:
            raise too_long(source.path, "a pass name", LONGEST_NAME)
        read = _mlir_banner if opening.re is _MLIR else _llvm_banner
        if banner := read(opening[1], text[opening.end() : end].rstrip()):
            yield start, end, banner


def _mlir_banner(said: str, rest: str) -> Banner | None:
    """`rest` is such as `CSE (cse) //----- //`, or `CSEPass: cse{a=1} ('tt.func' operation: @f) //----- //`."""
    if not (ending := next((mark for mark in (" //----- //", " ***") if mark in rest), None)):
        return None
    name, unit = rest.rpartition(ending)[0], None
    if (at := name.rfind(" ('")) >= 0 and (named := _MLIR_UNIT.fullmatch(name, at)):
        name = name[:at]
        unit = (named[2] or "").strip('"') if named[1].endswith("func") else MODULE
    name, failed = re.subn(r" Failed\b", "", name)
    # A pass that is not registered has no flag.
    name = name.partition(": unknown<")[0]
    title, _, options = name.removesuffix("}").partition("{")
    if flagged := _MLIR_FLAG.fullmatch(title):
        name = f"{flagged[1]} ({flagged[2]})"
    when: When = "failed" if failed else "before" if said == "Before" else "after"
    options = " ".join(options.split()) if flagged else ""
    return Banner("mlir", when, name.replace("(anonymous namespace)::", ""), unit, options or None)


def _llvm_banner(said: str, rest: str) -> Banner | None:
    """`rest` is such as `GVNPass on main ***`, or `Machine CSE (machine-cse) ***:`."""
    name, stars, trailer = rest.rpartition("***")
    if not stars:
        return None
    # -print-after-pass-number puts the number before the name.
    name, when = re.sub(r"\A\d+-", "", name.rstrip()), _LLVM_WHEN[said]
    if ending := next(filter(name.endswith, _LLVM_ENDINGS), None):
        name, when = name.removesuffix(ending), _LLVM_ENDINGS[ending]
    if name.startswith("PassManager<") or "PassAdaptor" in name:
        when = "left out"
    if " on " in name and not _OLD_PASS_MANAGER.fullmatch(name):
        name, _, unit = name.rpartition(" on ")
        return Banner("llvm", when, name, unit)
    # With -print-module-scope, the old pass manager names its function after the banner.
    named = re.match(r":? \(function: (.*)\)", trailer)
    return Banner("llvm", when, name, named[1] if named else None)
