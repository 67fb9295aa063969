// One compilation's data. The file has it in one part, and the server gives each pass as it is looked at.

import { has, part, request } from "tracedb/data.js";
import { served } from "tracedb/server.js";

const FIRST_REWRITES = 3;

// A listing is packed as its marks, and the steps from each line's number to the next.
function linesOf(packed, number) {
  const [marks, steps] = packed.listings[number];
  let line = 0;
  return steps.map((step, n) => [marks[n], packed.lines[line += step]]);
}

// A pass that changed nothing shares the listing of the pass that made its IR.
function irOf(packed, { listing, is_diff: isDiff, caveat }) {
  const all = listing === undefined ? [] : linesOf(packed, listing);
  const lines = isDiff ? all : all.filter(([mark]) => mark !== "-").map(([, text]) => [" ", text]);
  return { lines, tags: new Map(packed.tags), caveat };
}

function rewritesOf(packed, rewritten) {
  const listings = (rule) => (rewritten[rule] ?? []).map((number) => number === null ? null : linesOf(packed, number));
  return { listings, tags: new Map(packed.tags) };
}

function fromFile(data) {
  const changes = (pass, wanted) =>
    pass.is_diff &&
    linesOf(data, pass.listing).some(([mark, text]) => mark !== " " && text.toLowerCase().includes(wanted));
  return {
    ir: (pass) => irOf(data, pass),
    firstRewrites: (pass) => rewritesOf(data, pass.rewritten),
    changing: (q) => data.passes.filter((pass) => changes(pass, q.toLowerCase())).map((pass) => pass.seq),
    replayed: () => ({ tallies: [], gaps: data.gaps }),
  };
}

function fromServer(key, closed) {
  const ask = (name, more, signal = closed) => request(name, { ...key, ...more }, AbortSignal.any([closed, signal]));
  // Another tab or search shows the same pass again.
  function keepingLast(load) {
    let last = {};
    return async (pass, signal) => {
      if (last.pass !== pass) last = { value: await load(pass, signal), pass };
      return last.value;
    };
  }
  async function rewrites(more, signal) {
    const found = await ask("rewrites", more, signal);
    return rewritesOf(found, found.rewritten);
  }
  return {
    ir: keepingLast(async (pass, signal) => {
      const found = await ask("pass", { seq: pass.seq }, signal);
      if ("added" in found) [pass.added, pass.removed] = [found.added, found.removed];
      return irOf(found, found);
    }),
    firstRewrites: keepingLast(({ seq }, signal) => rewrites({ seq, most: FIRST_REWRITES }, signal)),
    rewrites: ({ seq }, rule, start, most) => rewrites({ seq, rule_id: rule, start, most }),
    changing: (q) => ask("pass_changes", { q }),
    replayed: () => ask("pass_tallies"),
  };
}

// Null where the file lacks it. Only the server has `rewrites`. Aborting `closed` stops its work.
export async function openCompilation(id, closed) {
  const key = { compilation_id: id };
  if (!has("compilation", key)) return null;
  const data = await part("compilation", key), { origin, language, passes, rules } = data;
  return { origin, language, passes, rules, ...served ? fromServer(key, closed) : fromFile(data) };
}
