// Where a table's cell leads, by its column and the ids in its row.

import { has } from "tracedb/data.js";
import { link } from "tracedb/route.js";

export function usualLink(column, row) {
  if (column === "kernel" && row.kernel_id && has("kernels")) return link("kernels", { kernel: row.kernel_id });
  if (column === "marker" && row.marker_id && row.dur_ns && has("timeline")) {
    const [from, to] = [row.start_ns, row.start_ns + row.dur_ns];
    return link("timeline", { from, to, select: `${from}_${to}` });
  }
  return null;
}
