// One operation's details, and the flow of tensors around it.

import { part, records } from "tracedb/data.js";
import { card, h, note } from "tracedb/dom.js";
import { graph } from "tracedb/graph.js";
import { link } from "tracedb/route.js";
import { table, tableCard } from "tracedb/table.js";
import { count, size, spelled } from "tracedb/units.js";

const MOST_NODES = 120;

export function toOperation(id, tab = "details") {
  return link("memory", { tab, operation: id });
}

async function chosen(params) {
  const data = await part("operations"), all = records(data.table);
  const at = (id) => all.findIndex((row) => String(row.operation_id) === String(id));
  return [data, all, at(params.operation) >= 0 ? at(params.operation) : at(data.fullest)];
}

// A gap can be a thousand times the size of a buffer, so widths go by the square root.
function strip(blocks) {
  const [{ space, device, moment, free_bytes, largest_free_bytes }] = blocks;
  const block = ({ address, per_bank_bytes: bytes, kind, tensor }) => {
    const name = tensor === null || tensor === undefined ? kind : `tensor ${tensor}`;
    const attributes = { "data-kind": kind, style: `flex-grow: ${Math.sqrt(bytes)}` };
    return h(
      "div",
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

export async function operation(params) {
  const [, all, n] = await chosen(params),
    row = all[n],
    details = await part("operation", { operation_id: row.operation_id });
  const step = (text, other) => other && h("a.button", { href: toOperation(other.operation_id) }, text);
  const map = details?.address_map, spaces = map && [...Map.groupBy(records(map), (block) => block.space_id).values()];
  return [
    h(
      "div.toolbar",
      {},
      [step("←", all[n - 1]), step("→", all[n + 1]), h("h1", {}, `${row.number} ${row.name}`)],
      row.dur_ns !== null && h("span.hint", {}, `${spelled("dur_ns", row.dur_ns)} on the host`),
    ),
    row.error && h("pre.error", {}, row.error),
    !details && note(`Its details are left out. tracedb query "address map op:${row.number}" has its map.`),
    map && card("Address map, not to scale", spaces.map(strip), table(map, { page: 14 })),
    tableCard("Tensors", details?.operation_tensors),
    tableCard("Arguments", details?.operation_arguments),
    tableCard("Inside it", details?.operation_steps, { page: 20 }),
    details?.stack && card("Called from", h("pre", {}, details.stack)),
  ];
}

export async function flow(params) {
  const [data, all, focus] = await chosen(params);
  const arrows = data.flow.filter(([from]) => from !== null),
    joined = new Set(arrows.flatMap((one) => one.slice(0, 2)));
  const near = new Set([...joined].sort((a, b) => Math.abs(a - focus) - Math.abs(b - focus)).slice(0, MOST_NODES));
  if (!near.size) return note("No operation takes another's result.");
  const nodes = [...near].sort((a, b) => a - b).map((n) => ({
    id: n,
    lines: [`${all[n].number} ${all[n].name}`],
    kind: all[n].error ? "failed" : n === focus && "chosen",
    href: toOperation(all[n].operation_id),
  }));
  const edges = arrows.filter(([from, to]) => near.has(from) && near.has(to))
    .map(([from, to, , shape]) => ({ from, to, label: shape }));
  const cut = near.size < joined.size && note(`The ${near.size} operations around number ${all[focus].number}.`);
  return card(null, cut, await graph(nodes, edges, focus));
}
