// Where the timeline's data comes from: the server, a window at a time, or the file, which has it all.

import { request } from "tracedb/data.js";
import { figures } from "tracedb/figures.js";
import { fillLane, firstFrom, spanOf } from "tracedb/lanes.js";

// A share of the screen's width that is fetched on each side, so that a drag does not uncover blank edges.
const MARGIN = 0.25;
const MOST_LINKS = 20;

const touching = (arrows, from, to) => arrows.filter(([, a, , b]) => (from <= a && a <= to) || (from <= b && b <= to));

// `drawn()` gives the tracks. Nothing is ever aborted, as that would end a worker and lose what it has read.
export function servedWindows(drawn) {
  let wanted = null, loaded = null, isFetching = false;
  // Other requests wait for the first window. Else a second worker would read a run without stored lanes all over again.
  const { promise: first, resolve: hasBegun } = Promise.withResolvers();
  const ask = (name, key) => first.then(() => request(name, key));
  const isLoaded = () =>
    loaded && Math.abs(loaded.resolution - wanted.resolution) <= 1e-3 * wanted.resolution &&
    loaded.start <= wanted.from && wanted.to < loaded.end && wanted.lanes.every((lane) => lane.id in loaded.lanes);

  // One request at a time, and always for the newest view.
  async function fetchWanted() {
    isFetching = true;
    drawn().element.setAttribute("aria-busy", "true");
    try {
      while (!isLoaded()) {
        const { from, to, resolution, lanes } = wanted, margin = MARGIN * (to - from);
        const key = { start: Math.floor(from - margin), end: Math.ceil(to + margin) + 1, resolution };
        loaded = { ...key, ...await request("timeline_window", { ...key, lanes: lanes.map(({ id }) => id).join() }) };
        for (const lane of lanes) fillLane(lane, loaded.lanes[lane.id], loaded.kinds);
        drawn().paint();
      }
    } finally {
      isFetching = false;
      hasBegun();
      drawn().element.removeAttribute("aria-busy");
    }
  }

  return {
    look(from, to, resolution, lanes) {
      wanted = { from, to, resolution, lanes };
      if (!isFetching && !isLoaded()) fetchWanted();
    },
    arrows: (from, to) => loaded ? loaded.arrows && touching(loaded.arrows, from, to) : [],
    span: (lane, start) => ask("timeline_span", { lane, start }),
    figures: (start, end) => ask("timeline_selection", { start, end }),
  };
}

export function packedWindows(drawn, data) {
  const [tails, gaps, heads, delays] = data.arrows;
  let start = 0;
  const arrows = tails.map((tail, n) => [tail, start += gaps[n], heads[n], start + delays[n]]);

  function find(number, start) {
    const lane = drawn().lanes.get(number), n = lane?.kinds && firstFrom(lane.starts, start);
    return lane?.starts[n] === start && (lane.sizes?.[n] ?? 1) === 1 ? spanOf(lane, n) : null;
  }

  function span(lane, start) {
    const own = arrows.filter(([a, from, b, to]) => (a === lane && from === start) || (b === lane && to === start));
    const links = own.slice(0, MOST_LINKS).flatMap(([a, from, b, to]) => {
      const outgoing = a === lane && from === start, other = outgoing ? find(b, to) : find(a, from);
      return other ? [{ ...other, outgoing }] : [];
    });
    const found = find(lane, start);
    return found && { ...found, arrows: own, links, more_links: own.length - links.length };
  }

  return {
    arrows: (from, to) => touching(arrows, from, to),
    span: (lane, start) => Promise.resolve(span(lane, start)),
    figures(from, to) {
      const isWhole = data.whole && from <= data.from && to >= data.to;
      return Promise.resolve(isWhole ? data.whole : figures(drawn().tracks, from, to + (to === data.run_end)));
    },
  };
}
