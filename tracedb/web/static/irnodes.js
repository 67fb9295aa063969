// Reading a graph from lines of IR: that of its values where it names them, and otherwise that of its nesting.

const NAME = String.raw`%(?:"[^"]*"|[\w.$-]+)`;
const PERCENT = {
  value: new RegExp(NAME, "g"),
  definition: new RegExp(String.raw`^\s*(${NAME}(?:, ${NAME})*)(?::\s*([^=]*?))?\s*= (.*)$`),
};
// `start` is a function's first line, from which names are its own. With `ahead`, a value can be used above its line.
const SYNTAXES = {
  llvm: { ...PERCENT, start: /^define /, ahead: true, dropped: /^(declare |[!@%$]).*|,? ![\w.]+ !\d+|(^|\s);.*/g },
  machine: {
    value: /%\d+/g,
    definition: /^\s*(?:[a-z-]+ )*(%\d+)[.:]?([^=]*?)\s*= (.*)$/,
    start: /^bb\.0\b/,
    ahead: true,
    dropped: /^\d*B?\t|^(#|Function Live Ins).*|^\s*(successors|liveins):.*|(^|\s);.*/g,
  },
  mlir: { ...PERCENT, start: /^\s*"?\w+\.func\b/, regions: true, dropped: /^\s*(\/\/|#).*| loc\([^()]*\)/g },
  fx: {
    value: /(?<![\w.'"])[A-Za-z_]\w*(?![\w.(]| ?=)/g,
    definition: /^\s+(\w+)(?:: "([^"]*)")? = (.*)$/,
    start: /^\s*def /,
    dropped: /^\s*#.*|;\s+\w+(?: = \w+)* = None$|\btorch\.ops\./g,
  },
  other: { ...PERCENT, dropped: /^\s*(#|\/\/|;).*/g },
};
const LOOP = /^(scf\.(for|forall|parallel)|affine\.for)$/;

function syntaxOf(lines, language) {
  const isMachineCode = language === "llvm" && lines[0]?.[1].startsWith("# Machine code");
  return isMachineCode ? SYNTAXES.machine : Object.hasOwn(SYNTAXES, language) ? SYNTAXES[language] : SYNTAXES.other;
}

// Each line is [mark, text, the text without comments].
function byValues(lines, { value, definition, start, ahead, regions }) {
  const nodes = [], edges = [], open = [];
  let defined = new Map(), awaited = new Map();
  const add = (mark, text, ...shown) => nodes.push({ mark, text, lines: shown }) - 1;

  function define(name, id) {
    defined.set(name, id);
    for (const to of awaited.get(name) ?? []) edges.push({ from: id, to, back: true });
    awaited.delete(name);
  }

  function begin(mark, code) {
    [defined, awaited] = [new Map(), new Map()];
    const [, owner, given = ""] = /(?:@|def )([^\s(]+)\((.*)/.exec(code) ?? [];
    const names = given.replace(/: "[^"]*"|\bself\b/g, "").match(value) ?? [];
    // A type can have a name too, and no line defines it.
    for (const name of names.filter((one) => !/^%"?(struct|class|union)\./.test(one))) {
      define(name, add(mark, name, name, `argument of ${owner}`));
    }
  }

  for (const [mark, text, code] of lines) {
    const depth = code.search(/\S/);
    if (start?.test(code)) {
      begin(mark, code);
      continue;
    }
    const [, names, type, rest = code.trim()] = definition.exec(code) ?? [];
    // The arguments of a region or a block are named by the op that opens it, and can reuse an earlier region's names.
    const own = regions && /\{$|^\^/.test(rest) ? rest.match(/%[\w.$-]+(?= = |: )/g) ?? [] : [];
    const used = (rest.match(value) ?? []).filter((name) => !own.includes(name));
    const sources = used.filter((name) => defined.has(name));
    while (open.length && open.at(-1).depth >= depth) open.pop();
    if (!names && !sources.length && !own.length) continue;
    const [, op, operands] = /^((?:(?:tail|musttail|nsw|nuw|nofpexcept) )*[^\s(]*)\s*(.*)$/s.exec(rest);
    const id = add(mark, text, op, [names, type].filter(Boolean).join(": "), operands.replace(/^\(\) ?/, ""));
    edges.push(...sources.map((name) => ({ from: defined.get(name), to: id })));
    for (const name of ahead ? used.filter((one) => !defined.has(one)) : []) {
      awaited.set(name, [...awaited.get(name) ?? [], id]);
    }
    if (regions && op.endsWith(".yield") && open.at(-1)?.isLoop) {
      edges.push({ from: id, to: open.at(-1).id, back: true });
    }
    if (regions && rest.endsWith("{")) open.push({ id, depth, isLoop: LOOP.test(op) });
    for (const name of [...names?.match(value) ?? [], ...own]) define(name, id);
  }
  return { nodes, edges, direction: "TB" };
}

function byNesting(lines) {
  const nodes = [], edges = [], open = [];
  for (const [mark, text, code] of lines.filter(([, , code]) => /[^\s│├└─}]/.test(code))) {
    const id = nodes.length, depth = code.search(/[^\s│├└─]/);
    while (open.length && open.at(-1).depth >= depth) open.pop();
    if (open.length) edges.push({ from: open.at(-1).id, to: id });
    nodes.push({ mark, text, lines: [code.slice(depth)] });
    open.push({ id, depth });
  }
  return { nodes, edges, direction: "LR" };
}

// A node has its line's `mark` and `text`, and the `lines` of its box. An edge has positions, and can lead `back`.
export function readGraph(listing, language) {
  const syntax = syntaxOf(listing, language);
  const lines = listing.map(([mark, text]) => [mark, text, withoutComments(text, syntax)]).filter(([, , code]) =>
    code.trim()
  );
  return lines.some(([, , code]) => syntax.definition.test(code)) ? byValues(lines, syntax) : byNesting(lines);
}

// Twice, as a comment can begin a line only once a slot's number is gone.
function withoutComments(text, { dropped }) {
  return text.replace(dropped, "").replace(dropped, "").trimEnd();
}
