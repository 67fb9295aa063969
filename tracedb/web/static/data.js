// The page's data, in parts: packed into the file, or fetched from the server. Each is read when it is first needed.

import { get, getJson, scope, served } from "tracedb/server.js";

const MOST_KEPT = 60;
const parts = new Map(), libraries = new Map(), offered = new Set();

const idOf = (name, key = {}) => ["part", name, ...Object.values(key)].join("-");

// A key chooses one of many, as in has("kernel", { kernel_id: 3 }). A file can lack one, and the server never does.
export function has(name, key) {
  return served ? offered.has(name) : document.getElementById(idOf(name, key)) !== null;
}

function unpack(id) {
  const binary = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let n = 0; n < binary.length; n++) bytes[n] = binary.charCodeAt(n);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

// The most recently used come last. A failure is forgotten, so that the next call tries again.
function once(kept, id, make) {
  const promise = kept.get(id) ?? make().catch((error) => {
    kept.delete(id);
    throw error;
  });
  kept.delete(id);
  kept.set(id, promise);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  return promise;
}

// From the server alone, and not kept: for a window of the timeline, or a search. Values that are null are left out.
export function request(name, key = {}, signal = undefined) {
  return getJson(`/api/parts/${name}`, { ...scope, ...key }, signal);
}

// Null where there is no such part.
export function part(name, key) {
  if (!has(name, key)) return Promise.resolve(null);
  const id = served ? JSON.stringify([name, key]) : idOf(name, key);
  return once(parts, id, () => served ? request(name, key) : unpack(id).json());
}

// The first part: which run this is, and which sections it has.
export async function openReport() {
  if (!served) return part("report");
  const report = await request("report");
  for (const name of report.parts) offered.add(name);
  Object.assign(scope, { run: report.run_id, stamp: report.stamp });
  return report;
}

function loadLibrary(name, use) {
  return once(libraries, name, async () => use(served ? await get(`/libraries/${name}`) : unpack(idOf(name))));
}

// The page's policy names each library's hash, so no other text can run this way.
export function library(name) {
  return loadLibrary(name, async (response) => {
    document.head.append(Object.assign(document.createElement("script"), { textContent: await response.text() }));
    return globalThis[name];
  });
}

// import() cannot state a hash. So an element that can loads the module first, and import() finds it loaded.
export function libraryModule(name) {
  return loadLibrary(name, async (response) => {
    const src = URL.createObjectURL(new Blob([await response.blob()], { type: "text/javascript" }));
    const { integrity } = document.getElementById(idOf(name)).dataset;
    await new Promise((onload, onerror) => {
      const script = document.createElement("script");
      document.head.append(Object.assign(script, { type: "module", integrity, src, onload, onerror }));
    });
    return import(src);
  });
}

const objects = new WeakMap();

// A packed table's rows as objects. Integers that a double would round come as digits.
export function records(table) {
  if (!objects.has(table)) {
    const exact = (value) => value?.digits === undefined ? value : BigInt(value.digits);
    const record = (row) => Object.fromEntries(table.columns.map((column, n) => [column, exact(row[n])]));
    objects.set(table, table.rows.map(record));
  }
  return objects.get(table);
}
