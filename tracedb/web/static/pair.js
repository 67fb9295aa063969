// One kernel in the two runs of a diff: its figures, its sources, and where its compilations part.

import { listing, plainListing, sideBySide } from "tracedb/code.js";
import { has, part, records } from "tracedb/data.js";
import { badge, card, h, later, note } from "tracedb/dom.js";
import { lastLink } from "tracedb/place.js";
import { link } from "tracedb/route.js";
import { sideLink, sides } from "tracedb/sides.js";
import { table, tableCard } from "tracedb/table.js";
import { heading, shortened, spelled } from "tracedb/units.js";

const SIDES = ["a", "b"];
const PROPERTIES = [
  ...["kernel", "launches", "ns", "grid", "block", "registers", "shared_bytes", "scratch_bytes", "options"],
  ...["bank_conflicts", "conflict_percent", "lines"],
];
const NAMES = { ns: "time (sum)", conflict_percent: "conflicts' share of shared-memory work" };
const MATCHES = { "only kernel": "Each is the only kernel of its run." };

// A rule leads to where it fired, in the run whose count was clicked.
export function ruleTable(rules) {
  const toRule = (side, name) => Boolean(name) && sideLink(side, "passes", { rule: name });
  const lead = (column, row) =>
    column === "rule"
      ? toRule("B", row.b_rule) || toRule("A", row.a_rule)
      : column.startsWith("fired_in_") && row[column] > 0 &&
        toRule(column.at(-1), row[`${column.at(-1).toLowerCase()}_rule`]);
  return table(rules, { page: 5, link: lead });
}

function value(row, side, name) {
  const own = row[`${side}_${name}`], id = row[`${side}_kernel_id`], letter = side.toUpperCase();
  if (row[`${side}_kernel`] === null) return name === "kernel" ? h("span.unknown", {}, "not in this run") : "";
  const anchor = (href, text, title) => h(href ? "a" : "span", { href, title }, text);
  if (name === "kernel") return anchor(id && sideLink(letter, "kernels", { kernel: id }), own);
  if (name !== "lines") return own === "" ? "none" : spelled(`${side}_${name}`, own);
  return own?.map((place) => {
    const [, file, line] = /^(.*?)(?::(\d+))?$/s.exec(place);
    return [anchor(sideLink(letter, "source", { file, line }), place.split(/[\\/]/).at(-1), place), " "];
  }) ?? "not known";
}

function properties(data, row) {
  const isSame = (name) => String(row[`a_${name}`]) === String(row[`b_${name}`]);
  const line = (name) =>
    h(
      isSame(name) ? "tr.same" : "tr",
      {},
      h("th", {}, NAMES[name] ?? heading(name)),
      SIDES.map((side) => h("td", {}, value(row, side, name))),
    );
  const known = PROPERTIES.filter((name) => SIDES.some((side) => (row[`${side}_${name}`] ?? "") !== ""));
  const head = h("tr", {}, h("th"), titles(data).map((title) => h("th", {}, title)));
  const matched = row.matched_by && note(MATCHES[row.matched_by] ?? `Matched by ${row.matched_by}.`);
  return card(null, h("table.properties", {}, h("thead", {}, head), h("tbody", {}, known.map(line))), matched);
}

const titles = (data) => [`A: ${data.a}`, `B: ${data.b}`];

function sources(data, row, found) {
  if (found.both) return card("Source", sideBySide(found.both, titles(data)));
  const side = SIDES.findIndex((one) => found[one]), isAlone = SIDES.some((one) => row[`${one}_kernel`] === null);
  if (side < 0) return note("Its source was not recorded.");
  const lacking = !isAlone && note("The other run lacks its source.");
  return card(`Source in ${titles(data)[side]}`, lacking, plainListing(found[SIDES[side]]));
}

// A file has only B's passes, and perhaps not these.
function toPass(one, n) {
  if (!one) return null;
  const letter = "AB"[n], { compilation_id: compilation, seq, label, rule } = one;
  const params = { compilation, pass: seq, ...rule && { tab: "rules", rule } };
  const href = (!n || has("compilation", { compilation_id: compilation })) && sideLink(letter, "passes", params);
  const place = `"${label}" of ${shortened(one.compilation, 40)}`;
  const text = rule ? `Open the rule in ${letter}` : `Open ${letter} in the pass browser`;
  return href && h("li", {}, h("a", { href }, `${text} →`), h("span.hint", {}, place));
}

function divergence(row, { divergence: found, has_passes: hasPasses }) {
  if (!found && SIDES.some((side) => row[`${side}_kernel`] === null)) return null;
  if (!found) return note(hasPasses ? "The IR is the same after every pass." : "The passes are not in both runs.");
  const differing = [["Optimisations", "options"], ["The pass's options", "pass_options"]]
    .filter(([, of]) => found[`a_${of}`] !== found[`b_${of}`])
    .map(([title, of]) => `${title}: ${found[`a_${of}`] || "none"} in A, and ${found[`b_${of}`] || "none"} in B.`);
  const alone = SIDES.filter((side) => found[`${side}_only_passes`].length)
    .map((side) => `Only ${side.toUpperCase()} ran ${found[`${side}_only_passes`].join(", ")}.`);
  const remarks = [
    (found.rule || found.in_schedule) && found.cause[0].toUpperCase() + found.cause.slice(1),
    found.in_schedule && "A schedule's graph holds all of its kernels.",
    ...differing,
    ...alone,
  ];
  const legend = h("span.legend", {}, h("span.removed", {}, "− only in A"), h("span.added", {}, "+ only in B"));
  return card(
    `First divergence: ${found.pass}`,
    remarks.filter(Boolean).map((text) => h("p.remark", {}, text)),
    h("ul.leads", {}, found.passes.map(toPass), found.rule_passes.map(toPass)),
    found.lines.length > 0 &&
      [h("div.toolbar", {}, h("h3", {}, "The IR there"), legend), listing(found.lines, { numbered: false })],
    found.rules.rows.length > 0 &&
      [h("h3", {}, "Rewrite rules that fired more or less often there"), ruleTable(found.rules)],
  );
}

function counters(data, row) {
  const all = records(data.counters),
    isOwn = (one) => ["kernel", "a_kernel_id", "b_kernel_id"].every((name) => one[name] === row[name]);
  const own = { ...data.counters, rows: data.counters.rows.filter((_, n) => isOwn(all[n])) };
  const shown = own.shown.filter((column) => column !== "kernel");
  return tableCard("Counters", own, { shown, page: 10, search: "Search counters" });
}

async function code(data, row) {
  const key = { a_kernel_id: row.a_kernel_id, b_kernel_id: row.b_kernel_id };
  if (SIDES.some((side) => row[`${side}_kernel`] !== null && !key[`${side}_kernel_id`])) {
    return note("It does not have one kernel on each side, so there is no code to compare.");
  }
  if (!has("pair_source", key)) {
    const how = row.b_kernel_id ? ", and --kernel NAME brings it into a report" : "";
    return row.status !== "same" && note(`Its code is left out. \`tracedb serve\` has it${how}.`);
  }
  const holder = h(
    "div",
    {},
    later("First divergence", part("pair_divergence", key), (found) => divergence(row, found)),
  );
  return [sources(data, row, await part("pair_source", key)), holder];
}

export async function pair(data, row) {
  const name = h("span", { title: row.kernel }, shortened(row.kernel, 70));
  const timing = row.typical_launch && badge(`a typical launch: ${row.typical_launch}`, row.timing);
  const swapped = link("diff", { a: row.b_kernel_id, b: row.a_kernel_id });
  const title = h("h1", {}, h("a", { href: lastLink("diff") }, "Diff"), " / ", name, badge(row.status), timing);
  return [
    h("div.toolbar.spread", {}, title, sides(data, swapped)),
    data.kernel_notes.length > 0 && h("p.caveat", {}, data.kernel_notes.join(" ")),
    properties(data, row),
    await code(data, row),
    counters(data, row),
  ];
}
