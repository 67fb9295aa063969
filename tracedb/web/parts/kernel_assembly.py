"""A kernel's machine code, with whatever was traced, counted or sampled at each instruction and source line."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from tracedb.analysis.disassembly import disassemble
from tracedb.errors import TraceDBError
from tracedb.model.instructions import ProfiledInstruction, embedded_source, profiled_instructions
from tracedb.model.kernel_names import reference_to
from tracedb.model.kernel_views import KernelViews
from tracedb.model.kernels import StoredInstruction, instructions, read_code
from tracedb.model.lines import known_lines
from tracedb.query.result import Row
from tracedb.web.parts.kernel import has_kernels, kernel_tables, views_of, written_assembly
from tracedb.web.parts.reader import Reader, command_line
from tracedb.web.parts.serving import served
from tracedb.web.parts.tables import table_of

_TRACED = ("hits", "stall_cycles", "waited_cycles")
_PROFILED = ("latency_cycles?", "pipe_stall_cycles?", "idle_cycles?", "samples?", "percent?", "reason?", "conflicts?")


@served("kernel_assembly", when=has_kernels)
def served_assembly(reader: Reader, kernel_id: int) -> Row:
    views = views_of(reader, kernel_id)
    return assembly(reader, views, kernel_id, reference_to(reader.connection, reader.run, kernel_id))


def assembly(reader: Reader, views: KernelViews, kernel_id: int, name: str, *, may_disassemble: bool = True) -> Row:
    """`instructions`, or a plain `text`, or else the `problem`. `disassembled` says that another process was needed."""
    command = {"command": command_line("tracedb", "show", name, "asm", *reader.run_options)}
    if stored := instructions(reader.connection, kernel_id):
        return command | _traced(reader, stored, views.by_kernel("stalls").get(kernel_id, []))
    if profiled := profiled_instructions(reader.connection, reader.run.id, kernel_id):
        tables = kernel_tables(reader, views, kernel_id, name, "assembly")
        return command | _profiled(reader, profiled) | {"tables": tables}
    if written := written_assembly(reader, kernel_id, name):
        return command | {"text": written}
    if not (binary := read_code(reader.connection, kernel_id).machine_code):
        return {"problem": "The run has no machine code for this kernel."}
    if not may_disassemble:
        return {"problem": "The assembly is left out. --kernel NAME brings it in."}
    try:
        return command | {"text": disassemble(name, binary), "disassembled": True}
    except TraceDBError as error:
        return {"problem": str(error), "disassembled": True}


def _traced(reader: Reader, code: Sequence[StoredInstruction], stalls: Sequence[Row]) -> Row:
    """From a raw thread trace, summed over the ranks."""
    totals: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for row in stalls:
        totals[row["pc"]].update({column: row[column] or 0 for column in _TRACED})
    units, whole = {row["pc"]: row["unit"] for row in stalls}, sum(row["stall_cycles"] for row in stalls)
    rows: list[Row] = [
        {"pc": pc, "instruction": text, "unit": units.get(pc), **totals.get(pc, {})} for pc, text in code
    ]
    for row in rows:
        row["percent"] = 100 * row["stall_cycles"] / whole if whole and "stall_cycles" in row else None
    of_ranks = {row["rank"]: row for row in stalls}.values()
    traced, waves = (sum(row[column] or 0 for row in of_ranks) for column in ("traced_waves", "waves"))
    notes = [
        f"Instructions were traced in {traced:,} of {waves:,} waves, and the share is of their {whole:,} cycles.",
        "Stall cycles run from an instruction's issue to the wave's next, and waited cycles from the wave's last issue "
        "to this one. A wait is issued when it is over, so its time is also the stall of the instruction before it.",
    ]
    table = table_of(rows, ("hits", "stall_cycles", "percent", "waited_cycles"), ("pc", "instruction", "unit"))
    return {
        "instructions": table | {"meanings": reader.meanings("stalls")},
        "notes": notes if stalls else ["No traced wave could be followed through it."],
    }


def _profiled(reader: Reader, code: list[ProfiledInstruction]) -> Row:
    """From a profiler that lists instructions. `lines` sums them by source line, and `files` has the texts."""
    notes = []
    if len({one.pc for one in code} - {None}) == len(code):
        code = sorted(code, key=lambda one: one.pc or 0)
    elif all(one.pc is None for one in code):
        notes.append("The profiler gives no addresses, so these are only the sampled instructions, by source line.")
    whole = _figures(code)
    share_of = "pipe_stall_cycles" if whole.get("pipe_stall_cycles") else "samples"
    if share_of != "samples":
        notes.append("Cycles are summed over the traced waves. The latency includes the stall.")
    if whole[share_of]:
        what = "samples" if share_of == "samples" else "stalled cycles"
        notes.append(f"The share is of the kernel's {whole[share_of]:,} {what}, over all its launches.")

    def row(some: Sequence[ProfiledInstruction]) -> Row:
        figures = _figures(some)
        share = 100 * figures.get(share_of, 0) / whole[share_of] if whole[share_of] else None
        return figures | {"percent": share, "file": some[0].file, "line": some[0].line}

    by_line: defaultdict[tuple[str | None, int | None], list[ProfiledInstruction]] = defaultdict(list)
    for one in code:
        by_line[one.file, one.line].append(one)
    listed = [row([one]) | {"pc": one.pc, "instruction": one.text} for one in code]
    by_line_shown = [column for column in _PROFILED if column != "idle_cycles?"]
    meanings = {"meanings": reader.meanings("stalls")}
    return {
        "instructions": table_of(listed, ("hits?", *_PROFILED), ("pc", "instruction", "file", "line")) | meanings,
        "lines": table_of(map(row, by_line.values()), by_line_shown, ("file", "line")) | meanings,
        "files": [file_text(reader, file) for file in dict.fromkeys(file for file, _ in by_line) if file],
        "notes": notes,
    }


def file_text(reader: Reader, file: str) -> Row:
    """The text that is in the database. Without that, `known` has the number, function and text of single lines."""
    text = embedded_source(reader.connection, reader.run.id, file)
    return {"file": file, "text": text, "known": known_lines(reader.connection, reader.run.id, file)}


def _figures(code: Sequence[ProfiledInstruction]) -> Row:
    counts: Counter[str] = Counter()
    reasons: Counter[str | None] = Counter()
    for one in code:
        counts.update(one.counts)
        reasons.update(one.samples)
    reason = min(reasons, key=lambda reason: (-reasons[reason], reason is None, reason), default=None)
    return {**counts, "samples": reasons.total(), "reason": reason}
