"""One function's history, put together from dumps of the function, of its loops, and of what holds it."""

import re

from tracedb.formats.ir_text import op_counts, text_change
from tracedb.ir.lines import essential
from tracedb.ir.ops import count_ops
from tracedb.recorders.dumps.log import Banner
from tracedb.recorders.dumps.syntax import Syntax
from tracedb.store.recorder import Recorder
from tracedb.store.rows import KernelId, TextChange

_LOOP_HEADINGS = re.compile(r"^; (?:Preheader:|Loop:|Exit blocks)\n", re.MULTILINE)
_VALUE_NUMBERS = re.compile(r"(?<=%)\d+|^\d+:.*", re.MULTILINE)


class Function:
    """`text` is the last whole text. It is `stale` once the function may have changed since, as by a loop pass."""

    def __init__(self, run: Recorder, name: str, kernel: KernelId | None, syntax: Syntax) -> None:
        self._run, self._kernel, self._syntax = run, kernel, syntax
        self._compilation = run.compilation(name, kernel=kernel, language=syntax.language)
        self.text: str | None = None
        self.first_text: str | None = None
        self.stale = False
        self._last_ir: str | None = None
        self._input_known = False
        self._loop: str | None = None
        self._first_loop_pass: str | None = None
        self._loop_is_input = False

    def see_input(self, text: str) -> None:
        """Where it only repeats the last text with other numbers, that one stays, so that the history has no gap."""
        last, language = self.text, self._syntax.language
        repeats = (
            last is not None
            and not self.stale
            and (text == last or essential(text, language) == essential(last, language))
        )
        self.see(last if repeats else text)

    def see(self, text: str | None, *, is_input: bool = True) -> None:
        """Take a whole text without adding a pass."""
        if text is not None:
            if self.first_text is None:
                self.first_text, self._input_known = text, is_input
            if text and self._syntax.level(text) != "machine":
                self._last_ir = text
            self.text, self.stale = text, False
            self._loop = self._first_loop_pass = None

    def differs(self, text: str, earlier: str | None = None) -> bool | None:
        """Whether the pass that gave this text changed the function. None where that cannot be told.

        `earlier` is its text in the dump just before, where that was printed in the same way.
        """
        if self.text is None:
            return None
        if self.stale:
            return True if self._loop and not self._holds(text, self._loop) else None
        if earlier is not None:
            return self._syntax.differs(earlier, text, True)
        return self._syntax.differs(self.text, text, False)

    def add_pass(
        self, banner: Banner, unit: str, text: str | None, changed: bool | None, error: str | None = None
    ) -> None:
        if changed is False and self.stale:  # -print-changed gives no text for a pass that did nothing
            change = text_change(None, None, self._syntax.language)._replace(added=0, removed=0)
        else:
            after = self.text if changed is False else text
            change = text_change(self.text, after, self._syntax.language, stale=self.stale, changed=changed)
            self.see(after, is_input=False)
            self.stale |= after is None and self.text is not None
        self._write(banner, unit, change, changed, error=error)

    def add_nested_pass(self, banner: Banner, depth: int, before: str, after: str | None, error: str | None) -> None:
        """Add a pass that ran inside an earlier one."""
        changed = None if after is None else self._syntax.differs(before, after, True)
        change = text_change(before, after, self._syntax.language, changed=changed)
        self._write(banner, banner.unit or "", change, changed, error=error, depth=depth)

    def add_pass_beside(self, banner: Banner, unit: str, change: TextChange) -> None:
        """Add a pass that changed the module around the function, and not the function."""
        self._write(banner, unit, change, True, aside=True)

    def see_loop(self, text: str) -> None:
        self._loop, self._loop_is_input = text, True

    def add_loop_pass(self, banner: Banner, unit: str, text: str | None, changed: bool | None) -> None:
        # The pass manager runs all its passes on one loop, and then starts again on the next.
        same_loop = self._loop_is_input or self._first_loop_pass not in (None, banner.name)
        before = self._loop if same_loop else None
        self._first_loop_pass = self._first_loop_pass or banner.name
        if changed is None and text is not None:
            changed = self._loop_differs(before, text)
        if changed is False:
            before = text = text or before
        change = text_change(before, text, self._syntax.language, changed=changed)
        self._write(banner, unit, change, changed, aside=True)
        self._loop, self._loop_is_input = text, False
        self.stale |= changed is not False

    def finish(self) -> None:
        texts = self.first_text if self._input_known else None, self._last_ir
        before, after = (None if text is None else count_ops(text, self._syntax.language) for text in texts)
        self._run.op_counts(self._compilation, op_counts(before, after))
        # The fingerprints include the name, since a module has many small functions that are alike.
        first, last = (text and self._syntax.key(text) for text in (self.first_text, self.text))
        if self._kernel is not None:
            self._run.fingerprints(self._kernel, computes=first, code=last)

    def _write(
        self,
        banner: Banner,
        unit: str,
        text: TextChange,
        changed: bool | None,
        *,
        error: str | None = None,
        aside: bool = False,
        depth: int = 0,
    ) -> None:
        self._run.compiler_pass(
            self._compilation,
            banner.name,
            changed=changed,
            depth=depth,
            text=text,
            unit=unit,
            aside=aside,
            error=error,
            options=banner.options,
            dur_ns=banner.dur_ns,
            self_ns=banner.dur_ns,
        )

    def _loop_differs(self, before: str | None, after: str) -> bool | None:
        if before is not None:
            return before != after
        if self.text is None:
            return None
        if not self.stale:
            return not self._holds(self.text, after)
        # Another loop has changed, and with it the numbers of all later values.
        return False if self._holds(*(_VALUE_NUMBERS.sub("", text) for text in (self.text, after))) else None

    def _holds(self, function: str, loop: str) -> bool:
        """Whether every block of a loop's dump stands in a function's text."""
        whole = self._syntax.key(function).removesuffix("}\n") + "\n"
        blocks = _LOOP_HEADINGS.sub("", self._syntax.key(loop)).split("\n\n")
        return all(block.strip("\n") + "\n\n" in whole for block in blocks)
