// Where a table's cell leads, by its column and the ids in its row.

import { has } from "tracedb/data.js";
import { link } from "tracedb/route.js";
import { scope, served } from "tracedb/server.js";

const known = (value) => value !== null && value !== undefined;

export function toOperation(id, tab = "details") {
  return link("memory", { tab, operation: id });
}

// Each rank numbers its operations and tensors by itself.
export function toNumberedOperation(number, rank) {
  return link("memory", { tab: "details", op: number, rank });
}

export function toTensor(number, rank) {
  return link("memory", { tab: "tensors", tensor: number, rank });
}

// The interval is selected, with `margin` times its length to see on each side.
export function toInterval(startNs, durNs, margin = 0) {
  const [from, to] = [Number(startNs), Number(startNs) + Number(durNs)], around = Math.ceil(margin * (to - from));
  return link("timeline", { from: Math.max(from - around, 0), to: to + around, select: `${from}_${to}` });
}

// Each of these takes a row and the cell's value. It gives the part that the link needs and the link, or nothing.
const kernel = (id, more) => id && ["kernels", link("kernels", { kernel: id, ...more })];
const operation = (id) => id && ["operations", toOperation(id)];
const numbered = (row, number) => Number.isInteger(number) && ["operations", toNumberedOperation(number, row.rank)];
const launch = (row) => row.launch_id && row.n && kernel(row.kernel_id, { tab: "launches", launch: row.n });
const passes = (params) => ["passes", link("passes", params)];
const compilation = (row) => row.compilation_id && passes({ compilation: row.compilation_id });
const isPass = (row) => row.compilation_id && row.pass && known(row.seq);
const pass = (row, more) => isPass(row) && passes({ compilation: row.compilation_id, pass: row.seq, ...more });
const line = (row) => row.file && !row.installed && ["source", link("source", { file: row.file, line: row.line })];
const interval = (row, margin) =>
  known(row.start_ns) && row.dur_ns > 0 && ["timeline", toInterval(row.start_ns, row.dur_ns, margin)];
// In other rows with an operation's id, `name` and `number` are those of a step or a launch.
const listedOperation = (row) => !("operation" in row) && operation(row.operation_id);

const BY_COLUMN = {
  kernel: (row) => kernel(row.kernel_id),
  kernel_id: (row) => kernel(row.kernel_id),
  writer: (row) => kernel(row.writer_id),
  name: (row) => kernel(row.kernel_id) || listedOperation(row),
  n: launch,
  launch_id: launch,
  pc: (row) => kernel(row.kernel_id, { tab: "assembly", pc: row.pc }),
  file: line,
  line,
  compilation,
  compilation_id: compilation,
  seq: (row) => pass(row),
  pass: (row, name) => pass(row) || passes({ q: name }),
  // A profiler's advice has rules too, which no pass applied.
  rule: (row, rule) => !("severity" in row) && (pass(row, { tab: "rules", rule }) || passes({ q: rule })),
  marker: (row) => interval(row, 0),
  start_ns: (row) => interval(row, 1),
  operation: (row, name) =>
    operation(row.operation_id) || ["operations", link("memory", { tab: "operations", q: name })],
  operation_id: (row) => operation(row.operation_id),
  number: listedOperation,
  // An op of the IR is a name, and not a number.
  op: (row, number) => Number.isInteger(number) && (operation(row.operation_id) || numbered(row, number)),
  forward_op: (row) => operation(row.forward_id),
  producer: (row) => numbered(row, row.producer_op),
  from_operation: (row) => numbered(row, row.from_op),
  last_use: (row) => numbered(row, row.last_use_op),
  tensor: (row, number) => ["tensors", toTensor(number, row.rank)],
};

export function usualLink(column, row) {
  const find = Object.hasOwn(BY_COLUMN, column) ? BY_COLUMN[column] : column.endsWith("_op") && numbered;
  const [needed, href] = (find && known(row[column]) && find(row, row[column])) || [];
  // Which parts another run has is known only once it is open.
  const isElsewhere = served && row.run_id && row.run_id !== scope.run;
  return href && (isElsewhere || has(needed)) ? href : null;
}
