// One kernel's page: its figures, the user's lines that it computes, and a tab for each kind of detail.

import { assembly, profiledSource } from "tracedb/assembly.js";
import { plainListing } from "tracedb/code.js";
import { has, part, records } from "tracedb/data.js";
import { badge, card, command, facts, fill, h, note, tabs } from "tracedb/dom.js";
import { history } from "tracedb/history.js";
import { chosenLaunch, launches, oneLaunch, searchable, waves } from "tracedb/launches.js";
import { baseName } from "tracedb/margin.js";
import { lastLink } from "tracedb/place.js";
import { link } from "tracedb/route.js";
import { served } from "tracedb/server.js";
import { table, tableCard } from "tracedb/table.js";
import { count, heading, percent, shortened, spelled } from "tracedb/units.js";

const TIMES = ["launches", "untimed", "total_ns", "mean_ns", "median_ns", "min_ns", "max_ns"];
const RATES = ["flops_per_s", "memory_bytes_per_s"];
const OF_CODE = ["grid", "block", "registers", "shared_bytes", "scratch_bytes", "options"];
const LONGEST_TITLE = 110;

const distinct = (data, column) => [...new Set(records(data).map((row) => row[column]).filter(Boolean))];
const spell = (column, row) => column === "file" && row.file ? baseName(row.file) : null;

function known(row, columns) {
  const said = (column) => spelled(column, row[column]) + (RATES.includes(column) && row.estimated ? " (est.)" : "");
  return columns.filter((column) => column === "untimed" ? row.untimed : (row[column] ?? null) !== null)
    .map((column) => [heading(column), said(column)]);
}

// The share needs every kernel's time, so the page does not wait for it.
function share(row) {
  const element = h("span", { "aria-busy": true }, "…");
  const isSame = (other) => other.kernel_id === row.kernel_id && other.device_id === row.device_id;
  part("kernels").then((data) => fill(element, spelled("percent", records(data).find(isSame)?.percent)))
    .finally(() => element.removeAttribute("aria-busy"));
  return element;
}

function figures(summary, rows) {
  const [first] = rows;
  if (rows.length > 1) {
    const isKnown = (column) => rows.some((row) => column === "untimed" ? row[column] : (row[column] ?? null) !== null);
    const shown = ["rank", "device", ...TIMES, ...RATES, "peak_percent"].filter(isKnown);
    const own = { ...summary, command: null, rows: rows.map((row) => summary.rows[records(summary).indexOf(row)]) };
    return [facts(known(first, OF_CODE)), table(own, { shown, page: 8 })];
  }
  const whole = summary.shown.includes("rank") ? "of its rank's kernel time" : "of all kernel time";
  const single = first.launches === 1 ? ["launches", "total_ns"] : TIMES;
  return facts([
    ...known(first, [...summary.shown.includes("rank") ? ["rank"] : [], "device", ...single]),
    ...first.total_ns > 0 ? [[whole, share(first)]] : [],
    ...known(first, RATES),
    ...first.bound ? [[`of the ${first.bound} roof`, percent(first.peak_percent)]] : [],
    ...known(first, OF_CODE),
  ]);
}

// The view has a row for each op of a line.
function byLine(data) {
  const columns = ["file", "line", "function", "code", "ops"],
    said = { backward: "(backward)", both: "(and backward)" };
  const op = (row) => [row.op, said[row.direction]].filter(Boolean).join(" ");
  const rows = [...Map.groupBy(records(data), (row) => JSON.stringify([row.file, row.line])).values()].map((own) => [
    ...columns.slice(0, -1).map((column) => own[0][column] ?? null),
    own.map(op).filter(Boolean).join(", ") || null,
  ]);
  const shown = columns.filter((_, n) => rows.some((row) => row[n] !== null));
  return { columns, shown, rows, meanings: data.meanings };
}

function usersLines({ tables: { kernel_lines: lines }, has_profiled_lines: isProfiled }) {
  const isKnown = lines ? records(lines).map((row) => Boolean(row.file)) : [];
  if (!isKnown.includes(true)) {
    return !isProfiled && note("The lines of your program that it computes are not known.");
  }
  const title = `The lines that it computes${isKnown.includes(false) ? ", of which some are not known" : ""}`;
  return card(
    title,
    table(byLine(lines), { page: 4, spell }),
    distinct(lines, "caveat").map(note),
    command(lines.command),
  );
}

function findings(id) {
  if (!has("kernel_findings")) return null;
  const element = h("div", { "aria-busy": true });
  const finding = (one) => {
    const href = link("kernels", { kernel: id, tab: one.tab });
    return h("details", {}, h("summary", {}, h("a", { href }, one.title), one.evidence), h("p", {}, one.advice));
  };
  part("kernel_findings").then((all) => {
    const own = all.filter((one) => one.kernel_id === id);
    fill(element, own.length > 0 && h("div.kernel-findings", {}, own.map(finding)));
  }).finally(() => element.removeAttribute("aria-busy"));
  return element;
}

function advice(data) {
  const one = (row) => {
    const whole = row.speedup_of === "kernel" ? "the launch's time" : "one hardware unit's efficiency";
    const saving = row.speedup_percent > 0 && `an estimated ${percent(row.speedup_percent)} of ${whole}`;
    return h(
      "details.advice",
      {},
      h(
        "summary",
        {},
        row.title ?? row.rule,
        " ",
        row.severity && badge(row.severity),
        saving && h("span.hint", {}, " ", saving),
      ),
      h("p", {}, row.advice),
    );
  };
  return data && card("The profiler's advice, for the longest launch that has any", records(data).map(one));
}

async function counters(page, params) {
  const [found, launch] = await Promise.all([
    part("kernel_tables", { kernel_id: page.id, tab: "counters" }),
    oneLaunch(page, chosenLaunch(params, page.counted[0]), params),
  ]);
  const tables = found ?? {}, totals = page.launches > 1 && tables.kernel_counters;
  const toLine = (column, row) =>
    ["file", "line"].includes(column)
      ? link("kernels", { kernel: page.id, tab: "source", in: row.file ?? "?", line: row.line })
      : null;
  const overAll = h(
    "div.columns",
    {},
    tableCard("Bank conflicts", tables.bank_conflicts),
    tableCard("Cache", tables.cache_hit_rate),
    tableCard("Occupancy", tables.kernel_occupancy),
    tableCard("Conflicts by line", tables.conflict_lines, { page: 6, spell, link: toLine }),
    totals && tableCard("Counters, over all launches", totals, { ...searchable(totals, "Search counters"), page: 8 }),
  );
  return { element: [overAll, advice(tables.kernel_advice), launch] };
}

async function operations(page) {
  const tables = await part("kernel_tables", { kernel_id: page.id, tab: "operations" });
  return { element: tableCard("The operations that launched it", tables?.operation_kernels) };
}

function boundary({ tables: { boundary_reasons: data } }) {
  return {
    element: card("Why its result goes to a buffer", distinct(data, "explanation").map(note), table(data, { spell })),
  };
}

function search({ tables: { search_candidates: data } }) {
  const toCandidate = (column, row) =>
    column === "options" && row.candidate_id ? link("kernels", { kernel: row.candidate_id }) : null;
  const cached = distinct(data, "cached_method").map((method) =>
    note(`${method} took a result from its cache, so its candidates are not known.`)
  );
  const spell = (column, row) => column === "chosen" ? row.chosen ? badge("chosen", "faster") : "" : null;
  const listed = table(data, { ...searchable(data, "Search options"), page: 30, link: toCandidate, spell });
  return { element: card("The forms that the search tried", cached, listed) };
}

function views(page) {
  const { tables } = page, plain = () => ({ element: card(null, plainListing(page.source)) });
  return Object.entries({
    source: page.has_profiled_lines ? profiledSource : page.source && plain,
    assembly: page.has_assembly && assembly,
    counters: page.counted.length > 0 && counters,
    waves: page.traced.length > 0 && waves,
    launches: page.launches > 0 && launches,
    operations: page.has_operations && operations,
    regions: tables.region_totals && (() => ({ element: card(null, table(tables.region_totals)) })),
    boundary: tables.boundary_reasons && boundary,
    search: tables.search_candidates && search,
    history: served && history,
  }).filter(([, view]) => view);
}

function head(summary, rows, caveats, id) {
  const [{ kernel: name, label, full_name: fullName }] = rows, title = shortened(name, LONGEST_TITLE);
  const whole = fullName ?? (title !== name && name);
  return [
    h("h1", { title: name }, h("a", { href: lastLink("kernels") }, "Kernels"), " / ", title, label && badge(label)),
    caveats.length > 0 && h("p.caveat", {}, caveats.join(" ")),
    h("section.card.summary", {}, whole && h("p.mono", {}, whole), figures(summary, rows), findings(id)),
  ];
}

async function withoutDetails(id) {
  const all = await part("kernels"), rows = records(all).filter((row) => row.kernel_id === id);
  if (!rows.length) return { element: note("This report has no such kernel.") };
  return {
    element: [
      head(all, rows, all.caveats, id),
      note("This kernel's details are left out. --kernel NAME brings them in."),
    ],
  };
}

export async function kernel(params) {
  if (!/^\d{1,15}$/.test(params.kernel)) return { element: note("There is no such kernel.") };
  const id = Number(params.kernel), details = await part("kernel", { kernel_id: id });
  if (!details) return withoutDetails(id);
  const page = { ...details, id }, offered = views(page);
  const wanted = params.tab ?? (params.launch && "launches");
  const [tab, view] = offered.find(([name]) => name === wanted) ?? offered[0] ?? [];
  // A launch that was chosen stays so in the tabs that show one.
  const to = (name) => link("kernels", { kernel: id, tab: name, launch: params.launch });
  const label = (name) => name === "launches" && page.launches > 1 ? `launches (${count(page.launches)})` : name;
  const links = offered.map(([name]) => [label(name), to(name), name === tab]);
  if (page.has_passes && has("passes")) links.push(["passes →", link("passes", { kernel: id })]);
  const shown = await view?.(page, params) ?? {};
  const top = head(page.summary, records(page.summary), page.summary.caveats, id);
  return { key: shown.key, close: shown.close, element: [top, usersLines(page), tabs(links), shown.element] };
}
