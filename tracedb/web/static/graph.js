// Directed graphs, drawn as SVG in a pane that scrolls and zooms.

import { h, svg } from "tracedb/dom.js";
import { layout } from "tracedb/layout.js";
import { shortened } from "tracedb/units.js";

const LETTER = 6.7, LINE = 15, MARGIN = 16, DRAG = 4;

// A node is {id, lines, kind, href}, and an edge {from, to, label, back}. The node that is `focus` is scrolled to.
export async function graph(nodes, edges, focus, direction = "TB") {
  const sized = nodes.map((node) => {
    const lines = node.lines.filter(Boolean).map((line, n) => shortened(line, n ? 26 : 44));
    const width = LETTER * Math.max(...lines.map((line) => line.length), 2) + 20;
    return { ...node, shown: lines, width, height: LINE * lines.length + 12 };
  });
  const positions = new Map(nodes.map((node, n) => [node.id, n]));
  const distinct = new Map(edges.map((edge) => [`${edge.from} ${edge.to}`, edge]));
  const arrows = [...distinct.values()].filter((edge) => edge.back || edge.from !== edge.to).map(
    ({ from, to, label, back }) => {
      const text = label && shortened(label, 44);
      return { from: positions.get(from), to: positions.get(to), text, back, letters: text?.length };
    },
  );
  const placed = await layout(sized, arrows, direction);

  const boxes = sized.map((one, n) => ({ ...one, ...placed.centres[n] }));
  const [width, height] = [placed.width + 2 * MARGIN, placed.height + 2 * MARGIN];
  const head = { id: "head", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 7, markerHeight: 7, orient: "auto" };
  const drawing = svg(
    "svg",
    { viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}`, width, height },
    svg("marker", head, svg("path", { d: "M0,0L8,4L0,8z" })),
    arrows.map((one, n) => arrow(placed.curves[n], boxes[one.from], boxes[one.to], one)),
    boxes.map(box),
  );
  return viewport(drawing, width, height, boxes[positions.get(focus)]);
}

// An edge that Graphviz could not route is a straight line.
function arrow({ points, label }, from, to, { text, back }) {
  const [start, ...controls] = (points ?? [from, from, to, to]).map(({ x, y }) => `${x},${y}`);
  return [
    svg("path", {
      class: back ? "edge back" : "edge",
      d: `M${start}C${controls.join(" ")}`,
      "marker-end": "url(#head)",
    }),
    label && svg("text", { x: label.x, y: label.y + 4 }, text),
  ];
}

function box({ x, y, width, height, lines, shown, kind, href }) {
  const top = y - height / 2;
  return svg(
    href ? "a" : "g",
    { class: "node", "data-kind": kind, href },
    svg("title", {}, lines.filter(Boolean).join("\n")),
    svg("rect", { x: x - width / 2, y: top, width, height, rx: 6 }),
    shown.map((line, n) => svg("text", { x, y: top + 17 + n * LINE, class: n ? null : "title" }, line)),
  );
}

function viewport(drawing, width, height, focus) {
  const pane = h("div.pane", {}, drawing);
  let scale = 1;
  function zoom(factor) {
    const centre = [pane.scrollLeft + pane.clientWidth / 2, pane.scrollTop + pane.clientHeight / 2];
    scale *= factor;
    drawing.setAttribute("width", width * scale);
    drawing.setAttribute("height", height * scale);
    pane.scrollTo(centre[0] * factor - pane.clientWidth / 2, centre[1] * factor - pane.clientHeight / 2);
  }
  const fit = () => zoom(Math.min(pane.clientWidth / width, pane.clientHeight / height, 1) / scale);
  // A drag pans, and so opens no link that it began or ended on.
  let dragged = 0;
  pane.onpointerdown = () => dragged = 0;
  pane.ondragstart = (event) => event.preventDefault();
  pane.onclick = (event) => void (dragged > DRAG && event.detail && event.preventDefault());
  pane.onpointermove = ({ buttons, movementX, movementY }) => {
    if (buttons !== 1) return;
    dragged += Math.hypot(movementX, movementY);
    pane.scrollBy(-movementX, -movementY);
  };
  requestAnimationFrame(() => {
    const [left, top] = [pane.scrollLeft, pane.scrollTop]; // as going back has restored them
    zoom(Math.min(Math.max(pane.clientWidth / (width + 20), 0.7), 1));
    if (left || top) return pane.scrollTo(left, top);
    const [x, y] = focus ? [focus.x + MARGIN, focus.y + MARGIN] : [width / 2, 0];
    pane.scrollTo(x * scale - pane.clientWidth / 2, y * scale - pane.clientHeight / 2);
  });
  const button = (label, onclick) => h("button", { onclick }, label);
  const buttons = [button("+", () => zoom(1.3)), button("−", () => zoom(1 / 1.3)), button("Fit", fit)];
  return h("div.graph", {}, pane, h("div.zoom", {}, buttons));
}
