// A kernel's assembly and its profiled source, with stalls and samples in the margin. Each leads to the other.

import { plainListing } from "tracedb/code.js";
import { part, records } from "tracedb/data.js";
import { card, command, h, note } from "tracedb/dom.js";
import { linesOf, placeName, withMargin } from "tracedb/margin.js";
import { link } from "tracedb/route.js";
import { percent, shortened } from "tracedb/units.js";

const MOST_HOT = 4, LEAST_PERCENT = 1;

const hex = (pc) => `0x${pc.toString(16)}`;
const samePlace = (a, b) => a.file === b?.file && a.line === b?.line;
const isAsked = (row, params) =>
  params.in !== undefined && params.in === (row.file ?? "?") && `${row.line ?? ""}` === (params.line ?? "");
const toPlace = (params, tab, row) =>
  link("kernels", { kernel: params.kernel, tab, in: row.file ?? "?", line: row.line });

// A wait is issued when it is over, so a thread trace counts its time at the instruction before it.
const endsInWait = (row, next) =>
  row.percent >= LEAST_PERCENT && next?.unit === "IMMEDIATE" && 2 * next.waited_cycles >= row.stall_cycles;

function hottest(rows, describe) {
  const hot = rows.filter((row) => row.percent >= LEAST_PERCENT).sort((a, b) => b.percent - a.percent);
  const one = (row) => {
    const [text, href] = describe(row);
    return h("a.button", { href }, h("b", {}, percent(row.percent)), " ", shortened(text, 40));
  };
  return hot.length > 0 && h("div.toolbar.hottest", {}, h("span.note", {}, "Hottest"), hot.slice(0, MOST_HOT).map(one));
}

function reasons({ tables }) {
  const rows = tables?.stall_reasons ? records(tables.stall_reasons).filter((row) => row.percent >= LEAST_PERCENT) : [];
  const said = (row) =>
    `${row.reason ?? "no reason"} ${percent(row.percent)}${"rank" in row ? ` (rank ${row.rank})` : ""}`;
  return rows.length > 0 && note(`Samples by reason: ${rows.slice(0, 8).map(said).join(", ")}.`);
}

export async function assembly(page, params) {
  const code = await part("kernel_assembly", { kernel_id: page.id });
  if (code.problem) return { element: card(null, note(code.problem)) };
  if (code.text) return { element: card(null, plainListing(code.text), command(code.command)) };
  const rows = records(code.instructions), position = new Map(rows.map((row, n) => [row, n]));
  const pc = /^(0x[\da-f]+|\d+)$/i.test(params.pc) ? BigInt(params.pc) : null;

  function line(row, n) {
    const isNew = page.has_profiled_lines && !samePlace(row, rows[n - 1]);
    const place = isNew && h("a", { href: toPlace(params, "source", row), title: row.file }, placeName(row));
    return {
      figures: row,
      number: row.pc === null ? "" : hex(row.pc),
      text: [
        row.instruction ?? "?",
        endsInWait(row, rows[n + 1]) && h("span.wait", {}, "↓ its stall is the wait below"),
      ],
      aside: place,
      current: (pc !== null && row.pc !== null && BigInt(row.pc) === pc) || isAsked(row, params),
    };
  }

  function describe(row) {
    const next = rows[position.get(row) + 1], own = endsInWait(row, next) ? next : row;
    const href = own.pc === null
      ? toPlace(params, "assembly", own)
      : link("kernels", { kernel: params.kernel, tab: "assembly", pc: own.pc });
    return [
      `${own.pc === null ? placeName(own) : hex(own.pc)} ${
        own.instruction?.trim().replace(/^@\S+\s+/, "").split(/[\s(]/)[0] ?? ""
      }`,
      href,
    ];
  }

  const listing = withMargin(rows.map(line), code.instructions, ["percent", "waited_cycles", "conflicts"]);
  const below = [reasons(code), note(code.notes.join(" ")), command(code.command)];
  return { element: card(null, hottest(rows, describe), listing, below) };
}

// The parts of each file that the kernel has instructions from.
export async function profiledSource(page, params) {
  const code = await part("kernel_assembly", { kernel_id: page.id });
  if (!code.lines) return { element: card(null, plainListing(page.source ?? "")) };
  const rows = records(code.lines), byFile = Map.groupBy(rows, (row) => row.file);
  const line = (row, number, text) => ({
    figures: row,
    number: number ?? "?",
    text,
    href: row && toPlace(params, "assembly", row),
    current: row && isAsked(row, params),
  });
  const lines = code.files.toSorted((a, b) => byFile.get(b.file).length - byFile.get(a.file).length).flatMap((file) => {
    const own = new Map(byFile.get(file.file).map((row) => [row.line, row]));
    const listed = linesOf(file, [...own.keys()], false).map(([number, text], n, all) => ({
      ...line(own.get(number), number, text),
      after: file.text !== null && n > 0 && number > all[n - 1][0] + 1,
    }));
    return [{ title: file.file + (file.text === null ? " (the profile does not hold its text)" : "") }, ...listed];
  });
  if (byFile.has(null)) lines.push({ title: "Instructions with no known line" }, line(byFile.get(null)[0]));
  const name = (row) => code.files.length === 1 && row.line ? `line ${row.line}` : placeName(row);
  const hot = hottest(rows, (row) => [name(row), toPlace(params, "source", row)]);
  const notes = note([...code.notes, "A line leads to its instructions."].join(" "));
  const compiled = page.source && card("As it was compiled", plainListing(page.source));
  return {
    element: [card(null, hot, withMargin(lines, code.lines, ["percent", "conflicts"]), reasons(code), notes), compiled],
  };
}
