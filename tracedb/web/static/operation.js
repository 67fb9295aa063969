// One operation's details, and the flow of tensors around it.

import { has, part, records } from "tracedb/data.js";
import { card, facts, h, note } from "tracedb/dom.js";
import { graph } from "tracedb/graph.js";
import { toOperation, toTensor, usualLink } from "tracedb/links.js";
import { served } from "tracedb/server.js";
import { table, tableCard } from "tracedb/table.js";
import { count, size, spelled } from "tracedb/units.js";

const MOST_NODES = 120;
const FACTS = {
  stream: "called on",
  start_ns: "called at",
  dur_ns: "time on the host",
  self_ns: "without nested spans",
  launches: "own launches",
  device_ns: "own time on devices",
  shapes: "input shapes",
  dtypes: "input types",
};

const title = (number, name) => `${number ?? ""} ${name}`.trim();

// By its id, or its number and rank. A file has some operations' details, and for others only their row of the list.
async function chosen({ operation: id, op, rank }) {
  if (served) return part("operation", { operation_id: id, op, rank });
  const listed = await part("operations"), all = records(listed), wanted = id ?? listed.first[0];
  const isNumbered = (row) => String(row.op) === op && (!rank || String(row.rank ?? 0) === rank);
  const n = all.findIndex(op ? isNumbered : (row) => String(row.operation_id) === String(wanted));
  if (n < 0) return null;
  const neighbours = { previous: all[n - 1]?.operation_id, next: all[n + 1]?.operation_id };
  return await part("operation", { operation_id: all[n].operation_id }) ??
    { ...all[n], ...neighbours, is_left_out: true };
}

// A gap can be a thousand times the size of a buffer, so widths go by the square root.
function strip(blocks) {
  const [{ space, device, moment, free_bytes, largest_free_bytes }] = blocks;
  const block = ({ address, per_bank_bytes: bytes, kind, tensor, rank }) => {
    const href = Number.isInteger(tensor) && has("tensors") && toTensor(tensor, rank);
    const name = Number.isInteger(tensor) ? `tensor ${tensor}` : kind;
    const attributes = { "data-kind": kind, style: `flex-grow: ${Math.sqrt(bytes)}`, href };
    return h(
      href ? "a" : "div",
      { ...attributes, title: `${name}: ${size(bytes)} at ${address}` },
      h("b", {}, name),
      h("span", {}, size(bytes)),
    );
  };
  const free = `${count(free_bytes)} B per bank are free, and the largest free block is ${
    count(largest_free_bytes)
  } B.`;
  return [h("h3", {}, `${space} on ${device}, ${moment}`), h("div.strip", {}, blocks.map(block)), note(free)];
}

function summary(row, hasRanks) {
  const linked = (column, text) => {
    const href = usualLink(column, row);
    return href ? h("a", { href }, text) : text;
  };
  const isRepeat = (column) => column === "self_ns" && row.self_ns === row.dur_ns;
  const known = Object.entries(FACTS).filter(([column]) => (row[column] ?? null) !== null && !isRepeat(column));
  const place = [
    ["line", row.file && linked("line", `${row.file}:${row.line}`)],
    ["function", row.function],
    ["module", row.module],
    ["computes the gradient of", row.forward_op && linked("forward_op", row.forward_op)],
  ];
  const own = known.map(([column, name]) => [name, linked(column, spelled(column, row[column]))]);
  return card(
    null,
    facts([["rank", hasRanks ? String(row.rank ?? 0) : null], ...own]),
    place.some(([, value]) => value) && facts(place),
    row.caveat && note(row.caveat),
  );
}

// The user's own frames, with the framework's folded away.
function stack({ frames, stack: text }) {
  if (!frames?.rows.length) return text && card("Called from", h("pre", {}, text));
  const own = { ...frames, rows: frames.rows.filter((_, n) => !records(frames)[n].installed) };
  const whole = h("details", {}, h("summary", {}, `All ${count(frames.rows.length)} frames`), table(frames));
  return card(
    "Called from, innermost first",
    own.rows.length > 0 && table(own),
    own.rows.length < frames.rows.length && whole,
  );
}

export async function operation(params, { has_ranks: hasRanks }) {
  const row = await chosen(params);
  if (!row) return { element: note("This report has no such operation. `tracedb serve` has them all.") };
  const step = (text, name, id) =>
    id && h("a.button", { href: toOperation(id), "aria-label": `${name} operation` }, text);
  const map = row.address_map, spaces = map && [...Map.groupBy(records(map), (block) => block.space_id).values()];
  const callers = row.callers?.map(([id, name], n) => [n > 0 && " › ", h("a", { href: toOperation(id) }, name)]);
  const indented = (column, one) => column === "name" ? "\u2003".repeat(Math.min(one.depth - 1, 8)) + one.name : null;
  // A launch's name leads to its kernel, and a copy's to nothing.
  const toKernel = (column, one) => column === "name" && !one.kernel_id ? false : null;
  const element = h(
    "div.operation",
    {},
    h(
      "div.toolbar",
      {},
      step("←", "Previous", row.previous),
      step("→", "Next", row.next),
      h("h1", {}, title(row.op, row.name)),
    ),
    callers?.length > 0 && h("p.callers", {}, "Inside ", callers),
    row.error && h("pre.error", {}, row.error),
    summary(row, hasRanks),
    row.is_left_out && note("Its other details are left out of this file. `tracedb serve` has them."),
    map && card("Address map, not to scale", spaces.map(strip), table(map, { page: 14 })),
    tableCard("Launched by it and the operations inside it", row.launched, { page: 20, link: toKernel }),
    tableCard("Operations inside it", row.nested, { page: 20, spell: indented }),
    tableCard("Tensors", row.operation_tensors),
    tableCard("Arguments", row.operation_arguments ?? row.event_arguments),
    tableCard("Inside it", row.operation_steps, { page: 20 }),
    stack(row),
  );
  return { element, operationId: row.operation_id };
}

export async function flow(params) {
  const focus = await chosen(params);
  if (!focus) return { element: note("This report has no such operation.") };
  const operationId = focus.operation_id, data = await part("flow", served ? { operation_id: operationId } : undefined);
  const joined = new Set(data.arrows.flatMap((arrow) => arrow.slice(0, 2)));
  if (!joined.size) return { element: note("No operation here takes another's result."), operationId };
  const distance = (id) => Math.abs(id - operationId);
  const near = new Set([...joined.add(operationId)].sort((a, b) => distance(a) - distance(b)).slice(0, MOST_NODES));
  const nodes = data.operations.filter(([id]) => near.has(id)).map(([id, number, name, hasFailed]) => ({
    id,
    lines: [title(number, name)],
    kind: hasFailed ? "failed" : id === operationId && "chosen",
    href: toOperation(id),
  }));
  const edges = data.arrows.filter(([from, to]) => near.has(from) && near.has(to))
    .map(([from, to, shape]) => ({ from, to, label: shape }));
  const cut = (data.more || near.size < joined.size) &&
    note(`The ${near.size} operations around ${title(focus.op, focus.name)}. A tensor's page has its other uses.`);
  return { element: card(null, cut, await graph(nodes, edges, operationId)), operationId };
}
