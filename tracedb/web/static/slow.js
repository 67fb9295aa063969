// The slow parts of one view. They come two at a time, which leaves the server a worker for everything else, and those
// that have not come when the view is left are stopped.

import { has, part, request } from "tracedb/data.js";
import { later } from "tracedb/dom.js";
import { served } from "tracedb/server.js";

const AT_ONCE = 2;
// So that a view that is come back to is whole at once, and can be scrolled as it was.
const arrived = new Map();

export function slowParts() {
  const stopper = new AbortController(), waiting = [], asked = new Map();
  let running = 0;
  // The frame closes a view only once the next is drawn, and that one should not have to wait for these.
  addEventListener("hashchange", () => stopper.abort(), { signal: stopper.signal });

  async function fetched(id, name, key) {
    if (running < AT_ONCE) running++;
    else await new Promise((turn) => waiting.push(turn));
    try {
      stopper.signal.throwIfAborted();
      const data = await (served && has(name) ? request(name, key, stopper.signal) : part(name, key));
      arrived.set(id, data);
      return data;
    } finally {
      if (waiting.length) waiting.shift()();
      else running--;
    }
  }

  // A card of a view that is being left stays as it is.
  const unlessStopped = (error) => stopper.signal.aborted ? new Promise(() => {}) : Promise.reject(error);

  return {
    // What `draw` makes of a part, or a card with that title until it has come. Parts are asked for in this order.
    draw(title, name, key, draw) {
      const id = JSON.stringify([name, key]);
      if (arrived.has(id)) return draw(arrived.get(id));
      if (!asked.has(id)) asked.set(id, fetched(id, name, key));
      return later(title, asked.get(id).catch(unlessStopped), draw);
    },
    close: () => stopper.abort(),
  };
}
