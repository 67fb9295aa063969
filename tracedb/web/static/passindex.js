// Across a run's compilations: a search of them, their passes and their rules, and where a pass ran or a rule fired.

import { marked } from "tracedb/code.js";
import { has, part, records } from "tracedb/data.js";
import { badge, card, facts, fill, h, note, searchBox } from "tracedb/dom.js";
import { breadcrumb, toKernel, toLine } from "tracedb/origin.js";
import { verdict } from "tracedb/pass.js";
import { current, link, remember } from "tracedb/route.js";
import { table } from "tracedb/table.js";
import { count, duration, shortened } from "tracedb/units.js";

const SEARCHED = new Set(["compilation", "label", "lines", "options", "pass", "rule", "rule_text"]);
const LEAD = 16;
const joined = new WeakMap();

const plural = (n, word) => `${count(n)} ${word}${n === 1 ? "" : "s"}`;

// A cell is cut at its end, so one with a late hit begins shortly before it.
function withHits(column, row) {
  const words = (current().params.q ?? "").toLowerCase().split(/\s+/).filter(Boolean), text = row[column];
  const word = SEARCHED.has(column) && words.find((one) => text?.toLowerCase().includes(one));
  if (!word) return null;
  const from = text.toLowerCase().indexOf(word) - LEAD;
  return marked(from > LEAD ? `…${text.slice(from)}` : text, word);
}

function compilationCell(column, row) {
  const isLeftOut = !has("compilation", { compilation_id: row.compilation_id });
  const remark = column === "compilation" && (row.failed ? "failed" : isLeftOut && "left out");
  const content = withHits(column, row);
  return remark ? [content ?? shortened(row.compilation, 40), " ", badge(remark)] : content;
}

export async function passIndex(compilations, params) {
  const { names, rules } = await part("pass_index"), results = h("div");
  const title = [
    "Compilations ",
    has("kernels") && h("span.hint", {}, "with the kernels that take the most time first"),
  ];
  const toCalls = ({ calls, compilation_id: compilation, seq, pass }) =>
    link("passes", calls === 1 ? { compilation, pass: seq } : { name: pass });
  const tables = [
    [title, compilations, compilationCell, (column, row) => column === "lines" ? toLine(row) : null],
    ["Passes, by name", names, withHits, (column, row) => column === "pass" && toCalls(row)],
    ["Rules", rules, withHits, (column, row) => column === "rule" && link("passes", { rule: row.rule })],
  ].filter(([, data]) => data.rows.length);

  function draw() {
    const drawn = tables.map(([name, data, spell, link]) =>
      card(name, table(data, { linked: true, page: 10, spell, link }))
    );
    const found = drawn.filter((one) => one.querySelector("tbody tr"));
    fill(
      results,
      found.length
        ? found
        : note("No compilation, pass or rule matches. In a compilation, a search also finds lines of IR."),
    );
  }

  const search = searchBox("Search compilations, passes and rules", params.q ?? "", (q) => {
    remember({ q, all: q ? null : 1 });
    draw();
  });
  function key(event) {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  }
  draw();
  const sizes = [
    plural(compilations.rows.length, "compilation"),
    rules.rows.length > 0 && plural(rules.rows.length, "rule"),
  ];
  const hint = h("span.hint", {}, sizes.filter(Boolean).join(" · "));
  return { element: [h("div.toolbar.index", {}, h("h1", {}, "Passes"), search, hint), results], key };
}

// Each place with what is known of its compilation, in their order. It is kept, so that Back finds the table as it was left.
function withCompilations(places, compilations) {
  if (!joined.has(places)) {
    const byId = new Map(records(compilations).map((row) => [row.compilation_id, row]));
    const added = ["compilation", "label", "kind", "kernel", "kernel_id", "lines", "file", "line"];
    const rows = records(places).map((row, n) => [
      ...added.map((column) => byId.get(row.compilation_id)?.[column] ?? null),
      ...places.rows[n],
    ]);
    const order = new Map([...byId.keys()].map((id, n) => [id, n])),
      at = added.length + places.columns.indexOf("compilation_id");
    rows.sort((a, b) => order.get(a[at]) - order.get(b[at]));
    const known = (column) => rows.some((row) => row[added.indexOf(column)] !== null);
    const shown = ["compilation", ...places.shown, ...["kernel", "label", "lines"].filter(known)];
    joined.set(places, { columns: [...added, ...places.columns], shown, rows });
  }
  return joined.get(places);
}

async function placeTable(places, more, { shown = (columns) => columns, spell } = {}) {
  const data = withCompilations(places, await part("passes"));
  const lead = (column, row) =>
    ["compilation", "seq", "pass"].includes(column)
      ? link("passes", { compilation: row.compilation_id, pass: row.seq, ...more })
      : column === "kernel"
      ? toKernel(row.kernel_id)
      : column === "lines" && toLine(row);
  const cell = (column, row) =>
    column === "compilation" && row.kind === "candidate"
      ? [shortened(row.compilation, 40), " ", badge("candidate")]
      : spell?.(column, row);
  const options = { linked: true, search: "Search these", page: 25, shown: shown(data.shown), link: lead, spell: cell };
  const tried = records(data).some((row) => row.kind === "candidate") && note("A search's candidates are counted too.");
  return data.rows.length > 0 && [table(data, options), tried];
}

function elsewhere(here, all, word) {
  const how = "`tracedb serve` has them all.";
  return here < all && note(`${count(here)} of ${plural(all, word)} are in this report's compilations. ${how}`);
}

// Rules of two files can have one name.
export async function rulesNamed(name) {
  const rules = records((await part("pass_index")).rules).filter((row) => row.rule === name);
  async function cards(rule) {
    const places = await part("rule_places", { rule_id: rule.rule_id });
    const here = records(places).reduce((sum, row) => sum + row.rewrites, 0);
    return [
      card(
        null,
        rule.rule_text ? h("pre.rule-text", {}, rule.rule_text) : note("Its text was not recorded."),
        facts([
          ["rewrites", count(rule.rewrites)],
          ["compilations", count(rule.compilations)],
          ["time, with the passes that it ran", rule.time_ns === null ? null : duration(rule.time_ns)],
          ["defined in", rule.file],
        ]),
      ),
      card(
        "Where it fired",
        await placeTable(places, { tab: "rules", rule: name }),
        elsewhere(here, rule.rewrites, "rewrite"),
      ),
    ];
  }
  const none = !rules.length && note("No rule of this name fired in this run.");
  return [breadcrumb(name, badge("rule")), none, await Promise.all(rules.map(cards))];
}

export async function passesNamed(name) {
  const named = records((await part("pass_index")).names).find((row) => row.pass === name);
  const title = breadcrumb(name, badge("pass"));
  if (!named) return [title, note("No pass of this name ran in this run.")];
  const places = await part("pass_places", { pass_id: named.pass_id });
  const shown = (columns) => columns.toSpliced(2, 0, "changed");
  const spell = (column, row) => column === "changed" ? verdict({ ...row, label: name }) || "" : null;
  const totals = facts([
    ["calls", count(named.calls)],
    ["that changed the IR", named.changed === null ? null : count(named.changed)],
    ["compilations", count(named.compilations)],
    ["time, less the passes in it", named.self_time_ns ? duration(named.self_time_ns) : null],
  ]);
  const found = await placeTable(places, {}, { shown, spell });
  return [title, card(null, totals), card("Where it ran", found, elsewhere(places.rows.length, named.calls, "call"))];
}
