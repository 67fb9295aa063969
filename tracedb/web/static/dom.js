// Building elements. Strings always become text nodes, so nothing from a trace is ever parsed as HTML.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

// h("div.card.wide", {title}, ...children)
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = filled(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function card(title, ...children) {
  return h("section.card", {}, title && h("h2", {}, title), children);
}

export function note(text) {
  return h("p.note", {}, text);
}

export function command(text) {
  const onclick = (event) => getSelection().selectAllChildren(event.currentTarget);
  return text && h("code.command", { title: "The command that gives this. Click to select it.", onclick }, text);
}

// A card for data that takes a while: `draw` makes the real one from it. The rest of the page does not wait.
export function later(title, promise, draw) {
  const place = h("div.later", { "aria-busy": "true" }, card(title, note("Working…")));
  const done = (...children) => fill(place, children).removeAttribute("aria-busy");
  promise.then((data) => done(draw(data)), (error) => done(card(title, h("p.error", {}, error.message))));
  return place;
}

export function badge(text, kind = text) {
  return h("span.badge", { "data-kind": kind }, text);
}

export function facts(pairs) {
  const known = pairs.filter(([, value]) => value !== null && value !== undefined && value !== "");
  return h("dl.facts", {}, known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

// Each tab is [label, href, whether it is the current one].
export function tabs(items) {
  const link = ([label, href, current]) => h("a", { href, "aria-current": current && "page" }, label);
  return h("nav.tabs", {}, items.map(link));
}

export function searchBox(placeholder, value, changed) {
  const oninput = (event) => changed(event.target.value);
  return h("input", { type: "search", placeholder, "aria-label": placeholder, value, oninput });
}

// Canvases and plots cannot use the stylesheet's variables themselves.
export function colour(name) {
  const probe = document.body.appendChild(h("span", { style: `color: var(--${name})` }));
  const found = getComputedStyle(probe).color;
  probe.remove();
  return found;
}

export function isTyping(event) {
  return event.target.matches("input[type=search], select, textarea") || event.ctrlKey || event.metaKey || event.altKey;
}
