"""A kernel that matters runs on a small part of the device."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from tracedb.analysis.explain.finding import Finding, Place
from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.quantities import duration
from tracedb.text import plural, shortened

# Shapes seldom divide evenly over all cores, but a quarter leaves most of the device unused.
_MOST_PERCENT_OF_CORES = 25
_LEAST_PERCENT_OF_TIME = 5  # of all kernel time; less would change little


def find(profile: Profile) -> Iterator[Finding]:
    if all(kernel.total_ns is None for kernel in profile.kernels):
        return
    groups = profile.op_times.of_kernels
    most = max((cores for _, cores in groups), default=0)
    all_ns = sum(group.total_ns for group in groups.values())
    narrow = defaultdict(list)
    for (name, cores), group in groups.items():
        # Communication runs on the few cores beside the links.
        if 100 * cores <= _MOST_PERCENT_OF_CORES * most and name not in profile.means("communication"):
            narrow[name].append(group)
    totals = Counter({name: sum(group.total_ns for group in own) for name, own in narrow.items()})
    for name, total_ns in totals.most_common():
        if 100 * total_ns >= _LEAST_PERCENT_OF_TIME * all_ns:
            longest = max((group.longest for group in narrow[name]), key=lambda row: row["dur_ns"])
            launches = sum(group.launches for group in narrow[name])
            yield Finding(
                name,
                f"{shortened(name, 60)} has {plural(launches, 'launch')} on few cores, which take "
                f"{100 * total_ns / all_ns:.0f}% of all kernel time. The longest takes "
                f"{duration(longest['dur_ns'])} on "
                f"{plural(longest['cores'], 'core')}, where other ops use up to {most}.",
                "Give it a larger core grid, or shard its tensors over more cores.",
                profile.query(f"{name} core counts"),
                kernel_id=longest["kernel_id"],
                place=Place.of(longest, "n"),
            )
