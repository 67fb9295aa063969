// The table of kernels.

import { part, records } from "tracedb/data.js";
import { card, h } from "tracedb/dom.js";
import { kernel } from "tracedb/kernel.js";
import { roofline } from "tracedb/roofline.js";
import { table } from "tracedb/table.js";

export async function kernels(params) {
  if (params.kernel) return kernel(params);
  const data = await part("kernels"), rows = records(data);
  const listed = table(data, {
    search: "Search kernels",
    linked: true,
    page: rows.some((row) => row.flops_per_byte > 0) ? 15 : 100,
  });
  const caveat = data.caveats.length > 0 && h("p.caveat", {}, data.caveats.join(" "));
  return { element: [caveat, card(null, listed), roofline(rows, data.caveats)] };
}
