// Every view is a fragment such as #kernels?kernel=3&tab=source, so it can be sent, and the back button works.

export function current() {
  const [section, query] = location.hash.slice(1).split("?");
  return { section, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function link(section, params = {}) {
  const given = Object.entries(params).filter(([, value]) => value !== null && value !== undefined && value !== "");
  return `#${section}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

// The current view with some of its parameters changed.
export function changed(params) {
  const now = current();
  return link(now.section, { ...now.params, ...params });
}

export function go(href) {
  location.hash = href;
}

// For what is already on the screen, such as a zoom or a search: it updates the link, and adds no step to go back to.
export function remember(params) {
  history.replaceState(history.state, "", changed(params));
  dispatchEvent(new Event("remembered"));
}
