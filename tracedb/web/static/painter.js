// Painting tracks on a canvas: the ruler, the spans, the counters and the arrows.

import { colour } from "tracedb/dom.js";
import { canFold, firstFrom, lanesBetween } from "tracedb/lanes.js";
import { count, shortened } from "tracedb/units.js";

export const GUTTER = 168;
export const RULER = 24;
// In pixels. What is narrower than a cell is drawn as its share of one, so that sparse events do not look like work.
export const CELL = 2;

const SERIES = 8, GREY = 7, STUB = 16;

function hue(text) {
  let hash = 0;
  for (let n = 0; n < text.length; n++) hash = (hash * 31 + text.charCodeAt(n)) >>> 0;
  return hash % SERIES;
}

// Past the palette, each turn of the golden angle gives a new hue, darker or lighter than any in it.
function furtherColour(n) {
  return `oklch(${n % 2 ? 0.88 : 0.6} 0.13 ${(n * 137.5) % 360})`;
}

export class Painter {
  // `scale` has `tick(value, step)`, and `byCategory` to colour spans by that instead of by name.
  // Then the category that `data.grey` names is the only grey one.
  constructor(canvas, data, tracks, scale) {
    Object.assign(this, { canvas, tracks, scale, pen: canvas.getContext("2d"), fills: new WeakMap() });
    const names = ["card", "line", "dim", "text", "accent", "sunken", "on-series"];
    this.colours = Object.fromEntries(names.map((name) => [name, colour(name)]));
    this.palette = Array.from({ length: SERIES }, (_, n) => colour(`series-${n}`));
    const categories = scale.byCategory ? [...new Set(data.kinds.map(([, category]) => category))] : [];
    const hues = this.palette.slice(0, GREY), coloured = categories.filter((category) => category !== data.grey);
    this.legend = new Map(coloured.map((category, n) => [category, hues[n] ?? furtherColour(n)]));
    if (categories.includes(data.grey)) this.legend.set(data.grey, this.palette[GREY]);
    this.font = getComputedStyle(document.body).fontFamily;
  }

  x(moment) {
    return GUTTER + (moment - this.from) / this.perPixel;
  }

  moment(x) {
    return this.from + (x - GUTTER) * this.perPixel;
  }

  y(lane) {
    return (lane.top ?? lane.track.top + lane.track.height - 2 * lane.height / 3) + RULER - this.scrolled;
  }

  look({ from, to }, width, height, scrolled) {
    Object.assign(this, { from, to, width, height, scrolled, perPixel: (to - from) / Math.max(width - GUTTER - 8, 1) });
  }

  // An arrow is [lane, moment, lane, moment]. `picked` is the span that was clicked, with its lane and its own arrows.
  paint({ selection, picked }, arrows) {
    const { canvas, pen, colours, width, height } = this;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.textBaseline = "middle";
    pen.font = `11px ${this.font}`;
    const ticks = this.ticks();
    for (const [x] of ticks) this.box(x, 0, 1, height, colours.sunken);
    for (const lane of lanesBetween(this.tracks, this.scrolled, this.scrolled + height)) {
      if (lane.track.holds === "samples") this.counter(lane, this.y(lane));
      else if (lane.track.holds === "points") this.points(lane, this.y(lane));
      else this.spans(lane, this.y(lane));
    }
    this.arrows(arrows, { stroke: colours.dim, alpha: picked?.arrows.length ? 0.25 : 0.55, stubs: true });
    if (picked) this.picked(picked);
    this.box(0, 0, width, RULER, colours.card);
    for (const [x, text] of ticks) {
      if (x + 4 + pen.measureText(text).width < width) this.text(text, x + 4, RULER / 2, colours.dim);
    }
    for (const [x] of ticks) this.box(x, 4, 1, RULER - 4, colours.line);
    if (selection) this.selection(...selection.map((moment) => Math.min(Math.max(this.x(moment), 0), width)));
    this.box(0, 0, GUTTER, height, colours.card);
    for (const track of this.tracks) {
      const y = track.top + RULER - this.scrolled;
      if (y + track.height > RULER + 4 && y < height) this.label(track, y);
    }
    this.box(0, 0, GUTTER, RULER, colours.card);
    this.box(0, RULER - 1, width, 1, colours.line);
    this.box(GUTTER - 1, 0, 1, height, colours.line);
  }

  box(x, y, width, height, fill, alpha = 1) {
    this.pen.fillStyle = fill;
    this.pen.globalAlpha = alpha;
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  text(text, x, y, fill, room = undefined) {
    this.pen.fillStyle = fill;
    this.pen.fillText(text, x, y, room);
  }

  name(text, left, width, y, fill) {
    if (width > 36) this.text(shortened(text, Math.floor((width - 8) / 6.8)), left + 4, y, fill, width - 7);
  }

  ticks() {
    const widest = this.pen.measureText(this.scale.tick(this.to, Math.max(this.perPixel * 100, 1))).width;
    const least = Math.max(this.perPixel * Math.max(110, widest + 24), 1), power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least), first = Math.ceil(this.from / step);
    const length = Math.min(Math.floor(this.to / step) - first + 1, 50);
    const moments = Array.from({ length }, (_, n) => (first + n) * step);
    return moments.map((moment) => [Math.round(this.x(moment)), this.scale.tick(moment, step, this.to)]);
  }

  fillsOf(table) {
    const fill = ([name, category]) => this.legend.get(category) ?? this.palette[hue(name)];
    if (table && !this.fills.has(table)) this.fills.set(table, table.map(fill));
    return this.fills.get(table);
  }

  // Calls `each` with the position and the edges of every span on the screen.
  visible(lane, each) {
    for (let n = firstFrom(lane.ends, this.from), last = this.moment(this.width); lane.starts[n] <= last; n++) {
      each(n, Math.max(this.x(lane.starts[n]), GUTTER), Math.min(this.x(lane.ends[n]), this.width));
    }
  }

  spans(lane, y) {
    const fills = this.fillsOf(lane.table), height = lane.height - 1, isMarker = lane.track.holds === "intervals";
    const cells = Math.ceil(this.width / CELL) + 1,
      fillOf = (n) => isMarker ? this.colours.accent : fills[lane.kinds[n]];
    const shares = new Float32Array(cells), most = new Float32Array(cells).fill(-1), main = new Int32Array(cells);
    this.visible(lane, (n, left, right) => {
      const width = right - left, size = lane.sizes?.[n] ?? 1;
      if (size === 1 && lane.lengths[n] >= CELL * this.perPixel) {
        this.box(left, y, width > 4 ? width - 1 : width, height, fillOf(n), isMarker ? 0.3 : 1);
        const ink = this.colours[isMarker ? "text" : "on-series"];
        return height > 10 && this.name(lane.table[lane.kinds[n]][0], left, width, y + lane.height / 2, ink);
      }
      const busy = size > 1 && lane.lengths[n] ? 1 - lane.idle[n] / lane.lengths[n] : 1;
      for (let cell = Math.floor(left / CELL); cell * CELL < right || cell * CELL <= left; cell++) {
        const share = busy * (Math.min(right, (cell + 1) * CELL) - Math.max(left, cell * CELL)) / CELL;
        shares[cell] += share;
        if (share > most[cell]) [most[cell], main[cell]] = [share, n];
      }
    });
    // A pale cell has events, and its solid part is how much of its time they take.
    const { pen } = this, pale = new Map(), solid = new Map();
    const add = (paths, fill, ...box) => (paths.get(fill) ?? paths.set(fill, []).get(fill)).push(box);
    for (let cell = 0; cell < cells; cell++) {
      if (most[cell] < 0) continue;
      const busy = Math.max(Math.min(shares[cell], 1) * height, 1), fill = fillOf(main[cell]);
      add(pale, fill, cell * CELL, y, CELL, height - busy);
      add(solid, fill, cell * CELL, y + height - busy, CELL, busy);
    }
    for (const [paths, alpha] of [[pale, 0.3], [solid, isMarker ? 0.55 : 1]]) {
      pen.globalAlpha = alpha;
      for (const [fill, boxes] of paths) {
        pen.fillStyle = fill;
        for (const box of boxes) pen.fillRect(...box);
      }
    }
    pen.globalAlpha = 1;
  }

  // A point's span lasts until the next marker, which is the room that its name has.
  points(lane, y) {
    let drawn = -Infinity;
    this.visible(lane, (n, left, right) => {
      if (lane.starts[n] >= this.from && left >= drawn + 1) this.box(drawn = left, y, 1, 17, this.colours.accent);
      if ((lane.sizes?.[n] ?? 1) > 1) return this.box(left, y, right - left, 17, this.colours.accent, 0.3);
      this.name(lane.table[lane.kinds[n]][0], left + 1, right - left, y + lane.height / 2, this.colours.text);
    });
  }

  // Solid from zero to the value. Where a pixel has several values, it is pale from their least to their greatest.
  counter(lane, y) {
    const [least, most] = [Math.min(lane.track.range[0], 0), Math.max(lane.track.range[1], 0)];
    const level = (value) => y + (lane.height - 1) * (1 - (value - least) / (most - least || 1));
    const lows = new Float64Array(this.width + 1).fill(Infinity), highs = lows.map(() => -Infinity);
    this.visible(lane, (n, left, right) => {
      for (let x = Math.floor(left); x < right || x <= left; x++) {
        [lows[x], highs[x]] = [Math.min(lows[x], lane.lows[n]), Math.max(highs[x], lane.highs[n])];
      }
    });
    for (let x = GUTTER; x <= this.width; x++) {
      if (lows[x] > highs[x]) continue;
      const nearest = level(Math.min(Math.max(0, lows[x]), highs[x]));
      this.box(x, level(0), 1, nearest - level(0), this.palette[0], 0.75);
      this.box(x, level(highs[x]), 1, Math.max(level(lows[x]) - level(highs[x]), 1), this.palette[0], 0.4);
    }
    const top = `max ${count(lane.track.range[1])}`, width = this.pen.measureText(top).width + 8;
    this.box(GUTTER, y, width, 13, this.colours.card, 0.8);
    this.text(top, GUTTER + 4, y + 7, this.colours.dim);
  }

  // With `stubs`, an arrow whose other end is scrolled out of sight is only begun, since many would hide the tracks.
  arrows(arrows, { stroke, alpha = 1, lineWidth = 1, stubs = false }) {
    const { pen } = this, near = (x) => Math.min(Math.max(x, -20 * this.width), 20 * this.width);
    const isHidden = (y) => stubs && (y < RULER || y > this.height);
    Object.assign(pen, { strokeStyle: stroke, fillStyle: stroke, globalAlpha: alpha, lineWidth });
    for (const [tail, from, head, to] of arrows) {
      let [x0, x1] = [near(this.x(from)), near(this.x(to))];
      let [y0, y1] = [tail, head].map((lane) => this.y(lane) + lane.height / 2);
      if (isHidden(y0) && isHidden(y1)) continue;
      if (isHidden(y0)) [x0, y0] = [x1 - 12, y1 + STUB * Math.sign(y0 - y1)];
      if (isHidden(y1)) [x1, y1] = [x0 + 12, y0 + STUB * Math.sign(y1 - y0)];
      const bend = Math.min(Math.abs(x1 - x0) / 2 + 6, 40);
      pen.beginPath();
      pen.moveTo(x0, y0);
      pen.bezierCurveTo(x0 + bend, y0, x1 - bend, y1, x1 - 4, y1);
      pen.stroke();
      pen.beginPath();
      for (const [x, y] of [[x1, y1], [x1 - 5, y1 - 3], [x1 - 5, y1 + 3]]) pen.lineTo(x, y);
      pen.fill();
    }
    pen.globalAlpha = 1;
  }

  picked({ lane, start, end, arrows }) {
    const [left, right] = [start, end ?? start].map((one) => Math.min(Math.max(this.x(one), 0), this.width + 9));
    this.arrows(arrows, { stroke: this.colours.text, lineWidth: 1.5 });
    if (lane.top !== null) this.pen.strokeRect(left, this.y(lane), Math.max(right - left, CELL), lane.height - 1);
  }

  selection(left, right) {
    this.box(left, 0, right - left, this.height, this.colours.accent, 0.12);
    for (const x of [left, right]) this.box(x, 0, 1, this.height, this.colours.accent);
  }

  label(track, y) {
    const top = Math.min(Math.max(y, RULER), y + track.height - 34), { colours } = this;
    this.box(0, y + track.height - 4, this.width, 1, colours.line);
    this.pen.font = `600 12px ${this.font}`;
    this.text(shortened(track.name, canFold(track) ? 16 : 20), 10, top + 8, colours.text);
    this.pen.font = `11px ${this.font}`;
    this.text(shortened(track.detail, 25), 10, top + 22, colours.dim);
    if (!canFold(track)) return;
    this.pen.textAlign = "right";
    this.text(track.folded ? `${track.lanes.length} ▸` : "▾", GUTTER - 7, top + 8, colours.dim);
    this.pen.textAlign = "left";
  }
}
