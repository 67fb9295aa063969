// The passes section: which of its pages a link leads to.

import { openCompilation } from "tracedb/compilation.js";
import { part, records } from "tracedb/data.js";
import { h, note } from "tracedb/dom.js";
import { breadcrumb, linked, toKernel } from "tracedb/origin.js";
import { passBrowser } from "tracedb/passbrowser.js";
import { passesNamed, passIndex, rulesNamed } from "tracedb/passindex.js";
import { remember } from "tracedb/route.js";
import { served } from "tracedb/server.js";

async function ofKernel(id) {
  if (served) return part("kernel_compilation", { kernel_id: id });
  const all = await part("kernel_compilations");
  return Object.hasOwn(all, id) ? all[id] : null;
}

async function leftOut(id) {
  const row = records(await part("passes")).find((one) => String(one.compilation_id) === String(id));
  if (!row) return [breadcrumb(id), note("This report has no such compilation.")];
  const option = row.kind === "candidate" ? "" : `, and --kernel '${row.compilation}' brings it into a report`;
  return [breadcrumb(row.compilation), note(`This compilation is left out. \`tracedb serve\` has it${option}.`)];
}

async function compilation(id) {
  const closing = new AbortController(), opened = await openCompilation(id, closing.signal);
  if (!opened) return { element: await leftOut(id) };
  return { ...await passBrowser(opened), close: () => closing.abort() };
}

export async function passes(params) {
  if (params.compilation) return compilation(params.compilation);
  if (params.rule) return { element: await rulesNamed(params.rule) };
  if (params.name) return { element: await passesNamed(params.name) };
  let id;
  if (params.kernel) {
    id = await ofKernel(params.kernel);
    const back = linked(toKernel(params.kernel), "this kernel");
    if (!id) return { element: [breadcrumb("none"), h("p.note", {}, "The passes of ", back, " were not recorded.")] };
  } else {
    const all = await part("passes");
    if (!params.pass && (all.rows.length > 1 || Object.keys(params).length)) return passIndex(all, params);
    id = records(all)[0].compilation_id;
  }
  remember({ compilation: id, kernel: null });
  return compilation(id);
}
