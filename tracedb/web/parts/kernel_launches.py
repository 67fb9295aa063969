"""A kernel's launches: the list of them, and any one with its counters, metrics and waves."""

from collections.abc import Sequence

from tracedb.model.counters import MetricValue, counter_samples, counter_totals, metric_values
from tracedb.model.launches import Launches, LaunchRow
from tracedb.query.result import Row
from tracedb.web.parts.kernel import views_of
from tracedb.web.parts.kernels import has_ranks
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served
from tracedb.web.parts.tables import exact, table_of
from tracedb.web.parts.waves import wave_tracks

_PAGE = 10
_MOST_POINTS = 600
# More than a browser can draw.
_MOST_WAVES, _MOST_ISSUES = 200_000, 300_000
_WHERE_THEY_DIFFER = ("device", "stream", "grid", "block", "registers", "shared_bytes", "operation", "shapes")


def _has_launches(reader: Reader) -> bool:
    return reader.has("launch")


@served("kernel_launches", when=_has_launches)
def served_list(reader: Reader, kernel_id: int) -> Row:
    return launch_list(reader, views_of(reader, kernel_id).launches(kernel_id), _PAGE)


@served("kernel_launch_page", when=_has_launches)
def served_page(reader: Reader, kernel_id: int, skipped: int, longest_first: bool) -> Row:
    launches = views_of(reader, kernel_id).launches(kernel_id)
    return _table(reader, launches.page(min(max(skipped, 0), len(launches.ids)), _PAGE, longest_first=longest_first))


@served("kernel_launch", when=_has_launches)
def served_launch(reader: Reader, kernel_id: int, n: int) -> Row | None:
    if not (launch := views_of(reader, kernel_id).launches(kernel_id).numbered(n)):
        return None
    metrics = metric_values(reader.connection, reader.run.id, [launch.launch_id])
    return launch_details(reader, launch, metrics[launch.launch_id])


@served("kernel_waves", when=lambda reader: reader.has("wave"))
def served_waves(reader: Reader, kernel_id: int, n: int) -> Row | None:
    if not (launch := views_of(reader, kernel_id).launches(kernel_id).numbered(n)):
        return None
    return wave_tracks(reader, kernel_id, launch.launch_id, most_waves=_MOST_WAVES, most_issues=_MOST_ISSUES)


def launch_list(reader: Reader, launches: Launches, most_rows: int, most_points: int = _MOST_POINTS) -> Row:
    """The first rows, and the times to plot. With a `group` over 1, those are the extremes of each such group."""
    group = 1 if len(launches.ids) <= most_points else -(-2 * len(launches.ids) // most_points)
    return {
        "table": _table(reader, launches.page(0, most_rows)),
        "times": [[n, float(dur_ns)] for n, dur_ns in launches.extremes(group)],
        "group": group,
    }


def launch_details(reader: Reader, launch: LaunchRow, metrics: Sequence[MetricValue]) -> Row:
    samples = counter_samples(reader.connection, launch.launch_id)
    totals = counter_totals(reader.connection, launch.launch_id)
    return {
        "table": _table(reader, [launch]),
        "samples": [
            [counter, [list(map(exact, one)) for one in values]] for counter, values in samples.items() if values[1:]
        ],
        "counters": table_of(({"counter": name, "value": value} for name, value in totals), ("counter", "value")),
        "metrics": table_of((metric._asdict() for metric in metrics), MetricValue._fields),
    }


def _table(reader: Reader, launches: Sequence[LaunchRow]) -> Row:
    rows = [launch._asdict() for launch in launches]
    differing = [column for column in _WHERE_THEY_DIFFER if len({row[column] for row in rows}) > 1]
    shown = ["n", *["rank"] * has_ranks(reader), "start_ns", "dur_ns", *differing]
    hidden = [column for column in (*_WHERE_THEY_DIFFER, "file", "line") if column not in shown]
    return table_of(rows, shown, hidden)
