// The database's runs, with search. New ones appear by themselves, and any two can be compared.

import { card, fill, h, note } from "tracedb/dom.js";
import { current, link, remember } from "tracedb/route.js";
import { getJson, runLink, scope } from "tracedb/server.js";
import { table } from "tracedb/table.js";

const SHOWN = ["run_id", "run", "recorder", "created_at", "launches", "passes", "dur_ns", "status", "source"];

export async function runs() {
  const listed = h("div"), choice = h("div.toolbar");
  let names = new Map();

  const picked = () => ["a", "b"].map((side) => Number(current().params[side])).map((id) => names.has(id) ? id : null);

  function drawChoice() {
    const [a, b] = picked();
    const said = `A: ${names.get(a) ?? "none"} · B: ${names.get(b) ?? "none"}`;
    fill(
      choice,
      h("h1", {}, "Runs"),
      h("span.hint", {}, a || b ? said : "To compare two runs, choose the baseline as A and the other as B."),
      a && b && h("a.button", { href: runLink(b, link("diff"), a) }, "Compare"),
    );
  }

  function picker(side, row) {
    const onchange = () => {
      remember({ [side]: row.run_id });
      drawChoice();
    };
    const checked = current().params[side] === String(row.run_id);
    const label = `${row.run} as ${side.toUpperCase()}`;
    return h("input", { type: "radio", name: side, checked, onchange, "aria-label": label });
  }

  function spell(column, row) {
    if (column === "a" || column === "b") return picker(column, row);
    if (column === "created_at") return new Date(row.created_at).toLocaleString("sv").slice(0, 16);
    return column === "recorder" && row.synthetic ? `${row.recorder} (synthetic)` : null;
  }

  async function load() {
    const data = await getJson("/api/runs", { format: "table" }), at = (column) => data.columns.indexOf(column);
    names = new Map(data.rows.map((row) => [row[at("run_id")], row[at("run")]]));
    const rows = data.rows.toReversed().map((row) => [...row, null, null]);
    const options = {
      shown: ["a", "b", ...SHOWN],
      search: "Search runs",
      linked: true,
      spell,
      link: (column, row) => column === "run" && runLink(row.run_id),
      current: (row) => row.run_id === scope.run,
    };
    const wasTyping = listed.querySelector("input[type=search]:focus");
    const all = { columns: [...data.columns, "a", "b"], rows, more: data.more };
    fill(listed, rows.length ? table(all, options) : note("There are no runs. Add one with `tracedb ingest`."));
    const box = wasTyping && listed.querySelector("input[type=search]");
    box?.focus();
    box?.setSelectionRange(wasTyping.selectionStart, wasTyping.selectionEnd);
    drawChoice();
  }

  await load();
  return { element: card(null, choice, listed), runsChanged: load };
}
