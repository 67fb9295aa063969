// The frame around the sections, and turning a link into one of them.

import { ask } from "tracedb/ask.js";
import { has, openReport } from "tracedb/data.js";
import { fill, h, tabs } from "tracedb/dom.js";
import { arrive, lastLink, leave, scrollAsBefore } from "tracedb/place.js";
import { current, link } from "tracedb/route.js";
import { runs } from "tracedb/runs.js";
import { SECTIONS } from "tracedb/sections.js";
import { runLink, scope, served, ServerError, watchRuns } from "tracedb/server.js";
import { followTheme } from "tracedb/theme.js";

const OF_DATABASE = served ? { runs, ask } : {};
// A link that changes one of these leads to another page, which starts at its top.
const SUBJECTS = ["kernel", "pair", "file"];
const GONE = "This run is no longer in the database. Choose another under Runs.";
const main = document.querySelector("main"), banner = h("p.error", { role: "alert", hidden: true });
const switchTheme = followTheme(redraw);
let report, shown = {}, turn = 0;

function say(message) {
  fill(banner, message).hidden = !message;
}

function title(section) {
  if (section !== "memory" || !has("operations")) return section;
  return has("memory_use") ? "memory and ops" : "operations";
}

function header(section) {
  const between = report.between.length > 0 && `from ${report.between.join(" to ")}`;
  const details = report.kernels.length > 0 && `details of ${report.kernels.join(", ")}`;
  const tab = (name) => [title(name), lastLink(name), name === section];
  return [
    h("span.brand", {}, "tracedb"),
    served && tabs([tab("runs")]),
    h("span.run", { title: report.run }, report.run),
    tabs([...report.sections, ...served ? ["ask"] : []].map(tab)),
    h("span.hint", {}, [between, details].filter(Boolean).join(" · ")),
    h("button", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, "◐"),
  ];
}

async function viewOf(section, params) {
  try {
    return await (OF_DATABASE[section] ?? SECTIONS[section])(params, report);
  } catch (error) {
    if (!(error instanceof ServerError)) reportError(error);
    return { element: h("p.error", {}, error.message) };
  }
}

async function draw() {
  const own = ++turn, { section: wanted, params } = current();
  main.setAttribute("aria-busy", "true");
  const section = report.sections.includes(wanted) || Object.hasOwn(OF_DATABASE, wanted) ? wanted : report.first;
  if (section !== wanted) history.replaceState(null, "", link(section));
  leave();
  if (!(section === shown.section && await shown.update?.(params))) {
    const view = await viewOf(section, section === wanted ? params : {});
    if (own !== turn) return view.close?.();
    const moved = section !== shown.section || SUBJECTS.some((name) => params[name] !== shown.params[name]);
    for (const chart of main.querySelectorAll(".js-plotly-plot")) globalThis.Plotly.purge(chart);
    shown.close?.();
    shown = { ...view, section, params };
    fill(document.querySelector("header"), header(section));
    fill(main, view.element, report.left_out[section] && h("p.left-out", {}, report.left_out[section].join(" ")));
    main.dataset.section = section;
    if (!scrollAsBefore() && moved) main.scrollTo(0, 0);
  }
  if (own !== turn) return;
  arrive();
  main.removeAttribute("aria-busy");
}

function redraw() {
  shown.update = null;
  draw();
}

// Without its run, the page still has the list of runs.
async function open() {
  const wasGiven = scope.run !== null;
  try {
    report = await openReport();
  } catch (error) {
    if (!(error instanceof ServerError)) throw error;
    say(error.message);
    return report = { run: "", sections: [], between: [], kernels: [], left_out: {}, first: "runs" };
  }
  report.first = report.sections.includes("diff") ? "diff" : "overview";
  if (!served) return;
  if (!wasGiven && report.is_one_of_many) report.first = "runs";
  document.title = `${report.run} · tracedb`;
  history.replaceState(history.state, "", runLink(scope.run, location.hash, scope.against));
}

function runsChanged(now, isFirst) {
  if (now instanceof Error) return say(now.message);
  const stamps = [scope.run, scope.against].filter(Boolean).map((id) => now.find((run) => run.id == id)?.stamp);
  if (scope.stamp) say(stamps.join(" ") === scope.stamp ? "" : GONE);
  if (!isFirst) shown.runsChanged?.();
}

// What a section asks for by itself, such as a window of the timeline, needs no error handling of its own.
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof ServerError) say(event.reason.message);
  if (event.reason instanceof ServerError || event.reason?.name === "AbortError") event.preventDefault();
});

main.before(banner);
await open();
addEventListener("hashchange", draw);
addEventListener("keydown", (event) => shown.key?.(event));
await draw();
if (served) watchRuns(runsChanged);
