"""A launch's waves as tracks: where each ran, and what the traced ones issued."""

from collections import defaultdict

from tracedb.model.kernels import instructions
from tracedb.model.waves import IssuedInstruction, first_issues, waves_of_launch
from tracedb.query.result import Row
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.tracks import Numbering, Track


def wave_tracks(reader: Reader, kernel_id: int, launch_id: int, *, most_waves: int, most_issues: int) -> Row | None:
    """`waves` and `issues` each say how many are drawn, and of how many."""
    if not (waves := waves_of_launch(reader.connection, reader.run.id, launch_id)):
        return None
    kinds, drawn = Numbering(), 0
    compute_units: dict[tuple[int, int], Track] = {}
    for wave in waves[:most_waves]:
        empty = Track(name=f"SE {wave.se}", detail=f"CU {wave.cu}", thin=True)
        track = compute_units.setdefault((wave.se, wave.cu or 0), empty)
        kind = kinds[f"SIMD {wave.simd}, slot {wave.slot}", "traced wave" if wave.instructions else "wave", None]
        drawn += track.add(
            wave.start_cycle, None if wave.end_cycle is None else wave.end_cycle - wave.start_cycle, kind
        )

    code: dict[int | None, str] = {one.pc: one.text for one in instructions(reader.connection, kernel_id)}
    issues = first_issues(reader.connection, launch_id, most_issues)
    by_wave: defaultdict[int, list[IssuedInstruction]] = defaultdict(list)
    for issue in issues:
        by_wave[issue.wave_id].append(issue)
    traced = []
    for wave in waves:
        if own := by_wave.get(wave.id):
            traced.append(track := Track(name=f"Wave {wave.id}", detail=f"SE {wave.se} · slot {wave.slot}"))
            cycle = wave.start_cycle
            # The trace has only the cycle of each issue. A wait such as s_waitcnt is issued when it is over, so a gap
            # is drawn by itself, and is not made part of the instruction before it.
            for n, issue in enumerate(own):
                text, taken = code.get(issue.pc, issue.unit), min(n, 1)
                if issue.waited_cycles > taken:
                    track.add(cycle + taken, issue.waited_cycles - taken, kinds[f"until {text}", "no issue", None])
                cycle += issue.waited_cycles
                track.add(cycle, 1, kinds[text, issue.unit, None])
    return {
        "from": waves[0].start_cycle,
        "to": max(wave.end_cycle or wave.start_cycle for wave in waves),
        "kinds": list(kinds),
        "grey": "no issue",
        "tracks": [track.packed() for track in (*traced, *(compute_units[key] for key in sorted(compute_units)))],
        "waves": [drawn, len(waves)],
        "issues": [len(issues), max(len(issues), sum(wave.instructions or 0 for wave in waves))],
    }
