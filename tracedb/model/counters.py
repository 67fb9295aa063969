"""What a profiler measured in single launches: counter samples and metrics."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from tracedb.query.narrowing import commas


class InstanceValue(NamedTuple):
    """A counter's value in one hardware instance."""

    xcc: int | None
    inst: int | None
    se: int | None
    sa: int | None
    wgp: int | None
    value: int | float


class MetricValue(NamedTuple):
    metric: str
    value: int | float | None
    unit: str | None


def counter_samples(connection: sqlite3.Connection, launch_id: int) -> dict[str, list[InstanceValue]]:
    samples: defaultdict[str, list[InstanceValue]] = defaultdict(list)
    for counter, *sample in connection.execute(
        "SELECT name, xcc, inst, se, sa, wgp, value FROM counter_sample JOIN counter ON id = counter_id "
        "WHERE launch_id = ? ORDER BY counter_id, seq",
        (launch_id,),
    ):
        samples[counter].append(InstanceValue._make(sample))
    return dict(samples)


def counter_totals(connection: sqlite3.Connection, launch_id: int) -> list[tuple[str, int | None]]:
    """Each counter's name, and its sum over the hardware's instances."""
    return connection.execute(
        "SELECT name, value FROM counter_total JOIN counter ON id = counter_id WHERE launch_id = ? ORDER BY counter_id",
        (launch_id,),
    ).fetchall()


def metric_values(
    connection: sqlite3.Connection, run_id: int, launch_ids: Collection[int]
) -> defaultdict[int, list[MetricValue]]:
    """By launch, and in each by name. Metrics have no index by launch, so ask for many launches at once."""
    found: defaultdict[int, list[MetricValue]] = defaultdict(list)
    for launch_id, *metric in connection.execute(
        "SELECT launch_id, name, value, unit FROM metric "
        f"WHERE run_id = ? AND launch_id IN ({commas(launch_ids)}) ORDER BY name",
        [run_id],
    ):
        found[launch_id].append(MetricValue._make(metric))
    return found
