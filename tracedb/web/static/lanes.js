// Spans in lanes, as arrays that can be searched by time, and where each lane lies on the screen.

const TRACK_GAP = 7, LABEL_HEIGHT = 30, FOLDED_LANES = 2;
const NOTHING = { gaps: [], lengths: [] };

// A length of -1 is unknown. A span whose size is above 1 is a group of short events, with `idle` time between them.
export function fillLane(lane, packed, table) {
  let start = 0;
  const starts = Float64Array.from(packed.gaps, (gap) => start += gap);
  const ends = starts.map((start, n) => start + Math.max(packed.lengths[n], 0));
  return Object.assign(lane, { sizes: null, idle: null }, packed, { starts, ends, table });
}

// Each track with its lanes unpacked. A served lane is empty until its window comes.
export function unpackedTracks(data) {
  return data.tracks.map((about) => {
    const track = { ...about, folded: about.holds === "intervals" && about.lanes.length > FOLDED_LANES + 1 };
    track.lanes = about.lanes.map((lane) => fillLane({ track, id: lane.id }, lane.gaps ? lane : NOTHING, data.kinds));
    return track;
  });
}

export const canFold = (track) => track.lanes.length > FOLDED_LANES;

// Gives each track and lane its `top` and `height`. A folded track's other lanes get a `top` of null.
export function layOut(tracks) {
  let top = 4;
  for (const track of tracks) {
    const height = track.thin ? 6 : track.holds === "samples" ? 36 : 18;
    track.top = top;
    for (const [depth, lane] of track.lanes.entries()) {
      Object.assign(lane, { height, top: track.folded && depth >= FOLDED_LANES ? null : (top += height) - height });
    }
    top = Math.max(top, track.top + LABEL_HEIGHT) + TRACK_GAP;
    track.height = top - track.top;
  }
  return top;
}

export function lanesBetween(tracks, top, bottom) {
  const isBetween = (one) => one.top !== null && one.top + one.height > top && one.top < bottom;
  return tracks.filter(isBetween).flatMap((track) => track.lanes.filter(isBetween));
}

// The first position whose value is at least `wanted`.
export function firstFrom(values, wanted, low = 0) {
  for (let high = values.length; low < high;) {
    const middle = (low + high) >> 1;
    if (values[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The position of the span under a moment, or else of the nearest within `slack` of it.
export function positionAt({ starts, ends }, moment, slack) {
  const next = firstFrom(starts, moment), [before, after] = [moment - ends[next - 1], starts[next] - moment];
  if (after === 0 || (after <= slack && !(before < after))) return next;
  return before <= slack ? next - 1 : null;
}

export function spanOf(lane, n) {
  const [start, end] = [lane.starts[n], lane.lengths[n] < 0 ? null : lane.ends[n]];
  if (lane.lows) return { lane: lane.id, start, end, name: lane.track.name, low: lane.lows[n], high: lane.highs[n] };
  const [name, category, kernel] = lane.table[lane.kinds[n]];
  const launch = { kernel_id: lane.kernels?.[n] || kernel, launch: lane.launches?.[n] || null };
  return {
    lane: lane.id,
    start,
    end,
    name,
    category,
    size: lane.sizes?.[n] ?? 1,
    idle: lane.idle?.[n] ?? 0,
    ...launch,
  };
}
