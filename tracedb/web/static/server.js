// Talking to `tracedb serve`. The link's query names the run, and its fragment the view.

export const served = document.getElementById("part-report") === null;

const given = new URLSearchParams(location.search);
const STOPPED = "The server does not answer. If it was stopped, run `tracedb serve` again and open its new link.";

// What every request for a part says. The first part fills in the rest.
export const scope = { run: given.get("run"), against: given.get("against"), stamp: null };

// A refusal or a lost connection, whose message is for the reader.
export class ServerError extends Error {}

export function address(path, params = {}) {
  const pairs = Object.entries({ token: given.get("token"), ...params })
    .flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one]));
  return `${path}?${new URLSearchParams(pairs)}`;
}

// A link to a view of another run, which loads the page anew.
export function runLink(run, view = "#overview", against = null) {
  return address("/", { run, against }) + view;
}

// Aborting `signal` also stops the work in the server.
export async function get(path, params, signal) {
  const response = await fetch(address(path, params), { signal }).catch((error) => {
    throw signal?.aborted ? error : new ServerError(STOPPED);
  });
  if (response.ok) return response;
  const isJson = response.headers.get("content-type")?.startsWith("application/json");
  throw new ServerError(isJson ? (await response.json()).error : await response.text());
}

export async function getJson(path, params, signal) {
  return (await get(path, params, signal)).json();
}

// Calls `told` with the runs' ids, names and stamps, or with an error, now and whenever that changes.
export function watchRuns(told) {
  let last;
  async function look() {
    if (!document.hidden) {
      const now = await getJson("/api/state").catch((error) => error), text = now.message ?? JSON.stringify(now);
      if (text !== last) told(now, last === undefined);
      last = text;
    }
    setTimeout(look, 2000);
  }
  look();
}
