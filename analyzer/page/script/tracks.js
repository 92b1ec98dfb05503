// A rank's timeline: decodes what timeline_json.c wrote, and lays its tracks out.

import { shortName } from "page/names.js";

export const ROW_HEIGHT = 18;
const TRACK_GAP = 8;
const FOLDED_ROWS = 8;
const KINDS = ["pauses", "steps", "phases", "path", "stream", "thread"];

function decodeRow(numbers, isStream, labels) {
  const slices = [];
  for (let at = 0, now = 0; at < numbers.length;) {
    const start = now + numbers[at++];
    now = start + numbers[at++];
    const code = numbers[at++];
    const slice = { start, end: now, label: labels[code < 0 ? -code - 1 : code], events: 1, launchRow: -1 };
    if (code < 0) [slice.events, slice.busy] = [numbers[at++], numbers[at++]];
    else if (isStream) [slice.launchRow, slice.launch] = [numbers[at++], start - numbers[at++]];
    slices.push(slice);
  }
  return slices;
}

function titleOf({ kind, owner, id }) {
  if (kind === "stream") return `GPU ${owner}, stream ${id}`;
  return kind === "thread" ? `thread ${id}` : kind === "path" ? "critical path" : kind;
}

function inDrawingOrder(a, b) {
  const byKind = KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind);
  return byKind ||
    (a.kind === "stream" ? a.owner - b.owner || a.id - b.id : a.rows[0].slices[0] - b.rows[0].slices[0]);
}

export function decodeTimeline(timeline) {
  const labels = [];
  for (let at = 0; at < timeline.labels.length; at += 3) {
    const [name, type, note] = timeline.labels.slice(at, at + 3).map((text) => timeline.texts[text]);
    labels.push({ name, type, note, short: shortName(name) });
  }
  const rows = new Map();
  const tracks = timeline.tracks.toSorted(inDrawingOrder).map((track) => ({
    kind: track.kind,
    title: titleOf(track),
    folds: track.rows.length > FOLDED_ROWS,
    rows: track.rows.map(({ id, slices }) => {
      rows.set(id, { slices: decodeRow(slices, track.kind === "stream", labels) });
      return rows.get(id);
    }),
  }));
  return { ...timeline, labels, tracks, rows };
}

// Sets the `top` of each track and row, and returns the total height. A hidden row gets the `top` of the last
// visible row, so that its launch arrows start there.
export function layOut(tracks) {
  let top = TRACK_GAP / 2;
  for (const track of tracks) {
    const shown = track.isOpen ? track.rows.length : Math.min(track.rows.length, FOLDED_ROWS);
    track.top = top;
    track.height = shown * ROW_HEIGHT;
    track.rows.forEach((row, depth) => {
      row.isShown = depth < shown;
      row.top = top + Math.min(depth, shown - 1) * ROW_HEIGHT;
    });
    top += track.height + TRACK_GAP;
  }
  return top;
}

// Returns the index of the first slice that ends at `time` or later.
export function firstFrom(slices, time) {
  let [low, high] = [0, slices.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (slices[middle].end < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
