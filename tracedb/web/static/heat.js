// A counter over the hardware's instances, as a grid of coloured cells.

import { card, fill, h, note } from "tracedb/dom.js";
import { remember } from "tracedb/route.js";
import { count, percent } from "tracedb/units.js";

const LEVELS = ["XCC", "INST", "SE", "SA", "WGP"];

// The shades run from the lowest value to the highest, as instances differ by little beside their whole count.
function grid(samples) {
  const value = (sample) => sample[5]?.digits ? BigInt(sample[5].digits) : sample[5];
  const varying = [0, 1, 2, 3, 4].filter((level) => samples.some((sample) => sample[level] !== samples[0][level]));
  const split = Math.floor(varying.length / 2);
  const place = (sample, levels) => levels.map((level) => `${LEVELS[level]} ${sample[level]}`).join(" · ");
  const cells = new Map(samples.map((sample, n) => {
    const column = varying.length ? place(sample, varying.slice(split)) : `#${n}`;
    return [`${place(sample, varying.slice(0, split))}|${column}`, value(sample)];
  }));
  const [rows, columns] = [0, 1].map((side) => [...new Set([...cells.keys()].map((key) => key.split("|")[side]))]);
  const sorted = samples.map(value).filter((one) => one !== null).sort((a, b) => Number(a) - Number(b));
  const [least, most] = [sorted[0] ?? 0, sorted.at(-1) ?? 0], spread = Number(most) - Number(least);

  function cell(row, column) {
    const found = cells.get(`${row}|${column}`) ?? null;
    const heat = found !== null && spread ? 75 * (Number(found) - Number(least)) / spread : 0;
    return h("td", { style: `--heat: ${heat}%` }, found === null ? "–" : count(found));
  }

  const head = h("tr", {}, h("th"), columns.map((column) => h("th", {}, column)));
  const body = rows.map((row) => h("tr", {}, h("th", {}, row), columns.map((column) => cell(row, column))));
  const above = least > 0 ? `, which is ${percent(100 * spread / Number(least))} more` : "";
  const scale = `The shades run from the lowest, ${count(least)}, to the highest, ${count(most)}${above}.`;
  return [h("div.scroll", {}, h("table.heat", {}, head, body)), note(spread ? scale : "All instances are the same.")];
}

// `counters` has each counter's name and samples, which are the five levels and a value.
export function heatMap(counters, wanted) {
  if (!counters.length) return null;
  const samples = new Map(counters), first = samples.has(wanted) ? wanted : counters[0][0];
  const shown = h("div", {}, grid(samples.get(first)));
  const options = counters.map(([name]) => h("option", { value: name, selected: name === first }, name));
  function onchange({ target: { value } }) {
    remember({ counter: value });
    fill(shown, grid(samples.get(value)));
  }
  const choice = h("div.toolbar", {}, h("select", { "aria-label": "Counter", onchange }, options));
  return card("Over hardware instances", choice, shown);
}
