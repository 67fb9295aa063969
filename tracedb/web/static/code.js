// Listings of source and IR. Only the lines near the window are in the document, so any length scrolls smoothly.

import { fill, h } from "tracedb/dom.js";

const LINE_HEIGHT = 19, SPARE = 150;
// In a side-by-side view, < is a line that only the left has, and ~ fills the other side.
const MARKS = { "+": "added", "-": "removed", "<": "replaced", "@": "gap", "#": "gap" };
const SIGNS = { "+": "+", "-": "-", "<": "-" };

function highlighted(text, tags, wanted) {
  const pieces = tags?.size ? text.split(/([A-Za-z]\w*(?:\.\w+)*)/) : [text];
  const kinds = pieces.flatMap((piece) => Array(piece.length).fill(tags?.get(piece) ?? ""));
  const folded = text.toLowerCase();
  for (let at = wanted ? folded.indexOf(wanted) : -1; at >= 0; at = folded.indexOf(wanted, at + wanted.length)) {
    kinds.fill("found", at, at + wanted.length);
  }
  const spans = [];
  for (let start = 0, end = 1; end <= text.length; end++) {
    if (end < text.length && kinds[end] === kinds[start]) continue;
    const piece = text.slice(start, end);
    spans.push(kinds[start] ? h(`span.${kinds[start]}`, {}, piece) : piece);
    start = end;
  }
  return spans;
}

// Text with each hit of a search marked.
export function marked(text, search = "") {
  return search ? highlighted(text, null, search.toLowerCase()) : text;
}

// Each line is [mark, text]. Options: `tags` maps words to their class, `search` is marked, `at` is scrolled to.
// The element's showLine(n) scrolls to another line.
export function listing(lines, { tags, search = "", at, numbered = true } = {}) {
  let number = 0, drawnFrom = null, current = at;
  const numbers = lines.map(([mark]) => numbered && !["-", "@", "~"].includes(mark) ? ++number : "");
  const widest = lines.reduce((most, [, text]) => Math.max(most, text.length), 0);
  const sheet = h("div.sheet", { style: `height: ${lines.length * LINE_HEIGHT}px; min-width: ${widest + 9}ch` });
  const element = h("div.code", { tabindex: 0, onscroll: draw }, sheet);

  function line([mark, text], n) {
    const gutter = { class: MARKS[mark], "data-number": numbers[n], "data-mark": SIGNS[mark] ?? "" };
    if (n === current && search) gutter["aria-current"] = "true";
    return h(
      mark === "~" ? "div.line.filler" : "div.line",
      gutter,
      highlighted(mark === "@" ? mark + text : text, tags, search.toLowerCase()),
    );
  }

  function draw() {
    const from = Math.max(Math.floor(element.scrollTop / LINE_HEIGHT / SPARE) - 1, 0) * SPARE;
    if (from === drawnFrom) return;
    drawnFrom = from;
    sheet.style.paddingTop = `${from * LINE_HEIGHT}px`;
    fill(sheet, lines.slice(from, from + 3 * SPARE).map((one, n) => line(one, from + n)));
  }

  function showLine(n) {
    [current, drawnFrom] = [n, null];
    element.scrollTo(0, (n - 4) * LINE_HEIGHT);
    draw();
    const hit = sheet.children[n - drawnFrom]?.querySelector(".found")?.getBoundingClientRect();
    const { left, right, width } = element.getBoundingClientRect();
    if (hit?.right > right - 20) element.scrollLeft = hit.left - left - width / 2;
  }

  draw();
  // Going back has by then put it where the reader left it.
  if (at >= 0) requestAnimationFrame(() => element.scrollTop || showLine(at));
  return Object.assign(element, { showLine });
}

export function plainListing(text) {
  return listing(text.replace(/\n$/, "").split("\n").map((line) => ["", line]));
}

export function sideBySide(lines, titles) {
  const sides = [[], []];
  const level = () => {
    while (sides[0].length !== sides[1].length) sides[+(sides[1].length < sides[0].length)].push(["~", ""]);
  };
  for (const [mark, text] of lines) {
    if (mark === " ") level();
    if (mark !== "+") sides[0].push([mark === "-" ? "<" : mark, text]);
    if (mark !== "-") sides[1].push([mark, text]);
  }
  level();
  const at = sides[1].findIndex(([mark]) => mark !== " ");
  const panes = sides.map((side) => listing(side, { at }));
  panes.forEach((pane, n) => pane.addEventListener("scroll", () => panes[1 - n].scrollTop = pane.scrollTop));
  return h("div.sides", {}, titles.map((title) => h("h3", {}, title)), panes);
}
