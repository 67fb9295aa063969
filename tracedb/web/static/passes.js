// The pass browser: a compilation's passes on the left, and the chosen one on the right.

import { has, part, records } from "tracedb/data.js";
import { fill, h, note, searchBox } from "tracedb/dom.js";
import { irOf, passView, tally, verdict } from "tracedb/pass.js";
import { changed, current, go, link, remember } from "tracedb/route.js";

function chooser(compilations, chosen) {
  const option = (row) => {
    const remark = row.failed
      ? " (failed)"
      : has("compilation", { compilation_id: row.compilation_id })
      ? ""
      : " (left out)";
    return h("option", { value: row.compilation_id, selected: row === chosen }, row.reference + remark);
  };
  const onchange = (event) => go(link("passes", { compilation: event.target.value, hide: current().params.hide }));
  return h("select", { "aria-label": "Compilation", onchange }, compilations.map(option));
}

// A search finds a pass by its name, its rules, or a line that it added or removed.
function mentions(data, pass, wanted) {
  const rules = (pass.rules ?? []).flatMap(({ rule }) => data.rules[rule]);
  const lines = pass.is_diff ? irOf(data, pass).filter(([mark]) => mark !== " ").map(([, text]) => text) : [];
  return [pass.label, ...rules, ...lines].some((text) => text?.toLowerCase().includes(wanted));
}

function browser(data, choice, compilation) {
  const { passes } = data, folded = new Set(), list = h("ol.passes"), pane = h("section.card.pass");
  const usual = passes.find((pass) => pass.error) ?? passes.find((pass) => pass.added || pass.removed) ?? passes[0];
  let listed = [], entries = new Map(), chosen = null, turn = 0;

  function entry(pass, n) {
    const parent = passes[n + 1]?.depth > pass.depth;
    const onclick = () => {
      if (!folded.delete(pass)) folded.add(pass);
      drawList();
    };
    const open = () => go(changed({ pass: pass.seq }));
    return h(
      "li",
      { style: `--depth: ${Math.min(pass.depth, 6)}`, "data-seq": pass.seq },
      parent ? h("button.fold", { onclick, "aria-expanded": String(!folded.has(pass)), "aria-label": "Fold" }) : h("i"),
      h("button.name", { onclick: open, title: pass.label }, h("small", {}, pass.seq), h("span", {}, pass.label)),
      tally(pass),
      verdict(pass),
    );
  }

  function drawList() {
    const { hide, q = "" } = current().params;
    let under = Infinity;
    entries = new Map();
    passes.forEach((pass, n) => {
      if (pass.depth > under) return;
      under = folded.has(pass) ? pass.depth : Infinity;
      if (hide && pass.changed === 0 && !pass.error) return;
      if (!q || mentions(data, pass, q.toLowerCase())) entries.set(pass, entry(pass, n));
    });
    listed = [...entries.keys()];
    fill(list, [...entries.values()], !listed.length && note("No pass matches."));
    entries.get(chosen)?.setAttribute("aria-current", "true");
  }

  async function drawPass() {
    const { params } = current(), own = ++turn;
    entries.get(chosen)?.removeAttribute("aria-current");
    chosen = passes.find((pass) => String(pass.seq) === params.pass) ?? usual;
    entries.get(chosen)?.setAttribute("aria-current", "true");
    requestAnimationFrame(() => entries.get(chosen)?.scrollIntoView({ block: "nearest" }));
    const view = await passView(data, chosen, params);
    if (own === turn) fill(pane, view);
  }

  function set(params) {
    remember(params);
    drawList();
    drawPass();
  }

  function key(event) {
    if (event.key === "/" && event.target !== search) search.focus();
    else if (!["ArrowDown", "ArrowUp"].includes(event.key) || event.target.matches("select")) return;
    event.preventDefault();
    const next = event.key === "ArrowDown"
      ? listed.find((pass) => pass.seq > chosen.seq)
      : event.key === "ArrowUp" && listed.findLast((pass) => pass.seq < chosen.seq);
    if (!next) return;
    remember({ pass: next.seq });
    drawPass();
  }

  const search = searchBox("Search passes, rules and changes", "", (q) => set({ q }));
  const hide = h("input", { type: "checkbox", onchange: () => set({ hide: hide.checked ? 1 : null }) });
  const collapse = h(
    "button",
    { title: "Collapse the list", onclick: () => element.classList.toggle("collapsed") },
    "☰",
  );
  const kernel = compilation.kernel_id && has("kernels") && link("kernels", { kernel: compilation.kernel_id });
  const options = [h("label", {}, hide, " Hide no-ops"), kernel && h("a", { href: kernel }, "Kernel →")];
  const side = h(
    "section.card.side",
    {},
    h("div.toolbar", {}, collapse, choice),
    search,
    h("div.toolbar", {}, options, h("span.hint", {}, "↑ ↓ to step")),
    list,
  );
  const element = h("div.browser", {}, side, pane);

  async function update(params) {
    if (params.compilation !== String(compilation.compilation_id)) return false;
    [search.value, hide.checked] = [params.q ?? "", Boolean(params.hide)];
    drawList();
    await drawPass();
    return true;
  }

  return { element, key, update };
}

export async function passes(params) {
  const compilations = records(await part("passes"));
  const chosen = compilations.find((row) => String(row.compilation_id) === params.compilation) ?? compilations[0];
  const data = await part("compilation", { compilation_id: chosen.compilation_id }),
    choice = chooser(compilations, chosen);
  if (!data) return { element: [choice, note("This compilation is left out. --kernel NAME brings it in.")] };
  remember({ compilation: chosen.compilation_id });
  const view = browser(data, choice, chosen);
  await view.update(current().params);
  return view;
}
