// A kernel's time from run to run. Times that were taken in different ways get a plot each.

import { part, records } from "tracedb/data.js";
import { card, command, note } from "tracedb/dom.js";
import { highest, plain, plot, series, timeUnit } from "tracedb/plot.js";
import { link } from "tracedb/route.js";
import { runLink } from "tracedb/server.js";
import { table } from "tracedb/table.js";
import { count, duration, shortened, shortenedApart } from "tracedb/units.js";

const MOST_TICKS = 20;

const toRun = (row) => runLink(row.run_id, link("kernels", { kernel: row.kernel_id, tab: "history" }));
const deviceOf = (row) =>
  [row.rank && `rank ${row.rank}`, row.device, row.arch !== row.device && row.arch].filter(Boolean).join(", ");

function describe(row) {
  return [
    plain(`${shortened(row.run, 50)}${row.git_commit ? ` at ${row.git_commit}` : ""}`),
    plain(shortened(row.kernel, 60)),
    `${duration(row.mean_ns)} on average over ${count(row.timed)} ${row.timed === 1 ? "launch" : "launches"}`,
    row.timed > 1 && `from ${duration(row.min_ns)} to ${duration(row.max_ns)}`,
    row.options && plain(shortened(row.options, 80)),
  ].filter(Boolean).join("<br>");
}

function chart(rows, ownId) {
  const runs = [...new Set(rows.map((row) => row.run))], labels = shortenedApart(runs, 20);
  const [unit, size] = timeUnit(highest(rows.map((row) => row.mean_ns)));
  const groups = [...Map.groupBy(rows, deviceOf)];
  const traces = groups.map(([name, own], n) => ({
    name: plain(name),
    // A run can have several forms of the kernel, and a line through them would be no trend.
    mode: new Set(own.map((row) => row.run_id)).size === own.length ? "lines+markers" : "markers",
    x: own.map((row) => runs.indexOf(row.run)),
    y: own.map((row) => Number(row.mean_ns) / size),
    hovertext: own.map(describe),
    hoverinfo: "text",
    line: { color: series(n), width: 1.5 },
    marker: { color: series(n), opacity: 1, size: own.map((row) => row.kernel_id === ownId ? 15 : 8) },
  }));
  const ticks = [...runs.keys()].filter((n) => n % Math.ceil(runs.length / MOST_TICKS) === 0);
  return plot(traces, {
    x: {
      tickvals: ticks,
      ticktext: ticks.map((n) => plain(labels.get(runs[n]))),
      range: [-0.5, runs.length - 0.5],
      showgrid: false,
    },
    y: { title: `mean time, ${unit}`, rangemode: "tozero" },
    height: 250,
    showlegend: traces.length > 1,
    clicked: ({ curveNumber, pointIndex }) => location.assign(toRun(groups[curveNumber][1][pointIndex])),
  });
}

export async function history(page) {
  const data = await part("kernel_history", { kernel_id: page.id }), rows = records(data);
  const byTiming = [...Map.groupBy(rows.filter((row) => row.mean_ns > 0), (row) => row.timing)];
  const isOwn = ([, own]) => own.some((row) => row.kernel_id === page.id);
  byTiming.sort((a, b) => isOwn(b) - isOwn(a));
  const isAlone = rows.every((row) => row.run_id === rows[0].run_id);
  const plots = byTiming.map(([timing, own]) => card(`Mean time of a launch, ${timing}`, chart(own, page.id)));
  const listed = table(data, {
    current: (row) => row.kernel_id === page.id,
    link: (column, row) => column === "run" || column === "kernel" ? toRun(row) : null,
  });
  const notes = [
    isAlone ? "No other run in the database has this kernel." : "The larger point is this one. Each leads to its run.",
    byTiming.length > 1 && "Times that were taken in different ways cannot be compared, so each way has its own plot.",
    new Set(rows.map((row) => row.lineage)).size > 1 &&
    "The compiler's input changed between runs, so the kernel is followed by its name or size.",
  ];
  return {
    element: [
      !isAlone && plots,
      card(null, listed, note(notes.filter(Boolean).join(" ")), command(data.phrase_command)),
    ],
  };
}
