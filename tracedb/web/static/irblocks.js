// One function's basic blocks, and which definitions reach each use of a value.

// The jumps that close a loop: those to a block that a depth-first walk is still inside.
function markLoops(blocks) {
  const seen = new Set();
  for (const root of blocks.values()) {
    if (seen.has(root)) continue;
    const inside = new Map([[root, root.successors.values()]]), path = [root];
    seen.add(root);
    while (path.length) {
      const block = path.at(-1), { done, value } = inside.get(block).next(), next = blocks.get(value);
      if (done) inside.delete(path.pop());
      if (!next) continue;
      next.predecessors.set(block, inside.has(next));
      if (seen.has(next)) continue;
      seen.add(next);
      inside.set(next, next.successors.values());
      path.push(next);
    }
  }
}

// The last definitions on the ways into a block, each with whether it is reached only round a loop.
function reaching(name, block) {
  const found = [], seen = new Set(), direct = [], around = [];
  const enter = (one, isAround) => {
    for (const [earlier, closesLoop] of one.predecessors) (isAround || closesLoop ? around : direct).push(earlier);
  };
  enter(block, false);
  while (direct.length || around.length) {
    const back = !direct.length, one = (back ? around : direct).pop();
    if (seen.has(one)) continue;
    seen.add(one);
    if (one.defined.has(name)) found.push({ from: one.defined.get(name), back });
    else enter(one, back);
  }
  return found;
}

// It is told of a function's lines in order. Code that is not divided into blocks is one block.
export class Blocks {
  #blocks = new Map();
  #definitions = new Map();
  #edges = [];
  #waiting = [];
  #block;

  constructor() {
    this.begin(null);
  }

  begin(label) {
    const before = this.#block;
    this.#block = { successors: new Set(), predecessors: new Map(), defined: new Map() };
    this.#blocks.set(label, this.#block);
    if (this.#blocks.size === 2 && !before.successors.size) before.successors.add(label); // from the arguments
  }

  jump(label) {
    this.#block.successors.add(label);
  }

  define(name, id) {
    this.#block.defined.set(name, id);
    if (!this.#definitions.has(name)) this.#definitions.set(name, []);
    this.#definitions.get(name).push(id);
  }

  knows(name) {
    return this.#definitions.has(name);
  }

  // A phi names the block that each value comes `through`.
  use(name, to, through) {
    const from = this.#block.defined.get(name);
    if (from !== undefined && through === undefined) this.#edges.push({ from, to });
    else this.#waiting.push({ name, to, through, block: this.#block });
  }

  edges() {
    if (this.#blocks.size === 1) return this.#edges;
    markLoops(this.#blocks);
    const sources = ({ name, through, block }) => {
      const all = this.#definitions.get(name) ?? [];
      const back = through !== undefined && block.predecessors.get(this.#blocks.get(through));
      return all.length > 1 ? reaching(name, block) : all.map((from) => ({ from, back }));
    };
    return this.#edges.concat(this.#waiting.flatMap((use) => sources(use).map((one) => ({ ...one, to: use.to }))));
  }
}
