// Values as people read them, as the command line spells them. A column's name gives its unit.

const INSTANT = /(start|end|alloc|free|_at)_ns$/;
const IDENTIFIER = /(^|_)(id|op|address|number|tensor|rank|seq|step|n)$/;
const PREFIXES = ["", "k", "M", "G", "T", "P"];

// Python rounds an exact half to the even digit, and toFixed away from zero.
function fixed(value, digits) {
  if (Math.abs(value * 2 ** (digits + 1)) % 2 !== 1) return value.toFixed(digits);
  return (2 * Math.round(value * 10 ** digits / 2) / 10 ** digits).toFixed(digits);
}

function scaled(value, step, units) {
  let amount = Number(value), power = 0;
  for (; Math.abs(amount) >= step - 0.5 && power < units.length - 1; power++) amount /= step;
  const whole = Math.abs(amount) >= 99.95 || (power === 0 && Number.isInteger(amount));
  return `${fixed(amount, whole ? 0 : 1)} ${units[power]}`;
}

export const duration = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
export const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
export const count = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: isWhole(value) ? 21 : 6 });
export const percent = (value) => `${fixed(Number(value), 1)}%`;
export const isNumber = (value) => typeof value === "number" || typeof value === "bigint";

function isWhole(value) {
  return typeof value === "bigint" || Number.isInteger(value);
}

export function heading(column) {
  const short = column.replace(/(_bytes)?_per_s$/, "/s").replace(/_(ns|bytes)$/, "").replace(/_percent$/, " %");
  return short.replace(/^([ab])(_|$)/, (side) => side.toUpperCase()).replaceAll("_", " ");
}

export function spelled(column, value) {
  if (value === null || value === undefined) return "–";
  if (!isNumber(value)) return Array.isArray(value) ? value.join(", ") : String(value);
  const sign = column.startsWith("delta") && value > 0 ? "+" : "";
  if (INSTANT.test(column)) return `${fixed(Number(value) / 1e6, 3)} ms`;
  if (column.endsWith("_ns")) return sign + duration(value);
  if (column.endsWith("bytes_per_s")) return `${scaled(value, 1000, PREFIXES)}B/s`;
  if (column.endsWith("flops_per_s")) return `${scaled(value, 1000, PREFIXES)}FLOP/s`;
  if (/(^|_)bytes$/.test(column)) return sign + size(value);
  if (/(^|_)percent$/.test(column)) return sign + percent(value);
  return IDENTIFIER.test(column) ? String(value) : sign + count(value);
}

export function shortened(text, width) {
  const tail = Math.floor((width - 1) / 3);
  return text.length <= width ? text : `${text.slice(0, width - 1 - tail)}…${text.slice(-tail)}`;
}

// A Map from each name to a short form that no other name has. Long names that start alike lose what they share.
export function shortenedApart(names, width) {
  const labels = new Map(), head = Math.floor(width / 3);
  for (const alike of Map.groupBy(new Set(names), (name) => name.length > width ? name.slice(0, head) : {}).values()) {
    if (alike.length === 1) {
      labels.set(alike[0], shortened(alike[0], width));
      continue;
    }
    let shared = head;
    while (alike.every((name) => name[shared] === alike[0][shared])) shared++;
    const word = alike[0].slice(0, shared).search(/[A-Za-z0-9]{0,8}$/);
    // Where they differ only near their ends, there is room for some of what they share.
    const fits = alike.reduce((most, name) => Math.max(most, name.length), 0) - (width - head - 1);
    const from = Math.max(Math.min(word, fits), head), cut = from > head ? "…" : "";
    const rests = shortenedApart(alike.map((name) => name.slice(from)), Math.max(width - head - cut.length, 12));
    for (const name of alike) labels.set(name, name.slice(0, head) + cut + rests.get(name.slice(from)));
  }
  return labels;
}
