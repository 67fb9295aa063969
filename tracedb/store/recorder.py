"""`Recorder`, through which every run is written."""

import os
from collections.abc import Hashable, Iterable, Sequence
from typing import Self

from tracedb.errors import TraceDBError
from tracedb.store import schema
from tracedb.store.advice_writer import AdviceWriter
from tracedb.store.compiler_writer import CompilerWriter
from tracedb.store.counter_writer import CounterWriter
from tracedb.store.file import database_path, explained, pass_on_interrupt
from tracedb.store.frame_writer import FrameWriter
from tracedb.store.instruction_writer import InstructionWriter
from tracedb.store.labels import labels_in_name, with_synonyms
from tracedb.store.memory_writer import MemoryWriter
from tracedb.store.operation_writer import OperationWriter
from tracedb.store.publish import RunFacts, check_destination, publish
from tracedb.store.roofline_writer import RooflineWriter
from tracedb.store.rows import (
    DeviceId,
    Estimates,
    KernelId,
    Stored,
)
from tracedb.store.search_writer import SearchWriter
from tracedb.store.source_writer import SourceWriter
from tracedb.store.spool import Spool
from tracedb.store.timeline_writer import TimelineWriter
from tracedb.store.trace_writer import TraceWriter
from tracedb.store.writer import content_hash, optional_text
from tracedb.text import plain_name, storable

_NO_ESTIMATES = Estimates()


class Recorder(
    AdviceWriter,
    RooflineWriter,
    InstructionWriter,
    FrameWriter,
    CompilerWriter,
    CounterWriter,
    MemoryWriter,
    OperationWriter,
    SearchWriter,
    SourceWriter,
    TimelineWriter,
    TraceWriter,
):
    """Writes one run. It is stored, whole, when the `with` block ends, and not at all if the block raises.

    Times are integer nanoseconds on any one clock. Leave out what was not measured. Without a `name`, the run gets
    a free one. A run whose name starts with "synthetic" is marked as synthetic.
    """

    def __init__(
        self,
        database: str | os.PathLike[str] | None = None,
        name: str | None = None,
        *,
        recorder: str = "api",
        source: str | None = None,
        synthetic: bool = False,
    ) -> None:
        self.facts = RunFacts(name=name, recorder=recorder, source=source, synthetic=synthetic)
        self.stored: Stored | None = None
        self._path = database_path(database)
        check_destination(self._path, self.facts)
        super().__init__()
        self._closed = False
        self._by_symbol: dict[str, list[KernelId]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is None and not self._closed:
            self.commit()
        self.discard()
        pass_on_interrupt(error)

    def commit(self) -> Stored:
        """Store the run now. The result is also kept as `stored`."""
        if self._closed:
            raise TraceDBError("this recorder has finished. Make a new one for another run.")
        try:
            with explained(self._path):
                self._finish()
                for what, count in self._skipped.items():
                    self._staging.add(schema.runs.skip, what=what, count=count)
                self._staging.seal()
                run, outcome = publish(self._staging, self._path, self.facts)
        finally:
            self.discard()
        counts = {} if outcome == "duplicate" else dict(self._staging.counts)
        self.stored = Stored(run, outcome, counts, dict(self._skipped), self._warnings, self._failures)
        return self.stored

    def discard(self) -> None:
        """Give the run up."""
        self._closed = True
        self._staging.close()

    def setting(self, key: str, value: str) -> None:
        """Keep a setting that the program ran with."""
        self._once(schema.runs.run_property, kind="setting", key=storable(key), value=storable(value))

    def fact(self, key: str, value: str, device: DeviceId | None = None) -> None:
        """Keep any other fact about the run, or about one of its devices."""
        self._once(schema.runs.run_property, device_id=device, kind="fact", key=storable(key), value=storable(value))

    def kernel(
        self,
        name: str,
        *,
        symbol: str | None = None,
        full_name: str | None = None,
        source: str | None = None,
        binary: bytes | None = None,
        grid: Sequence[int | None] | None = None,
        block: Sequence[int | None] | None = None,
        estimates: Estimates = _NO_ESTIMATES,
        options: str | None = None,
        labels: Iterable[str] = (),
        registers: int | None = None,
        scalar_registers: int | None = None,
        shared_bytes: int | None = None,
        scratch_bytes: int | None = None,
        compute_fingerprint: str | None = None,
        code: str | bytes | None = None,
        identity: Hashable = None,
        candidate: bool = False,
        base_symbol: str | None = None,
    ) -> KernelId:
        """Describe a kernel. Its name may add to its labels.

        The same description twice is one kernel, unless `identity` tells them apart. `code` is what its code
        fingerprint is taken of, where the source or the binary holds more than the code. A `candidate` is a kernel
        that a search compiled only to time it. `base_symbol` is the symbol without the number that a compiler adds to
        a repeated name.
        """
        name = plain_name(name)
        symbol = plain_name(symbol or name)
        code = code or (source.replace(symbol, "") if source else binary)
        counts = {"registers": registers, "shared_bytes": shared_bytes, "scratch_bytes": scratch_bytes}
        counts["scalar_registers"] = scalar_registers
        counts |= Estimates(*estimates)._asdict() | _dimensions("grid", grid) | _dimensions("block", block)
        kernel = KernelId(
            self._once(
                schema.kernels.kernel,
                identity,
                name=name,
                symbol=symbol,
                full_name=None if full_name in (None, name) else plain_name(full_name or ""),
                compute_fingerprint=compute_fingerprint,
                code_fingerprint=content_hash(code) if code else None,
                source_hash=self._content(source),
                binary_hash=self._content(binary),
                options=optional_text(options),
                base_symbol=optional_text(base_symbol),
                candidate=1 if candidate else None,
                **{column: self._exact(value) for column, value in counts.items()},
            )
        )
        if kernel not in self._kernel_names:
            self._kernel_names[kernel] = name
            self._by_symbol.setdefault(symbol, []).append(kernel)
            for seq, label in enumerate(with_synonyms([*map(plain_name, labels), *labels_in_name(name)])):
                self._staging.add(schema.kernels.kernel_label, kernel_id=kernel, seq=seq, label=label)
        return kernel

    def fingerprints(self, kernel: KernelId, *, computes: str | None, code: str | None) -> None:
        """Give a kernel the fingerprints that it lacks, from texts that were not known when it was described."""
        texts = {"compute_fingerprint": computes, "code_fingerprint": code}
        self._staging.fill(
            schema.kernels.kernel, kernel, {name: content_hash(text) for name, text in texts.items() if text}
        )

    def compiled_kernels(self, symbol: str) -> list[KernelId]:
        """The kernels with this symbol that a compilation has made so far, for linking a profiler's launches."""
        return [kernel for kernel in self._by_symbol.get(plain_name(symbol), ()) if kernel in self._compiled]


def spool_of(run: Recorder) -> Spool:
    """For what a recorder stages as `Lines`. It is no method, since those are promised."""
    return run._staging.spool


def _dimensions(prefix: str, size: Sequence[int | None] | None) -> dict[str, int | None]:
    if size is not None and len(size) > 3:
        raise TraceDBError(f"a {prefix} has at most three dimensions, not {len(size)}.")
    padded = (None, None, None) if size is None else (*size, 1, 1, 1)
    return {f"{prefix}_{axis}": extent for axis, extent in zip("xyz", padded, strict=False)}
