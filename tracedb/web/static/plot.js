// Charts, drawn by Plotly in the page's colours.

import { library } from "tracedb/data.js";
import { colour, fill, h } from "tracedb/dom.js";

const THEME_COLOURS = 8, GOLDEN_ANGLE = 137.5;
// A double click resets the zoom, so a click counts only once no second one has come.
const DOUBLE_CLICK_MS = 300;

// Plotly reads a little HTML in its labels, links included, and TeX between dollar signs.
export function plain(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("$", "&#36;");
}

// No two are the same. After the theme's come stronger ones, each far in hue from those just before it.
export function series(n) {
  if (n < THEME_COLOURS) return colour(`series-${n}`);
  const later = n - THEME_COLOURS, tier = Math.floor(later / THEME_COLOURS) % 3;
  return `hsl(${(later * GOLDEN_ANGLE % 360).toFixed(1)}, ${[75, 35, 95][tier]}%, ${[45, 52, 62][tier]}%)`;
}

// The style of the nth line. Many colours are hard to tell apart, so later lines also have dashes.
export function seriesLine(n) {
  const dashes = ["solid", "dash", "dot", "dashdot"];
  return { color: series(n), width: 1.5, dash: dashes[Math.floor(n / THEME_COLOURS) % dashes.length] };
}

// The unit, with its size, in which an axis up to `most` reads best.
export function axisUnit(most, step, units) {
  const power = Math.min(Math.max(Math.floor(Math.log(most || 1) / Math.log(step)), 0), units.length - 1);
  return [units[power], step ** power];
}

export const sizeUnit = (most) => axisUnit(most, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
export const timeUnit = (most) => axisUnit(most, 1000, ["ns", "µs", "ms", "s"]);
export const highest = (values) => values.reduce((most, value) => Math.max(most, Number(value)), 0);

// Gives a function of a mouse event and an action, which it takes only for a single click of the main button.
function singleClicks(element) {
  let waiting, presses = 0;
  const pressed = (event) => {
    presses = event.detail;
    clearTimeout(waiting);
  };
  element.addEventListener("mousedown", pressed, true);
  return (event, action) => {
    if (event.button !== 0 || event.ctrlKey || presses > 1) return;
    clearTimeout(waiting);
    waiting = setTimeout(() => element.isConnected && action(), DOUBLE_CLICK_MS);
  };
}

// Plotly finds the nearest point, which for an area is often another's. So the page says what lies under the pointer.
function probe(element, pointed, onClick) {
  const tip = element.appendChild(h("div.tip", { hidden: true }));
  function under({ clientX, clientY, target }) {
    if (!target.matches(".nsewdrag")) return null;
    const { left, bottom, width, height } = target.getBoundingClientRect(), { xaxis, yaxis } = element.layout;
    const [[x0, x1], [y0, y1]] = [xaxis.range, yaxis.range], pixel = { x: (x1 - x0) / width, y: (y1 - y0) / height };
    const hidden = new Set(element.data.filter((trace) => trace.visible === "legendonly").map((trace) => trace.name));
    return pointed({ x: x0 + (clientX - left) * pixel.x, y: y0 + (bottom - clientY) * pixel.y, pixel, hidden });
  }
  element.addEventListener("mousemove", (event) => {
    const found = under(event);
    fill(tip, found?.content).hidden = !found;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
  });
  element.addEventListener("mouseleave", () => tip.hidden = true);
  element.addEventListener("click", (event) => {
    const found = under(event);
    if (found?.clicked) onClick(event, found.clicked);
  });
}

function followZoom(element, plotly, zoomed) {
  let turn = 0;
  element.on("plotly_relayout", async (change) => {
    if (!Object.keys(change).some((name) => name.startsWith("xaxis."))) return;
    const own = ++turn;
    element.setAttribute("aria-busy", "true");
    try {
      const traces = await zoomed(element.layout.xaxis.range);
      if (!traces || own !== turn || !element.isConnected) return;
      const shown = traces.map((trace, n) => ({ ...trace, visible: element.data[n]?.visible }));
      await plotly.react(element, shown, element.layout);
    } finally {
      if (own === turn) element.removeAttribute("aria-busy");
    }
  });
}

// Beside Plotly's layout: `clicked(point)`; or for areas on linear axes, `pointed({x, y, pixel, hidden})`, which gives
// {content, clicked} or null; and `zoomed(range)`, which is told the new range of x, and may give traces to replace.
export function plot(traces, { x = {}, y = {}, height = 300, clicked, pointed, zoomed, ...rest }) {
  const element = h("div.plot", { style: `height: ${height}px`, "aria-busy": true });
  const axis = ({ title, ...own }) => ({
    gridcolor: colour("line"),
    zeroline: false,
    automargin: true,
    title: { text: title, standoff: 10 },
    ...own,
  });
  const layout = {
    xaxis: axis(x),
    yaxis: axis(y),
    margin: { l: 10, r: 10, t: 26, b: 10 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { color: colour("dim"), family: getComputedStyle(document.body).fontFamily, size: 12 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hovermode: pointed ? false : "closest",
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("line"), font: { color: colour("text") } },
    modebar: { bgcolor: "transparent", color: colour("dim"), activecolor: colour("accent") },
    ...rest,
  };
  const buttons = [["zoom2d", "pan2d", "resetScale2d"]];
  // Plotly measures the element, so it must be on the page first.
  const placed = new ResizeObserver(async () => {
    if (!element.clientWidth) return;
    placed.disconnect();
    const plotly = await library("Plotly");
    await plotly.newPlot(element, traces, layout, { displaylogo: false, responsive: true, modeBarButtons: buttons });
    const onClick = singleClicks(element);
    if (clicked) element.on("plotly_click", ({ event, points }) => onClick(event, () => clicked(points[0])));
    if (pointed) probe(element, pointed, onClick);
    if (zoomed) followZoom(element, plotly, zoomed);
    element.removeAttribute("aria-busy");
  });
  placed.observe(element);
  return element;
}
