"""The part of a `Recorder` that writes what was in memory."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, Literal, cast

from tracedb.errors import TraceDBError
from tracedb.store import schema
from tracedb.store.rows import DeviceId, Level, Lifetime, OperationId, PlacementId, Share, SpaceId, Tensor, TensorId
from tracedb.store.writer import Writer, integer, optional_text
from tracedb.text import plain_name

_TENSOR_COLUMNS = (
    "id", "number", "rank", "shape", "dtype", "layout", "device_id", "space", "address", "memory_layout", "config_hash",
)  # fmt: skip
_LIFETIME_COLUMNS = (
    "id", "device_id", "space", "address", "per_bank_bytes", "bytes", "alloc_operation_id", "alloc_step",
    "free_operation_id", "free_step", "kind", "memory_layout", "placement_id",
)  # fmt: skip


class MemoryWriter(Writer):
    def __init__(self) -> None:
        super().__init__()
        self._spaces: dict[SpaceId, tuple[DeviceId, str]] = {}
        self._placements: dict[bytes, PlacementId] = {}

    def allocation(
        self,
        device: DeviceId | str,
        size_bytes: int | None,
        alloc_ns: int | None,
        free_ns: int | None = None,
        *,
        space: str = "global",
        name: str | None = None,
        dtype: str | None = None,
    ) -> int:
        """Add a buffer's life, and return its id.

        Without `alloc_ns` it was there from the start, and without `free_ns` to the end.
        """
        return self._staging.add(
            schema.memory.allocation,
            device_id=self._device_id(device),
            space=plain_name(space),
            name=optional_text(name),
            dtype=optional_text(dtype),
            bytes=self._exact(size_bytes),
            alloc_ns=integer(alloc_ns),
            free_ns=integer(free_ns),
        )

    def allocation_columns(self, device: DeviceId | str, size_bytes: Any, alloc_ns: Any, free_ns: Any) -> range:
        """Like `allocation` for many unnamed buffers in a device's global memory, by column as in `event_columns`."""
        from tracedb.store.arrays import integers, with_nulls

        count, numbers = len(size_bytes), {"bytes": size_bytes, "alloc_ns": alloc_ns, "free_ns": free_ns}
        columns = {name: with_nulls(integers(given, count)) for name, given in numbers.items()}
        columns |= {"device_id": self._device_id(device), "space": "global"}
        return self._staging.extend_columns(schema.memory.allocation, count, columns)

    def tensors(self, tensors: Iterable[Tensor]) -> Sequence[TensorId]:
        """Add tensors, and return their ids in order."""
        first = self._staging.counts["tensor"] + 1
        text, exact = optional_text, self._exact
        rows = (
            (
                *(row_id, exact(one.number), one.rank, text(one.shape), text(one.dtype), text(one.layout), one.device),
                *(text(one.space), exact(one.address), text(one.memory_layout), self._content(one.memory_config)),
            )
            for row_id, one in enumerate(tensors, first)
        )
        self._staging.extend(schema.memory.tensor, _TENSOR_COLUMNS, rows)
        return cast("Sequence[TensorId]", range(first, self._staging.counts["tensor"] + 1))

    def uses(self, operation: OperationId, role: Literal["input", "output", "freed"], used: Iterable[TensorId]) -> None:
        """Give an operation all its tensors of one role."""
        rows = [(operation, role, seq, tensor) for seq, tensor in enumerate(used)]
        self._staging.extend(schema.memory.operation_tensor, ("operation_id", "role", "seq", "tensor_id"), rows)

    def space(
        self, device: DeviceId, name: str, banks: int | None = None, start: int | None = None, end: int | None = None
    ) -> SpaceId:
        """Describe a memory that is made of banks, with the addresses in each that can be allocated."""
        name = plain_name(name)
        numbers = {"banks": self._exact(banks), "start_address": self._exact(start), "end_address": self._exact(end)}
        space = SpaceId(self._once(schema.memory.memory_space, device_id=device, name=name, **numbers))
        self._spaces[space] = device, name
        return space

    def placement(self, shares: Sequence[Share]) -> PlacementId:
        """Describe how a buffer lies on the cores. The same shares twice are one placement."""
        key = hashlib.sha256(repr(list(map(tuple, shares))).encode()).digest()
        if key not in self._placements:
            placement = PlacementId(
                self._staging.add(schema.memory.placement, cores=len({share[:2] for share in shares}))
            )
            rows = [(placement, seq, *share) for seq, share in enumerate(shares)]
            self._staging.extend(schema.memory.placement_core, ("placement_id", "seq", *Share._fields), rows)
            self._placements[key] = placement
        return self._placements[key]

    def lifetime(self, life: Lifetime) -> None:
        """Add a buffer's life in operations. Those of one process must have been added in the order that they ran."""
        if life.space not in self._spaces:
            raise TraceDBError(f"a lifetime needs an id from this recorder's space(), not {life.space!r}.")
        row_id = self._staging.counts["allocation"] + 1
        row = (row_id, *self._spaces[life.space], *map(self._exact, life[1:4]), *life[4:9])
        self._staging.extend(
            schema.memory.allocation, _LIFETIME_COLUMNS, [(*row, optional_text(life.memory_layout), life.placement)]
        )
        links = [(row_id, tensor) for tensor in dict.fromkeys(life.tensors)]
        self._staging.extend(schema.memory.allocation_tensor, ("allocation_id", "tensor_id"), links)

    def levels(self, levels: Iterable[Level]) -> None:
        """Say how full spaces were at operations, once for each pair."""
        rows = ((*level[:2], *map(self._exact, level[2:])) for level in levels)
        self._staging.extend(schema.memory.memory_level, ("operation_id", "space_id", *Level._fields[2:]), rows)
