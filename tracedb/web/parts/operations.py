"""The lists of a framework's operations and tensors, and the flow of tensors between operations."""

from collections.abc import Sequence

from tracedb.errors import NoMatchError
from tracedb.model.long_lists import LongList
from tracedb.model.operations import count_operations, ids_around, in_order, of_ids, of_operations
from tracedb.query.result import Row
from tracedb.web.parts.memory import has_ranks
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served
from tracedb.web.parts.tables import table_of

_ROWS_AT_ONCE = 200
_FLOW_OPERATIONS = 200
_MOST_USES = 1000
_OPERATIONS = LongList(
    "operations",
    texts=("name", "shapes", "error"),
    numbers={"op": "number", "rank": "rank"},
    sortable=("start_ns", "dur_ns", "launches", "device_ns"),
)
_TENSORS = LongList(
    "tensors",
    texts=("shape", "dtype", "layout", "space", "memory_layout", "producer", "consumer_ops"),
    numbers={"tensor": "tensor", "rank": "rank", "producer_op": "producer_op"},
    sortable=("bytes",),
)
_OF_OPERATION = ("op", "rank?", "start_ns", "name", "dur_ns", "shapes?", "error?")
_OF_TENSOR_PAGE = ("device", "address", "per_bank_bytes", "consumers", "last_use_op", "free_op")


def has_operations(reader: Reader) -> bool:
    return reader.has("operation")


def has_tensors(reader: Reader) -> bool:
    return reader.has("tensor")


def with_rank(reader: Reader, shown: Sequence[str]) -> list[str]:
    """In a run of several ranks, a table says whose its rows are even where all are rank 0's."""
    return ["rank" if column.rstrip("?") == "rank" else column for column in shown] if has_ranks(reader) else [*shown]


@served("operations", when=has_operations)
def served_operations(reader: Reader, *, q: str = "", sort: str = "", skip: int = 0) -> Row:
    skip = _in_range(skip)
    if q.strip() or sort:
        rows = list(_OPERATIONS.page(reader.engine, reader.run, q, sort, skip, _ROWS_AT_ONCE + 1))
    else:
        rows = operation_rows(reader, skip, _ROWS_AT_ONCE + 1)
    total = None if q.strip() else count_operations(reader.connection, reader.run.id)
    return operations(reader, rows[:_ROWS_AT_ONCE]) | _paging(len(rows), total)


def operation_rows(reader: Reader, skip: int, most: int) -> list[Row]:
    """In order. Between markers they are the interval's, unless the whole run's memory refers to them."""
    ids = in_order(reader.connection, reader.run.id, skip, most, None if _is_whole(reader) else reader.interval)
    return list(of_operations(reader.engine, "operations", reader.run.id, ids))


def operations(reader: Reader, rows: Sequence[Row]) -> Row:
    # These stay on a page where they are empty, so that the whole list can be sorted by them.
    of_work = ["launches", "device_ns"] * reader.has("cause")
    numbered = (row | {"op": row["number"]} for row in rows)
    table = table_of(numbered, with_rank(reader, _OF_OPERATION), ["operation_id", *of_work])
    table["shown"] += of_work
    command = reader.query_command("operations", whole_run=_is_whole(reader))
    return table | {"meanings": reader.meanings("operations"), "command": command}


@served("tensors", when=has_tensors)
def served_tensors(reader: Reader, *, q: str = "", sort: str = "", skip: int = 0) -> Row:
    rows = tensor_rows(reader, _ROWS_AT_ONCE + 1, q, sort, _in_range(skip))
    return tensors(reader, rows[:_ROWS_AT_ONCE]) | _paging(len(rows), None)


@served("tensor", when=has_tensors)
def tensor(reader: Reader, *, number: int, rank: int | None = None) -> Row:
    """Those of that number, and every use of them."""
    rows = [row for row in tensor_rows(reader, _ROWS_AT_ONCE, f"tensor {number}") if rank in (None, row["rank"] or 0)]
    uses = of_ids(reader.engine, "operation_tensors", "tensor", [row["tensor_id"] for row in rows])
    shown = with_rank(reader, ("op", "rank?", "operation", "role"))
    table = table_of(uses[:_MOST_USES], shown, ["operation_id"]) | {"more": len(uses) > _MOST_USES}
    return {"tensors": tensors(reader, rows), "uses": table}


def tensor_rows(reader: Reader, most: int, search: str = "", sort: str = "", skip: int = 0) -> list[Row]:
    return list(_TENSORS.page(reader.engine, reader.run, search, sort, skip, most))


def tensors(reader: Reader, rows: Sequence[Row]) -> Row:
    shown = with_rank(reader, reader.engine.catalogue.views["tensors"].listed("show"))
    command = reader.query_command("tensors", whole_run=True)
    return table_of(rows, shown, _OF_TENSOR_PAGE) | {"meanings": reader.meanings("tensors"), "command": command}


@served("flow", when=lambda reader: has_tensors(reader) and has_operations(reader))
def served_flow(reader: Reader, *, operation_id: int) -> Row:
    ids = ids_around(reader.connection, reader.run.id, _in_range(operation_id), _FLOW_OPERATIONS)
    if operation_id not in ids:
        raise NoMatchError(f"run {reader.run.name} has no such operation.")
    rows = list(of_operations(reader.engine, "operations", reader.run.id, ids))
    return flow(reader, rows) | {"more": len(ids) < count_operations(reader.connection, reader.run.id)}


def flow(reader: Reader, rows: Sequence[Row]) -> Row:
    """Among operations that follow each other."""
    arrows = of_operations(reader.engine, "operation_flow", reader.run.id, [row["operation_id"] for row in rows])
    return {
        "operations": [[row["operation_id"], row["number"], row["name"], bool(row["error"])] for row in rows],
        "arrows": [
            [row["from_operation_id"], row["operation_id"], row["shape"]] for row in arrows if row["from_operation_id"]
        ],
    }


def _is_whole(reader: Reader) -> bool:
    return reader.has("memory_space") or has_tensors(reader)


def _paging(found: int, total: int | None) -> Row:
    return {"at_once": _ROWS_AT_ONCE, "has_next": found > _ROWS_AT_ONCE, "total": total}


def _in_range(number: int) -> int:
    """A number in a link can be beyond SQLite's integers."""
    return min(max(number, 0), 2**62)
