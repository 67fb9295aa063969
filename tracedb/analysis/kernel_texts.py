"""What `show` prints of a kernel that depends on no pass: its source, machine code, lines and stack."""

from collections.abc import Callable

from tracedb.analysis.graphs import GraphHistory
from tracedb.analysis.history import failure_notes
from tracedb.analysis.line_margin import assembly_of
from tracedb.analysis.profile_margin import annotated_assembly, annotated_source, has_source, instructions_of
from tracedb.analysis.subject import Subject
from tracedb.errors import NoMatchError
from tracedb.ir.ops import is_machine_code
from tracedb.ir.vocabulary import SOURCE
from tracedb.model.kernels import instruction_trace, instructions
from tracedb.model.lines import has_unknown_lines
from tracedb.model.passes import SOURCE_PASS


def source(subject: Subject, notes: list[str]) -> str:
    history = subject.history if subject.has_passes else None
    profiled = instructions_of(subject)
    is_compiled = history or (subject.code and subject.code.source is not None)
    if any(one.file for one in profiled) and (not is_compiled or has_source(subject, profiled)):
        return annotated_source(subject, profiled, notes)
    if profiled and not is_compiled:
        raise NoMatchError(
            f"the profile of {subject.name} has no source lines.",
            "Compile with -g (AMD) or -lineinfo (NVIDIA), or try `show NAME asm`.",
        )
    notes += subject.line_notes() + failure_notes(history.passes if history else ())
    if subject.code and subject.code.source is not None:
        return subject.code.source
    if isinstance(history, GraphHistory) and (program := history.last_program()) is not None:
        parts = (history.nodes[part] for part in history.nodes.sources[program])
        if text := next((part.arg for part in parts if part.op == SOURCE), None):
            return text
    written = next((one for one in history.passes if one.name == SOURCE_PASS), None) if history else None
    if not (history and written):
        advice = "`show NAME ir` prints its IR." if history else ""
        raise NoMatchError(f"run {subject.run.name} has no source for {subject.name}.", advice)
    notes.append("No code was generated, so this is the source that the compiler was given.")
    return history.content(written.output_hash) or ""


def assembly(subject: Subject, notes: list[str]) -> str:
    if traced := _stored_assembly(subject, notes):
        return traced
    if profiled := instructions_of(subject):
        return annotated_assembly(profiled, notes)
    if written := assembly_of(subject):
        return written
    if binary := subject.code and subject.code.machine_code:
        from tracedb.analysis.disassembly import disassemble

        return disassemble(subject.name, binary)
    for history in subject.stages()[-1:] if subject.has_passes else ():
        for step in reversed(history.transitions()):
            if is_machine_code(text := history.content(str(step.after)) or "", history.compilation.language):
                notes.append("This is the machine IR after the last pass; the log has no assembly.")
                return text
    raise NoMatchError(f"run {subject.run.name} has no machine code for {subject.name}.", "Try `show NAME source`.")


def lines(subject: Subject, notes: list[str]) -> str:
    if subject.kernel_id is None:
        raise NoMatchError(f"{subject.name} is no kernel, so it has no lines.", "Try `show NAME stack`.")
    if not subject.lines and any(one.file for one in instructions_of(subject)):
        return source(subject, notes)
    if not subject.lines:
        raise NoMatchError(
            f"the lines of {subject.name} are not known in run {subject.run.name}.",
            "`tracedb query 'top lines'` says which are.",
        )
    if has_unknown_lines(subject.connection, subject.kernel_id):
        notes.append("It also computes ops whose lines are not known.")
    text = ""
    for line in subject.lines:
        remarks = [*line.ops, *["backward"] * line.backward, *["inferred"] * line.inferred]
        text += line.place + (f" in {line.function}" if line.function else "")
        text += (f" ({', '.join(remarks)})" if remarks else "") + (f"\n    {line.code}\n" if line.code else "\n")
    return text


def stack(subject: Subject, notes: list[str]) -> str:
    if not (frames := subject.stack()):
        raise NoMatchError(f"run {subject.run.name} does not say what caused {subject.name}.")
    if subject.lines:
        notes.append("This stack had it compiled. `show NAME lines` prints the lines that it computes.")
    return "".join(f"{place} in {function}\n    {code}\n" for place, function, code in reversed(frames))


KERNEL_TEXTS: dict[str, Callable[[Subject, list[str]], str]] = {
    "source": source,
    "asm": assembly,
    "lines": lines,
    "stack": stack,
}


def _stored_assembly(subject: Subject, notes: list[str]) -> str | None:
    """The disassembly that came with the run, with what its thread traces say of each instruction."""
    if subject.kernel_id is None or not (code := instructions(subject.connection, subject.kernel_id)):
        return None
    totals, traced, waves = instruction_trace(subject.connection, subject.run.id, subject.kernel_id)
    if not totals:
        notes.append("No traced wave could be followed through it.")
        return "".join(f"{pc:#8x}  {text}\n" for pc, text in code)
    all_cycles = sum(cycles for _, cycles in totals.values())
    rows = [f"{'pc':>8}  {'hits':>8}  {'cycles':>10}  {'share':>6}  instruction"]
    for pc, text in code:
        figures = " " * 28
        if pc in totals:
            hits, cycles = totals[pc]
            share = f"{100 * cycles / all_cycles:.1f}%" if hits and all_cycles else ""
            figures = f"{hits:>8}  {cycles:>10}  {share:>6}"
        rows.append(f"{pc:#8x}  {figures}  {text}")
    notes.append(
        f"Instructions were traced in {traced:,} of {waves:,} waves. "
        "Cycles run until the wave's next issue, and the share is of all traced cycles."
    )
    return "".join(row + "\n" for row in rows)
