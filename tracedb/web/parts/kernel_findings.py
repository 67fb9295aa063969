"""What `explain` finds wrong with single kernels, for their pages."""

from tracedb.analysis.explain.profile import Profile
from tracedb.analysis.explain.rules import built_in_rules
from tracedb.model.launches import has_more_launches
from tracedb.query.result import Row
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served

# The rules read the whole run. A larger one has its findings on the overview alone.
_MOST_LAUNCHES = 30_000
# Each rule's title, and the tab with its evidence.
_RULES = {
    "bank_conflicts": ("Bank conflicts", "counters"),
    "register_spills": ("Register spills", "assembly"),
    "low_occupancy": ("Low occupancy", "counters"),
    "few_cores": ("Few cores", "counters"),
    "stalls": ("Longest stall", "assembly"),
    "hot_region": ("Hot region", "regions"),
    "profiler_advice": ("The profiler's advice", "counters"),
}


def is_cheap(reader: Reader) -> bool:
    return reader.has("kernel") and not has_more_launches(reader.connection, reader.run.id, _MOST_LAUNCHES)


@served("kernel_findings", when=is_cheap)
def kernel_findings(reader: Reader) -> list[Row]:
    """For all kernels at once, since a rule weighs each against the whole run."""
    profile = Profile(reader.engine, reader.path, reader.run, reader.between)
    rules = {rule.name: rule.find for rule in built_in_rules()}
    return [
        {"kernel_id": one.kernel_id, "title": title, "tab": tab, "evidence": one.evidence, "advice": one.advice}
        for name, (title, tab) in _RULES.items()
        for one in rules[name](profile)
    ]
