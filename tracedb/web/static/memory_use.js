// How much memory was in use over time or over operations, and where each buffer lay.

import { has, part, request } from "tracedb/data.js";
import { card, colour, h, note, tabs } from "tracedb/dom.js";
import { toOperation, toTensor } from "tracedb/links.js";
import { highest, plain, plot, series, seriesLine, sizeUnit, timeUnit } from "tracedb/plot.js";
import { changed, go } from "tracedb/route.js";
import { served } from "tracedb/server.js";
import { slowParts } from "tracedb/slow.js";
import { tableCard } from "tracedb/table.js";
import { count, shortened, size, spelled } from "tracedb/units.js";

const MOST_BARS = 1000, MOST_LABELS = 8, MOST_IN_TIP = 5;
// A buffer that is thinner than this is also found from this far away.
const REACH_PIXELS = 3;
const KINDS = { buffer: 0, temporary: 2, circular: 1 };
const OUT_OF_MEMORY = "out of memory";

// `across` is where it lies, from 0 at the left to 1, so that the text stays inside the plot.
function peakLabel(x, y, text, across) {
  const side = across > 0.5 ? -1 : 1, font = { color: colour("text"), size: 12 };
  const arrow = { ax: side * 24, ay: -14, arrowhead: 0, arrowwidth: 1, arrowcolor: colour("dim") };
  return { x, y, text, font, ...arrow, xanchor: side > 0 ? "left" : "right" };
}

// Each mark has a line, and as many have a label as there is room for.
function marksOf(marks, ns, lengthNs) {
  const tone = (name) => colour(name === OUT_OF_MEMORY ? "bad" : "dim");
  const shapes = marks.map(([name, at]) => {
    const line = { color: tone(name), width: 1, dash: "dot" };
    return { type: "line", x0: at / ns, x1: at / ns, yref: "paper", y0: 0, y1: 1, line, layer: "below", opacity: 0.7 };
  });
  let free = -Infinity;
  const fitting = marks.filter(([, at]) => at >= free && (free = at + lengthNs / MOST_LABELS, true));
  const annotations = fitting.map(([name, at]) => ({
    ...{ x: at / ns, y: 1, yref: "paper", yanchor: "top", xanchor: at > 0.9 * lengthNs ? "right" : "left" },
    ...{ text: plain(shortened(name, 20)), showarrow: false, font: { color: tone(name), size: 11 } },
  }));
  return { shapes, annotations };
}

function overTime(whole) {
  if (!whole.spaces.length) return null;
  const top = whole.spaces.reduce((most, space) => space.peak[1] > most.peak[1] ? space : most);
  const [time, ns] = timeUnit(whole.to_ns), [unit, bytes] = sizeUnit(top.peak[1]);
  const tracesOf = ({ spaces, to_ns: end }) =>
    spaces.flatMap(({ name, points: changes, peak }, n) => {
      const points = changes.length ? [...changes, [end, changes.at(-1)[1]]] : [];
      const drawn = (some, what) => ({
        x: some.map(([at]) => at / ns),
        y: some.map(([, used]) => used / bytes),
        hovertext: some.map(([at, used]) => `${plain(name)}<br>${what}${size(used)} at ${spelled("start_ns", at)}`),
        hoverinfo: "text",
        legendgroup: String(n),
      });
      return [
        { ...drawn(points, ""), name: plain(name), mode: "lines", line: { ...seriesLine(n), shape: "hv" } },
        { ...drawn([peak], "peak: "), mode: "markers", marker: { color: series(n), size: 8 }, showlegend: false },
      ];
    });
  const isThinned = whole.spaces.some((space) => space.is_thinned),
    { shapes, annotations } = marksOf(whole.marks, ns, whole.to_ns);
  const [at, peak] = top.peak;
  annotations.push(peakLabel(at / ns, peak / bytes, `peak: ${size(peak)}`, at / whole.to_ns));
  async function zoomed(range) {
    const [from_ns, to_ns] = range.map((edge) => Math.min(Math.max(Math.round(edge * ns), 0), whole.to_ns));
    return tracesOf(to_ns - from_ns < whole.to_ns ? await request("memory_use", { from_ns, to_ns }) : whole);
  }
  const chart = plot(tracesOf(whole), {
    x: {
      title: time,
      showgrid: !shapes.length,
      ...whole.to_ns && { range: [-0.005, 1.005].map((part) => part * whole.to_ns / ns) },
    },
    y: { title: unit, range: [0, 1.25 * (peak || 1) / bytes] },
    ...{ showlegend: true, shapes, annotations, zoomed: served && isThinned && zoomed },
  });
  const thinned = "There are more changes than pixels, so each pixel has its lowest and highest level.";
  return card("In use over time", chart, isThinned && note(thinned + (served ? " Zoom in for every change." : "")));
}

const label = ([, number, name]) => `${number ?? ""} ${name}`.trim();

function overOperations({ levels, capacity_bytes: capacity }, layout, isWhole) {
  const fullest = (level) => Math.max(level[3] ?? 0, level[4] ?? 0), most = highest(levels.map(fullest));
  const [unit, bytes] = sizeUnit(most), peak = levels.findIndex((level) => fullest(level) === most);
  const trace = (name, column) => ({
    name,
    type: levels.length > MOST_BARS ? "scatter" : "bar",
    mode: "lines",
    marker: { color: series(column - 3) },
    y: levels.map((level) => level[column] === null ? null : level[column] / bytes),
    hoverinfo: "skip",
    line: { shape: "hvh", width: 1.5, color: series(column - 3) },
  });
  const columns = [["at most inside", 4], ["afterwards", 3]].filter(([, n]) => levels.some((one) => one[n] !== null));
  function pointed({ x }) {
    const level = levels[Math.round(x)];
    const amounts = level && columns.map(([name, n]) => h("div", {}, `${spelled("bytes", level[n])} ${name}`));
    return level && { content: [h("b", {}, label(level)), amounts], clicked: () => go(toOperation(level[0])) };
  }
  const share = capacity ? `, ${spelled("percent", 100 * most / capacity)} of a bank` : "";
  const text = `${isWhole ? "peak" : "highest here"}: ${size(most)}${share}`;
  const chart = plot(columns.map((column) => trace(...column)), {
    ...{ ...layout, pointed, height: 240, showlegend: true, barmode: "overlay", bargap: 0.1 },
    y: { title: `${unit} per bank`, range: [0, 1.2 * (most || 1) / bytes] },
    annotations: most ? [peakLabel(peak, most / bytes, text, peak / levels.length)] : [],
  });
  const hint = `${capacity ? `Each bank has ${size(capacity)}. ` : ""}Click for an operation's details.`;
  return card("In use over operations", chart, note(hint));
}

function addresses({ levels, blocks: packed, rank, more_blocks: isCut }, layout, hasRanks) {
  if (!packed.length) return null;
  const blocks = packed.map(([low, bytes, first, last, kind, tensor, shape, wasThere]) => (
    { low, high: low + bytes, first, last, kind, tensor, shape, wasThere }
  ));
  const traces = Object.entries(KINDS).map(([kind, n]) => {
    const own = blocks.filter((block) => block.kind === kind);
    return {
      name: kind,
      x: own.flatMap(({ first, last }) => [first - 0.5, last + 0.5, last + 0.5, first - 0.5, first - 0.5, null]),
      y: own.flatMap(({ low, high }) => [low, low, high, high, low, null]),
      // Circular buffers lie at the other end of the space, and would shrink the rest to lines.
      visible: kind === "circular" && own.length < blocks.length ? "legendonly" : true,
      ...{ mode: "lines", fill: "toself", line: { width: 1, color: series(n) }, hoverinfo: "skip" },
    };
  });
  const describe = ({ low, high, first, last, kind, tensor, shape, wasThere }) =>
    h(
      "p",
      {},
      h("b", {}, tensor === null ? kind : `tensor ${tensor} ${shape ?? ""}`),
      h("div", {}, `${size(high - low)} per bank at ${low}`),
      h("div", {}, `from ${wasThere ? "before " : ""}${label(levels[first])} to ${label(levels[last])}`),
    );
  // One buffer can be freed and another put in its place within an operation, so a point can be in several.
  function pointed({ x, y, pixel, hidden }) {
    const n = Math.round(x), reach = REACH_PIXELS * pixel.y;
    const during = blocks.filter((block) => block.first <= n && n <= block.last && !hidden.has(block.kind));
    const distance = (block) => Math.max(block.low - y, y - block.high, 0);
    let found = during.filter((block) => block.low <= y && y < block.high);
    if (!found.length) {
      const near = during.filter((block) => block.high - block.low < reach && distance(block) <= reach);
      found = near.sort((a, b) => distance(a) - distance(b)).slice(0, 1);
    }
    if (!found.length) return null;
    const more = found.length > MOST_IN_TIP && h("p", {}, `and ${count(found.length - MOST_IN_TIP)} more`);
    const { tensor } = found[0], isTensor = found.length === 1 && tensor !== null && has("tensors");
    const href = isTensor ? toTensor(tensor, hasRanks ? rank : null) : toOperation(levels[n][0]);
    return { content: [found.slice(0, MOST_IN_TIP).map(describe), more], clicked: () => go(href) };
  }
  const y = { title: "address", tickformat: "d" };
  const chart = plot(traces.filter(({ x }) => x.length), { ...layout, y, pointed, height: 380, showlegend: true });
  const hint = "Drag to zoom. A click opens the tensor, or the operation where there is not just one.";
  return card(
    "Buffers by address and operation",
    chart,
    note(hint),
    isCut && note(`These are the largest ${count(blocks.length)}.`),
  );
}

async function ofSpace(params, { spaces, has_ranks: hasRanks }) {
  const space = spaces[Number(params.space)] ?? spaces[0], skip = served ? Math.max(Number(params.skip) || 0, 0) : 0;
  const data = await part("memory_space", { space_id: space.id, ...served && { skip } }), { levels } = data;
  const ticks = levels.map((_, n) => n).filter((n) => n % Math.ceil(levels.length / 15) === 0);
  const x = {
    title: "operation",
    range: [-0.5, levels.length - 0.5],
    tickvals: ticks,
    ticktext: ticks.map((n) => String(levels[n][1] ?? skip + n)),
  };
  const turn = (text, to) => h("a.button", { href: changed({ skip: to || null }) }, text);
  return [
    h(
      "div.toolbar",
      {},
      tabs(spaces.map((other, n) => [other.name, changed({ space: n }), other === space])),
      skip > 0 && turn("← Earlier operations", Math.max(skip - data.at_once, 0)),
      served && data.more && turn("Later operations →", skip + data.at_once),
    ),
    levels.length
      ? [overOperations(data, { x }, !skip && !data.more), addresses(data, { x }, hasRanks)]
      : card(null, note("The report does not say how full this memory was.")),
  ];
}

export async function use(params, data) {
  const byOperation = data.spaces.length > 0 && await ofSpace(params, data), slow = slowParts();
  const slowTable = (title, view) =>
    slow.draw(title, "memory_table", { view }, (found) => tableCard(title, found, { page: 10 }));
  const element = [
    slow.draw("In use over time", "memory_use", undefined, overTime),
    slowTable("Peaks", "memory_peaks"),
    byOperation,
    has("tensors") && slowTable("Tensors that stay allocated after their last use", "late_frees"),
    slowTable("Live at the peak", "live_at_peak"),
  ];
  return { element, close: slow.close };
}
