// The comparison with another run, and of one kernel's code in both.

import { listing, sideBySide } from "tracedb/code.js";
import { has, part, records } from "tracedb/data.js";
import { badge, card, command, h, note } from "tracedb/dom.js";
import { link } from "tracedb/route.js";
import { table, tableCard } from "tracedb/table.js";
import { heading, percent, spelled } from "tracedb/units.js";

const TIMES = ["time", "host_time", "compile_time", "search_time", "candidate_time"];
const UNITS = { ...Object.fromEntries(TIMES.map((metric) => [metric, "total_ns"])), peak_memory: "bytes" };
const TITLES = {
  time: "device time (sum)",
  host_time: "op time on the host (sum)",
  peak_memory: "largest memory peak",
};
const KERNEL = ["kernel", "status", "a_launches", "b_launches", "a_ns", "b_ns", "delta_ns", "typical_launch"];
const PROPERTIES = [
  "kernel",
  "launches",
  "ns",
  "grid",
  "block",
  "registers",
  "shared_bytes",
  "scratch_bytes",
  "options",
];

const signed = (value) => (value > 0 ? "+" : "") + percent(value);

function figure({ metric, a, b, percent: change, timing }) {
  const [before, after] = [a, b].map((value) => spelled(UNITS[metric] ?? "count", value));
  return h(
    "div.figure",
    { "data-column": metric },
    h("b", {}, `${before} → ${after}`),
    TITLES[metric] ?? heading(metric),
    Boolean(change) && ` ${signed(change)}`,
    timing && badge(timing),
  );
}

function divergence({ divergence: found, has_passes: hasPasses, compilation_id: compilation }) {
  if (!found) return note(hasPasses ? "The IR is the same after every pass." : "The passes are not in both runs.");
  const alone = ["a", "b"].filter((side) => found[`${side}_only_passes`].length)
    .map((side) => note(`Only ${side.toUpperCase()} ran ${found[`${side}_only_passes`].join(", ")}.`));
  const columns = Object.keys(found.rules[0] ?? {});
  const href = has("compilation", { compilation_id: compilation }) &&
    link("passes", { compilation, pass: found.b_seq });
  return card(
    `First divergence: ${found.pass}`,
    (found.rule || found.in_schedule) && note(found.cause[0].toUpperCase() + found.cause.slice(1)),
    alone,
    columns.length > 0 && table({ columns, shown: columns, rows: found.rules.map(Object.values) }, { page: 10 }),
    listing(found.lines, { numbered: false }),
    href && h("p", {}, h("a", { href }, "Open B in the pass browser →")),
  );
}

async function pair(data, n) {
  const row = records(data.kernels)[n], code = await part("pair", { row: n });
  if (!row) return note("This report has no such kernel.");
  const rows = [...PROPERTIES, "bank_conflicts", "conflict_percent"]
    .filter((name) => row[`a_${name}`] !== null || row[`b_${name}`] !== null)
    .map((
      name,
    ) => [
      name === "ns" ? "time" : heading(name),
      ...["a", "b"].map((side) => spelled(`${side}_${name}`, row[`${side}_${name}`])),
    ]);
  const lines = ["a", "b"].map((side) => row[`${side}_lines`]?.join(", ") ?? "not known");
  rows.push(["lines", ...lines]);
  const columns = ["property", "a", "b"];
  return [
    h(
      "h1",
      {},
      h("a", { href: link("diff") }, "Diff"),
      " / ",
      row.kernel,
      badge(row.status),
      row.typical_launch && badge(`a typical launch: ${row.typical_launch}`),
    ),
    card(null, table({ columns, shown: columns, rows })),
    code?.source && card("Source", sideBySide(code.source, [`A: ${data.a}`, `B: ${data.b}`])),
    code ? divergence(code) : row.status === "changed" && note("Its code is left out. --kernel NAME brings it in."),
  ];
}

export async function diff(params) {
  const data = await part("diff");
  if (params.pair) return { element: await pair(data, Number(params.pair)) };
  const numbers = new Map(records(data.kernels).map((row, n) => [row, n]));
  const toPair = (column, row) => column === "kernel" ? link("diff", { pair: numbers.get(row) }) : null;
  const change = (column, row) => column === "percent" && row.percent !== null ? signed(row.percent) : null;
  const passes = ["pass", "a_calls", "b_calls", "a_ns", "b_ns", "delta_ns", "timing"];
  const element = [
    h("div.toolbar", {}, h("h1", {}, `A: ${data.a} → B: ${data.b}`), command(data.command)),
    data.notes.length > 0 && h("p.caveat", {}, data.notes.join(" ")),
    h("div.figures", {}, records(data.headline).filter((row) => row.a !== null || row.b !== null).map(figure)),
    tableCard("Kernels", data.kernels, {
      shown: records(data.kernels).some((row) => row.lines) ? [...KERNEL, "lines"] : KERNEL,
      search: "Search kernels",
      linked: true,
      page: 15,
      link: toPair,
    }),
    tableCard("Where the first kernels that differ parted", data.causes),
    tableCard("Rewrite rules that fired more or less often", data.rewrite_rules, { page: 5 }),
    data.search.rows.length > 0 &&
    card("Searches, whose candidates are not counted above", h("div.figures", {}, records(data.search).map(figure))),
    tableCard("Device time by rank (sums)", data.ranks, { spell: change }),
    tableCard("Peak memory of each device and space", data.memory, { spell: change }),
    tableCard("Operations (sums)", data.operations, { page: 10 }),
    tableCard("Counters", data.counters, { page: 10, search: "Search counters", spell: change }),
    tableCard("Settings", data.settings),
    tableCard("Schedules", data.schedules, { page: 10 }),
    tableCard("Passes", data.passes, { shown: passes, page: 10 }),
  ];
  return { element };
}
