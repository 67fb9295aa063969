"""Following a log from dump to dump: where its modules begin, and where it breaks off."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from tracedb.formats.ir_text import CUT_OFF
from tracedb.formats.limits import LONGEST_NAME, too_long
from tracedb.formats.source import Source, stem
from tracedb.recorders.dumps import folders, llvm_diffs
from tracedb.recorders.dumps.inputs_only import InputsOnly
from tracedb.recorders.dumps.kernels import Kernels
from tracedb.recorders.dumps.log import MODULE, Banner, Dump, only_dumps_before, read_dumps
from tracedb.recorders.dumps.module import Module
from tracedb.recorders.dumps.symbols import Ambiguous
from tracedb.recorders.dumps.syntax import Parsed, Syntax, name_of
from tracedb.recorders.protocol import Options
from tracedb.store.recorder import Recorder

_ERROR = re.compile(r"^.*\berror: .*(?:\n.*\n *\^.*)?", re.MULTILINE)
_CUT_BANNER = re.compile(r"[;#] \*|\*\*\*|// -")


def follow(
    sources: Sequence[Source],
    run: Recorder,
    options: Options,
    syntax: Syntax,
    prepared: Callable[[Iterable[Dump]], Iterable[Dump]] = iter,
) -> None:
    kernels = Kernels(run, syntax.language)
    for name, files, dumps in _logs(sources, run, syntax.language):
        log = _Log(name, only_dumps_before(files, syntax.language), run, syntax, kernels)
        for n, dump in enumerate(prepared(dumps)):
            if not n % 256:
                options.progress(f"reading {name}: {n:,} dumps")
            log.take(dump)
        log.end_module()
        kernels.end_log()
        for source in files:
            if source.cut_off:
                _report_cut(source, run)


def _logs(
    sources: Sequence[Source], run: Recorder, language: str
) -> Iterator[tuple[str, list[Source], Iterable[Dump]]]:
    """The name, files and dumps of each log. The files that one compilation wrote into a folder count as a log."""
    in_folders = {source: file for source in sources if (file := folders.dump_file(source))}
    compilations = folders.compilations(in_folders.values())
    logs = [source for source in sources if source not in in_folders]
    if len(logs) > 1:
        logs = list({source.digest: source for source in reversed(logs)}.values())[::-1]
        run.skip("files that repeat another", len(sources) - len(in_folders) - len(logs))
    for files in compilations:
        # LLVM's code generator prints to stderr even when the passes before it write to a folder.
        rest = [logs.pop()] if language == "llvm" and len(compilations) == len(logs) == 1 else []
        dumps = chain(folders.read_files(files), *map(read_dumps, rest))
        yield stem(files[0].root), [*(file.source for file in files), *rest], dumps
    for source in logs:
        yield stem(source.path), [source], read_dumps(source)


def _report_cut(source: Source, run: Recorder) -> None:
    run.facts.partial = True
    run.warn(CUT_OFF.format(path=source.path))


class _Log:
    def __init__(self, name: str, only_before: bool, run: Recorder, syntax: Syntax, kernels: Kernels) -> None:
        self._name, self._only_before = name, only_before
        self._run, self._syntax, self._kernels = run, syntax, kernels
        self._only_changes = False
        self._previous_body = ""
        self._last_parsed: tuple[object, Parsed | None] = None, None
        self._start_module()

    def take(self, dump: Dump) -> None:
        banner, previous_body, self._previous_body = dump.banner, self._previous_body, dump.body
        if banner.language != self._syntax.language:
            self.end_module()
        self._kernels.see(dump)
        if banner.language != self._syntax.language:
            return
        if dump.may_be_cut:
            dump = self._without_cut_banner(dump)
        if dump.after_gap:
            self._module.note_gap()
            self._inputs.end()
        if banner.language == "llvm" and banner.when == "after" and llvm_diffs.is_diff(dump.body):
            self._take_diff(dump)
            return
        has_ir = banner.when in ("start", "before", "after", "failed")
        parsed = self._parse(dump) if has_ir else None
        if dump.may_be_cut and has_ir and not _is_whole(dump, parsed):
            _report_cut(dump.source, self._run)
            self._module.note_gap()
            return
        if banner.when == "left out":
            self._run.skip("banners of pass managers and of passes that were filtered out")
            return
        if has_ir and not (parsed and parsed.text):
            self._run.skip("dumps with no function body in them, or that other output broke")
            parsed = None
        try:
            banner, parsed = self._place(dump, parsed)
        except Ambiguous as ambiguous:
            self._leave_out(ambiguous.name, parsed)
            return
        self._only_changes |= banner.when in ("start", "unchanged")

        if banner.when in ("start", "before"):
            self._inputs.take(banner, parsed, waits=self._only_before and banner.when == "before")
        elif banner.when == "failed":
            self._run.facts.partial = True
            error = "\n".join(_ERROR.findall(previous_body) or _ERROR.findall(dump.body)) or "the pass failed"
            self._inputs.take_failure(banner, parsed, error)
        else:
            said = {"unchanged": False, "deleted": True}.get(banner.when, self._only_changes or None)
            self._module.add(banner, parsed, said)

    def end_module(self) -> None:
        self._inputs.end()
        for function in self._module.functions.values():
            function.finish()
        self._kernels.end_module()
        self._start_module()

    def _start_module(self) -> None:
        self._module = Module(self._run, self._syntax, self._name, self._kernels)
        self._inputs = InputsOnly(self._module)

    def _parse(self, dump: Dump) -> Parsed | None:
        """Most passes change nothing, so that a dump often repeats the last."""
        key = dump.body, dump.banner.unit is None
        if key != self._last_parsed[0]:
            parsed = self._syntax.parse(dump.body, dump.banner)
            if parsed and max(map(len, [parsed.module or "", *parsed.functions])) > LONGEST_NAME:
                raise too_long(dump.source.path, "a name", LONGEST_NAME)
            self._last_parsed = key, parsed
        return self._last_parsed[1]

    def _place(self, dump: Dump, parsed: Parsed | None) -> tuple[Banner, Parsed | None]:
        """Start another module if the dump is of one, and find the dump's functions in the module."""
        banner = dump.banner
        if parsed and parsed.scope == "module" and banner.unit is None:
            is_nested = len(dump.folders) > 1 if dump.folders else self._module.symbols.is_nested_module(parsed)
            parsed = parsed._replace(scope="functions") if is_nested else parsed
        if parsed and parsed.scope == "module":
            parsed = self._module.as_one_kernel(parsed)
        if banner.when == "start" or (parsed and self._module.is_another(banner, parsed)):
            self.end_module()
        return self._module.symbols.place(dump, parsed) if parsed else (banner, None)

    def _leave_out(self, name: str, parsed: Parsed | None) -> None:
        self._inputs.end()
        beside = parsed.functions if parsed and parsed.scope == "functions" else ()
        self._module.note_gap(set(map(name_of, beside)) - {name})
        self._run.skip("dumps that do not show which of several functions of one name they are of")
        self._run.warn(
            f"several functions are called {name}, and some dumps fit more than one. "
            "Add --mlir-print-ir-before-all and --mlir-disable-threading to tell them apart."
        )

    def _take_diff(self, dump: Dump) -> None:
        """A diff holds both the pass's input and its output."""
        banner, module = dump.banner, self._module
        if "# Machine code for function " in dump.body:
            before, after = (self._syntax.parse(llvm_diffs.side(dump.body, mark), banner) for mark in "-+")
            # Instruction selection starts from empty machine code, and its real input is the IR.
            before = before if before and "bb." in before.text else None
            whole = bool(after and after.whole)
        else:
            whole = not dump.may_be_cut or llvm_diffs.is_whole(dump.body)
            before, after = self._sides(dump) if whole else (None, None)
        if dump.may_be_cut and not whole:
            _report_cut(dump.source, self._run)
            return
        if before:
            module.see(banner, before)
        module.add(banner, after if whole else None, True)

    def _sides(self, dump: Dump) -> tuple[Parsed | None, Parsed | None]:
        known = self._module.texts()
        if llvm_diffs.is_of_module(dump.body):
            before, after, unnamed = llvm_diffs.of_module(dump.body, known)
        elif name := self._module.function_named_by(dump.banner):
            before, after, unnamed = llvm_diffs.of_function(dump.body, name, known)
        else:
            return None, None
        self._run.skip("diffs of functions that the log does not name", unnamed)
        if dump.banner.unit == MODULE and before:
            return self._module.with_functions(before), self._module.with_functions(after)
        changed = [name for name in before if before[name] != after.get(name)]
        old, new = ({name: side.get(name, "") for name in changed} for side in (before, after))
        if not changed:
            return None, None
        return Parsed("functions", "\n".join(old.values()), old), Parsed("functions", "\n".join(new.values()), new)

    def _without_cut_banner(self, dump: Dump) -> Dump:
        """Drop a last line that is the start of a banner. Put back a last newline that an editor has taken."""
        whole_lines, newline, rest = dump.body.rpartition("\n")
        if _CUT_BANNER.match(rest):
            _report_cut(dump.source, self._run)
            return dump._replace(body=whole_lines + newline)
        return dump._replace(body=dump.body + "\n") if rest.endswith("}") else dump


def _is_whole(dump: Dump, parsed: Parsed | None) -> bool:
    if not parsed:
        return dump.body.endswith("\n") and bool(dump.body.strip())
    # LLVM's modules and loops have no closing mark, so the last one of a file that is known to be cut is not trusted.
    is_open_ended = dump.banner.language == "llvm" and parsed.scope != "functions"
    return parsed.whole and not (is_open_ended and dump.source.cut_off)
