// A rank's timeline: decodes what timeline_json.c wrote, and lays its tracks out.

import { counted } from "page/amounts.js";
import { foldThread } from "page/folding.js";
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
  const tracks = timeline.tracks.toSorted(inDrawingOrder).map((track) => {
    const own = track.rows.map(({ id, slices }) => {
      rows.set(id, { slices: decodeRow(slices, track.kind === "stream", labels) });
      return rows.get(id);
    });
    const folding = track.kind === "thread"
      ? foldThread(own, timeline.length)
      : { foldedRows: own.slice(0, FOLDED_ROWS), folds: own.length > FOLDED_ROWS };
    return { kind: track.kind, title: titleOf(track), rows: own, ...folding };
  });
  return { ...timeline, labels, tracks: groupIdleThreads(tracks), rows };
}

// The idle threads go last, behind one line that unfolds them. If all threads are idle, they stay.
function groupIdleThreads(tracks) {
  const idle = tracks.filter((track) => track.isIdle);
  if (idle.length === 0 || !tracks.some((track) => track.kind === "thread" && !track.isIdle)) return tracks;
  const group = {
    kind: "group",
    title: counted(idle.length, "idle thread"),
    rows: [],
    foldedRows: [],
    folds: true,
  };
  return [...tracks.filter((track) => !track.isIdle), group, ...idle.map((track) => ({ ...track, group }))];
}

// Sets the timeline's `shownTracks`, `shownRows` and `height`, and the `top` of each track and row. A hidden row
// gets the `top` of its track's last visible row, so that its launch arrows start there.
export function layOut(timeline) {
  let top = TRACK_GAP / 2;
  timeline.shownTracks = timeline.tracks.filter((track) => !track.group || track.group.isOpen);
  timeline.shownRows = timeline.shownTracks.flatMap((track) => {
    const shown = track.isOpen ? track.rows : track.foldedRows;
    track.top = top;
    track.height = Math.max(1, shown.length) * ROW_HEIGHT;
    track.rows.forEach((row) => Object.assign(row, { track, top: top + track.height - ROW_HEIGHT }));
    shown.forEach((row, depth) => row.top = top + depth * ROW_HEIGHT);
    top += track.height + TRACK_GAP;
    return shown;
  });
  timeline.height = top;
}

// Returns where the call that launched a device event is drawn.
export function topOfLaunch(timeline, slice) {
  const row = timeline.rows.get(slice.launchRow);
  const call = row.slices[firstFrom(row.slices, slice.launch + 1)];
  return ((!row.track?.isOpen && call?.foldedRow) || row).top;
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
