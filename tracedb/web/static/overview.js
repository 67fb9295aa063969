// The run's findings, its facts, and where its time went.

import { has, part, records } from "tracedb/data.js";
import { card, facts, h } from "tracedb/dom.js";
import { findingRows, findings } from "tracedb/findings.js";
import { toInterval } from "tracedb/links.js";
import { highest, plain, plot, series, timeUnit } from "tracedb/plot.js";
import { go, link } from "tracedb/route.js";
import { served } from "tracedb/server.js";
import { slowParts } from "tracedb/slow.js";
import { table, tableCard } from "tracedb/table.js";
import { duration, heading, spelled } from "tracedb/units.js";

const LABELS = { kernel_time_ns: "sum of kernel time" };
const without = (found, ...columns) => ({ shown: found?.shown.filter((column) => !columns.includes(column)) });

function figure([name, value]) {
  const exact = value.digits ? BigInt(value.digits) : value;
  const label = exact === 1 ? heading(name).replace(/(?<=ch|ss)es$|s$/, "") : heading(name);
  return h("div.figure", { "data-column": name }, h("b", {}, spelled(name, exact)), LABELS[name] ?? label);
}

function figures(lengthNs, totals) {
  const all = Object.entries({ ...lengthNs && { length_ns: lengthNs }, ...totals.figures });
  return [
    totals.is_untimed && h("p.caveat", {}, "The launches were not timed."),
    h("div.figures", {}, all.map(figure)),
  ];
}

function topLines(title, data) {
  const spell = (column, row) => column === "file" && row.file === null ? "(no known line)" : null;
  return tableCard(title, data, { spell });
}

function topOperations(title, data) {
  const toCalls = (column, row) =>
    column === "name" && row.calls ? link("memory", { tab: "operations", q: row.name, sort: "-dur_ns" }) : null;
  return tableCard(title, data, { link: toCalls });
}

function steps(title, data) {
  const rows = data ? records(data).filter((row) => row.dur_ns !== null) : [];
  if (rows.length < 8) return tableCard(title, data);
  const [unit, size] = timeUnit(highest(rows.map((row) => row.dur_ns)));
  const ofRank = (row) => Number.isInteger(row.rank) ? `, rank ${row.rank}` : "";
  const bars = {
    type: "bar",
    y: rows.map((row) => row.dur_ns / size),
    hovertext: rows.map((row) => `${plain(row.marker)}${ofRank(row)}<br>${duration(row.dur_ns)}`),
    hoverinfo: "text",
    marker: { color: series(0), line: { width: 0 } },
  };
  const clicked = ({ pointIndex: n }) => has("timeline") && go(toInterval(rows[n].start_ns, rows[n].dur_ns));
  // A first step that compiles would flatten all the others.
  const type = highest(bars.y) > 30 * bars.y.toSorted((a, b) => a - b)[rows.length >> 1] ? "log" : "linear";
  const y = { title: unit, type, ...(type === "log" ? { dtick: 1 } : {}) };
  const chart = plot([bars], { x: { title: "marker", showgrid: false }, y, height: 220, clicked, hovermode: "x" });
  return card(title, chart, table(data, { page: 5 }));
}

export async function overview(params) {
  if (params.finding && !served) return { element: await findingRows(params) };
  const data = await part("overview"), slow = slowParts();
  const paged = (title, found) => tableCard(title, found, { page: 10 });
  const slowTable = (title, view, draw = paged) =>
    data.slow_tables.includes(view) && slow.draw(title, "overview_table", { view }, (found) => draw(title, found));
  const topKernels = ({ kernels }) => tableCard("Top kernels", kernels, without(kernels, "label"));
  const element = [
    data.caveats.length > 0 && h("p.caveat", {}, data.caveats.join(" ")),
    h("div.findings", {}, slow.draw("Findings", "findings", undefined, findings)),
    slow.draw("Totals", "totals", undefined, (totals) => figures(data.length_ns, totals)),
    h(
      "div.columns",
      {},
      slowTable("Top lines", "line_stats", topLines),
      data.has_launches && slow.draw("Top kernels", "totals", undefined, topKernels),
      slowTable("Top operations", "operation_totals", topOperations),
      slowTable(
        "Slowest passes",
        "slowest_passes",
        (title, found) => tableCard(title, found, without(found, "max_ns")),
      ),
      slowTable("Time by device", "device_time"),
      slowTable("How busy each device was", "device_busy"),
      slowTable("Regions", "region_totals"),
    ),
    slowTable("Between markers", "marker_intervals", steps),
    card("This run", facts(Object.entries(data.facts).map(([name, value]) => [heading(name), String(value)]))),
    h(
      "div.columns",
      {},
      paged("Devices", data.devices),
      paged("Settings and facts", data.properties),
      tableCard("Skipped at ingest", data.skipped),
    ),
  ];
  return { element, close: slow.close };
}
