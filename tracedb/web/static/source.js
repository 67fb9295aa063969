// The user's source with time by line. A line opens the kernels that it became, and the ops that it called.

import { has, part, records } from "tracedb/data.js";
import { card, command, fill, h, note } from "tracedb/dom.js";
import { baseName, linesOf, reveal, withMargin } from "tracedb/margin.js";
import { changed, go, link } from "tracedb/route.js";
import { served } from "tracedb/server.js";
import { table } from "tracedb/table.js";
import { count, duration, percent } from "tracedb/units.js";

const LISTED = 100;
const NO_LINE = "none";
const MEANINGS = {
  launches: "its launches that count for this line",
  total_ns: "their total time",
  shared_with: "the other lines under which the same time counts too",
  ops: "the ops of this line that it computes",
};

const isAt = (place) => (row) => row.file === place.file && row.line === place.line;
const packed = (rows, shown, meanings) => {
  const columns = Object.keys(rows[0]), isKnown = (column) => rows.some((row) => (row[column] ?? null) !== null);
  return { columns, shown: shown.filter(isKnown), meanings, rows: rows.map((row) => Object.values(row)) };
};

// A file's name, with as much of its path as tells it from the others.
function fileNames(files) {
  const alike = Map.groupBy(files, baseName), tail = (file, n) => file.split(/[\\/]/).slice(-n).join("/");
  return new Map(files.map((file) => {
    let n = 1;
    while (n < 9 && alike.get(baseName(file)).some((other) => other !== file && tail(other, n) === tail(file, n))) n++;
    return [file, tail(file, n)];
  }));
}

// The rows of one rank, whose shares have one whole. Lines of kernels that were never launched come last.
function ofRank(data, params) {
  const ranks = [...new Set(records(data.lines).map((row) => row.rank))].sort((a, b) => a - b);
  const rank = ranks.find((one) => String(one) === params.rank) ?? ranks[0] ?? null;
  const kernels = records(data.kernels).filter((row) => row.rank === rank || !row.launches);
  const lines = records(data.lines).filter((row) => row.rank === rank);
  const key = (row) => JSON.stringify([row.file, row.line]), seen = new Set(lines.map(key));
  for (const { file, line } of kernels) {
    if (file && !seen.has(key({ file, line }))) lines.push({ file, line, total_ns: null });
    seen.add(key({ file, line }));
  }
  const whole = new Map(data.wholes).get(rank), onHost = lines.some((row) => row.operations > 0);
  const what = `${onHost ? "all time in kernels and in ops on the host" : "all kernel time"}${
    ranks.length > 1 ? ` of rank ${rank}` : ""
  }`;
  const toLine = ({ file, line }) =>
    link("source", { file, line: file ? line : NO_LINE, rank: ranks.length > 1 ? rank : null });
  return { ranks, rank, lines, kernels, whole, what, toLine, names: new Map(data.names), files: fileNames(data.files) };
}

function hottest(data, view) {
  const list = h("div.scroll.hot-lines"), links = new Map(), most = view.lines[0]?.percent || 1;
  function item(row) {
    const bar = (ns, kind) =>
      h(`span.${kind}`, { style: `width: ${100 * row.percent * Number(ns) / Number(row.total_ns) / most}%` });
    const shared = row.shared_ns ?? 0;
    const element = h(
      "a",
      { href: view.toLine(row), title: row.file },
      h(
        "span.where",
        {},
        h("span", {}, row.file ? view.files.get(row.file) : "no known line"),
        row.line && `:${row.line}`,
      ),
      h("span.time", {}, row.total_ns === null ? row.launches ? "not timed" : "no launches" : duration(row.total_ns)),
      h("b", {}, row.percent > 0 && percent(row.percent)),
      h("code", {}, row.code ?? row.function),
      row.percent > 0 &&
        h(
          "span.shares",
          { title: shared > 0 && `${duration(shared)} of it is shared with other lines` },
          bar(Number(row.total_ns) - Number(shared), "own"),
          bar(shared, "shared"),
        ),
    );
    links.set(row, element);
    return element;
  }
  function show(limit) {
    const more = limit < view.lines.length &&
      h("button", { onclick: () => show(limit + 5 * LISTED) }, `Show more of ${count(view.lines.length)}`);
    fill(list, view.lines.slice(0, limit).map((row) => links.get(row) ?? item(row)), more);
  }
  show(LISTED);
  const options = view.ranks.map((rank) => h("option", { value: rank, selected: rank === view.rank }, `rank ${rank}`));
  const ranks = view.ranks.length > 1 &&
    h("select", { "aria-label": "Rank", onchange: (event) => go(changed({ rank: event.target.value })) }, options);
  const isShared = view.lines.some((row) => row.shared_ns > 0);
  const notes = [
    view.whole && `Shares are of ${view.what}, ${duration(view.whole)}.`,
    isShared &&
    "Striped time is shared: a kernel of several lines counts in full under each, so the shares can add up to over 100%.",
  ];
  const element = card(
    null,
    h("div.toolbar", {}, h("h2", {}, view.whole ? "Hottest lines" : "Lines"), ranks),
    list,
    note(notes.filter(Boolean).join(" ")),
    data.lines.rows.length > 0 && command(data.lines.command),
  );
  const mark = (place) => links.forEach((one, row) => one.toggleAttribute("data-chosen", isAt(place)(row)));
  return { element, mark };
}

function kernelsOf(view, place) {
  const rows = view.kernels.filter(isAt(place)).map(({ kernel_id, launches, total_ns, lines, ops }) => ({
    kernel_id,
    kernel: view.names.get(kernel_id),
    launches,
    total_ns,
    shared_with: lines > 1 ? `${count(lines - 1)} other ${lines > 2 ? "lines" : "line"}` : null,
    ops,
  }));
  return rows.length > 0 &&
    table(packed(rows, ["kernel", "launches", "total_ns", "shared_with", "ops"], MEANINGS), { page: 8 });
}

// They take longer to sum than the kernels do, and so come when they are ready.
function operationsOf(view, place) {
  if (!has("source_operations")) return null;
  const element = h("div", { "aria-busy": true });
  part("source_operations").then((data) => {
    const rows = records(data).filter(isAt(place)).filter((row) => row.rank === view.rank || view.ranks.length < 2);
    fill(
      element,
      rows.length > 0 && [h("h3", {}, "Operations"), table(packed(rows, data.shown, data.meanings), { page: 6 })],
    );
  }).finally(() => element.removeAttribute("aria-busy"));
  return element;
}

function opened(view, place) {
  const row = view.lines.find(isAt(place));
  const sentences = row?.total_ns > 0
    ? [
      `${duration(row.total_ns)}, ${percent(row.percent)} of ${view.what}.`,
      row.shared_ns > 0 &&
      `${row.shared_ns === row.total_ns ? "All" : duration(row.shared_ns)} of it is shared with other lines.`,
      row.operations > 0 && row.kernels > 0 && "It is the sum of its kernels' time and its operations' own.",
    ]
    : [
      !row
        ? "No time counts for this line. An op's time counts at the innermost of your lines that called it."
        : row.launches
        ? "Its launches were not timed."
        : row.kernels === undefined && "The run has no launch of its kernels.",
    ];
  const kernels = kernelsOf(view, place);
  return h(
    "div.opened",
    {},
    h("p", {}, sentences.filter(Boolean).join(" ")),
    kernels && [h("h3", {}, "Kernels"), kernels],
    operationsOf(view, place),
  );
}

function whyNoText(data) {
  return data.recorded
    ? "The run lacks this file's text, so only the lines in its stacks are shown. tracedb record keeps the " +
      "Python files that the program imported, up to 1 MB each, unless they changed while it ran."
    : "Only the lines in the trace's stacks are shown. A trace does not hold whole files, and none is read from " +
      "disk. Run the program with tracedb record to keep them.";
}

// `open(place)` puts a line's details under it.
async function fileCard(data, view, place) {
  const { file } = place, position = data.files.indexOf(file);
  const options = data.files.map((one) => h("option", { value: one, selected: one === file }, view.files.get(one)));
  const first = (name) => view.lines.find((row) => row.file === name) ?? { file: name };
  const onchange = (event) => go(view.toLine(first(event.target.value)));
  const choice = position >= 0 && data.files.length > 1
    ? h("select", { "aria-label": "File", onchange }, options)
    : h("h2", {}, file ? baseName(file) : "Time with no known line");
  const toolbar = h("div.toolbar", {}, choice, h("span.hint.path", {}, file));
  if (!file) {
    const why = note("The stack of this work is not known, or has no frame outside installed packages.");
    return { element: card(null, toolbar, why, opened(view, place)), open() {} };
  }
  const found = await part("source_file", served ? { file } : { position });
  if (!found) return { element: card(null, toolbar, note("This run has no lines of that file.")), open() {} };
  const own = new Map(view.lines.filter((row) => row.file === file).map((row) => [row.line, row]));
  const lines = linesOf(found, [...own.keys()], true).map(([number, text], n, all) => ({
    figures: own.get(number),
    number: number ?? "?",
    text,
    href: own.has(number) && view.toLine({ file, line: number }),
    after: n > 0 && number > all[n - 1][0] + 1,
  }));
  const listing = withMargin(lines, data.lines, ["percent"]), details = h("tr.details");
  function open({ line }) {
    listing.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const row = listing.querySelector(`[data-line="${line ?? "?"}"]`);
    if (!row) return details.remove();
    row.setAttribute("aria-current", "true");
    row.after(fill(details, h("td", { colspan: row.cells.length }, opened(view, { file, line }))));
  }
  // The list of lines has its own words on shared time.
  const notes = [found.text === null && whyNoText(data), ...data.notes.filter((text) => !text.includes("`shared`"))];
  return { element: card(null, toolbar, listing, notes.filter(Boolean).map(note)), open, listing };
}

// Without a line in the link, the hottest one of the file, or of all.
function placeOf(view, params) {
  if (params.line === NO_LINE) return { file: null, line: null };
  if (params.file && /^\d+$/.test(params.line)) return { file: params.file, line: Number(params.line) };
  const { file = params.file ?? null, line = null } =
    view.lines.find((row) => params.file ? row.file === params.file : row.file) ?? {};
  return { file, line };
}

export async function source(params) {
  const data = await part("source"), view = ofRank(data, params), place = placeOf(view, params);
  const hot = hottest(data, view), file = await fileCard(data, view, place);
  hot.mark(place);
  file.open(place);

  function update(now) {
    const next = placeOf(view, now);
    if (next.file !== place.file || ofRankChanged(now)) return false;
    hot.mark(next);
    file.open(next);
    if (file.listing) reveal(file.listing, true);
    return true;
  }

  const ofRankChanged = (now) => view.ranks.length > 1 && (now.rank ?? String(view.ranks[0])) !== String(view.rank);
  const caveat = data.caveats.length > 0 && h("p.caveat", {}, data.caveats.join(" "));
  return { element: [caveat, h("div.source", {}, hot.element, file.element)], update };
}
