// The lists of operations and of tensors, and one tensor's page.

import { part, records, request } from "tracedb/data.js";
import { card, facts, fill, h, note, searchBox } from "tracedb/dom.js";
import { toNumberedOperation } from "tracedb/links.js";
import { lastLink } from "tracedb/place.js";
import { current, link, remember } from "tracedb/route.js";
import { served } from "tracedb/server.js";
import { table, tableCard } from "tracedb/table.js";
import { count, spelled } from "tracedb/units.js";

const TYPING_MS = 250;

// The server searches, sorts and pages. The table reads the same search and order from the link, and so agrees.
async function servedList(name, placeholder, options) {
  const rows = h("div"), paging = h("span.hint");
  let asked, order, running, typing;

  async function load() {
    const { q = "", sort = "", skip } = current().params;
    if (order !== undefined && order !== sort && skip) return remember({ skip: null });
    const key = { q, sort, skip: Math.max(Math.floor(Number(skip)) || 0, 0) };
    if (JSON.stringify(key) === asked) return;
    [asked, order] = [JSON.stringify(key), sort];
    running?.abort();
    const own = running = new AbortController();
    rows.setAttribute("aria-busy", "true");
    try {
      show(await request(name, key, own.signal), key.skip);
    } finally {
      if (own === running) rows.removeAttribute("aria-busy");
    }
  }

  function show(data, skip) {
    const turn = (text, to, isThere) =>
      h("button", { disabled: !isThere, onclick: () => remember({ skip: to || null }) }, text);
    const total = data.total ?? (data.has_next ? null : skip + data.rows.length);
    const range = `${count(skip + 1)}–${count(skip + data.rows.length)}${total === null ? "" : ` of ${count(total)}`} `;
    const turns = [
      turn("←", Math.max(skip - data.at_once, 0), skip > 0),
      " ",
      turn("→", skip + data.at_once, data.has_next),
    ];
    fill(paging, data.rows.length > 0 && range, (skip > 0 || data.has_next) && turns);
    // The command gives neither the search nor the later pages.
    const shown = { ...data, command: skip || current().params.q || order ? null : data.command };
    fill(
      rows,
      data.rows.length ? table(shown, { ...options, linked: true, page: data.at_once }) : note("Nothing matches."),
    );
  }

  function typed(q) {
    clearTimeout(typing);
    rows.setAttribute("aria-busy", "true");
    typing = setTimeout(() => {
      asked = null;
      remember({ q, skip: null });
    }, TYPING_MS);
  }

  await load();
  const search = searchBox(placeholder, current().params.q ?? "", typed);
  const element = card(null, h("div.long-list", {}, h("div.toolbar", {}, search, paging), rows));
  const changed = () => element.isConnected && load();
  addEventListener("remembered", changed);
  function close() {
    removeEventListener("remembered", changed);
    clearTimeout(typing);
    running?.abort();
  }
  return { element, close };
}

async function list(name, search, options = {}) {
  if (served) return servedList(name, search, options);
  return { element: card(null, table(await part(name), { ...options, search, linked: true })) };
}

export function operations(_params, { spaces }) {
  return list("operations", spaces.length ? "Search names and shapes, or: op 12" : "Search names and shapes");
}

function operationLinks(numbers, rank) {
  const one = (number) => /^\d+$/.test(number) ? h("a", { href: toNumberedOperation(number, rank) }, number) : number;
  return String(numbers).split(", ").map((number, n) => [n > 0 && ", ", one(number)]);
}

async function tensor(params, { has_ranks: hasRanks }) {
  const found = served && await part("tensor", { number: params.tensor, rank: params.rank });
  const isWanted = (row) =>
    String(row.tensor) === params.tensor && (!params.rank || String(row.rank ?? 0) === params.rank);
  const rows = records(found ? found.tensors : await part("tensors")).filter(isWanted);
  const before = lastLink("memory", (at) => at.tab === "tensors" && !at.tensor);
  const all = before === link("memory") ? link("memory", { tab: "tensors" }) : before;
  function described(row) {
    const isKnown = (column) => row[column] !== null && row[column] !== undefined;
    const value = (name, column = name) => [name, isKnown(column) ? spelled(column, row[column]) : null];
    const ops = (
      name,
      column,
      ...more
    ) => [name, isKnown(column) ? [operationLinks(row[column], row.rank), more] : null];
    return card(
      hasRanks && `Rank ${row.rank ?? 0}`,
      facts([
        ...["shape", "dtype", "layout", "device", "space", "address"].map((column) => value(column)),
        ...[value("memory layout", "memory_layout"), value("size", "bytes"), value("per bank", "per_bank_bytes")],
      ]),
      facts([
        ops("made by op", "producer_op", ` ${row.producer}`),
        row.consumers ? ops("used by ops", "consumer_ops") : ["used by ops", "none"],
        ops("last used by op", "last_use_op"),
        ops("freed in or before op", "free_op"),
        ["freed", isKnown("per_bank_bytes") && !isKnown("free_op") ? "never" : null],
      ]),
    );
  }
  return [
    h("h1", {}, h("a", { href: all }, "Tensors"), ` / tensor ${params.tensor}`),
    rows.length ? rows.map(described) : note(`This ${served ? "run" : "report"} has no such tensor.`),
    found && tableCard("Every use", found.uses, { page: 20 }),
  ];
}

export async function tensors(params, data) {
  if (params.tensor) return { element: await tensor(params, data) };
  const spell = (column, row) =>
    column === "consumer_ops" && row[column] ? operationLinks(row[column], row.rank) : null;
  return list("tensors", "Search shapes and producers, or: tensor 40", { spell });
}
