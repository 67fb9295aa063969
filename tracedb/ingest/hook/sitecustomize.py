"""Loads the recorders' hooks inside a recorded program, whose interpreter need not have tracedb.

`tracedb record` puts this folder on PYTHONPATH, and lists the hooks in TRACEDB_HOOKS, one to a line. A module is
patched when the program imports it, and not before.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))


class _Context:
    """What a hook is given. It is described by `tracedb.recorders.protocol.HookContext`."""

    def __init__(self, folder: str, file: str) -> None:
        self.folder, self._file = folder, file
        self._name = os.path.splitext(os.path.basename(file))[0]

    def guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        failed = False

        def call(*arguments: Any, **options: Any) -> Any:
            nonlocal failed
            try:
                return None if failed else function(*arguments, **options)
            except Exception as error:
                failed = True
                self._report(error)
                return None

        return call

    def neighbour(self, name: str) -> Any:
        # By its path, as the folder is not on sys.path, where it could hide one of the program's modules.
        if name not in sys.modules:
            from importlib.util import module_from_spec, spec_from_file_location

            spec: Any = spec_from_file_location(name, os.path.join(os.path.dirname(self._file), f"{name}.py"))
            sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
        return sys.modules[name]

    def patch(self, module: Any, function: str) -> None:
        self.guarded(lambda: getattr(self.neighbour(self._name), function)(module, self))()

    def _report(self, error: Exception) -> None:
        import contextlib

        with contextlib.suppress(OSError, ValueError):
            open(os.path.join(self.folder, f"{self._name}.failed"), "w").close()
        with contextlib.suppress(OSError, ValueError):
            print(
                f"warning: tracedb's hook {self._file} failed and is turned off ({type(error).__name__}: {error}). "
                "The program goes on, but its capture may lack data.",
                file=sys.stderr,
            )


class _Patcher:
    """An import finder that lets Python load a module, and then patches it."""

    def __init__(self, folder: str, listed: str) -> None:
        self._hooks: dict[str, list[tuple[_Context, str]]] = {}
        self._own = _Context(folder, os.path.join(_HERE, "_tracedb_termination.py"))
        for module, file, function in (line.split("\t") for line in listed.splitlines()):
            self._hooks.setdefault(module, []).append((_Context(folder, file), function))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._hooks:
            return None
        later = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        # A loader without a path serves other modules too, so it must not be changed.
        if spec is None or not hasattr(spec.loader, "path"):
            return spec
        load = spec.loader.exec_module

        def load_and_patch(module: Any) -> None:
            load(module)
            # Only now, so that a process with nothing to capture keeps its usual handling of signals.
            if "_tracedb_termination" not in sys.modules:
                self._own.guarded(lambda: self._own.neighbour("_tracedb_termination").install(self._own.folder))()
                self._own.guarded(lambda: self._own.neighbour("_tracedb_sources").install(self._own.folder))()
            for context, function in self._hooks[name]:
                context.patch(module, function)

        spec.loader.exec_module = load_and_patch
        return spec


def _run_the_shadowed_sitecustomize() -> None:
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if os.path.abspath(entry) != _HERE])
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


if "TRACEDB_CAPTURE" in os.environ:
    sys.meta_path.insert(0, _Patcher(os.environ["TRACEDB_CAPTURE"], os.environ.get("TRACEDB_HOOKS", "")))
    _run_the_shadowed_sitecustomize()
