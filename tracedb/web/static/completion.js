// Offering words while a phrase or a statement is typed.

import { fill, h } from "tracedb/dom.js";
import { getJson } from "tracedb/server.js";

const MOST = 8;
const SQL_STARTS = [
  "--|/\\*|\\(",
  "(select|with|from|values|pivot|unpivot|summarize|describe|pragma|attach|alter)\\b",
  "show (all )?tables|explain (analy[sz]e|select|with|from|query)\\b",
  "insert into|update \\S+ set|delete from|(drop|create)( \\w+)* (table|view|index)\\b|copy .* to '",
];
const SQL = new RegExp(`^(${SQL_STARTS.join("|")})`, "is");

export const isSql = (text) => SQL.test(text.trimStart().replace(/\s+/g, " "));

// Each is {text, about, typed}, where `typed` is how many characters before the caret it replaces.
function offers(known, text, before) {
  const starting = (typed, pairs) =>
    pairs.filter(([word]) => typed && word.length > typed.length && word.toLowerCase().startsWith(typed.toLowerCase()))
      .map(([word, about]) => ({ text: word, about, typed: typed.length }));
  if (isSql(text)) {
    const words = new Set(text.toLowerCase().match(/\w+/g)), typed = before.match(/\w*$/)[0];
    const columns = known.relations.filter(([name]) => words.has(name)).flatMap(([, , own]) => Object.entries(own));
    return starting(typed, /\b(from|join)\s+\w*$/i.test(before) ? known.relations : [...columns, ...known.relations]);
  }
  // A topic can be several words, and can follow a name.
  const tails = [...before.matchAll(/\S+/g)].map((word) => before.slice(word.index));
  const names = known.names.map((name) => [name, "a kernel"]);
  const topics = tails.map((tail) => starting(tail, known.topics)).find((some) => some.length) ?? [];
  return [...topics.sort((a, b) => a.text.length - b.text.length), ...starting(tails.at(-1), names)];
}

// Gives the list to place under `box`, close(), and key(event), which says whether the list used the key.
export function completion(box) {
  const list = h("ul.offers", { role: "listbox", hidden: true });
  let known, found = [], chosen = -1, typing = false;

  function show(some, n = -1) {
    [found, chosen] = [some, n];
    const item = (offer, at) => {
      const onmousedown = (event) => (event.preventDefault(), accept(offer));
      const attributes = { role: "option", "aria-selected": at === n && "true", onmousedown };
      return h("li", attributes, h("b", {}, offer.text), h("span.hint", {}, offer.about));
    };
    fill(list, found.map(item)).hidden = !found.length;
  }

  function accept({ text, typed }) {
    box.setRangeText(text, box.selectionStart - typed, box.selectionStart, "end");
    show([]);
  }

  box.addEventListener("input", async () => {
    typing = true;
    const words = await (known ??= getJson("/api/completions"));
    if (!typing) return;
    const all = offers(words, box.value, box.value.slice(0, box.selectionStart));
    show([...Map.groupBy(all, (offer) => offer.text).values()].map(([first]) => first).slice(0, MOST));
  });
  box.addEventListener("blur", () => show([]));

  function key({ key }) {
    if (!found.length) return false;
    if (key === "ArrowDown") show(found, (chosen + 1) % found.length);
    else if (key === "ArrowUp") show(found, (chosen < 1 ? found.length : chosen) - 1);
    else if (key === "Tab" || (key === "Enter" && chosen >= 0)) accept(found[Math.max(chosen, 0)]);
    else if (key === "Escape") show([]);
    else return false;
    return true;
  }

  return { list, key, close: () => (typing = false, show([])) };
}
