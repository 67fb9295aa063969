"""Working through more than fits in memory: in batches, or by way of a temporary file."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import TypeVar

from tracedb.errors import TraceDBError

_T = TypeVar("_T")


def batches(items: Iterable[_T], size: int) -> Iterator[list[_T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


class Spool:
    """Bytes that are needed again later. Past a few megabytes they move to the temporary folder.

    Several threads can use it at once, and a forked process can read it.
    """

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(2**22)  # noqa: SIM115
        self._in_use = threading.Lock()

    def write(self, data: bytes) -> tuple[int, int]:
        """Returns the place to `read` them from."""
        with self._in_use, temporary_file_explained():
            place = self._file.seek(0, os.SEEK_END), self._file.write(data)
            self._file.flush()
        return place

    def read(self, place: tuple[int, int]) -> bytes:
        start, size = place
        with self._in_use, temporary_file_explained():
            if sys.platform == "linux" and self._file.name is not None:  # a fork shares the position in a real file
                return os.pread(self._file.fileno(), size, start)
            self._file.seek(start)
            return self._file.read(size)

    def close(self) -> None:
        with suppress(OSError):  # a full disk, which was reported when it was met
            self._file.close()


@contextmanager
def temporary_file_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TraceDBError(
            f"the temporary folder cannot hold the run ({error.strerror}). "
            "Check your space and quota there, or set TMPDIR to another folder."
        ) from error
