// Where a directed graph's boxes and arrows go, according to Graphviz's dot.

import { libraryModule } from "tracedb/data.js";

const POINTS_PER_INCH = 72;
let loading;

// Graphviz is given only numbers, so no text from a trace is ever parsed as DOT.
function dot(boxes, arrows, direction) {
  const inches = (points) => (points / POINTS_PER_INCH).toFixed(3);
  const room = (letters) => letters ? `label="${"0".repeat(letters + 1)}"` : "";
  // An arrow that leads back is laid out the other way, so that it is the one that points up.
  const ends = ({ from, to, back }) => back ? [to, from] : [from, to];
  return `digraph {
    graph [rankdir=${direction}, nodesep=${inches(14)}, ranksep=${inches(30)}, nslimit=2, mclimit=0.5];
    node [shape=box, fixedsize=true, label=""];
    edge [arrowhead=none, fontname=Courier, fontsize=11];
    ${boxes.map((box, n) => `${n} [width=${inches(box.width)}, height=${inches(box.height)}];`).join("")}
    ${arrows.map((arrow, n) => `${ends(arrow).join(" -> ")} [id=${n} ${room(arrow.letters)}];`).join("")}
  }`;
}

// A box is {width, height}. An arrow is {from, to}, which are positions in `boxes`, and its label's `letters`.
// Gives the boxes' centres, and for each arrow the points of a cubic Bézier curve and its label's centre.
export async function layout(boxes, arrows, direction) {
  loading ??= libraryModule("graphviz").then(({ Graphviz }) => Graphviz.load());
  const placed = JSON.parse((await loading).layout(dot(boxes, arrows, direction), "json0", "dot"));
  const [, , width, height] = placed.bb.split(",").map(Number);
  function point(text) {
    const [x, y] = text.split(",").map(Number);
    return { x, y: height - y };
  }
  const curves = [];
  for (const { id, pos, lp } of placed.edges ?? []) {
    const points = pos?.split(" ").map(point);
    curves[id] = { points: arrows[id].back ? points?.reverse() : points, label: lp && point(lp) };
  }
  return { width, height, centres: placed.objects.map((node) => point(node.pos)), curves };
}
