"""The report's timeline."""

from tracedb.output.units import duration
from tracedb.text import plural
from tracedb.web.packing.packer import Packer
from tracedb.web.parts import timeline


def pack(packer: Packer) -> None:
    page, budget = packer.page, packer.budget
    data = timeline.timeline(packer.reader, most_events=budget.events, most_markers=budget.markers)
    if data is None:
        return
    page.add("timeline", data)
    if data["unplaced"]:
        page.leave_out("timeline", f"The timeline lacks {plural(data['unplaced'], 'event')} with no known start.")
    if data["counted"]:
        which = "" if data["cutoff_ns"] is None else f", those of up to {duration(data['cutoff_ns'])},"
        counts = f"{data['counted']:,} of {data['events']:,} events{which}"
        page.leave_out("timeline", f"{counts} are drawn only as a density. To see them, use --between MARKER.")
    if data["more_markers"]:
        page.leave_out("timeline", f"Only the first {budget.markers:,} markers are drawn. Use --between for others.")
