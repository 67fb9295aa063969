// Code with figures in its margin: the user's source, a kernel's source, or its assembly.

import { h } from "tracedb/dom.js";
import { heading, isNumber, spelled } from "tracedb/units.js";

const CONTEXT_LINES = 8;

export const baseName = (file) => file.split(/[\\/]/).at(-1);

export function placeName({ file, line }) {
  return file ? `${baseName(file)}${line === null ? "" : `:${line}`}` : "no known line";
}

// A file's lines as [number, text]. With `all` false, or without the file's text, only those around `wanted`.
export function linesOf({ text, known }, wanted, all) {
  const texts = text?.replace(/\r?\n$/, "").split(/\r?\n/) ?? [], single = new Map(known.map((one) => [one[0], one]));
  const numbers = new Set(wanted);
  if (all) { for (const number of text === null ? single.keys() : texts.map((_, n) => n + 1)) numbers.add(number); }
  for (const line of all ? [] : wanted) {
    for (let n = Math.max(line - CONTEXT_LINES, 1); line && n <= Math.min(line + CONTEXT_LINES, texts.length); n++) {
      numbers.add(n);
    }
  }
  const alone = ([, name, code] = []) => code ?? (name && h("span.hint", {}, `in ${name}`));
  return [...numbers].sort((a, b) => a - b).map((number) => [number, texts[number - 1] ?? alone(single.get(number))]);
}

// Scrolls a listing to its marked line, unless that is in view or the reader has come back to another place.
export function reveal(listing, always = false) {
  const line = listing.querySelector("[aria-current]");
  if (!line || (listing.scrollTop && !always)) return;
  const top = line.getBoundingClientRect().top - listing.getBoundingClientRect().top;
  if (top < 20 || top > listing.clientHeight * 0.6) listing.scrollTop += top - listing.clientHeight / 4;
  listing.scrollIntoView({ block: "nearest" });
}

// Each line has `figures` by column, `number`, `text`, and perhaps `href`, `aside`, `current`, `after` (a gap) or
// `title` (of a file). The columns in `shaded` are darker where they are higher. Zeros are left blank.
export function withMargin(lines, { shown, meanings = {} }, shaded) {
  const top = (column) => lines.reduce((most, line) => Math.max(most, Number(line.figures?.[column] ?? 0)), 0) || 1;
  const most = new Map(shaded.map((column) => [column, top(column)]));

  function figure(column, value) {
    const heat = most.has(column) && value > 0 && `--heat: ${60 * Number(value) / most.get(column)}%`;
    const attributes = { "data-column": column, class: isNumber(value) && "number", style: heat };
    return h("td", attributes, value ? spelled(column, value) : "");
  }

  function row({ figures, number, text, href, aside, current, after, title }) {
    if (title) return h("tr.title", {}, h("td", { colspan: shown.length + 3 }, title));
    const onclick = href && ((event) => {
      if (!event.target.closest("a") && getSelection().isCollapsed) event.currentTarget.querySelector("a").click();
    });
    return h(
      "tr",
      { "aria-current": current && "true", "data-line": number, class: after && "after", ...(href && { onclick }) },
      shown.map((column) => figure(column, figures?.[column])),
      h("td.number.place", {}, href ? h("a", { href }, number) : number),
      h("td.text", {}, text),
      h("td.aside", {}, aside),
    );
  }

  const title = (column) => column === "percent" ? "share" : heading(column).replace(/ cycles$/, "");
  const head = shown.map((column) =>
    h("th", { title: meanings[column], class: column !== "reason" && "number" }, title(column))
  );
  const grid = h("table.margin", {}, h("thead", {}, h("tr", {}, head, h("th", { colspan: 3 }))));
  grid.append(h("tbody", {}, lines.map(row)));
  const listing = h("div.scroll.tall", {}, grid);
  requestAnimationFrame(() => reveal(listing));
  return listing;
}
