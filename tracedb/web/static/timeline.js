// The timeline of every device, with the span that was clicked and the figures of the selected interval.

import { has, part } from "tracedb/data.js";
import { card, fill, h, later, note } from "tracedb/dom.js";
import { timeUnit } from "tracedb/plot.js";
import { go, remember } from "tracedb/route.js";
import { selectionCards } from "tracedb/selection.js";
import { served } from "tracedb/server.js";
import { launchLink, spanCard } from "tracedb/span.js";
import { tracks } from "tracedb/tracks.js";
import { count, duration } from "tracedb/units.js";
import { packedWindows, servedWindows } from "tracedb/windows.js";

// Adding up a whole run takes time in proportion to it, so beyond this it waits until it is asked for.
const MOST_ADDED_UNASKED = 200_000;

// The ticks of a ruler share their digits, and the unit of its `last` moment.
function tick(ns, step, last) {
  const [unit, size] = timeUnit(Math.max(last ?? ns, step));
  const digits = (ns / size).toFixed(Math.max(Math.ceil(Math.log10(size / step) - 1e-9), 0));
  return `${last === undefined ? Number(digits) : digits} ${unit}`;
}

export async function timeline(params) {
  const data = await part("timeline"), picked = h("div.picked"), chosen = h("div");
  const source = served ? servedWindows(() => drawn) : packedWindows(() => drawn, data);
  const at = (ns) => tick(ns, 1);
  let picking = 0;

  function select(interval) {
    const [from, to] = interval ?? [data.from, data.to];
    const title = interval
      ? `The selected ${duration(to - from)}, from ${at(from)}`
      : `The whole ${duration(to - from)}`;
    if (!interval && served && data.events > MOST_ADDED_UNASKED) {
      const all = h("button", { onclick: () => drawn.choose([from, to]) }, `Select all ${count(data.events)} events`);
      return fill(chosen, card(title, note("Select an interval for its busy time, overlap and totals by name."), all));
    }
    const whole = interval ? "selection" : "timeline";
    const draw = (found) =>
      selectionCards(found, drawn.tracks, { title, whole, length: to - from, ranks: data.has_ranks });
    fill(chosen, later(title, source.figures(from, to), draw));
  }

  async function pick(span, reveal = false) {
    const own = ++picking;
    remember({ span: span && `${span.lane}_${span.start}` });
    drawn.mark(span);
    picked.setAttribute("aria-busy", "true");
    try {
      const found = span && await source.span(span.lane, span.start);
      if (own !== picking) return;
      drawn.mark(found, reveal);
      const actions = { at, pick: (other) => pick(other, true), select: drawn.choose, zoom: drawn.zoomTo };
      fill(picked, found && spanCard(found, drawn.lanes, actions));
    } finally {
      if (own === picking) picked.removeAttribute("aria-busy");
    }
  }

  async function open(span) {
    const href = has("kernels") && launchLink(await source.span(span.lane, span.start));
    if (href) go(href);
  }

  const drawn = tracks(data, { tick, length: duration }, { ...source, select, pick, open });
  if (served) drawn.element.setAttribute("aria-busy", "true");
  drawn.follow(params);
  const [lane, start] = params.span?.match(/^(\d+)_(-?\d+)$/)?.slice(1).map(Number) ?? [];
  if (drawn.lanes.has(lane)) requestAnimationFrame(() => pick({ lane, start }, true));
  const caveats = data.caveats.length > 0 && h("p.caveat", {}, data.caveats.join(" "));
  return { element: [caveats, card(null, drawn.element), picked, chosen], key: drawn.key, close: drawn.close };
}
