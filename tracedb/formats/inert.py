"""An unpickler that imports nothing and calls nothing: every class or function becomes an inert record."""

import io
import pickle
from decimal import Decimal
from operator import attrgetter
from typing import Any, TypeVar

Row = TypeVar("Row")

# Safety does not rest on these lists, as nothing is ever called. They only tell a hostile file from an odd one.
_HOSTILE_MODULES = {"os", "posix", "nt", "subprocess", "socket", "shutil", "pty", "runpy", "importlib", "webbrowser"}
_HOSTILE_BUILTINS = {"eval", "exec", "compile", "open", "__import__"}


class HostilePickleError(Exception):
    pass


class Record:
    """Stands for any pickled object. Its class has the original's name, and its attributes are the original's."""

    __slots__ = ("__dict__", "pickled_args")
    pickled_args: tuple[Any, ...]

    def __new__(cls, *args: Any, **_: Any) -> "Record":
        record = object.__new__(cls)
        record.pickled_args = args
        return record

    def __setstate__(self, state: Any) -> None:
        if type(state) is dict:
            self.__dict__ = state
        elif type(state) is tuple and len(state) == 2 and type(state[1]) is dict:  # a class with __slots__
            self.__dict__ = (state[0] or {}) | state[1]
        else:
            self.__dict__ = {"state": state}

    def __setitem__(self, key: Any, value: Any) -> None:
        self.append((key, value))

    def append(self, item: Any) -> None:
        self.__dict__.setdefault("pickled_items", []).append(item)


def record_class(name: str) -> type:
    return type(name, (Record,), {"__slots__": ()})


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data))
        self._classes: dict[str, type] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("decimal", "Decimal"):
            return Decimal
        builtin = module in ("builtins", "__builtin__")
        if module.partition(".")[0] in _HOSTILE_MODULES or (builtin and name in _HOSTILE_BUILTINS):
            raise HostilePickleError(f"{module}.{name}")
        if name not in self._classes:
            self._classes[name] = record_class(name)
        return self._classes[name]


def loads(data: bytes) -> Any:
    return _Unpickler(data).load()


def problem(error: Exception, size: int) -> str:
    """Why `loads` failed, as the rest of a sentence that begins with the file's name."""
    if isinstance(error, HostilePickleError):
        return f"is a pickle that asks to run {str(error)[:80]}, which no trace does. Nothing was run; do not trust it"
    if isinstance(error, MemoryError):
        return "claims far more memory than its size explains, so it is damaged or hostile. Record it again"
    if isinstance(error, EOFError) or "truncated" in str(error):
        return f"ends in the middle of a record (at byte {size:,}). Let the program finish, or copy it again"
    return f"is a damaged pickle ({str(error)[:80]}). Record or copy it again"


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A record is never asked how to pickle itself, as the file chose its attributes.
        if isinstance(value, Record):
            return type(value), value.pickled_args, value.__dict__ or None
        if isinstance(value, type) and issubclass(value, Record):
            return record_class, (value.__name__,)
        return NotImplemented


class ByColumn(list[Row]):
    """Instances of one dataclass, which are pickled several times faster so. They are loaded as a plain list."""

    def __reduce__(self) -> tuple[Any, ...]:
        cls: Any = type(self[0]) if self else None
        names = getattr(cls, "__dataclass_fields__", ())
        return _from_columns, (cls, [list(map(attrgetter(name), self)) for name in names])


def _from_columns(cls: Any, columns: list[list[Any]]) -> list[Any]:
    return list(map(cls, *columns)) if columns else []


def dumps(value: Any) -> bytes:
    """An ordinary pickle of our own objects, in which any records stay inert."""
    _Pickler(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return stream.getvalue()
