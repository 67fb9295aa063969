// Memory and a framework's operations: the section's tabs.

import { has, part } from "tracedb/data.js";
import { h, tabs } from "tracedb/dom.js";
import { operations, tensors } from "tracedb/memory_lists.js";
import { use } from "tracedb/memory_use.js";
import { flow, operation } from "tracedb/operation.js";
import { lastLink } from "tracedb/place.js";
import { link } from "tracedb/route.js";

// The other tabs show no device's times.
const WITH_TIMES = ["use", "operations", "details"];

export async function memory(params) {
  const data = await part("memory");
  const views = {
    ...(has("memory_use") && { use }),
    ...(has("operations") && { operations, details: operation }),
    ...(has("flow") && { flow }),
    ...(has("tensors") && { tensors }),
  };
  const names = Object.keys(views), tab = names.includes(params.tab) ? params.tab : names[0];
  const view = await views[tab](params, data);
  // A list comes back as it was left, and the details and the flow stay with the same operation.
  function linkTo(name) {
    const before = ["operations", "tensors"].includes(name) &&
      lastLink("memory", (at) => at.tab === name && !at.tensor);
    const operation = ["details", "flow"].includes(name) ? view.operationId : null;
    return before && before !== link("memory") ? before : link("memory", { tab: name, operation });
  }
  const element = [
    names.length > 1 && tabs(names.map((name) => [name, linkTo(name), name === tab])),
    WITH_TIMES.includes(tab) && data.caveats.length > 0 && h("p.caveat", {}, data.caveats.join(" ")),
    view.element,
  ];
  return { element, close: view.close };
}
