// The comparison with another run.

import { part, records } from "tracedb/data.js";
import { badge, card, command, h, note } from "tracedb/dom.js";
import { pair, ruleTable } from "tracedb/pair.js";
import { link, remember } from "tracedb/route.js";
import { sideLink, sides } from "tracedb/sides.js";
import { table, tableCard } from "tracedb/table.js";
import { count, heading, percent, spelled } from "tracedb/units.js";

const TIMES = ["time", "host_time", "compile_time", "search_time", "candidate_time"];
const UNITS = { ...Object.fromEntries(TIMES.map((metric) => [metric, "total_ns"])), peak_memory: "bytes" };
const TITLES = {
  time: "device time (sum)",
  host_time: "op time on the host (sum)",
  peak_memory: "largest memory peak",
  candidate_time: "candidates' device time (sum)",
};
const KERNEL = ["kernel", "status", "a_launches", "b_launches", "a_ns", "b_ns", "delta_ns", "typical_launch", "lines"];
const STATUSES = ["changed", "added", "removed", "same"];

const signed = (value) => (value > 0 ? "+" : "") + percent(value);
const keyOf = (row) => JSON.stringify([row.kernel, row.a_kernel_id, row.b_kernel_id]);

function figure({ metric, a, b, percent: change, timing, verdict }) {
  const [before, after] = [a, b].map((value) => spelled(UNITS[metric] ?? "count", value));
  return h(
    "div.figure",
    { "data-column": metric },
    h("b", {}, `${before} → ${after}`),
    TITLES[metric] ?? heading(metric),
    Boolean(change) && ` ${signed(change)}`,
    timing && badge(verdict || timing, timing),
  );
}

function kernelsTitle(kernels) {
  const byStatus = Map.groupBy(kernels, (row) => row.status);
  const counts = STATUSES.filter((one) => byStatus.has(one)).map((one) => `${count(byStatus.get(one).length)} ${one}`);
  const unseen = byStatus.get("same")?.filter((row) => !row.code_known).length;
  return counts.join(", ") + (unseen ? ` (${count(unseen)} by name alone: their code is not in the runs)` : "");
}

function overview(data) {
  const kernels = records(data.kernels), numbers = new Map(kernels.map((row, n) => [keyOf(row), n]));
  const toPair = (column, row) =>
    column === "kernel" && numbers.has(keyOf(row)) && link("diff", { pair: numbers.get(keyOf(row)) });
  const toFused = (column, row) => column === "kernel" && sideLink(row.in, "kernels", { kernel: row.kernel_id });
  const toSchedule = (column, row) =>
    ["a", "b"].includes(column) && sideLink(column.toUpperCase(), "passes", { q: row[column] });
  const toPass = (column, row) => column === "pass" && sideLink(row.b_calls ? "B" : "A", "passes", { q: row.pass });
  const toOperation = (_column, row) => row.b_calls ? null : false;
  const notSet = (column, row) => row[column] === null ? "not set" : null;
  const shown = KERNEL.filter((column) => kernels.some((row) => (row[column] ?? "") !== ""));
  return [
    h("div.toolbar", {}, h("h1", {}, "Diff"), sides(data, link("diff")), command(data.command)),
    data.notes.length > 0 && h("p.caveat", {}, data.notes.join(" ")),
    h("div.figures", {}, records(data.headline).filter((row) => row.a !== null || row.b !== null).map(figure)),
    data.reasons.length > 0 &&
    card("Why B may be slower", h("ul.reasons", {}, data.reasons.map((one) => h("li", {}, one)))),
    tableCard("Device time by rank (sums)", data.ranks),
    kernels.length > 0 && card(
      "Kernels",
      note(kernelsTitle(kernels)),
      table(data.kernels, { shown, search: "Search kernels", linked: true, page: 15, link: toPair }),
    ),
    tableCard("Fused kernels, and the ops that they took over", data.fusions, { page: 10, link: toFused }),
    tableCard("Where the first kernels that differ parted", data.causes, { link: toPair }),
    data.rewrite_rules.rows.length > 0 &&
    card("Rewrite rules that fired more or less often", ruleTable(data.rewrite_rules)),
    data.search.rows.length > 0 &&
    card("Searches, whose candidates are not counted above", h("div.figures", {}, records(data.search).map(figure))),
    tableCard("Peak memory of each device and space", data.memory),
    tableCard("Operations (sums)", data.operations, { page: 10, search: "Search operations", link: toOperation }),
    tableCard("Counters", data.counters, { page: 10, search: "Search counters", link: toPair }),
    tableCard("Settings", data.settings, { spell: notSet }),
    tableCard("Schedules that gained or lost kernels", data.schedules, { page: 10, link: toSchedule }),
    tableCard("Passes, by their own time", data.passes, { page: 10, link: toPass }),
  ];
}

// A pair is named by its row, or from another page by its kernels' ids, `a` and `b`.
export async function diff(params) {
  const data = await part("diff"), kernels = records(data.kernels);
  if (!params.pair && !params.a && !params.b) return { element: overview(data) };
  const isNamed = (row) =>
    ["a", "b"].every((side) => !params[side] || String(row[`${side}_kernel_id`]) === params[side]);
  const n = params.pair ? Number(params.pair) : kernels.findIndex(isNamed);
  if (!kernels[n]) return { element: [note("This diff has no such kernel."), overview(data)] };
  remember({ pair: n, a: null, b: null });
  return { element: await pair(data, kernels[n]) };
}
