"""The values of counters and metrics that a profiler's files give, until it is known to which launch each belongs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracedb.formats.grouping import Records, WaitingRecords, changes, sorted_by
from tracedb.formats.local_numbers import may_have_lost_its_separator
from tracedb.formats.sheet_columns import Batch, Values
from tracedb.store.arrays import UNKNOWN, Flags, Integers, objects
from tracedb.store.recorder import Recorder
from tracedb.store.rows import Sample
from tracedb.text import listed, plain_name

PLACES = Sample._fields[1:]
_NOWHERE = (UNKNOWN,) * len(PLACES)


class Quantity(NamedTuple):
    """A counter, or with `is_count` false a metric. `place` has a number for each of PLACES in the hardware."""

    name: str
    unit: str | None = None
    is_count: bool = False
    place: tuple[int, ...] = _NOWHERE


class Found(NamedTuple):
    """The readings of some launches, in the order of `launch` and `quantity`."""

    launches: range
    launch: Integers
    quantity: Integers
    values: Values


class Readings(WaitingRecords):
    """An owner is whatever a recorder makes launches of, such as a row."""

    def __init__(self, run: Recorder) -> None:
        super().__init__(quantity="i4", real="f8", whole="i8")
        self._run = run
        self.numbers: dict[Quantity, int] = {}
        self._is_count = bytearray()

    def number(self, quantity: Quantity) -> int:
        quantity = quantity._replace(name=plain_name(quantity.name))
        if quantity not in self.numbers:
            self.numbers[quantity] = len(self.numbers)
            self._is_count.append(quantity.is_count)
        return self.numbers[quantity]

    def keep(self, owner: Integers, quantity: Integers, values: Values, usable: Flags) -> None:
        self.add(owner[usable], quantity=quantity[usable], real=values.real[usable], whole=values.whole[usable])

    def check_counts(self, batch: Batch, cells: list[str], quantity: Integers, fractions: Flags) -> None:
        """A supposed count that has a fraction is a metric after all, unless a spreadsheet has damaged it."""
        suspects = np.flatnonzero(fractions)
        suspects = suspects[np.array(self._is_count, np.bool_)[quantity[suspects]]]
        if not len(suspects):
            return
        names = [one.name for one in self.numbers]
        for n in suspects.tolist():
            if may_have_lost_its_separator(cells[n]) and not batch.sheet.quoted:
                batch.check_whole(n * len(batch) // len(cells), cells[n], names[quantity[n]])
        derived = {names[n] for n in quantity[suspects].tolist()}
        self._is_count = bytearray(was and name not in derived for was, name in zip(self._is_count, names, strict=True))
        self._run.warn(f"{listed(sorted(derived))}: not whole numbers, so they are in `metrics`, and are never summed.")

    def by_launch(self, launch_of: Integers, source_of: Integers, may_sum: Flags | None = None) -> Iterator[Found]:
        """Each quantity once for each launch. Both arrays are by owner; of several sources, the lowest answers.

        Where `may_sum` is given, a count that one source repeats can be one for each piece of hardware: it is if that
        source has `may_sum`, or if any such repeats differ.
        """
        for launches, records in self.grouped(launch_of):
            owner = records["owner"]
            records = records[sorted_by(launch_of[owner], records["quantity"], source_of[owner])]
            kept = self._answering(records, launch_of, source_of, may_sum)
            self._run.skip("values that repeat a counter or a metric of their launch", int((~kept).sum()))
            records = records[kept]
            values = Values(records["real"], records["whole"])
            yield Found(launches, launch_of[records["owner"]], records["quantity"], values)

    def write(self, found: Found, first_id: int) -> None:
        """`first_id` is the id of the first of its launches."""
        launch = found.launch - found.launches.start + first_id
        present, which = np.unique(found.quantity, return_inverse=True)
        everything = list(self.numbers)
        quantities = [everything[n] for n in present.tolist()]
        is_count = np.array(self._is_count, np.bool_)[present]

        rows = np.flatnonzero(~is_count[which])
        names, units = objects([_with_place(one) for one in quantities]), objects([one.unit for one in quantities])
        self._run.metric_columns(launch[rows], names[which[rows]], found.values.real[rows], units[which[rows]])

        ids = [self._run.counter(one.name) if flag else 0 for one, flag in zip(quantities, is_count, strict=True)]
        counter = np.array(ids, np.int64)[which]
        places = np.array([one.place for one in quantities], np.int64).reshape(-1, len(PLACES))
        is_total = (places == UNKNOWN).all(axis=1)[which]
        rows = np.flatnonzero(counter)
        rows = rows[sorted_by(launch[rows], counter[rows], is_total[rows])]
        # A total would count again what the instances beside it have counted.
        starts = changes(launch[rows], counter[rows])
        kept = rows[is_total[rows] == is_total[rows[starts]][np.cumsum(starts) - 1]]
        self._run.skip("totals of counters that are also given for each instance", len(rows) - len(kept))
        self._run.skip("numbers beyond 64 bits, stored as NULL", int((found.values.whole[kept] == UNKNOWN).sum()))
        where = {name: column[which[kept]] for name, column in zip(PLACES, places.T, strict=True)}
        self._run.sample_columns(launch[kept], counter[kept], found.values.whole[kept], **where)

    def _answering(self, records: Records, launch_of: Integers, source_of: Integers, may_sum: Flags | None) -> Flags:
        owner, quantity = records["owner"], records["quantity"]
        starts = changes(launch_of[owner], quantity)
        if may_sum is None or starts.all():
            return starts
        first = np.flatnonzero(starts)[np.cumsum(starts) - 1]
        repeats = (source_of[owner] == source_of[owner[first]]) & np.array(self._is_count, np.bool_)[quantity]
        differ = (repeats & (records["whole"] != records["whole"][first])).any()
        return np.asarray(starts | repeats & (may_sum[owner] | differ))


def _with_place(quantity: Quantity) -> str:
    place = ", ".join(str(number) for number in quantity.place if number != UNKNOWN)
    return f"{quantity.name}[{place}]" if place else quantity.name
