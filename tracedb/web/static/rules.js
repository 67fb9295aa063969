// The rules that fired in a pass, and what their rewrites did.

import { listing, marked } from "tracedb/code.js";
import { fill, h, note } from "tracedb/dom.js";
import { link } from "tracedb/route.js";
import { count, duration } from "tracedb/units.js";

const PAGE = 10;

function rewrite(lines, n, tags, search) {
  const shown = lines?.length
    ? listing(lines, { tags, search, numbered: false })
    : note("It left the listing as it was.");
  return lines && h("div.rewrite", {}, h("small", {}, count(n + 1)), shown);
}

// `first` has the first few of each rule, or is null. The server gives any others.
function rewrites(compilation, pass, rule, times, first, search) {
  const element = h("div");
  async function turnTo(wanted) {
    const start = Math.min(Math.max(Math.floor(wanted) || 0, 0), times - 1);
    element.setAttribute("aria-busy", "true");
    const found = await compilation.rewrites(pass, rule, start, PAGE).finally(() =>
      element.removeAttribute("aria-busy")
    );
    draw(found, start);
    element.parentElement.scrollIntoView({ block: "nearest" });
  }
  function draw(found, start) {
    const listings = found.listings(rule), end = start + listings.length;
    if (!listings.some(Boolean)) return fill(element, note("What it matched was not recorded."));
    const button = (label, to) => h("button", { onclick: () => turnTo(to) }, label);
    const onchange = (event) => turnTo(event.target.value - 1);
    const number = { type: "number", min: 1, max: times, value: start + 1, "aria-label": "First rewrite", onchange };
    const pager = compilation.rewrites
      ? [
        h("label.hint", {}, "Rewrites ", h("input", number), ` to ${count(end)} of ${count(times)}`),
        start > 0 && button("Earlier", start - PAGE),
        end < times && button("Later", end),
      ]
      : note(`The first ${listings.length} of ${count(times)} rewrites. \`tracedb serve\` has them all.`);
    const shown = listings.map((lines, n) => rewrite(lines, start + n, found.tags, search));
    return fill(element, listings.length < times && h("div.pager", {}, pager), shown);
  }
  return first && draw(first, 0);
}

// The rule that the link names is scrolled to, or else the first that the search finds.
export function firedRules(compilation, pass, first, { rule: named, q = "" }) {
  const cards = pass.fired.map(([rule, times, time]) => {
    const [name, text] = compilation.rules[rule];
    const cost = `${count(times)}×${time === null ? "" : ` · ${duration(time)}`}`;
    const others = h("a", { href: link("passes", { rule: name }) }, "Where else it fired →");
    return h(
      "div.rule",
      { "aria-current": name === named && "true" },
      h("h3", {}, h("span.rule-name", {}, marked(name, q)), h("span.hint.cost", {}, cost), others),
      text && h("pre.rule-text", {}, marked(text, q)),
      rewrites(compilation, pass, rule, times, first, q),
    );
  });
  const element = h("div.rules", {}, cards), having = (selector) => cards.find((one) => one.matches(selector));
  const wanted = having("[aria-current]") ?? having(":has(h3 .found, .rule-text .found)") ?? having(":has(.found)");
  if (wanted) requestAnimationFrame(() => element.scrollTop ||= wanted.offsetTop);
  return element;
}
