// The findings of `explain`, each with links to the pages that show what it claims.

import { has, part } from "tracedb/data.js";
import { card, command, h, note } from "tracedb/dom.js";
import { toInterval } from "tracedb/links.js";
import { link } from "tracedb/route.js";
import { served } from "tracedb/server.js";
import { table } from "tracedb/table.js";
import { count, shortened, shortenedApart } from "tracedb/units.js";

const FIRST_OTHERS = 4;

// Null where this page has no such view: a file can lack any.
function hrefOf({ section, params }, finding, n) {
  if (section === "rows") {
    const [from, until] = params.between;
    if (served) return link("ask", { q: params.phrase, from, until });
    return has("finding_rows", { number: params.number })
      ? link("overview", { finding, subject: n, rows: params.number })
      : null;
  }
  if (!has(section)) return null;
  if (section === "timeline") return toInterval(params.start_ns, params.dur_ns, 1);
  if (section === "kernels" && params.tab && !has("kernel", { kernel_id: params.kernel })) return null;
  return link(section, params);
}

function leadsOf(finding, n) {
  const leads = finding.subjects[n].leads.map((lead) => ({ ...lead, href: hrefOf(lead, finding.name, n) }));
  return leads.filter((lead) => lead.href);
}

function others(finding) {
  const [, ...rest] = finding.subjects, labels = shortenedApart(finding.subjects.map((one) => one.subject), 40);
  const items = rest.map(({ subject, cost, text }, n) => {
    const href = leadsOf(finding, n + 1)[0]?.href;
    return h("li", { title: text }, h(href ? "a" : "span", { href }, labels.get(subject)), cost && ` ${cost}`);
  });
  const unlisted = finding.count - finding.subjects.length;
  const more = items.length > FIRST_OTHERS && h(
    "details",
    {},
    h("summary", {}, `${count(finding.count - 1 - FIRST_OTHERS)} more`),
    h("ul", {}, items.slice(FIRST_OTHERS), unlisted > 0 && h("li", {}, `and ${count(unlisted)} in tracedb explain`)),
  );
  return rest.length > 0 && h("div.others", {}, h("ul", {}, h("li", {}, "Also:"), items.slice(0, FIRST_OTHERS)), more);
}

function findingCard(finding, n = 0, withOthers = true) {
  const one = finding.subjects[n], leads = leadsOf(finding, n), href = leads[0]?.href;
  const figure = one.cost ?? shortened(one.subject.replace(/^.*[\\/](?=[^\\/]+:\d+$)/, ""), 36);
  return h(
    "section.card.finding",
    { "data-finding": finding.name, "data-failure": one.is_failure && "true" },
    h(href ? "a.headline" : "div.headline", { href }, h("h2", {}, finding.title), h("b", {}, figure)),
    h(
      "div",
      {},
      h("p.evidence", {}, one.text),
      h("p.advice", {}, one.advice),
      h("nav.leads", {}, leads.map(({ label, href }) => h("a.button", { href }, `${label} →`))),
      withOthers && others(finding),
      command(one.command),
    ),
  );
}

export function findings({ findings, notes }) {
  return [
    findings.length ? findings.map((one) => findingCard(one)) : card("Findings", "Nothing stands out in this run."),
    notes.length > 0 && h("div.unmeasured", {}, notes.map((text) => note(text))),
  ];
}

// In a file, where there is no server to ask: one finding, above the rows of its command.
export async function findingRows(params) {
  const finding = (await part("findings")).findings.find((one) => one.name === params.finding);
  const n = Number(params.subject ?? 0);
  const asked = finding?.subjects[n]?.leads.find((lead) => String(lead.params.number) === params.rows);
  const rows = asked && await part("finding_rows", { number: asked.params.number });
  if (!rows) return note("This report has no such finding.");
  return [
    h("h1", {}, h("a", { href: link("overview") }, "Overview"), ` / ${finding.title}`),
    findingCard(finding, n, false),
    card(asked.label, table({ ...rows, command: asked.params.command })),
  ];
}
