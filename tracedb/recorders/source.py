"""Input files: finding them, and reading them through whatever compression they have."""

import gzip
import hashlib
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from io import BufferedIOBase
from pathlib import Path

from tracedb.errors import TraceDBError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LARGEST_INPUT_BYTES = 4 * 2**30
_HEAD_BYTES = 2**16
_DECOMPRESSORS: dict[bytes, Callable[[Path], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"\xfd7zXZ\x00": lzma.LZMAFile,
    b"\x28\xb5\x2f\xfd": zstd.ZstdFile,
}


class Source:
    """One input file. `named` is false for a file that was merely found in a folder."""

    def __init__(self, path: Path, *, named: bool = True) -> None:
        self.path = path
        self.named = named

    @cached_property
    def head(self) -> bytes:
        """The first bytes, by which a recorder recognises its input."""
        return next(self._chunks(_HEAD_BYTES), b"")

    @cached_property
    def digest(self) -> bytes:
        digest = hashlib.sha256()
        for chunk in self._chunks(2**20):
            digest.update(chunk)
        return digest.digest()

    def read(self) -> bytes:
        return b"".join(self._chunks(2**26))

    def _chunks(self, size: int) -> Iterator[bytes]:
        try:
            with self._open() as stream:
                total = 0
                while chunk := stream.read(size):
                    total += len(chunk)
                    if total > LARGEST_INPUT_BYTES:
                        limit = f"{LARGEST_INPUT_BYTES // 2**30} GiB"
                        raise TraceDBError(f"{self.path} holds more than {limit}. Record a shorter run.")
                    yield chunk
        except EOFError:
            raise TraceDBError(f"{self.path} is a compressed file that was cut off. Copy it again.") from None
        except (gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            raise TraceDBError(f"{self.path} is a damaged compressed file ({error}). Copy it again.") from None
        except OSError as error:
            raise TraceDBError(f"{self.path} cannot be read: {error.strerror}. Check its permissions.") from None

    def _open(self) -> BufferedIOBase:
        with self.path.open("rb") as plain:
            magic = plain.read(6)
        opener = next((opener for prefix, opener in _DECOMPRESSORS.items() if magic.startswith(prefix)), None)
        return opener(self.path) if opener else self.path.open("rb")


def find_sources(paths: Iterable[Path]) -> list[Source]:
    """The files at or under the paths, each once."""
    found: dict[Path, Source] = {}
    for path in paths:
        if path.is_dir():
            sources = [Source(inner, named=False) for inner in sorted(path.rglob("*")) if inner.is_file()]
        elif path.is_file():
            sources = [Source(path)]
        elif path.exists():
            raise TraceDBError(f"{path} is not a regular file. Save the trace to a file, and name that.")
        else:
            raise TraceDBError(f"{path} does not exist. Check the path.")
        for source in sources:
            found.setdefault(source.path.resolve(), source)
    return list(found.values())


def combined_digest(sources: Iterable[Source]) -> str:
    """The same for the same contents, whatever their names, order and compression."""
    return hashlib.sha256(b"".join(sorted({source.digest for source in sources}))).hexdigest()


def stem(path: Path) -> str:
    """`profile` for profile.pkl, profile.pkl.alice and profile.pkl.gz. A folder keeps its whole name."""
    if path.is_dir():
        return path.resolve().name
    name = re.sub(r"\.(gz|xz|zst|zstd)$", "", path.name)
    return name.partition(".pkl")[0] if ".pkl" in name else Path(name).stem
