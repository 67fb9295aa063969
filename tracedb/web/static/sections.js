// A run's sections. Each takes the link's parameters and gives {element}. It can add key(event), update(params) to
// follow a link without being drawn anew, and close() for when it leaves the screen.

import { diff } from "tracedb/diff.js";
import { kernels } from "tracedb/kernels.js";
import { memory } from "tracedb/memory.js";
import { overview } from "tracedb/overview.js";
import { passes } from "tracedb/passes.js";
import { source } from "tracedb/source.js";
import { timeline } from "tracedb/timeline.js";

export const SECTIONS = { overview, diff, timeline, source, kernels, passes, memory };
