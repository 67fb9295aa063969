"""What happened when: events on their tracks, launches, operations, flows, counter tracks and markers."""

from tracedb.store.schema.tables import (
    BLOB,
    INTEGER,
    REAL,
    TEXT,
    column,
    content_link,
    detail_table,
    instant,
    link,
    run_table,
)

event_name = run_table(
    "event_name",
    "A name that events share.",
    column("name", TEXT, "without colour codes", required=True),
    column("kind", TEXT, "the source's own category for it"),
)

track = run_table(
    "track",
    "A row of the timeline: the events of one sort on one queue or thread.",
    link("device_id", "device", "the device", required=True),
    column("stream", TEXT, "the queue or thread within the device"),
    column("holds", TEXT, "host for host spans, range for ranges, and work for all other events", required=True),
    column("depths", INTEGER, "one more than its events' greatest depth; 0 where none has a start", required=True),
)

event = run_table(
    "event",
    "A launch, a copy or a host span.",
    link("device_id", "device", "where it ran", required=True),
    column("stream", TEXT, "the queue or thread within the device"),
    column("category", TEXT, "kernel, copy, memset, host, range or another word", required=True),
    link("name_id", "event_name", "its name", required=True),
    instant("start_ns", "when it began"),
    column("dur_ns", INTEGER, "how long it took, in ns"),
    column("self_ns", INTEGER, "that time less the host spans nested in it, in ns"),
    column("bytes", INTEGER, "the bytes that a copy moved"),
    link("track_id", "track", "its track; NULL in a run from before there were tracks"),
    column("depth", INTEGER, "its level in the track, from 0. Events of one track and depth never overlap"),
    by=("start_ns",),
)

event_detail = detail_table(
    "event_detail",
    "What the source said of an event, besides its name, place and times.",
    link("event_id", "event", "the event", key=True),
    column("arguments", TEXT, "a JSON object; the view event_arguments has a row for each of its keys", required=True),
)

flow = run_table(
    "flow",
    "An arrow from one event to another.",
    column("name", TEXT, "the source's name for it"),
    link("from_event_id", "event", "the event that it leaves", required=True),
    link("to_event_id", "event", "the event that it reaches", required=True),
)

counter_track = run_table(
    "counter_track",
    "A quantity that was sampled over time.",
    link("device_id", "device", "the device or process that it describes", required=True),
    column("name", TEXT, "its name", required=True),
)

counter_track_value = detail_table(
    "counter_track_value",
    "A sample of a counter track.",
    link("counter_track_id", "counter_track", "the track", key=True),
    instant("at_ns", "when it was taken")._replace(key=True, nullable=False),
    column("seq", INTEGER, "its position in the track, from 0", key=True),
    column("value", REAL, "the value from then on", required=True),
)

launch = run_table(
    "launch",
    "One execution of a kernel.",
    link("event_id", "event", "its event, which holds the device and the times", required=True),
    link("kernel_id", "kernel", "the kernel", required=True),
    column("n", INTEGER, "1 for the kernel's first launch, 2 for its second", required=True),
    column("flops", INTEGER, "replaces the kernel's estimate, where that depends on the launch"),
    column("memory_bytes", INTEGER, "likewise, in bytes"),
    column("access_bytes", INTEGER, "likewise, in bytes"),
)
launch.index("launch_by_event", "event_id", unique=True)

launch_setup = detail_table(
    "launch_setup",
    "The size and resources of a launch, where those of a kernel's launches differ.",
    link("launch_id", "launch", "the launch", key=True),
    *(column(f"grid_{axis}", INTEGER, f"work groups along {axis}") for axis in "xyz"),
    *(column(f"block_{axis}", INTEGER, f"threads of a group along {axis}") for axis in "xyz"),
    column("registers", INTEGER, "registers per thread"),
    column("scalar_registers", INTEGER, "scalar registers per wave"),
    column("shared_bytes", INTEGER, "shared memory per group, in bytes"),
    column("scratch_bytes", INTEGER, "scratch memory per thread, in bytes"),
)

operation = run_table(
    "operation",
    "One call of a framework's op.",
    link("event_id", "event", "its host span, which holds the name and the times", required=True),
    column("number", INTEGER, "the source's number for it"),
    column("shapes", TEXT, "its inputs' shapes"),
    column("dtypes", TEXT, "its inputs' types"),
    content_link("stack_hash", "the stack that called it"),
    column("error", TEXT, "the message, where it failed"),
    column("forwarded", INTEGER, "1 where a call of the same name did nothing but make this one"),
)
operation.index("operation_by_event", "event_id", unique=True)

cause = run_table(
    "cause",
    "What put a launch or a copy on its device.",
    link("event_id", "event", "the launch's or the copy's event", required=True),
    link("operation_id", "operation", "the innermost operation that asked for it"),
    link("call_id", "event", "the call of the runtime or the driver"),
    instant("launched_ns", "when the host asked for it"),
    by=("launched_ns",),
)
cause.index("cause_by_event", "event_id", unique=True)

region = run_table(
    "region",
    "One pass through a timed region of device code.",
    column("name", TEXT, "its name or id", required=True),
    link("kernel_id", "kernel", "the kernel that it is in"),
    link("launch_id", "launch", "the launch"),
    link("device_id", "device", "where it ran"),
    column("core", TEXT, "the core"),
    column("lane", TEXT, "the processor or engine within the core"),
    column("start_cycle", INTEGER, "when it began, on the core's own counter"),
    column("cycles", INTEGER, "how long it took, in cycles"),
    column("origin", TEXT, "measured, table or declared", required=True),
)

marker = run_table(
    "marker",
    "A named point or range in time.",
    column("name", TEXT, "its name", required=True),
    instant("start_ns", "when it was set"),
    instant("end_ns", "when a range ended"),
    column("rank", INTEGER, "the process of a distributed job that set it; NULL where it is the whole run's"),
    column("arguments", TEXT, "a point's arguments, as a JSON object; the view marker_arguments has them as rows"),
    by=("start_ns",),
)

lane = run_table(
    "lane",
    "A line of the drawn timeline, whose spans never overlap. Lanes repeat other tables, and only large runs have any.",
    column("holds", TEXT, "as for a track; or markers' intervals or points, or a counter's samples", required=True),
    link("device_id", "device", "the device of its events"),
    column("stream", TEXT, "their queue or thread"),
    column("rank", INTEGER, "the rank of its markers"),
    link("counter_track_id", "counter_track", "the track of its samples"),
    column("depth", INTEGER, "its level among the lanes that have all of that in common, from 0", required=True),
    column("spans", INTEGER, "how many events, markers or samples it has", required=True),
    column("levels", INTEGER, "how many levels of blocks it has", required=True),
    link("first_event_id", "event", "the run's first event, from which blocks count events"),
    link("first_marker_id", "marker", "the run's first marker, likewise"),
)

lane_block = run_table(
    "lane_block",
    "A stretch of a lane at one resolution, packed for drawing.",
    link("lane_id", "lane", "the lane", required=True),
    column("level", INTEGER, "0 where each span is itself. A block covers four of the level below", required=True),
    column("seq", INTEGER, "its position in the level, from 0", required=True),
    instant("start_ns", "when its first span began")._replace(nullable=False),
    instant("end_ns", "when its last span ended")._replace(nullable=False),
    column("resolution_ns", INTEGER, "neighbours that are shorter than this are grouped, in ns", required=True),
    column("items", BLOB, "its spans, as columns", required=True),
    column("arrows", BLOB, "at level 0, the arrows that leave or reach them"),
    by=("lane_id", "level", "seq"),
)

operation_argument = detail_table(
    "operation_argument",
    "An argument of an operation.",
    link("operation_id", "operation", "the operation", key=True),
    column("seq", INTEGER, "its position, from 0", key=True),
    column("name", TEXT, "its name or index"),
    content_link("value_hash", "its value, as the source printed it"),
)

operation_step = detail_table(
    "operation_step",
    "Something that happened inside an operation.",
    link("operation_id", "operation", "the operation", key=True),
    column("step", INTEGER, "its position, from 1", key=True),
    column("depth", INTEGER, "how many calls it is inside", required=True),
    column("kind", TEXT, "call, launch, execution, tensor, allocate, free, circular or error", required=True),
    column("name", TEXT, "the function, shape, memory space or cores"),
    column("number", INTEGER, "the source's number for a tensor or an execution"),
    column("dur_ns", INTEGER, "how long a call took on the host, in ns"),
    column("address", INTEGER, "a buffer's address"),
    column("bytes", INTEGER, "its size over all banks, in bytes"),
    column("per_bank_bytes", INTEGER, "what it takes of each bank, in bytes"),
    content_link("detail_hash", "a call's arguments, or an error's whole text"),
)
