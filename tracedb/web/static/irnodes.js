// Reading a graph from lines of IR: that of its values where it names them, and otherwise that of its nesting.

import { Blocks } from "tracedb/irblocks.js";

const NAME = String.raw`(?:"[^"]*"|[\w.$-]+)`;
const PERCENT = {
  value: new RegExp(`%${NAME}`, "g"),
  definition: new RegExp(String.raw`^\s*(%${NAME}(?:, %${NAME})*)(?::\s*([^=]*?))?\s*= (.*)$`),
};
// `start` is a function's first line, from which names are its own. `dropped` is what no box shows, such as comments.
// `block`, `jump` and `incoming` find a basic block's label, a jump's target, and a phi's value with its block.
const SYNTAXES = {
  llvm: {
    ...PERCENT,
    start: /^define /,
    block: new RegExp(`^(${NAME}):`),
    jump: new RegExp(`label %(${NAME})`, "g"),
    incoming: new RegExp(String.raw`\[ (%${NAME}), %(${NAME}) \]`, "g"),
    dropped: /^(declare |attributes |[!@%$]).*|,? ![\w.]+ !\d+|(^|\s);.*/g,
  },
  machine: {
    value: /%\d+/g,
    definition: /^\s*(?:[a-z-]+ )*(%\d+)[.:]?([^=]*?)\s*= (.*)$/,
    block: /^bb\.(\d+)/,
    start: /^# Machine code/,
    jump: /%bb\.(?<=successors:.*)(\d+)/g,
    incoming: /(%\d+)[^,%]*, %bb\.(\d+)/g,
    dropped: /^\d*B?\t|^(# End|Function Live Ins).*|^\s*liveins:.*|(^|\s);.*/g,
  },
  mlir: { ...PERCENT, start: /^\s*"?\w+\.func\b/, regions: true, dropped: /^\s*(\/\/|#).*| loc\([^()]*\)/g },
  fx: {
    value: /(?<![\w.'"])[A-Za-z_]\w*(?![\w.(]| ?=)/g,
    definition: /^\s+(\w+)(?:: "(\w*(?:\[[^\]"]*\])?)[^"]*")? = (.*)$/,
    start: /^\s*def /,
    dropped: /^\s*#.*|;\s+\w+(?: = \w+)* = None$|\btorch\.ops\./g,
  },
  other: { ...PERCENT, dropped: /^\s*(#|\/\/|;).*/g },
};
const LOOP = /^(scf\.(for|forall|parallel)|affine\.for)$/;

// A compilation can go on in LLVM, whatever it began in.
function syntaxOf(lines, language) {
  const begins = (syntax) => lines.some(([, text]) => syntax.start.test(text));
  const named = Object.hasOwn(SYNTAXES, language) ? SYNTAXES[language] : SYNTAXES.other;
  return [SYNTAXES.machine, SYNTAXES.llvm].find(begins) ?? named;
}

// Each line is [mark, text, the text without what is dropped].
function byValues(lines, { value, definition, start, block, jump, incoming, regions }) {
  const nodes = [], yields = [], open = [], functions = [new Blocks()];
  const add = (mark, text, ...shown) => nodes.push({ mark, text, lines: shown }) - 1;

  function begin(mark, code) {
    functions.push(new Blocks());
    const [, owner, given = ""] = /(?:@|def )([^\s(]+)\((.*)/.exec(code) ?? [];
    const names = given.replace(/: "[^"]*"|\bself\b/g, "").match(value) ?? [];
    // A type can have a name too.
    for (const name of names.filter((one) => !/^%"?(struct|class|union)\./.test(one))) {
      functions.at(-1).define(name, add(mark, name, name, `argument of ${owner}`));
    }
  }

  function instruction(mark, text, code, blocks) {
    const [, names, type, rest = code.trim()] = definition.exec(code) ?? [], depth = code.search(/\S/);
    const [, op, operands] = /^((?:(?:\$\w+ =|tail|musttail|nsw|nuw|exact|nofpexcept) )*[^\s(]*)\s*(.*)$/s.exec(rest);
    const targets = jump ? [...rest.matchAll(jump)].map(([, label]) => label) : [];
    for (const label of targets) blocks.jump(label);
    // The arguments of a region or a block are named by the op that opens it, and can reuse an earlier region's names.
    const own = regions && /\{$|^\^/.test(rest) ? rest.match(/%[\w.$-]+(?= = |: )/g) ?? [] : [];
    const plain = (rest.match(value) ?? []).filter((name) => !own.includes(name) && !targets.includes(name.slice(1)));
    const used = incoming && /^phi$/i.test(op) ? [...rest.matchAll(incoming)] : plain.map((name) => [name, name]);
    while (open.length && open.at(-1).depth >= depth) open.pop();
    if (!names && !own.length && !used.some(([, name]) => block || blocks.knows(name))) return;
    const id = add(mark, text, op, [names, type].filter(Boolean).join(": "), operands.replace(/^\(\) ?/, ""));
    for (const [, name, through] of used) blocks.use(name, id, through);
    for (const name of [...names?.match(value) ?? [], ...own]) blocks.define(name, id);
    if (op.endsWith(".yield") && open.at(-1)?.isLoop) yields.push({ from: id, to: open.at(-1).id, back: true });
    if (regions && rest.endsWith("{")) open.push({ id, depth, isLoop: LOOP.test(op) });
  }

  for (const [mark, text, code] of lines) {
    const label = block?.exec(code)?.[1];
    if (start?.test(code)) begin(mark, code);
    else if (label) functions.at(-1).begin(label);
    else instruction(mark, text, code, functions.at(-1));
  }
  return { nodes, edges: functions.flatMap((blocks) => blocks.edges()).concat(yields), direction: "TB" };
}

function byNesting(lines) {
  const nodes = [], edges = [], open = [];
  for (const [mark, text, code] of lines.filter(([, , code]) => !code.startsWith("#") && /[^\s│├└─}]/.test(code))) {
    const id = nodes.length, depth = code.search(/[^\s│├└─]/);
    while (open.length && open.at(-1).depth >= depth) open.pop();
    if (open.length) edges.push({ from: open.at(-1).id, to: id });
    nodes.push({ mark, text, lines: [code.slice(depth)] });
    open.push({ id, depth });
  }
  return { nodes, edges, direction: "LR" };
}

// A node has its line's `mark` and `text`, and the `lines` of its box. An edge has two nodes' positions, and leads
// `back` where a loop carries the value to its next round.
export function readGraph(listing, language) {
  const syntax = syntaxOf(listing, language), { dropped } = syntax;
  // Twice, as a comment can begin a line only once a slot's number is gone.
  const code = (text) => text.replace(dropped, "").replace(dropped, "").trimEnd();
  const lines = listing.map(([mark, text]) => [mark, text, code(text)]).filter(([, , code]) => code.trim());
  return lines.some(([, , code]) => syntax.definition.test(code)) ? byValues(lines, syntax) : byNesting(lines);
}
