// A listing of IR as a graph, a window of nodes at a time.

import { h, note } from "tracedb/dom.js";
import { graph } from "tracedb/graph.js";
import { readGraph } from "tracedb/irnodes.js";
import { changed } from "tracedb/route.js";
import { count } from "tracedb/units.js";

const MOST_NODES = 250, STEP = 200;

// The window begins at `node`, or else shortly before the first hit or change. Gives {body, tools}.
export async function irGraph(listing, language, { q = "", node }) {
  const { nodes: all, edges: every, direction } = readGraph(listing.filter(([mark]) => mark !== "-"), language);
  if (!all.length) return { body: note("There is no IR to draw.") };
  const kindOf = ({ mark, text }) =>
    q && text.toLowerCase().includes(q.toLowerCase()) ? "hit" : mark === "+" && "added";
  const kinds = all.map(kindOf), focus = [kinds.indexOf("hit"), kinds.indexOf("added"), 0].find((n) => n >= 0);
  const wanted = /^\d+$/.test(node) ? Number(node) : focus - (MOST_NODES - STEP);
  const first = Math.max(Math.min(wanted, all.length - MOST_NODES), 0), end = Math.min(first + MOST_NODES, all.length);
  const kept = (id) => id >= first && id < end, edges = every.filter((edge) => kept(edge.from) && kept(edge.to));
  const nodes = all.slice(first, end).map(({ lines }, n) => ({ id: first + n, lines, kind: kinds[first + n] }));
  const turn = (label, to) => h("a.button", { href: changed({ node: Math.max(to, 0) }) }, label);
  const stepper = nodes.length < all.length && h(
    "span.stepper",
    {},
    `nodes ${count(first + 1)} to ${count(end)} of ${count(all.length)}`,
    first > 0 && turn("Earlier", first - STEP),
    end < all.length && turn("Later", first + STEP),
  );
  const legend = h(
    "span.legend",
    {},
    nodes.some((one) => one.kind === "added") && h("span.added", {}, "added"),
    nodes.some((one) => one.kind === "hit") && h("span.found", {}, "found"),
    edges.some((edge) => edge.back) &&
      h("span.back", { title: "A value that a loop carries to its next round" }, "╌ loop-carried"),
  );
  return { body: await graph(nodes, edges, focus, direction), tools: [legend, stepper] };
}
