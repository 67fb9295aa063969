// A box for phrases and SQL. The question is in the link, so a result can be sent or come back to.

import { completion, isSql } from "tracedb/completion.js";
import { card, fill, h, note } from "tracedb/dom.js";
import { usualLink } from "tracedb/links.js";
import { go, link } from "tracedb/route.js";
import { get, getJson, runLink, scope, ServerError } from "tracedb/server.js";
import { table } from "tracedb/table.js";
import { count, duration } from "tracedb/units.js";

const HINT = "Shift+Enter adds a line · Tab completes · Esc cancels";
const EXAMPLES = [
  "top kernels",
  "top lines",
  "why idle",
  "steps",
  "SELECT run, run_id, kernel, kernel_id, median(dur_ns) AS median_ns FROM launches GROUP BY ALL ORDER BY median_ns DESC",
];

const quoted = (word) => /^[\w./:@%+=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function requestFor({ q, runs, from, until }, report) {
  const database = report.database_option ?? "";
  if (isSql(q)) return { path: "/api/sql", params: { sql: q }, words: `tracedb sql ${quoted(q)} ${database}` };
  const run = runs === "all" || !report.run ? "all" : report.run;
  const between = from ? [from, until].filter(Boolean) : [];
  const words = ["tracedb", "query", q, ...from ? ["--between", ...between] : [], "--run", run].map(quoted).join(" ");
  return { path: "/api/query", params: { phrase: q, run, between }, words: `${words} ${database}` };
}

// An id leads somewhere only together with its run.
function linkInItsRun(column, row) {
  const view = row.run_id && usualLink(column, row);
  if (column === "run" && row.run_id) return runLink(row.run_id);
  return Boolean(view) && (row.run_id === scope.run ? view : runLink(row.run_id, view));
}

export function ask(first, report) {
  const placeholder = "A phrase such as: gemm bank conflicts. Or SQL over all runs.";
  const box = h("textarea", { rows: 2, placeholder, "aria-label": "A phrase or SQL", spellcheck: "false" });
  const runs = h(
    "select",
    { "aria-label": "Which runs a phrase is about" },
    h("option", { value: "" }, `Phrases are about ${report.run || "all runs"}`),
    h("option", { value: "all" }, "Phrases are about all runs"),
  );
  const marker = (placeholder) =>
    h("input.marker", { type: "search", placeholder, "aria-label": placeholder, onchange: () => submit() });
  const from = marker("from marker"), until = marker("until marker");
  const cancel = h("button", { onclick: () => running?.abort(), hidden: true }, "Cancel");
  const result = h("div"), offers = completion(box);
  let running;

  // Gives undefined after a refusal or a cancel, of which `where` then tells.
  async function cancellably(where, work) {
    running?.abort();
    const own = running = new AbortController();
    fill(where, h("p.note", { "aria-busy": "true" }, "Working…"));
    cancel.hidden = false;
    try {
      return await work(own.signal);
    } catch (error) {
      if (!(own.signal.aborted || error instanceof ServerError)) throw error;
      if (own === running) fill(where, own.signal.aborted ? note("Cancelled.") : h("pre.error", {}, error.message));
    } finally {
      if (own === running) cancel.hidden = true;
    }
  }

  async function download({ path, params }, where) {
    const csv = { ...params, format: "csv" };
    const blob = await cancellably(where, async (signal) => (await get(path, csv, signal)).blob());
    if (!blob) return;
    fill(where);
    const href = URL.createObjectURL(blob);
    h("a", { href, download: "tracedb.csv" }).click();
    URL.revokeObjectURL(href);
  }

  async function answer(params) {
    [box.value, runs.value] = [params.q ?? "", params.runs === "all" ? "all" : ""];
    [from.value, until.value] = [params.from ?? "", params.until ?? ""];
    offers.close();
    if (!params.q) {
      running?.abort();
      running = null;
      cancel.hidden = true;
      return fill(result, card("Try", EXAMPLES.map((q) => h("p.mono", {}, h("a", { href: link("ask", { q }) }, q)))));
    }
    const asked = requestFor(params, report), began = performance.now(), progress = h("div");
    const data = await cancellably(
      result,
      (signal) => getJson(asked.path, { ...asked.params, format: "table" }, signal),
    );
    if (!data) return;
    const rows = `${data.more ? "The first " : ""}${count(data.rows.length)} ${
      data.rows.length === 1 ? "row" : "rows"
    }`;
    const listed = h("div"), rowsOf = { ...data, command: asked.words.trim() };
    const list = (shown) => fill(listed, data.rows.length > 0 && table(rowsOf, { shown, link: linkInItsRun }));
    const onchange = (event) => list(event.target.checked ? data.columns : data.shown);
    const toolbar = h(
      "div.toolbar",
      {},
      h("b", {}, rows),
      h("span.note", {}, `in ${duration((performance.now() - began) * 1e6)}`),
      data.shown.length < data.columns.length &&
        h("label", {}, h("input", { type: "checkbox", onchange }), " All columns"),
      h("button", { onclick: () => download(asked, progress) }, "Download CSV"),
      h("a.button", { href: location.href, title: "It has the token, which gives access to every run." }, "Link"),
    );
    fill(result, card(null, toolbar, progress, data.notes.map(note), list(data.shown)));
  }

  function submit() {
    const params = { q: box.value.trim(), runs: runs.value, from: from.value, until: until.value };
    const href = link("ask", params);
    if (href === location.hash) answer(params);
    else go(href);
  }

  box.onkeydown = (event) => {
    if (event.isComposing || offers.key(event)) return event.isComposing || event.preventDefault();
    if (event.key === "Escape") running?.abort();
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    submit();
  };
  runs.onchange = submit;
  answer(first);
  requestAnimationFrame(() => box.focus({ preventScroll: true }));
  const toolbar = h(
    "div.toolbar",
    {},
    h("button", { onclick: submit }, "Ask"),
    cancel,
    runs,
    from,
    until,
    h("span.hint", {}, HINT),
  );
  return {
    element: [card(null, h("div.question", {}, box, offers.list), toolbar), result],
    update: (params) => (answer(params), true),
    close: () => running?.abort(),
  };
}
