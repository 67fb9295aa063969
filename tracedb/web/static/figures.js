// What happened in an interval of the one-file report. The result is that of the server's model/selection.py.

import { firstFrom } from "tracedb/lanes.js";

// A track's events, cut to the interval, by start and then longest first. A group is only noted, in `grouped`.
function clipped(track, from, to) {
  const events = Object.assign([], { grouped: false });
  for (const lane of track.lanes) {
    for (let n = firstFrom(lane.ends, from); lane.starts[n] < to; n++) {
      const began = lane.starts[n], [start, end] = [Math.max(began, from), Math.min(lane.ends[n], to)];
      if (began < from && end === from) continue;
      if (lane.sizes?.[n] > 1) events.grouped = true;
      else {events.push({
          began,
          start,
          end,
          own: end - start,
          timed: lane.lengths[n] >= 0,
          kind: lane.table[lane.kinds[n]],
        });}
    }
  }
  return events.sort((a, b) => a.began - b.began);
}

// Each moment goes to the span that began last.
function takeOutNested(events) {
  const running = [];
  let now = -Infinity;
  for (const next of [...events, { start: Infinity }]) {
    while (running.length) {
      const last = running.at(-1), until = Math.min(last.end, next.start);
      if (until > now) [last.own, now] = [last.own + until - now, until];
      if (last.end > next.start) break;
      running.pop();
    }
    [next.own, now] = [0, next.start];
    running.push(next);
  }
}

// The stretches in which so many of the intervals run.
function atLeast(count, intervals) {
  const [starts, ends] = ["start", "end"].map((edge) => Float64Array.from(intervals, (one) => one[edge]).sort());
  const found = [];
  for (let opened = 0, closed = 0; closed < ends.length;) {
    if (starts[opened] <= ends[closed]) {
      if (++opened - closed === count) found.push({ start: starts[opened - 1] });
    } else if (opened - closed++ === count) found.at(-1).end = ends[closed - 1];
  }
  return found;
}

const length = (stretches) => stretches.reduce((sum, { start, end }) => sum + end - start, 0);
const isKernel = ({ kind }) => kind[1] === "kernel";
const communicates = (event) => isKernel(event) && event.kind[3];

function deviceBusy(streams) {
  const all = streams.flatMap(({ events }) => events), grouped = streams.some(({ events }) => events.grouped);
  const computing = atLeast(1, all.filter((event) => isKernel(event) && !communicates(event)));
  const concurrent = atLeast(2, streams.flatMap(({ events }) => atLeast(1, events)));
  const areTimed = (events) => events.every((event) => event.timed), allTimed = areTimed(all);
  const busyOf = (events, hasGroups) => {
    const kernels = events.filter(isKernel),
      busy = atLeast(1, events),
      talking = atLeast(1, events.filter(communicates));
    const known = (isKnown, stretches) => isKnown && !hasGroups ? length(stretches) : null;
    return {
      events: hasGroups ? null : events.length,
      busy_ns: known(areTimed(events), busy),
      kernels_ns: known(areTimed(kernels), atLeast(1, kernels)),
      concurrent_ns: known(allTimed && !grouped, atLeast(2, [...busy, ...concurrent])),
      communication_ns: known(true, talking),
      overlapped_ns: known(!grouped, atLeast(2, [...talking, ...computing])),
    };
  };
  const each = streams.map(({ track, events }) => ({ stream: track.stream, ...busyOf(events, events.grouped) }));
  return { device_id: streams[0].track.device_id, ...busyOf(all, grouped), streams: each };
}

// `grouped` says that some events are only in groups, and so in no total.
export function figures(tracks, from, to) {
  const read = tracks.filter(({ holds }) => ["work", "range", "host"].includes(holds))
    .map((track) => ({ track, events: clipped(track, from, to) }));
  const totals = new Map();
  for (const { track, events } of read) {
    if (track.holds === "host") takeOutNested(events);
    for (const [[name, category, kernel_id], alike] of Map.groupBy(events, (event) => event.kind)) {
      const key = JSON.stringify([name, category, kernel_id, track.rank]);
      const row = totals.get(key) ??
        { name, category, kernel_id, rank: track.rank, events: 0, total_ns: null, self_ns: null };
      totals.set(key, row);
      row.events += alike.length;
      row.lacksNested ||= track.holds === "host" && events.grouped;
      for (const event of alike.filter((event) => event.timed)) {
        row.total_ns += event.end - event.start;
        row.self_ns += event.own;
      }
    }
  }
  for (const row of totals.values()) if (row.lacksNested) row.self_ns = null;
  const work = Map.groupBy(read.filter(({ track }) => track.holds === "work"), ({ track }) => track.device_id);
  return {
    devices: [...work.values()].map(deviceBusy),
    totals: [...totals.values()].sort((a, b) => b.self_ns - a.self_ns || b.total_ns - a.total_ns),
    grouped: read.some(({ events }) => events.grouped),
  };
}
