// Keeping the reader's place: how far each view was scrolled, and the link by which a section was last seen.

import { current, link } from "tracedb/route.js";

const SCROLLED = ".scroll, .code, .pane, .passes, .rules";
const main = document.querySelector("main"), visited = new Map();
let shown = null;

// A section's list, such as the table of kernels, with the order and the search that the reader left it in.
export function lastLink(section, isWanted = (params) => !params.kernel && !params.pair) {
  const found = [...visited].findLast(([, place]) => place.section === section && isWanted(place.params));
  return found?.[0] ?? link(section);
}

const scrolled = () => [main, ...main.querySelectorAll(SCROLLED)];

function offsets() {
  return scrolled().map((element) => [element.scrollLeft, element.scrollTop]);
}

// Before the view on the screen is replaced.
export function leave() {
  if (!shown) return;
  visited.delete(shown.href);
  visited.set(shown.href, { ...shown, offsets: offsets() });
}

// After the link has changed and its view is on the screen.
export function arrive() {
  shown = { href: location.hash, ...current() };
}

// Whether the reader has been here before. The history's state is for a page that was loaded anew.
export function scrollAsBefore() {
  const before = visited.get(location.hash)?.offsets ?? (visited.size ? null : history.state?.offsets);
  if (before) scrolled().forEach((element, n) => before[n] && element.scrollTo(...before[n]));
  return Boolean(before);
}

addEventListener("remembered", arrive);
main.addEventListener("scrollend", () => history.replaceState({ offsets: offsets() }, ""), true);
