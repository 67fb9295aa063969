"""One column of a batch of staged rows: checked against the schema, and in the form that SQLite binds fastest."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from tracedb.store.schema import Column
from tracedb.store.schema.tables import INTEGER, TEXT

# SQLite stores NaN as NULL, and Python binds it several times faster than None.
NULL = float("nan")


class Lines(Sequence[str]):
    """A column of `count` texts that is read only to be inserted. `read` gives UTF-8, with newlines between them."""

    def __init__(self, read: Callable[[], bytes], count: int) -> None:
        self._read, self._count = read, count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        return iter(self.tolist())

    def __getitem__(self, part: Any) -> Any:
        return self if range(self._count)[part] == range(self._count) else self.tolist()[part]

    def tolist(self) -> list[str]:
        return self._read().decode().split("\n")


class Values(NamedTuple):
    """`each` has a value for each row. Where it is None, every row has `same`.

    Integers without a NULL are a range, an `array` or a NumPy array. Other values are a list or `Lines`.
    """

    each: Any
    same: Any = None

    def as_list(self, count: int) -> list[Any]:
        """With None for NULL."""
        if self.each is None:
            return [self.same] * count
        if isinstance(self.each, list):
            return [value if value == value else None for value in self.each]
        return list(as_list(self.each, count))


class Checked(NamedTuple):
    """`bounds` are the least and the greatest value of a column of ids or times."""

    values: Values
    bounds: tuple[int, int] | None = None


def is_column(given: Any) -> bool:
    """Whether it has a value for each row, as opposed to being one value."""
    return isinstance(given, list | tuple | range | array | Lines) or getattr(given, "ndim", 0) == 1


def as_list(given: Any, count: int) -> Sequence[Any]:
    if not is_column(given):
        return list(repeat(given, count))
    listed: Sequence[Any] = given.tolist() if hasattr(given, "tolist") else given
    return listed


def checked(column: Column, given: Any, count: int) -> Checked:
    """Raises TypeError, ValueError or OverflowError for a value that does not fit. SQLite checks text later."""
    if not is_column(given):
        values, bounds = checked(column, [given], 1)
        return Checked(Values(None, values.as_list(1)[0]), bounds)
    if len(given) != count:
        raise ValueError(f"{column.name} has {len(given)} values for {count} rows")
    if isinstance(given, Lines) and column.type == TEXT:
        return Checked(Values(given))
    bounded = column.type == INTEGER and (column.instant or column.refers_to is not None or column.name == "id")
    if column.type == INTEGER:
        if isinstance(given, range):
            return Checked(Values(given), (min(given[0], given[-1]), max(given[0], given[-1])))
        if hasattr(given, "dtype") and given.dtype.kind in "bi" and not _has_nulls(given):
            plain = given.__array__()
            least, greatest = int(plain.min()), int(plain.max())
            width = next(size for size in (1, 2, 4, 8) if max(~least, greatest).bit_length() < 8 * size)
            values = Values(None, least) if least == greatest else Values(plain.astype(f"=i{width}"))
            return Checked(values, (least, greatest) if bounded else None)
        if hasattr(given, "mask") and given.dtype.kind == "i" and column.nullable:
            if not len(known := given.__array__()[~given.mask]):
                return Checked(Values(None))
            return Checked(Values(filled(given, NULL)), (int(known.min()), int(known.max())) if bounded else None)

    listed = as_list(given, count)
    nulls = listed.count(None)
    if nulls and not column.nullable:
        raise ValueError(f"{column.name} is missing")
    if nulls == count:
        return Checked(Values(None))
    present: Sequence[Any] = [value for value in listed if value is not None] if nulls else listed
    if column.type == INTEGER:
        present = _integers(present)
    bounds = (min(present), max(present)) if bounded else None
    if nulls:
        take = iter(present).__next__
        return Checked(Values([NULL if value is None else take() for value in listed]), bounds)
    if present[0] == present[-1] == present[count // 2] and listed.count(listed[0]) == count:
        return Checked(Values(None, present[0]), bounds)
    return Checked(Values(present if isinstance(present, array) else list(present)), bounds)


def filled(masked: Any, null: Any) -> list[Any]:
    """A masked array's values, with `null` for what is masked."""
    boxed = masked.__array__().astype(object)
    boxed[masked.mask] = null
    listed: list[Any] = boxed.tolist()
    return listed


def _has_nulls(given: Any) -> bool:
    return hasattr(given, "mask") and bool(given.mask.any())


def _integers(values: Sequence[Any]) -> "array[int]":
    try:
        return array("q", values)
    except TypeError:
        # Like SQLite, take 2.0 and "2" for 2.
        if any(not isinstance(value, str) and int(value) != value for value in values):
            raise
        return array("q", map(int, values))
