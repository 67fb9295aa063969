"""Telling the user's Python files from those of Python itself, of packages, and of compilers' caches."""

import re

# A name in angle brackets is that of generated code, but for those that `python -c` and prompts give the user's.
_GENERATED = re.compile(r"<(?!(?:string|stdin|console|input)>|stdin-|i?python-input-|pyshell#)")
_FOLDER = re.compile(
    r"(?:^|[/\\])(?:(?:site|dist)-packages|lib(?:64)?[/\\]python[0-9.]+t?|Lib"
    r"|torchinductor_[^/\\]*|torch_compile_cache)[/\\]"
)


def is_installed(path: str) -> bool:
    """A checkout of a framework can lie anywhere, so its recorder must tell that apart."""
    return bool(_GENERATED.match(path) or _FOLDER.search(path))
