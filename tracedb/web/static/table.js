// A table that can be sorted and searched. Only a page of its rows is in the document.

import { records } from "tracedb/data.js";
import { badge, card, command, fill, h, note, searchBox } from "tracedb/dom.js";
import { usualLink } from "tracedb/links.js";
import { current, remember } from "tracedb/route.js";
import { count, heading, isNumber, shortenedApart, spelled } from "tracedb/units.js";

const BADGES = new Set(["status", "timing", "kind", "role"]);
// These are cut in the middle, and so that different ones stay different. Other text is cut at its end.
const NAMES = /^(kernel|name|operation|compilation|schedule|marker|function|file|run|source)$/;
// In characters. Text gets the first of these at which the table fits.
const WIDTHS = [70, 52, 40, 30, 22];
// By a table's data, so that it looks as the reader left it when it is drawn again.
const states = new WeakMap();

function cell(column, row, options, labels) {
  const value = row[column], own = options.spell?.(column, row);
  let content = own ?? labels?.get(value) ?? spelled(column, value);
  const href = value !== null && (options.link?.(column, row) ?? usualLink(column, row));
  if (href) content = h("a", { href }, content);
  else if (BADGES.has(column) && value) content = badge(value);
  else if (column === "percent" && isNumber(value)) {
    content = [content, h("span.bar", {}, h("span", { style: `width: ${Math.min(Math.max(value, 0), 100)}%` }))];
  }
  const isFitted = isNumber(value) || (labels?.has(value) && !own);
  const kind = value === null ? "unknown" : isFitted ? null : "words";
  return h("td", { class: kind, "data-column": column, title: value === null ? null : String(value) }, content);
}

function ordered(rows, sort) {
  if (!sort) return rows;
  const [column, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  const known = rows.filter((row) => row[column] !== null);
  known.sort((a, b) => sign * (a[column] < b[column] ? -1 : a[column] > b[column] ? 1 : 0));
  return known.concat(rows.filter((row) => row[column] === null));
}

// Each word must be in the row's text, or be one of its numbers. "tensor 40" also finds a 40 in the column `tensor`.
function matching(rows, shown, search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean), named = [];
  for (let n = 0; n + 1 < words.length; n++) {
    const column = shown.find((one) => one === words[n]);
    if (column && /^\d+$/.test(words[n + 1])) named.push([column, words.splice(n--, 2)[1]]);
  }
  if (!words.length && !named.length) return rows;
  return rows.filter((row) => {
    const text = Object.values(row).filter((value) => !isNumber(value)).join(" ").toLowerCase();
    return named.every(([column, number]) => String(row[column]) === number) &&
      words.every((word) => text.includes(word) || shown.some((column) => String(row[column]) === word));
  });
}

// Options: `page` rows at first, `search` (a placeholder), `linked` to keep the search and the order in the link,
// `shown` columns, `link(column, row)` (false for none), `spell(column, row)`, and `current(row)` to mark rows.
export function table(data, options = {}) {
  const all = records(data), shown = options.shown ?? (data.shown.length ? data.shown : data.columns);
  const numeric = new Set(shown.filter((column) => all.some((row) => isNumber(row[column]))));
  if (!states.has(data)) states.set(data, { q: "", sort: "", limit: 0, width: 0 });
  const state = states.get(data), { q = "", sort = "" } = current().params;
  if (options.linked) Object.assign(state, { q, sort });
  const grid = h("table"), foot = h("div.foot"), scroll = h("div.scroll", {}, grid), wide = h("span.hint");
  const search = options.search && searchBox(options.search, state.q, (q) => set({ q }));
  const element = h("div.table", {}, search, scroll, foot);

  function set(change) {
    Object.assign(state, change);
    if (options.linked) remember(change);
    draw();
    fit();
  }

  function header(column) {
    const [first, second] = numeric.has(column) ? [`-${column}`, column] : [column, `-${column}`];
    const order = { [column]: "ascending", [`-${column}`]: "descending" }[state.sort];
    const onclick = () => set({ sort: state.sort === first ? second : first });
    const attributes = { "aria-sort": order, "data-column": column, title: data.meanings?.[column] };
    return h("th", attributes, h("button", { onclick }, heading(column)));
  }

  function draw() {
    const rows = ordered(matching(all, shown, state.q), state.sort), width = WIDTHS[state.width];
    const limit = Math.max(state.limit, options.page ?? 100, options.current ? rows.findIndex(options.current) + 5 : 0);
    const listed = rows.slice(0, limit);
    const labels = shown.map((column) =>
      NAMES.test(column) ? shortenedApart(listed.map((row) => row[column]).filter((name) => name?.trim), width) : null
    );
    const line = (row) => {
      const cells = shown.map((column, n) => cell(column, row, options, labels[n]));
      return h("tr", { "aria-current": options.current?.(row) && "true" }, cells);
    };
    fill(grid, h("thead", {}, h("tr", {}, shown.map(header))), h("tbody", {}, listed.map(line)));
    element.style.setProperty("--width", width);
    element.classList.toggle("narrow", state.width > 0);
    for (const one of grid.querySelectorAll("[data-column]")) {
      one.classList.toggle("number", numeric.has(one.dataset.column));
    }
    const more = () => {
      state.limit = limit + 500;
      set({});
    };
    fill(
      foot,
      !rows.length && note("Nothing matches."),
      rows.length > limit && h("button", { onclick: more }, `Show more of ${count(rows.length)}`),
      data.more && (rows.length <= limit || state.q || state.sort) && note(`These are the first ${count(all.length)}.`),
      shown.includes("percent") && data.meanings?.percent && note(`Percent: ${data.meanings.percent}.`),
      data.remarks?.map(note),
      wide,
      command(data.command),
    );
  }

  // Text gives way so that numbers need not. Where that is not enough, no column is shown in part.
  function fit() {
    scroll.style.maxWidth = "";
    const overflows = () => scroll.scrollWidth > scroll.clientWidth + 1;
    while (overflows() && state.width < WIDTHS.length - 1) {
      state.width++;
      draw();
    }
    const edges = [...grid.rows[0].cells].map((one) => one.offsetLeft + one.offsetWidth);
    const whole = edges.filter((edge) => edge <= scroll.clientWidth + 1), hidden = edges.length - whole.length;
    if (hidden && whole.length) scroll.style.maxWidth = `${whole.at(-1)}px`;
    fill(wide, hidden > 0 && `${hidden} more ${hidden > 1 ? "columns" : "column"} to the right →`).hidden = !hidden;
  }

  draw();
  let fitted = 0;
  const refit = () => element.clientWidth && element.clientWidth !== fitted && (fit(), fitted = element.clientWidth);
  // Not at once: an observer may not change the size of what it observes.
  new ResizeObserver(() => requestAnimationFrame(refit)).observe(element);
  return element;
}

export function tableCard(title, data, options) {
  return data?.rows.length > 0 && card(title, table(data, options));
}
