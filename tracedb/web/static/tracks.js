// Tracks that can be zoomed, panned, hovered and selected: a run's timeline, or a launch's waves.

import { fill, h, isTyping, note } from "tracedb/dom.js";
import { canFold, lanesBetween, layOut, positionAt, spanOf, unpackedTracks } from "tracedb/lanes.js";
import { CELL, GUTTER, Painter, RULER } from "tracedb/painter.js";
import { current, remember } from "tracedb/route.js";
import { count, percent, shortened } from "tracedb/units.js";

const HINT = "Drag to pan · Ctrl+wheel or W/S to zoom · A/D to move";
const SHORT = "What is too short to draw is pale, and its solid part is the share of the time that it takes.";
const MOST_ARROWS = 120;

function described(span, scale) {
  const at = `at ${scale.tick(span.start, 1)}`, length = span.end === null ? null : span.end - span.start;
  if (span.low !== undefined) {
    return [span.name, `${[...new Set([span.low, span.high])].map(count).join(" to ")} · ${at}`];
  }
  if (span.size === 1) {
    return [span.name, `${span.category} · ${length === null ? "not timed" : scale.length(length)} · ${at}`];
  }
  const busy = length > 0 && span.category !== "marker"
    ? `, busy for ${percent(100 - 100 * span.idle / length)} of it`
    : "";
  const title = `${count(span.size)} ${span.category === "marker" ? "markers" : "events"} in ${
    scale.length(length)
  }${busy}`;
  return [title, `${at} · the longest is ${span.name} · click to zoom in`];
}

// `scale` is the Painter's, with `length(value)` besides. `on` can have `select(interval)`, `pick(span)`, `open(span)`,
// `look(from, to, resolution, lanes)` to fetch what is on the screen, and `arrows(from, to)`, null for too many.
export function tracks(data, scale, on = {}) {
  const all = unpackedTracks(data), whole = [data.from, Math.max(data.to, data.from + 1)];
  const lanes = new Map(all.flatMap((track) => track.lanes).map((lane) => [lane.id, lane]));
  const canvas = h("canvas"), tip = h("div.tip", { hidden: true }), spacer = h("div", {}, canvas);
  const pane = h("div.pane", { onscroll: paint }, spacer), painter = new Painter(canvas, data, all, scale);
  const arrowBox = h("input", { type: "checkbox", checked: true, onchange: paint }), arrowText = h("span");
  const view = {};
  let drag = null, frame = 0, saving = 0;

  const withLanes = (arrows) =>
    arrows.map(([tail, from, head, to]) => [lanes.get(tail), from, lanes.get(head), to]).filter(([a, , b]) => a && b);

  function paint() {
    const { clientWidth: width, clientHeight: height, scrollTop: top } = pane;
    if (!width) return;
    painter.look(view, width, height, top);
    on.look?.(view.from, view.to, Math.floor(CELL * painter.perPixel), lanesBetween(all, top, top + height - RULER));
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      const arrows = data.has_arrows && arrowBox.checked ? on.arrows(view.from, view.to) : [];
      const areFew = arrows?.length <= MOST_ARROWS;
      arrowText.textContent = areFew ? "arrows" : "arrows (zoom in)";
      canvas.style.height = `${painter.height}px`;
      painter.paint(view, areFew ? withLanes(arrows) : []);
    });
  }

  function arrange() {
    spacer.style.height = `${layOut(all) + RULER}px`;
    paint();
  }

  function show(from, to) {
    const span = Math.min(Math.max(to - from, 10), whole[1] - whole[0]);
    view.from = Math.min(Math.max(from, whole[0]), whole[1] - span);
    view.to = view.from + span;
    paint();
  }

  function move(from, to) {
    show(from, to);
    tip.hidden = true;
    // Browsers limit how often the link may change.
    clearTimeout(saving);
    const save = () => canvas.isConnected && remember({ from: Math.floor(view.from), to: Math.ceil(view.to) });
    saving = setTimeout(save, 100);
  }

  function zoom(factor, about = (view.from + view.to) / 2) {
    move(about - (about - view.from) * factor, about + (view.to - about) * factor);
  }

  function zoomTo(start, end) {
    const margin = Math.max((end - start) / 10, 5);
    move(start - margin, end + margin);
  }

  function pan(share) {
    move(view.from + share * (view.to - view.from), view.to + share * (view.to - view.from));
  }

  function select(interval) {
    view.selection = interval?.[0] < interval?.[1] ? interval : null;
    on.select?.(view.selection);
    paint();
  }

  function choose(interval) {
    if (String(interval) === String(view.selection) && !drag?.selects) return;
    select(interval);
    remember({ select: view.selection?.join("_") });
  }

  // Outlines a span and draws its arrows. With `reveal`, the view moves as little as it must to show it.
  function mark(span, reveal = false) {
    const lane = span && lanes.get(span.lane);
    view.picked = lane && { ...span, lane, arrows: withLanes(span.arrows ?? []) };
    if (lane && reveal) {
      if (lane.top === null) lane.track.folded = false, arrange();
      if (!lanesBetween(all, pane.scrollTop + 18, pane.scrollTop + pane.clientHeight - RULER - 18).includes(lane)) {
        pane.scrollTop = lane.top - pane.clientHeight / 2;
      }
      const half = (view.to - view.from) / 2;
      if (span.start > view.to || (span.end ?? span.start) < view.from) move(span.start - half, span.start + half);
    }
    paint();
  }

  function trackAt({ offsetX: x, offsetY: y }) {
    const depth = y - RULER + pane.scrollTop;
    return x < GUTTER && y >= RULER && all.find((track) => track.top <= depth && depth < track.top + track.height);
  }

  function under({ offsetX: x, offsetY: y }) {
    const depth = y - RULER + pane.scrollTop, [lane] = lanesBetween(all, depth, depth + 1e-6);
    const n = x >= GUTTER && y >= RULER && lane
      ? positionAt(lane, painter.moment(x), 2 * CELL * painter.perPixel)
      : null;
    return n === null ? null : spanOf(lane, n);
  }

  function hover(event) {
    const span = under(event), track = trackAt(event), isRuler = event.offsetY < RULER && on.select;
    const acts = track ? canFold(track) : span?.category && (on.pick || span.size > 1);
    canvas.style.cursor = acts ? "pointer" : track ? "default" : isRuler ? "col-resize" : "grab";
    if ((tip.hidden = !span && !track)) return;
    const folding = track && canFold(track) &&
      `click to ${track.folded ? "show" : "fold"} its ${track.lanes.length} levels`;
    const [title, text] = span
      ? described(span, scale)
      : [track.name, [track.detail, folding].filter(Boolean).join(" · ")];
    fill(tip, h("b", {}, shortened(title, 400)), h("div", {}, shortened(text, 400)));
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 12)}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
  }

  function click(event) {
    const span = under(event), track = trackAt(event);
    if (track) {
      track.folded = canFold(track) && !track.folded;
      return arrange();
    }
    if (span?.size > 1) return zoomTo(span.start, span.end);
    on.pick?.(span?.category ? span : null);
    if (on.select && (!span || span.category === "marker")) choose(span && [span.start, span.end]);
  }

  canvas.onpointerdown = (event) => {
    // On a Mac, Ctrl+click is a right-click.
    if (event.button !== 0 || event.ctrlKey) return;
    const selects = on.select && event.offsetX >= GUTTER && (event.shiftKey || event.offsetY < RULER);
    drag = { x: event.offsetX, from: view.from, to: view.to, selects, moved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag) return hover(event);
    tip.hidden = true;
    if (!(drag.moved ||= Math.abs(event.offsetX - drag.x) > 3)) return;
    const by = (drag.x - event.offsetX) * painter.perPixel;
    if (!drag.selects) return move(drag.from + by, drag.to + by);
    const moments = [drag.x, event.offsetX].sort((a, b) => a - b).map((x) => painter.moment(x));
    view.selection = moments.map((moment) => Math.round(Math.min(Math.max(moment, view.from), view.to)));
    paint();
  };
  canvas.onpointerup = (event) => {
    if (drag?.moved && drag.selects) choose(view.selection);
    else if (drag && !drag.moved) click(event);
    drag = null;
  };
  canvas.ondblclick = (event) => under(event)?.size === 1 && on.open?.(under(event));
  canvas.onpointercancel = () => drag = null;
  canvas.onpointerleave = () => tip.hidden = true;
  canvas.addEventListener("wheel", (event) => {
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey) zoom(1.003 ** event.deltaY, painter.moment(event.offsetX));
    else if (sideways) pan(event.deltaX / canvas.clientWidth);
    else return;
    event.preventDefault();
  }, { passive: false });

  function key(event) {
    const actions = {
      w: () => zoom(0.7),
      s: () => zoom(1 / 0.7),
      a: () => pan(-0.2),
      d: () => pan(0.2),
      escape: () => on.select && (on.pick(null), choose(null)),
    };
    if (!isTyping(event)) actions[event.key.toLowerCase()]?.();
  }

  // Follows the link. Call it once the handlers in `on` can run.
  function follow({ from, to, select: selected }) {
    show(...(Number(from) < Number(to) ? [Number(from), Number(to)] : whole));
    select(selected?.split("_").map((moment) => Math.round(Math.min(Math.max(Number(moment), whole[0]), whole[1]))));
  }

  arrange();
  if (!on.select) follow(current().params);
  const resizing = new ResizeObserver(paint);
  resizing.observe(pane);
  const button = (label, onclick, title) => h("button", { onclick, title }, label);
  const swatch = ([name, fill]) => h("span.swatch", { style: `--fill: ${fill}` }, name);
  const toolbar = h(
    "div.toolbar",
    {},
    button("+", () => zoom(0.5), "Zoom in"),
    button("−", () => zoom(2), "Zoom out"),
    button("Whole", () => move(...whole)),
    on.select && button("Zoom to selection", () => view.selection && move(...view.selection)),
    data.has_arrows && h("label.hint.arrows", {}, arrowBox, arrowText),
    [...painter.legend].map(swatch),
    h("span.hint", {}, HINT, on.select && " · Shift+drag or click a marker to select"),
  );
  const element = h("div.tracks", {}, toolbar, pane, note(SHORT), tip),
    close = () => (resizing.disconnect(), clearTimeout(saving));
  return { element, key, close, tracks: all, lanes, follow, paint, mark, choose, zoomTo };
}
