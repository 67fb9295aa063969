"""Logs that print only each pass's input, as Triton's do. A pass's output is then the next pass's input."""

from typing import NamedTuple

from tracedb.recorders.dumps.log import MODULE, Banner
from tracedb.recorders.dumps.module import Module
from tracedb.recorders.dumps.nesting import Nesting, followers
from tracedb.recorders.dumps.syntax import Parsed


class _Inner(NamedTuple):
    """A pass that the waiting one ran, and its input."""

    banner: Banner
    depth: int
    parsed: Parsed
    error: str | None = None


class InputsOnly:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._waiting: tuple[Banner, Parsed] | None = None
        # MLIR's inliner works between passes that it runs on single functions, and nothing marks where they end.
        self._inlining = False
        self._nesting = Nesting()
        self._inner: list[_Inner] = []

    def take(self, banner: Banner, parsed: Parsed | None, *, waits: bool) -> None:
        """Take a pass's input. `waits` says that the log will not print its output."""
        # Only in Triton's pipelines is it known where an outer pass ends.
        if self._waiting and parsed and parsed.entry and (depth := self._nesting.add(banner)):
            self._inner.append(_Inner(banner, depth, parsed))
            return
        self._add_waiting(parsed)
        if parsed:
            self._waiting = (banner, parsed) if waits else None
            self._nesting = Nesting(banner)
            self._module.see(banner, parsed)

    def take_failure(self, failed: Banner, parsed: Parsed | None, error: str) -> None:
        """A pass that fails is dumped again, with its output, and then so is each pass around it."""
        for n in reversed(range(len(self._inner))):
            if self._inner[n].banner.name == failed.name:
                self._inner[n] = self._inner[n]._replace(error=error)
                return
        if self._waiting and self._waiting[0].name == failed.name:
            self._waiting = None
        self.end()
        self._module.add(failed, parsed, None, error)
        self._add_inner()

    def end(self) -> None:
        self._add_waiting(None)

    def _add_waiting(self, following: Parsed | None) -> None:
        if not self._waiting:
            return
        (banner, before), self._waiting = self._waiting, None
        unit = banner.unit or (MODULE if before.scope == "module" else f"({', '.join(before.functions)})")
        shows_output = following and (
            following.scope == "module"
            or (before.scope == "functions" and before.functions.keys() == following.functions.keys())
        )
        if _is_inliner(banner, before) and not before.entry:
            self._inlining, shows_output = True, False
        elif self._inlining and unit != MODULE:
            self._module.note_gap()
        else:
            self._inlining = False
        banner = banner._replace(unit=None if before.scope == "loop" else unit)
        self._module.add(banner, following if shows_output else None, None)
        self._add_inner()

    def _add_inner(self) -> None:
        inner, self._inner = self._inner, []
        after = followers([one.banner for one in inner], [one.depth for one in inner])
        for n, (banner, depth, parsed, error) in enumerate(inner):
            outputs = inner[after[n]].parsed.functions if n in after else {}
            for name, text in parsed.functions.items():
                self._module.function(name).add_nested_pass(banner, depth, text, outputs.get(name), error)


def _is_inliner(banner: Banner, parsed: Parsed) -> bool:
    on_module = banner.unit == MODULE or (banner.unit is None and parsed.scope == "module")
    return banner.language == "mlir" and on_module and "Inliner" in banner.name
