// What a thread's track shows until it is unfolded: its operators, ranges and calls. Python's frames and the
// modules around them may be dozens of rows deep, and would push those out of sight.

const MOST_ROWS = 8;
const WHOLE_TRACE_SHARE = 0.95;
const WORK = ["operator", "runtime", "communication"];
// The first six have tracks of their own.
const FRAMES = [
  "step",
  "dataloader",
  "forward",
  "backward",
  "optimization",
  "evaluation",
  "python",
  "module",
];

function isWork(slice) {
  return WORK.includes(slice.label.type);
}

// Puts each slice in the first row that is free, which for nested events is their depth among those kept.
function pack(slices) {
  const rows = [];
  for (const slice of slices.sort((a, b) => a.start - b.start)) {
    let row = rows.find((each) => each.slices.at(-1).end <= slice.start);
    if (!row && rows.length < MOST_ROWS) rows.push(row = { slices: [] });
    row?.slices.push(slice);
    slice.foldedRow = row;
  }
  return rows;
}

// Returns the rows to show while the thread is folded, and whether it is idle: it runs no operator and makes no
// call, or only waits in one for the whole trace.
export function foldThread(rows, length) {
  const all = rows.flatMap((row) => row.slices);
  const brief = all.filter((slice) =>
    slice.events > 1 || slice.end - slice.start < WHOLE_TRACE_SHARE * length
  );
  const isIdle = brief.every((slice) => slice.label.type === "python");
  const kept = brief.some(isWork) ? brief.filter((slice) => !FRAMES.includes(slice.label.type)) : brief;
  const foldedRows = pack(kept.length > 0 ? kept : all);
  const shown = foldedRows.reduce((total, row) => total + row.slices.length, 0);
  return { foldedRows, isIdle, folds: shown < all.length };
}
