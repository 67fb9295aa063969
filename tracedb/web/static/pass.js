// One pass: the IR after it as text or as a graph, and the rules that fired.

import { listing, marked } from "tracedb/code.js";
import { badge, fill, h, note, tabs } from "tracedb/dom.js";
import { irGraph } from "tracedb/irgraph.js";
import { changed, link } from "tracedb/route.js";
import { firedRules } from "tracedb/rules.js";
import { count, duration } from "tracedb/units.js";

const LEGEND = { added: "added", removed: "removed", tile: "tile op", sync: "sync primitive", intrinsic: "intrinsic" };
const LEFT_OUT = "This pass is left out. `tracedb serve` has it, and --kernel NAME brings it into a report.";

export function verdict(pass) {
  if (pass.error) return badge("failed");
  // A label in brackets, such as (source), is a text and not a pass.
  if (pass.changed === null) return !pass.label.startsWith("(") && badge("unknown");
  return badge(pass.changed ? "changed" : "no-op");
}

export function tally({ added, removed }) {
  return Boolean(added || removed) && h("span.tally", {}, h("ins", {}, `+${added}`), " ", h("del", {}, `−${removed}`));
}

// Only the colours that these lines have.
function legend(lines, tags) {
  const has = (word) => lines.some(([, text]) => text.includes(word)), marks = new Set(lines.map(([mark]) => mark));
  const kinds = new Set([marks.has("+") && "added", marks.has("-") && "removed"]);
  for (const [word, kind] of tags) if (!kinds.has(kind) && has(word)) kinds.add(kind);
  return Object.entries(LEGEND).map(([kind, text]) => kinds.has(kind) && h(`span.${kind}`, {}, text));
}

// It opens at the first hit, one in a changed line if there is any. Without a hit, it steps through the changes.
function text({ lines, tags }, q) {
  const isChanged = (n) => (lines[n]?.[0] ?? " ") !== " ", numbers = [...lines.keys()];
  const hits = q ? numbers.filter((n) => lines[n][1].toLowerCase().includes(q.toLowerCase())) : [];
  const stops = hits.length ? hits : numbers.filter((n) => isChanged(n) && !isChanged(n - 1));
  let at = Math.max(stops.findIndex(isChanged), 0);
  const body = listing(lines, { tags, search: q, at: stops[at] }), counter = h("span");
  const say = () => fill(counter, `${hits.length ? "hit" : "change"} ${count(at + 1)} of ${count(stops.length)}`);
  function next(step) {
    if (!stops.length) return;
    at = (at + step + stops.length) % stops.length;
    body.showLine(stops[at]);
    say();
  }
  const button = (label, title, step) => h("button", { title, onclick: () => next(step) }, label);
  const stepper = stops.length > 1 &&
    h("span.stepper", {}, say(), button("↑", "The one before (Shift+N)", -1), button("↓", "The next (N)", 1));
  return { body, next, tools: [h("span.legend", {}, legend(lines, tags)), stepper] };
}

async function content(compilation, pass, tab, params, signal) {
  const { q = "" } = params;
  if (pass.left_out) return { body: [note(LEFT_OUT), tab === "rules" && firedRules(compilation, pass, null, params)] };
  if (tab === "rules") {
    const body = firedRules(compilation, pass, await compilation.firstRewrites(pass, signal), params);
    return { body, tools: h("span.hint", {}, "Each rewrite numbers its values anew.") };
  }
  const ir = await compilation.ir(pass, signal), { caveat } = ir;
  if (!ir.lines.length) return { caveat, body: note("The IR after this pass was not recorded.") };
  return { caveat, ...tab === "graph" ? await irGraph(ir.lines, compilation.language, params) : text(ir, q) };
}

// Gives {element, next(step), completed(followsGap)}. The last is for when all the passes have been replayed.
export async function passView(compilation, pass, params, signal) {
  const names = { ir: "IR", graph: "Graph", ...pass.fired.length && { rules: `Rules (${pass.fired.length})` } };
  const tab = Object.hasOwn(names, params.tab) ? params.tab : params.rule && names.rules ? "rules" : "ir";
  const { body, tools, next, caveat } = await content(compilation, pass, tab, params, signal);
  const about = h("span.hint"), changes = h("span"), time = pass.dur_ns !== null && duration(pass.dur_ns);
  function completed(followsGap) {
    fill(changes, tally(pass));
    const notes = [
      followsGap && "follows an unrecorded change",
      pass.afterwards && "ran after the compilation",
      caveat,
    ];
    fill(about, marked([pass.unit, time, ...notes].filter(Boolean).join(" · "), params.q));
  }
  const title = h(
    "a",
    { href: link("passes", { name: pass.name }), title: "Where else it ran" },
    marked(pass.label, params.q),
  );
  const toTab = ([name, label]) => [label, changed({ tab: name, pass: pass.seq }), name === tab];
  const element = [
    h("div.toolbar", {}, h("h1", {}, title), verdict(pass), changes, about),
    pass.error && h("pre.error", {}, marked(pass.error, params.q)),
    h("div.toolbar", {}, tabs(Object.entries(names).map(toTab)), tools),
    body,
  ];
  return { element, next, completed };
}
