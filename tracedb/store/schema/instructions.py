"""What a profiler says of single instructions: their source lines, samples, cycles and bank conflicts."""

from tracedb.store.schema.tables import INTEGER, TEXT, column, content_link, detail_table, link, run_table

profiled_instruction = run_table(
    "profiled_instruction",
    "An instruction of a kernel, as a profiler lists it. Ids rise in the order of the code, where that is known.",
    link("kernel_id", "kernel", "the kernel", required=True),
    column("pc", INTEGER, "its address; NULL where equal texts of one source line cannot be told apart"),
    column("text", TEXT, "its text"),
    link("location_id", "location", "its line: the innermost that is the user's, else the innermost"),
    link("stack_id", "stack", "the inlined calls that it is in"),
    by=("kernel_id",),
)

instruction_count = detail_table(
    "instruction_count",
    "What was counted of an instruction in one launch.",
    link("launch_id", "launch", "the launch", key=True),
    column("seq", INTEGER, "the row's position among the launch's, from 0", key=True),
    link("instruction_id", "profiled_instruction", "the instruction", required=True),
    column("hits", INTEGER, "how often a wave executed it"),
    column("latency_cycles", INTEGER, "cycles that it was stalled, and then took to issue or to execute"),
    column("pipe_stall_cycles", INTEGER, "the part of those in which the hardware could not take it"),
    column("idle_cycles", INTEGER, "cycles from the end of the instruction before it to its start"),
    column("conflicts", INTEGER, "its shared-memory work that was due to bank conflicts"),
    column("shared_accesses", INTEGER, "all its shared-memory work, in the same unit"),
)

instruction_sample = detail_table(
    "instruction_sample",
    "How often a sampled wave of one launch was at an instruction, for one reason.",
    link("launch_id", "launch", "the launch", key=True),
    column("seq", INTEGER, "the row's position among the launch's, from 0", key=True),
    link("instruction_id", "profiled_instruction", "the instruction", required=True),
    column("reason", TEXT, "why the wave was there, in the profiler's word; NULL where it gives none"),
    column("samples", INTEGER, "the samples", required=True),
)

embedded_source = run_table(
    "embedded_source",
    "A source file that came inside a profiler's report, or that record kept.",
    column("file", TEXT, "its path, as the compiler knew it", required=True),
    content_link("text_hash", "its text"),
)
