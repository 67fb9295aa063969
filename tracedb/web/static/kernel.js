// One kernel: its lines, source, counters, waves and assembly.

import { plainListing } from "tracedb/code.js";
import { part, records } from "tracedb/data.js";
import { badge, card, command, facts, h, note, tabs } from "tracedb/dom.js";
import { heatMap } from "tracedb/heat.js";
import { changed, link } from "tracedb/route.js";
import { table, tableCard } from "tracedb/table.js";
import { tracks } from "tracedb/tracks.js";
import { count, heading, percent, spelled } from "tracedb/units.js";

const FACTS = ["device", "launches", "total_ns", "mean_ns", "min_ns", "max_ns", "percent", "flops_per_s"];
const OF_CODE = ["grid", "block", "registers", "shared_bytes", "scratch_bytes", "options"];

function boundary({ tables, boundary_notes: notes }) {
  return {
    element: card("Why its result goes to a buffer", notes.map((text) => note(text)), table(tables.boundary_reasons)),
  };
}

function usersLines({ tables: { kernel_lines: lines } }) {
  const known = lines ? records(lines).map((row) => Boolean(row.file)) : [];
  if (!known.includes(true)) return note("The lines of your program that it computes are not known.");
  const title = `The lines that it computes${known.includes(false) ? ", of which some are not known" : ""}`;
  return tableCard(title, lines, { page: 6 });
}

function launchChoice(details, launches, params) {
  const chosen = launches.find((launch) => String(launch.n) === params.n) ?? launches[0];
  const others = launches.map((launch) => [`Launch ${launch.n}`, changed({ n: launch.n }), launch === chosen]);
  const more = details.more_launches > 0 && note(`${count(details.more_launches)} more are left out. Use --kernel.`);
  return [chosen, launches.length > 1 && h("div.toolbar", {}, tabs(others), more)];
}

function counters(details, params) {
  const { tables } = details, launches = details.launches.filter((launch) => launch.samples.length || launch.metrics);
  const [launch, choice] = launchChoice(details, launches, params);
  const element = [
    h(
      "div.columns",
      {},
      tableCard("Counters, over all launches", tables.kernel_counters, { page: 15 }),
      h("div", {}, tableCard("Bank conflicts", tables.bank_conflicts), tableCard("Cache", tables.cache_hit_rate)),
    ),
    choice,
    launch && heatMap(launch.samples, params.counter),
    launch && tableCard(`Metrics of launch ${launch.n}`, launch.metrics, { search: "Search metrics", page: 40 }),
  ];
  return { element };
}

function waves(details, params) {
  const [launch, choice] = launchChoice(details, details.launches.filter((launch) => launch.waves), params);
  const scale = { tick: count, length: (cycles) => `${count(cycles)} cycles`, byCategory: true };
  const drawn = tracks(launch.waves, scale);
  const cut = ["waves", "issues"].filter((what) => launch.waves[what][0] < launch.waves[what][1])
    .map((what) => note(`${launch.waves[what].map(count).join(" of ")} ${what} are drawn. --kernel brings in more.`));
  const mix = tableCard("Instruction mix", details.tables.instruction_mix);
  return { element: [choice, card("Waves, in cycles", drawn.element, cut), mix], key: drawn.key };
}

function assembly({ assembly: code }, params) {
  if (code.left_out) return { element: note("The assembly is left out. --kernel NAME brings it in.") };
  if (code.text) return { element: card(null, plainListing(code.text)) };
  const most = code.instructions.reduce((most, row) => Math.max(most, row[4] ?? 0), 0) || 1;
  const wanted = `0x${Number(params.pc).toString(16)}`;
  const row = ([pc, text, hits, cycles, share]) =>
    h(
      "tr",
      { style: `--heat: ${45 * (share ?? 0) / most}%`, "aria-current": pc === wanted && "true" },
      [pc, hits && count(hits), cycles && count(cycles), share && percent(share)].map((one) => h("td.number", {}, one)),
      h("td", {}, text),
    );
  const head = h("tr", {}, ["pc", "hits", "cycles", "share"].map((name) => h("th.number", {}, name)), h("th"));
  const grid = h("table.assembly", {}, h("thead", {}, head), h("tbody", {}, code.instructions.map(row)));
  requestAnimationFrame(() => grid.querySelector("[aria-current]")?.scrollIntoView({ block: "center" }));
  const traced = code.waves && note(
    `Instructions were traced in ${code.waves.map(count).join(" of ")} waves. Cycles run until the wave's next issue.`,
  );
  return { element: card(null, traced, h("div.scroll.tall", {}, grid), command(code.command)) };
}

function views(details) {
  const { tables, launches } = details, only = (data) => data && (() => ({ element: card(null, table(data)) }));
  const counted = tables.kernel_counters || tables.bank_conflicts || launches.some((launch) => launch.metrics);
  return Object.entries({
    source: details.source && (() => ({ element: card(null, plainListing(details.source)) })),
    counters: counted && counters,
    waves: launches.some((launch) => launch.waves) && waves,
    assembly: details.assembly && assembly,
    operations: only(tables.operation_kernels),
    regions: only(tables.region_totals),
    boundary: tables.boundary_reasons && boundary,
  }).filter(([, view]) => view);
}

export async function kernel(rows, params) {
  if (!rows.length) return { element: note("This report has no such kernel.") };
  const [first] = rows,
    details = await part("kernel", { kernel_id: first.kernel_id }),
    compilations = await part("passes");
  const compilation = compilations && records(compilations).find((row) => row.kernel_id === first.kernel_id);
  const offered = details ? views(details) : [];
  const [tab, view] = offered.find(([name]) => name === params.tab) ?? offered[0] ?? [];
  const links = offered.map(([name]) => [name, link("kernels", { kernel: params.kernel, tab: name }), name === tab]);
  if (compilation) links.push(["passes →", link("passes", { compilation: compilation.compilation_id })]);
  const known = (row, columns) =>
    columns.filter((column) => row[column] !== null && row[column] !== undefined)
      .map((column) => [heading(column), spelled(column, row[column])]);
  const shown = view?.(details, params) ?? {};
  const element = [
    h("h1", {}, h("a", { href: link("kernels") }, "Kernels"), " / ", first.kernel, first.label && badge(first.label)),
    card(
      null,
      first.full_name && first.full_name !== first.kernel && h("p.mono", {}, first.full_name),
      rows.map((row) => facts(known(row, rows.length > 1 ? FACTS : [...FACTS, ...OF_CODE]))),
      rows.length > 1 && facts(known(first, OF_CODE)),
    ),
    details && usersLines(details),
    tabs(links),
    details ? shown.element : note("This kernel's details are left out. --kernel NAME brings them in."),
  ];
  return { element, key: shown.key };
}
