"""The part of a `Recorder` that writes what the hardware counted."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tracedb.errors import TraceDBError
from tracedb.store import schema
from tracedb.store.columns import as_list
from tracedb.store.rows import KernelId, LaunchId, Sample, Setup
from tracedb.store.writer import Writer, integer, optional_text
from tracedb.text import plain_name


class CounterWriter(Writer):
    def __init__(self) -> None:
        super().__init__()
        self._counter_ids: dict[str, int] = {}
        # For each launch, a bit for each counter that it has.
        self._counted: dict[LaunchId, int] = {}

    def counters(self, launch: LaunchId, values: Mapping[str, int | None]) -> None:
        """Add a launch's counters, each already summed over the hardware."""
        rows = [(launch, self._counter_id(launch, name), self._exact(value)) for name, value in values.items()]
        self._staging.extend(schema.counters.counter_total, ("launch_id", "counter_id", "value"), rows)
        samples = ((*row, 0) for row in rows)
        self._staging.extend(schema.counters.counter_sample, ("launch_id", "counter_id", "value", "seq"), samples)

    def samples(self, launch: LaunchId, counter: str, samples: Iterable[Sample]) -> None:
        """Add one counter of a launch, for every hardware instance. Their sum is the launch's value."""
        counter_id = self._counter_id(launch, counter)
        rows = [
            (launch, counter_id, seq, self._exact(value), *map(integer, (xcc, inst, se, sa, wgp)))
            for seq, (value, xcc, inst, se, sa, wgp) in enumerate(samples)
        ]
        values = [row[3] for row in rows if row[3] is not None]
        total = self._exact(sum(values)) if rows and len(values) == len(rows) else None
        self._staging.extend(schema.counters.counter_sample, ("launch_id", "counter_id", "seq", *Sample._fields), rows)
        self._staging.add(schema.counters.counter_total, launch_id=launch, counter_id=counter_id, value=total)

    def metric(self, launch: LaunchId, name: str, value: float, unit: str | None = None) -> None:
        """Add a rate, a percentage or another figure that must not be summed."""
        self.metrics(launch, [(name, value, unit)])

    def metrics(self, launch: LaunchId, metrics: Iterable[tuple[str, float, str | None]]) -> None:
        """Add many of those, each a name, a value and a unit."""
        rows = [
            (row_id, launch, plain_name(name), float(value) if math.isfinite(value) else None, optional_text(unit))
            for row_id, (name, value, unit) in enumerate(metrics, self._staging.counts["metric"] + 1)
        ]
        self.skip("metrics that are not finite, stored as NULL", sum(row[3] is None for row in rows))
        self._staging.extend(schema.counters.metric, ("id", "launch_id", "name", "value", "unit"), rows)

    def counter(self, name: str) -> int:
        """A counter's id, for `sample_columns`."""
        if (counter_id := self._counter_ids.get(name)) is None:
            counter_id = self._counter_ids[name] = self._once(schema.counters.counter, name=plain_name(name))
        return counter_id

    def sample_columns(self, launch: Any, counter: Any, value: Any, **places: Any) -> None:
        """Like `samples` for many launches and counters, by column as in `event_columns`.

        The samples of one launch and counter must be adjacent. `places` can have `xcc`, `inst`, `se`, `sa` and `wgp`.
        """
        import numpy as np

        from tracedb.store.arrays import UNKNOWN, integers, with_nulls

        if not (count := len(launch)):
            return
        launch, counter, value = (integers(column, count) for column in (launch, counter, value))
        is_first = np.append(True, (launch[1:] != launch[:-1]) | (counter[1:] != counter[:-1]))
        firsts = np.flatnonzero(is_first)
        samples = {name: with_nulls(integers(column, count)) for name, column in {"value": value, **places}.items()}
        samples |= {
            "launch_id": launch,
            "counter_id": counter,
            "seq": np.arange(count) - firsts[np.cumsum(is_first) - 1],
        }
        self._staging.extend_columns(schema.counters.counter_sample, count, samples)

        totals, unknown = np.add.reduceat(value, firsts), np.logical_or.reduceat(value == UNKNOWN, firsts)
        wrapped = ~unknown & (np.abs(np.add.reduceat(value.astype(np.float64), firsts) - totals) > 2**62)
        self.skip("numbers beyond 64 bits, stored as NULL", int(wrapped.sum()))
        totals[unknown | wrapped] = UNKNOWN
        columns = {"launch_id": launch[firsts], "counter_id": counter[firsts], "value": with_nulls(totals)}
        self._staging.extend_columns(schema.counters.counter_total, len(firsts), columns)

    def metric_columns(self, launch: Any, name: Any, value: Any, unit: Any = None) -> None:
        """Like `metrics` for many launches, by column as in `event_columns`."""
        count = len(launch)
        names, values, units = (as_list(column, count) for column in (name, value, unit))
        if not all(map(math.isfinite, values)):
            values = [one if math.isfinite(one) else None for one in values]
            self.skip("metrics that are not finite, stored as NULL", values.count(None))
        columns = {"launch_id": launch, "name": _stored_names(names), "value": values, "unit": _stored_names(units)}
        self._staging.extend_columns(schema.counters.metric, count, columns)

    def region_columns(
        self, name: Any, cycles: Any, start_cycle: Any, *, kernel: Any, launch: Any, device: Any, core: Any, lane: Any
    ) -> None:
        """Like `regions` for measured ones, by column as in `event_columns`. `cycles` has a value for each."""
        from tracedb.store.arrays import integers, with_nulls

        count = len(cycles)
        numbers = {"cycles": cycles, "start_cycle": start_cycle}
        numbers |= {"kernel_id": kernel, "launch_id": launch, "device_id": device}
        texts = {"name": name, "core": core, "lane": lane}
        columns = {key: with_nulls(integers(given, count)) for key, given in numbers.items()}
        columns |= {key: _stored_names(as_list(given, count)) for key, given in texts.items()}
        self._staging.extend_columns(schema.timeline.region, count, columns | {"origin": "measured"})

    def setups(self, kernel: KernelId, launches: Mapping[LaunchId, Setup]) -> None:
        """Add the size and resources of all a kernel's launches. What they agree on becomes the kernel's own."""
        numbers = {setup: n for n, setup in enumerate(dict.fromkeys(launches.values()))}
        self.setup_columns(
            list(launches), [kernel] * len(launches), list(map(numbers.get, launches.values())), [*numbers]
        )

    def setup_columns(self, launch: Any, kernel: Any, number: Any, setups: Sequence[Setup]) -> None:
        """The same for several kernels, by column. `number` is the position of each launch's setup in `setups`."""
        import numpy as np

        from tracedb.store.arrays import integers, mapped, with_nulls

        launch, kernel, number = (integers(column, len(launch)) for column in (launch, kernel, number))
        exact = [Setup(*map(self._exact, setup)) for setup in setups]
        of_kernel = defaultdict(set)
        mapped(lambda one, n: of_kernel[one].add(exact[n]), kernel, number, dtype=object)
        for one, distinct in of_kernel.items():
            shared = [values[0] if len(set(values)) == 1 else None for values in zip(*distinct, strict=True)]
            self._staging.fill(schema.kernels.kernel, one, dict(zip(Setup._fields, shared, strict=True)))
        if len(rows := np.flatnonzero(mapped(lambda one: len(of_kernel[one]) > 1, kernel, dtype=bool))):
            fields = (with_nulls(integers(values, len(exact))[number[rows]]) for values in zip(*exact, strict=True))
            columns = dict(zip(Setup._fields, fields, strict=True))
            self._staging.extend_columns(schema.timeline.launch_setup, len(rows), {"launch_id": launch[rows]} | columns)

    def _counter_id(self, launch: LaunchId, name: str) -> int:
        counter_id, counted = self.counter(name), self._counted.get(launch, 0)
        if counted >> counter_id & 1:
            raise TraceDBError(f"counter {name} was given twice for one launch.")
        self._counted[launch] = counted | 1 << counter_id
        return counter_id


def _stored_names(names: Sequence[str | None]) -> Sequence[str | None]:
    stored = {name: name and plain_name(name) for name in set(names)}
    return names if all(name == plain for name, plain in stored.items()) else list(map(stored.get, names))
