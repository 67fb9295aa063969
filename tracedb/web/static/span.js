// The event or marker that was clicked on the timeline, and what it leads to.

import { has } from "tracedb/data.js";
import { card, facts, h, note } from "tracedb/dom.js";
import { link } from "tracedb/route.js";
import { served } from "tracedb/server.js";
import { count, duration, shortened, size } from "tracedb/units.js";

const BASES = { inferred: " (inferred)", function: " (the function's first line)" };

export function launchLink(span) {
  return span?.launch ? link("kernels", { kernel: span.kernel_id, tab: "launches", launch: span.launch }) : null;
}

const linked = (href, text) => href ? h("a", { href }, text) : text;
const list = (items) => items.length > 0 ? items.map((item) => h("div", {}, item)) : null;

function sourceLine({ file, line, function: name, basis }) {
  const place = `${shortened(file, 60)}${line === null ? "" : `:${line}`}`;
  return [linked(has("source") && link("source", { file, line }), place), name && ` in ${name}`, BASES[basis]];
}

// `actions` has `at(ns)` to spell a moment, `pick(span)`, `select(interval)` and `zoom(start, end)`.
export function spanCard(span, lanes, actions) {
  const { track } = lanes.get(span.lane), length = span.end === null ? null : span.end - span.start;
  const known = (value, spell) => value === null || value === undefined ? null : spell(value);
  const place = (own) => [own.name, own.detail].filter(Boolean).join(" · ");
  const joined = (outgoing) =>
    (span.links ?? []).filter((other) => other.outgoing === outgoing).map((other) => [
      h("button.link", { onclick: () => actions.pick(other), title: other.name }, shortened(other.name, 60)),
      h("span.hint", {}, ` on ${place(lanes.get(other.lane).track)}, ${offset(other.start - span.start)}`),
    ]);
  const offset = (ns) => ns ? `${duration(Math.abs(ns))} ${ns < 0 ? "earlier" : "later"}` : "at the same time";
  const operation = (id) =>
    linked(has("operation") && link("memory", { tab: "details", operation: id }), span.operation);
  const own = facts([
    ["what", [...new Set([span.category, span.kind])].filter(Boolean).join(" · ")],
    ["on", place(track)],
    ["start", actions.at(span.start)],
    [track.holds === "points" ? "until the next marker" : "duration", known(length, duration) ?? "not timed"],
    ["self time", span.self_ns === length ? null : known(span.self_ns, duration)],
    ["bytes", known(span.bytes, size)],
    [
      "launch",
      known(span.launch, (n) => linked(has("kernels") && launchLink(span), `launch ${count(n)} of this kernel`)),
    ],
    ["asked for by the host", known(span.launched_ns, (ns) => offset(ns - span.start))],
    ["operation", known(span.operation_id, operation)],
  ]);
  const leads = [
    [
      span.lines_of_kernel ? "its kernel's lines" : "line",
      list([...(span.lines ?? []).map(sourceLine), ...span.more_lines ? ["…"] : []]),
    ],
    ["comes from", list(joined(false))],
    ["leads to", list(joined(true))],
  ];
  const inputs = [["input shapes", span.shapes], ["input types", span.dtypes]].filter(([, text]) => text);
  const buttons = length > 0 && [
    h("button", { onclick: () => actions.zoom(span.start, span.end) }, "Zoom to it"),
    h("button", { onclick: () => actions.select([span.start, span.end]) }, "Select its interval"),
  ];
  return card(
    null,
    h("div.toolbar", {}, h("h2", { title: span.name }, shortened(span.name, 300)), buttons),
    own,
    leads.some(([, value]) => value) && facts(leads),
    inputs.length > 0 && facts(inputs.map(([name, text]) => [name, shortened(text, 400)])),
    span.more_links > 0 && note(`It has ${count(span.more_links)} more arrows.`),
    span.arguments?.length > 0 &&
      h(
        "div.arguments",
        {},
        h("h3", {}, "Arguments"),
        facts(span.arguments.map(([key, text]) => [key, shortened(text ?? "", 2000)])),
      ),
    !served && span.category !== "marker" &&
      note("tracedb serve also shows an event's arguments, operation and line."),
  );
}
