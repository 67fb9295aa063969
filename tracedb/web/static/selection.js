// The tables of a selected interval: how busy each device and stream was, its communication, and totals by name.

import { card, h, note } from "tracedb/dom.js";
import { usualLink } from "tracedb/links.js";
import { table } from "tracedb/table.js";

const MEANINGS = {
  events: "how many lie in the interval, in whole or in part",
  busy_ns: "the time in which a kernel, copy or memset ran; unknown where one was not timed",
  kernels_ns: "the time in which a kernel ran",
  concurrent_ns: "the part of the busy time in which two or more of the device's streams worked at once",
  communication_ns: "the time in which a communication kernel ran",
  overlapped_ns: "the part of that in which a kernel of another sort ran on the device",
  exposed_ns: "the rest",
  total_ns: "the sum of their time inside the interval, over all streams and threads",
  self_ns: "that time less the host spans nested in them",
};
const GROUPED =
  "This file has some of these events only in groups. They are in no total, and the times that depend on " +
  "them are left unknown. `tracedb serve` has them all.";

const share = (part, whole) => part === null || !whole ? null : 100 * part / whole;

function tableOf(rows, shown, options, more = false) {
  const columns = [...shown, "kernel_id"], values = rows.map((row) => columns.map((column) => row[column] ?? null));
  return table({ shown, columns, rows: values, meanings: MEANINGS, more }, options);
}

// A row for each device in the order of the tracks, and under it one for each stream where it has several.
function busyRows(devices, tracks) {
  const work = Map.groupBy(tracks.filter((track) => track.holds === "work"), (track) => track.device_id);
  return [...work].flatMap(([id, own]) => {
    const device = devices.find((one) => one.device_id === id), place = { rank: own[0].rank, device: own[0].name };
    const streams = own.map(({ stream }) => ({ ...place, ...device.streams.find((one) => one.stream === stream) }));
    return streams.length > 1 ? [{ ...place, ...device, stream: "all" }, ...streams] : streams;
  });
}

// `whole` is the word for the interval, which is `length` long.
export function selectionCards(found, tracks, { title, whole, length, ranks }) {
  const rows = busyRows(found.devices, tracks), busyShare = `busy_of_${whole}_percent`;
  const overlappedShare = "overlapped_of_communication_percent", hasSeveral = rows.some((row) => row.streams);
  for (const row of rows) {
    row[busyShare] = share(row.busy_ns, length);
    row[overlappedShare] = share(row.overlapped_ns, row.communication_ns);
    row.exposed_ns = row.overlapped_ns === null ? null : row.communication_ns - row.overlapped_ns;
  }
  const rank = ranks ? ["rank"] : [], place = [...rank, "device", ...rows.some((row) => row.stream) ? ["stream"] : []];
  const talking = rows.filter((row) => row.communication_ns), options = { page: 24 };
  const link = (column, row) => column === "name" && usualLink("kernel", row);
  return card(
    title,
    found.grouped && note(GROUPED),
    rows.length > 0 && h(
      "div.busy",
      {},
      h("h3", {}, "Busy time ", h("span.hint", {}, "as unions, cut to the interval")),
      tableOf(
        rows,
        [...place, "events", "busy_ns", busyShare, "kernels_ns", ...hasSeveral ? ["concurrent_ns"] : []],
        options,
      ),
    ),
    talking.length > 0 && h(
      "div.communication",
      {},
      h("h3", {}, "Communication"),
      tableOf(talking, [...place, "communication_ns", "overlapped_ns", "exposed_ns", overlappedShare], options),
    ),
    h(
      "div.totals",
      {},
      h("h3", {}, "Totals by name ", h("span.hint", {}, "as sums over streams and threads, cut to the interval")),
      found.totals.length
        ? tableOf(found.totals, ["name", "category", ...rank, "events", "total_ns", "self_ns"], {
          page: 20,
          link,
          search: found.totals.length > 20 && "Search names",
        }, found.more)
        : note("Nothing."),
    ),
  );
}
