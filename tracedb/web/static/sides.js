// A diff's two runs: which is which, and links into each. B is the page's own run.

import { has } from "tracedb/data.js";
import { h } from "tracedb/dom.js";
import { link } from "tracedb/route.js";
import { runLink, scope, served } from "tracedb/server.js";

// False where it would lead nowhere: a file has only B.
export function sideLink(side, section, params) {
  if (side === "B") return has(section) && link(section, params);
  return served && runLink(scope.against, link(section, params));
}

// `swapped` is the view to open with the sides exchanged.
export function sides(data, swapped) {
  const side = (letter, name, role) => {
    const href = sideLink(letter, "overview");
    return h("span.run-side", {}, h("b", {}, letter), h(href ? "a" : "span", { href }, name), h("span.hint", {}, role));
  };
  return h(
    "span.run-sides",
    {},
    side("A", data.a, "baseline"),
    "→",
    side("B", data.b),
    served && h("a.button", { href: runLink(scope.against, swapped, scope.run) }, "⇄ Swap"),
  );
}
