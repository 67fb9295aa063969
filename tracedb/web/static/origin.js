// The way back from a compilation: to its kernels, to the user's lines, and to the list of compilations.

import { has } from "tracedb/data.js";
import { badge, h } from "tracedb/dom.js";
import { lastLink } from "tracedb/place.js";
import { link } from "tracedb/route.js";
import { count, duration, shortened, shortenedApart } from "tracedb/units.js";

const FEW = 8;
const OF_ONE = ["compilation", "kernel", "rule", "name"];

export const toKernel = (id) => Boolean(id) && has("kernels") && link("kernels", { kernel: id });
export const toLine = ({ file, line }) => Boolean(file) && has("source") && link("source", { file, line });
export const linked = (href, text, title) => h(href ? "a" : "span", { href, title }, text);

export function breadcrumb(...rest) {
  const list = lastLink("passes", (params) => !OF_ONE.some((name) => params[name]));
  // Without a parameter, the link would open a run's only compilation again.
  return h("h1", {}, h("a", { href: list.includes("?") ? list : link("passes", { all: 1 }) }, "Passes"), " / ", rest);
}

// A file is named once for a run of its lines.
function place(one, n, all) {
  const suffix = one.line === null ? "" : `:${one.line}`;
  const title = [one.file + suffix, one.code].filter(Boolean).join("\n");
  return linked(toLine(one), (all?.[n - 1]?.file === one.file ? "" : one.file.split(/[\\/]/).at(-1)) + suffix, title);
}

function group(title, items) {
  const rest = items.slice(FEW), onclick = () => more.replaceWith(...rest);
  const more = rest.length > 0 && h("button", { onclick }, `${count(rest.length)} more`);
  return items.length > 0 && h("span.group", {}, h("span.hint", {}, title), items.slice(0, FEW), more);
}

export function origin(about) {
  const kernels = about.kernel_id ? [{ ...about, label: null }] : about.kernels;
  const names = shortenedApart(kernels.map((one) => one.kernel), 36);
  const kernel = ({ kernel_id: id, kernel: name, label }) =>
    linked(toKernel(id), names.get(name) + (label ? ` (${label})` : ""), name);
  const other = ({ compilation_id: id, compilation: name, language }) =>
    linked(link("passes", { compilation: id }), shortened(name, 40) + (language ? ` (${language})` : ""), name);
  const hint = [
    about.options,
    about.language,
    about.compile_time_ns !== null && `compiled in ${duration(about.compile_time_ns)}`,
  ];
  const badges = [about.label, about.kind === "candidate" && "a search's candidate"].filter(Boolean);
  return [
    h(
      "div.toolbar",
      {},
      breadcrumb(
        h("span", { title: about.compilation }, shortened(about.compilation, 80)),
        badges.map((one) => badge(one)),
      ),
      h("span.hint", {}, hint.filter(Boolean).join(" · ")),
    ),
    h(
      "div.origin",
      {},
      group(kernels.length > 1 ? "Kernels" : "Kernel", kernels.map(kernel)),
      group("Computes", about.computes.map(place)),
      !about.computes.length && about.caller && group("Compiled for", [place(about.caller)]),
      group("Scheduled in", about.related.filter((one) => one.schedule_id).map(other)),
      group("Also compiled in", about.related.filter((one) => !one.schedule_id).map(other)),
    ),
  ];
}
