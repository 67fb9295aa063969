// A kernel's launches: their times, a list, and one launch with its own counters, metrics and waves.

import { has, part, records } from "tracedb/data.js";
import { card, facts, h, note, tabs } from "tracedb/dom.js";
import { heatMap } from "tracedb/heat.js";
import { toInterval } from "tracedb/links.js";
import { placeName } from "tracedb/margin.js";
import { highest, plot, series, timeUnit } from "tracedb/plot.js";
import { changed, go, link } from "tracedb/route.js";
import { served } from "tracedb/server.js";
import { table, tableCard } from "tracedb/table.js";
import { tracks } from "tracedb/tracks.js";
import { count, duration, heading, spelled } from "tracedb/units.js";

const FACTS = ["dur_ns", "start_ns", "rank", "device", "stream", "grid", "block", "registers", "shared_bytes"];
const OF_ITS_OP = ["operation", "shapes"];
const MOST_TABS = 8;
const GET_MORE = "--kernel NAME brings in more, and tracedb serve has them all.";

const wholeNumber = (text) => /^\d{1,15}$/.test(text) ? Number(text) : null;
const toLaunch = (n) => changed({ launch: n, from: null, to: null });

function choice(numbers, chosen) {
  if (numbers.length <= MOST_TABS) return tabs(numbers.map((n) => [`Launch ${n}`, toLaunch(n), n === chosen]));
  const options = numbers.map((n) => h("option", { value: n, selected: n === chosen }, `Launch ${n}`));
  return h("select", { "aria-label": "Launch", onchange: (event) => go(toLaunch(event.target.value)) }, options);
}

// The server has every launch, so any number can be typed.
function stepper(n, last) {
  const step = (to, text) => to >= 1 && to <= last && h("a.button", { href: toLaunch(to) }, text);
  const onchange = (event) => go(toLaunch(event.target.value));
  const typed = h("input", { type: "number", min: 1, max: last, value: n, "aria-label": "Launch", onchange });
  return [
    h("h2", {}, "Launch"),
    typed,
    h("span", {}, `of ${count(last)}`),
    step(n - 1, "← previous"),
    step(n + 1, "next →"),
  ];
}

// A launch's own facts and measurements. The file has the measurements of a few, and the facts of those that it lists.
export async function oneLaunch(page, n, params) {
  const details = await part("kernel_launch", { kernel_id: page.id, n });
  const listed = details ?? (served ? null : await part("kernel_launches", { kernel_id: page.id }));
  const row = listed && records(listed.table).find((one) => one.n === n);
  const others = served && (page.launches > 1 || !row) ? stepper(n, page.launches) : [
    h("h2", {}, `Launch ${n}`),
    !served && page.counted.length > 1 && [h("span.note", {}, "Counters are here for"), choice(page.counted, n)],
  ];
  if (!row) {
    const why = served ? `This kernel has no launch ${n}.` : `This report does not have launch ${n}. ${GET_MORE}`;
    return h("section.card.launch", {}, h("div.toolbar", {}, others), note(why));
  }
  const inTimeline = row.start_ns !== null && has("timeline") && toInterval(row.start_ns, row.dur_ns ?? 0, 2);
  const said = [...FACTS, ...OF_ITS_OP].filter((column) => (row[column] ?? null) !== null)
    .map((column) => [column === "dur_ns" ? "time" : heading(column), spelled(column, row[column])]);
  const from = row.file &&
    h("a", { href: has("source") && link("source", { file: row.file, line: row.line }) }, placeName(row));
  return [
    h(
      "section.card.launch",
      {},
      h("div.toolbar", {}, others, inTimeline && h("a.onward", { href: inTimeline }, "In the timeline →")),
      facts([...(row.dur_ns ?? null) === null ? [["time", "not timed"]] : [], ...said, ["line", from]]),
      !details && page.counted.length > 0 && note(`This report has no counters or metrics of this launch. ${GET_MORE}`),
    ),
    details && heatMap(details.samples, params.counter),
    details && h(
      "div.columns",
      {},
      tableCard(`Counters of launch ${n}`, details.counters, searchable(details.counters, "Search counters")),
      tableCard(`Metrics of launch ${n}`, details.metrics, searchable(details.metrics, "Search metrics")),
    ),
  ];
}

export function searchable(data, search) {
  return { page: 15, search: data?.rows.length > 15 && search };
}

export function chosenLaunch(params, fallback) {
  return wholeNumber(params.launch) ?? fallback;
}

function timesChart({ times, group }, chosen) {
  if (times.length < 3) return null;
  const [unit, size] = timeUnit(highest(times.map(([, ns]) => ns)));
  const [usual, marked] = [series(0), series(1)];
  const points = {
    mode: "markers",
    x: times.map(([n]) => n),
    y: times.map(([, ns]) => ns / size),
    hovertext: times.map(([n, ns]) => `Launch ${n}<br>${duration(ns)}`),
    hoverinfo: "text",
    marker: {
      opacity: 1,
      color: times.map(([n]) => n === chosen ? marked : usual),
      size: times.map(([n]) => n === chosen ? 11 : 6),
    },
  };
  const x = { title: "launch", showgrid: false, tickformat: ",d", ...(times.length < 12 && { dtick: 1 }) };
  const clicked = ({ pointIndex }) => go(toLaunch(times[pointIndex][0]));
  return card(
    "Each launch's time",
    plot([points], { x, y: { title: unit, rangemode: "tozero" }, height: 280, clicked }),
    group > 1 && note(`Of each ${count(group)} launches in a row, the shortest and the longest are drawn.`),
  );
}

// A page of the server's list. It is the one with the chosen launch, until the reader turns to another.
async function servedList(page, first, n, params) {
  const size = first.rows.length, isLongest = params.order === "longest";
  const around = isLongest ? 0 : Math.floor((Math.min(Math.max(n, 1), page.launches) - 1) / size) * size;
  const skipped = Math.min(wholeNumber(params.skip) ?? around, page.launches - 1);
  const key = { kernel_id: page.id, skipped, longest_first: isLongest };
  const data = skipped || isLongest ? await part("kernel_launch_page", key) : first, end = skipped + data.rows.length;
  const turn = (skip, text) => h("a.button", { href: changed({ skip, launch: n }) }, text);
  const order = (text, value) => [text, changed({ order: value, skip: null }), isLongest === Boolean(value)];
  const toolbar = page.launches > size && h(
    "div.toolbar",
    {},
    tabs([order("in order", null), order("longest first", "longest")]),
    h("span.hint", {}, `${count(skipped + 1)} to ${count(end)} of ${count(page.launches)}`),
    skipped > 0 && turn(Math.max(skipped - size, 0), "←"),
    end < page.launches && turn(end, "→"),
  );
  return [data, toolbar, null];
}

export async function launches(page, params) {
  const all = await part("kernel_launches", { kernel_id: page.id }), listed = records(all.table);
  const n = chosenLaunch(params, listed[0].n);
  const cut = listed.length < page.launches &&
    note(`These are the first ${count(listed.length)} of ${count(page.launches)}. ${GET_MORE}`);
  const [[data, toolbar, more], chosen] = await Promise.all([
    served ? servedList(page, all.table, n, params) : [all.table, null, cut],
    oneLaunch(page, n, params),
  ]);
  const list = table(data, {
    page: 10,
    current: (row) => row.n === n,
    link: (column, row) => column === "n" ? toLaunch(row.n) : null,
  });
  const [head, ...measured] = [chosen].flat();
  const several = page.launches > 1 && h("div.columns", {}, timesChart(all, n), card(null, toolbar, list, more));
  return { element: [head, several, measured] };
}

export async function waves(page, params) {
  const n = chosenLaunch(params, page.traced[0]), data = await part("kernel_waves", { kernel_id: page.id, n });
  const others = (page.traced.length > 1 || !data) && h("div.toolbar", {}, choice(page.traced, n));
  if (!data) return { element: [others, note(`There are no waves of launch ${n} here.`)] };
  const drawn = tracks(data, { tick: count, length: (cycles) => `${count(cycles)} cycles`, byCategory: true });
  const cut = ["waves", "issues"].filter((what) => data[what][0] < data[what][1]).map((what) =>
    note(`${data[what].map(count).join(" of ")} ${what} are drawn.${served ? "" : " --kernel brings in more."}`)
  );
  const mix = tableCard("Instruction mix, over all launches", page.tables.instruction_mix);
  return { ...drawn, element: [others, card(`Waves of launch ${n}, in cycles`, drawn.element, cut), mix] };
}
