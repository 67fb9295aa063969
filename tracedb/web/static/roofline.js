// The roofline plot: each kernel's rate against its arithmetic intensity, under the roofs that are known.

import { card, h, note } from "tracedb/dom.js";
import { axisUnit, highest, plain, plot, series, seriesLine } from "tracedb/plot.js";
import { go, link } from "tracedb/route.js";
import { duration, shortenedApart, spelled } from "tracedb/units.js";

const RATES = ["FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s"];

const lowest = (values) => 1 / highest(values.map((value) => 1 / value));
const distinct = (values) => [...new Set(values.filter(Boolean))];
const isPlotted = (row) => row.flops_per_s > 0 && row.flops_per_byte > 0;
const hasPeaks = (row) => row.peak_flops_per_s > 0 && row.peak_bytes_per_s > 0;
const ridge = (row) => row.peak_flops_per_s / row.peak_bytes_per_s;
const reasons = (rows) => distinct(rows.map(reason)).join("; ");

function logarithmic(values) {
  const spread = highest(values) / lowest(values);
  return { type: "log", dtick: spread > 30 ? 1 : "D2", exponentformat: "none", minorloglabels: "complete" };
}

function reason(row) {
  if (row.flops_per_s === 0) return "they do no floating-point work";
  return row.memory_bytes_per_s === 0 ? "they move no bytes" : row.no_roof;
}

// The kernels under each roof, by its entry in the legend. A device has a roof for each type of arithmetic.
function byRoof(rows) {
  const groups = new Map();
  for (const alike of Map.groupBy(rows, (row) => JSON.stringify([row.device_id, row.dtype])).values()) {
    // A kernel that mixes types has a somewhat higher roof, so the lowest is the type's.
    const [roof] = alike.filter(hasPeaks).sort((a, b) => a.peak_flops_per_s - b.peak_flops_per_s), { dtype } = alike[0];
    const peaks = roof && ["flops", "bytes"].map((what) => spelled(`${what}_per_s`, roof[`peak_${what}_per_s`]));
    const name = roof ? `${dtype ?? "peak"}: ${peaks.join(", ")}` : `${dtype ?? "type not known"}: no roof`;
    groups.set(name, { name: plain(name), roof, rows: [...groups.get(name)?.rows ?? [], ...alike] });
  }
  return [...groups.values()];
}

function chart(rows, groups) {
  const longest = highest(rows.map((row) => row.total_ns)), names = shortenedApart(rows.map((row) => row.kernel), 60);
  const [unit, size] = axisUnit(highest(rows.map((row) => row.flops_per_s)), 1000, RATES);
  const several = (column) => rows.some((row) => row[column] !== rows[0][column]);
  const [byDevice, byRank] = ["device", "rank"].map(several);
  const describe = (row) =>
    [
      plain(names.get(row.kernel)),
      plain([byRank && `rank ${row.rank}`, byDevice && row.device].filter(Boolean).join(", ")),
      `${spelled("flops_per_s", row.flops_per_s)}${row.estimated ? ", estimated" : ""} · ${duration(row.total_ns)}`,
      row.bound && `${spelled("peak_percent", row.peak_percent)} of the ${row.bound} roof`,
    ].filter(Boolean).join("<br>");
  const points = groups.map(({ name, roof, rows }, n) => ({
    mode: "markers",
    name,
    legendgroup: name,
    showlegend: !roof,
    x: rows.map((row) => row.flops_per_byte),
    y: rows.map((row) => row.flops_per_s / size),
    customdata: rows.map((row) => row.kernel_id),
    hovertext: rows.map(describe),
    hoverinfo: "text",
    marker: { color: series(n), size: rows.map((row) => 7 + 20 * Math.sqrt(Number(row.total_ns) / longest)) },
  }));
  const across = [...points.flatMap((one) => one.x), ...groups.flatMap(({ roof }) => roof ? ridge(roof) : [])];
  const [left, right] = [lowest(across) / 2, highest(across) * 2];
  const lines = groups.map(({ name, roof }, n) =>
    roof && {
      mode: "lines",
      name,
      legendgroup: name,
      x: [left, ridge(roof), right],
      y: [left * roof.peak_bytes_per_s, roof.peak_flops_per_s, roof.peak_flops_per_s].map((rate) => rate / size),
      line: seriesLine(n),
      hoverinfo: "skip",
    }
  ).filter(Boolean);
  const traces = [...lines, ...points];
  return plot(traces, {
    x: { title: "FLOP per byte", ...logarithmic(across) },
    y: { title: unit, ...logarithmic(traces.flatMap((one) => one.y)) },
    height: 340,
    showlegend: traces.length > 1,
    clicked: ({ customdata }) => go(link("kernels", { kernel: customdata })),
  });
}

export function roofline(all, caveats) {
  const timed = all.filter((row) => row.total_ns > 0), rows = timed.filter(isPlotted);
  if (!rows.length) {
    const untimed = all.some((row) => row.launches) ? "their launches were not timed" : "the run has no launches";
    return card("Roofline", note(`No kernel can be plotted: ${timed.length ? reasons(timed) : untimed}.`));
  }
  const groups = byRoof(rows), roofs = groups.flatMap(({ roof }) => roof ?? []);
  const roofless = rows.filter((row) => row.no_roof), absent = timed.filter((row) => !isPlotted(row));
  const sentences = [
    `FLOPs and bytes are from ${distinct(rows.map((row) => row.work_from)).join(" and ")}.`,
    roofs.length && `The roof is from ${distinct(roofs.map((row) => row.peak_source)).join("; ")}.`,
    roofless.length && `${roofs.length ? "Some kernels have" : "There is"} no roof: ${reasons(roofless)}.`,
    absent.length && `Not plotted: ${absent.length} of ${timed.length} kernels, as ${reasons(absent)}.`,
    "A larger circle took more time.",
  ];
  const caveat = caveats.length > 0 && h("p.caveat", {}, caveats.join(" "));
  return card("Roofline", caveat, chart(rows, groups), note(sentences.filter(Boolean).join(" ")));
}
