"""What a reader must know before trusting a page's numbers."""

from tracedb.query.notes import TIMING_CAVEATS
from tracedb.text import listed
from tracedb.web.parts.reader import Reader


def timing_caveats(reader: Reader) -> list[str]:
    """For a page with times. It costs the same on a run of any size."""
    devices = reader.ask("devices", whole_run=True)
    return [
        f"Times on {listed(names, 4)} are {said}."
        for timing, said in TIMING_CAVEATS.items()
        if (names := list(dict.fromkeys(row["device"] for row in devices if row["timing"] == timing)))
    ]
