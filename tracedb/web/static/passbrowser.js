// The pass browser: a compilation's passes on the left, and the chosen one on the right.

import { marked } from "tracedb/code.js";
import { fill, h, isTyping, note, searchBox } from "tracedb/dom.js";
import { origin } from "tracedb/origin.js";
import { passView, tally, verdict } from "tracedb/pass.js";
import { scrollAsBefore } from "tracedb/place.js";
import { changed, current, go, remember } from "tracedb/route.js";
import { ServerError } from "tracedb/server.js";
import { count } from "tracedb/units.js";

// A log can have tens of thousands of passes. The list draws this many on each side of the chosen one.
const REACH = 400;
// How long the list waits for a pass's IR, so that both usually come at once.
const PATIENCE_MS = 300;
// These belong to one pass.
const OF_PASS = { rule: null, node: null };

// Where a search finds a pass: in its name, its rules, or a line that it added or removed.
function finder(compilation) {
  let lines = { q: "", passes: new Set() }, asking = null;
  return {
    places(pass, q) {
      const has = (text) => text?.toLowerCase().includes(q.toLowerCase());
      return [
        [pass.label, pass.unit, pass.error].some(has) && "name",
        lines.q === q && lines.passes.has(pass.seq) && "line",
        pass.fired.some(([rule]) => compilation.rules[rule].some(has)) && "rule",
      ].filter(Boolean);
    },
    knows: (q) => !q || lines.q === q,
    // One search at a time, and then the latest, so that fast typing does not keep every worker busy.
    async searchLines(wanted) {
      while (asking) await asking;
      const q = wanted();
      if (this.knows(q)) return;
      asking = Promise.resolve(compilation.changing(q)).finally(() => asking = null);
      lines = { q, passes: new Set(await asking) };
    },
  };
}

export async function passBrowser(compilation) {
  const { passes } = compilation, bySeq = new Map(passes.map((pass) => [String(pass.seq), pass]));
  const parents = new Set(passes.filter((pass, n) => passes[n + 1]?.depth > pass.depth));
  const usual = passes.find((pass) => pass.error) ?? passes.find((pass) => pass.changed) ?? passes[0];
  const list = h("ol.passes"), pane = h("section.card.pass", {}, note("Working…")), status = h("span.hint");
  const folded = new Set(), found = finder(compilation), searched = () => current().params.q ?? "";
  let listed = [], entries = new Map(), chosen = null, reach = REACH, gaps = new Set(), shown = {}, loading;

  // A hit that is only in a rule shows on the tab of rules.
  function toPass(pass) {
    const q = searched(), places = q ? found.places(pass, q) : [], { tab } = current().params;
    const wanted = places.join() === "rule" ? "rules" : tab === "rules" && places.join() === "line" ? "ir" : tab;
    return { ...OF_PASS, pass: pass.seq, tab: wanted };
  }

  function entry(pass, q) {
    const onclick = () => {
      if (!folded.delete(pass)) folded.add(pass);
      drawList();
    };
    const fold = { onclick, "aria-expanded": String(!folded.has(pass)), "aria-label": "Fold" };
    const name = {
      onclick: () => go(changed(toPass(pass))),
      title: [pass.label, pass.unit].filter(Boolean).join("\n"),
    };
    return h(
      "li",
      { style: `--depth: ${Math.min(pass.depth, 6)}`, "data-seq": pass.seq, "aria-current": pass === chosen && "true" },
      parents.has(pass) && !q ? h("button.fold", fold) : h("i"),
      h("button.name", name, h("small", {}, pass.seq), h("span", {}, marked(pass.label, q))),
      q && found.places(pass, q).filter((place) => place !== "name").map((place) => h("span.found.place", {}, place)),
      tally(pass),
      verdict(pass),
    );
  }

  // A search looks into folded passes too.
  function findListed() {
    const { hide, q } = current().params;
    let under = Infinity;
    listed = passes.filter((pass) => {
      if (pass.depth > under) return false;
      under = !q && folded.has(pass) ? pass.depth : Infinity;
      return !(hide && pass.changed === 0 && !pass.error) && (!q || found.places(pass, q).length > 0);
    });
  }

  function drawList() {
    findListed();
    const q = searched(), at = Math.max(listed.findLastIndex((pass) => pass.seq <= chosen?.seq), 0);
    const [from, to] = [Math.max(at - reach, 0), at + reach];
    const onclick = () => {
      reach *= 3;
      drawList();
    };
    const more = (n, which) => n > 0 && h("button.more", { onclick }, `${count(n)} ${which}`);
    entries = new Map(listed.slice(from, to).map((pass) => [pass, entry(pass, q)]));
    const none = !listed.length && found.knows(q) && note("No pass matches.");
    fill(list, more(from, "earlier"), [...entries.values()], more(listed.length - to, "later"), none);
    const some = listed.length < passes.length ? `${count(listed.length)} of ` : "";
    fill(status, found.knows(q) ? `${some}${count(passes.length)} passes · ↑ ↓ to step` : "Searching the lines…");
    status.toggleAttribute("aria-busy", !found.knows(q));
  }

  function reveal() {
    requestAnimationFrame(() => entries.get(chosen)?.scrollIntoView({ block: "nearest" }));
  }

  async function drawPass() {
    const { params } = current(), own = new AbortController();
    loading?.abort();
    loading = own;
    entries.get(chosen)?.removeAttribute("aria-current");
    chosen = params.pass === undefined ? usual : bySeq.get(params.pass);
    if (listed.includes(chosen) && !entries.has(chosen)) drawList();
    entries.get(chosen)?.setAttribute("aria-current", "true");
    reveal();
    pane.setAttribute("aria-busy", "true");
    let view = { element: note(`This compilation has no pass ${params.pass}.`) };
    try {
      if (chosen) view = await passView(compilation, chosen, params, own.signal);
    } catch (error) {
      if (error.name === "AbortError") return;
      if (!(error instanceof ServerError)) reportError(error);
      view = { element: h("p.error", {}, error.message) };
    }
    if (own.signal.aborted) return;
    shown = view;
    fill(pane, view.element).removeAttribute("aria-busy");
    shown.completed?.(gaps.has(chosen.seq));
  }

  function choose(pass) {
    remember(toPass(pass));
    return drawPass();
  }

  // With `toHit`, the first pass that has a hit is opened, unless the chosen one has one.
  async function search(toHit) {
    const q = searched();
    if (!found.knows(q)) {
      drawList();
      await found.searchLines(searched);
      if (q !== searched()) return;
    }
    drawList();
    reveal();
    if (toHit) await (q && listed.length ? choose(listed.includes(chosen) ? chosen : listed[0]) : drawPass());
  }

  async function addTallies() {
    list.setAttribute("aria-busy", "true");
    try {
      const replayed = await compilation.replayed();
      for (const [seq, added, removed] of replayed.tallies) Object.assign(bySeq.get(String(seq)), { added, removed });
      gaps = new Set(replayed.gaps);
      if (replayed.tallies.length) drawList();
      shown.completed?.(gaps.has(chosen?.seq));
    } finally {
      list.removeAttribute("aria-busy");
    }
  }

  function key(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], inBox = event.target === box;
    if (event.target.matches("input[type=number]")) return;
    if (step) {
      const at = chosen?.seq ?? -1;
      const next = step > 0 ? listed.find((pass) => pass.seq > at) : listed.findLast((pass) => pass.seq < at);
      if (next) choose(next);
    } else if (inBox ? event.key === "Enter" : !isTyping(event) && event.key.toLowerCase() === "n") {
      shown.next?.(event.shiftKey ? -1 : 1);
    } else if (event.key === "/" && !inBox) box.focus();
    else return;
    event.preventDefault();
  }

  const box = searchBox("Search passes, rules and changed lines", "", (q) => {
    remember({ q, node: null });
    search(true);
  });
  const onchange = () => {
    remember({ hide: hide.checked ? 1 : null });
    drawList();
  };
  const hide = h("input", { type: "checkbox", onchange });
  const onclick = () => browser.classList.toggle("collapsed");
  const side = h(
    "section.card.side",
    {},
    h("div.toolbar", {}, h("button", { title: "Collapse the list", onclick }, "☰"), box),
    h("div.toolbar", {}, h("label", {}, hide, " Hide no-ops"), status),
    list,
  );
  const browser = h("div.browser", {}, side, pane);

  // A link to a rule or a search needs no pass: the first that has it is opened.
  async function follow(params) {
    [box.value, hide.checked] = [params.q ?? "", Boolean(params.hide)];
    const fires = (pass) => pass.fired.some(([rule]) => compilation.rules[rule][0] === params.rule);
    const fired = params.rule && !params.pass && passes.find(fires);
    if (fired) remember({ pass: fired.seq, tab: "rules" });
    const toHit = Boolean(params.q && !params.pass && !fired);
    const drawn = Promise.all([search(toHit), !toHit && drawPass()]);
    await Promise.race([drawn, new Promise((done) => setTimeout(done, PATIENCE_MS))]);
  }

  async function update(params) {
    if (params.compilation !== String(compilation.origin.compilation_id)) return false;
    await follow(params);
    scrollAsBefore();
    return true;
  }

  await follow(current().params);
  reveal(); // the list was not on the page until now
  addTallies();
  return { element: [origin(compilation.origin), browser], key, update };
}
