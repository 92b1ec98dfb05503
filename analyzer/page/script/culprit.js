// Which rank the page should point at.

import { rowsOf } from "page/data.js";

function findCulprit() {
  const findings = rowsOf("findings");
  const named = rowsOf("hangs")[0] ?? findings.find((finding) => finding.kind === "straggler");
  if (named) return named.rank;
  // Some rank is always the latest. It is at fault only if a finding says why.
  const [latest] = rowsOf("stragglers");
  const isExplained = latest?.caused_wait_ns > 0 && findings[0]?.rank === latest.rank;
  return isExplained ? latest.rank : null;
}

// The rank that the others wait for, or null.
export const culprit = findCulprit();

// Returns the index of the drawing that a chart should open with.
export function firstDrawing(drawings) {
  const rank = culprit ?? rowsOf("findings")[0]?.rank;
  return Math.max(0, drawings.findIndex((drawing) => drawing.rank === rank));
}
