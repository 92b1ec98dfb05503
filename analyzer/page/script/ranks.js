// A heat map of ranks against steps. A rank that waits for another has long steps too, so the map opens on each
// rank's own work, or on the waiting that it causes.

import { time } from "page/amounts.js";
import { groupName, partLines } from "page/bars.js";
import { colour, fill, makeChart, roundSpacing, widestText, write } from "page/canvas.js";
import { culprit } from "page/culprit.js";
import { data, greatest, rowsOf, sum, tables } from "page/data.js";
import { chooser, make } from "page/dom.js";
import { section } from "page/frame.js";
import { cellAt, PATH_KINDS } from "page/steps.js";
import { tableView } from "page/table.js";
import { hideTooltip, showTooltip } from "page/tooltip.js";

const [LEFT, BOTTOM, TALLEST] = [84, 24, 512];

function onPath(cell, names) {
  return sum(names, (name) => cell.parts[data.grid.parts.indexOf(name)]);
}

// The table has only each rank's total, so all of its steps get the mean.
function causedWait(_cell, [first, last]) {
  const own = rowsOf("stragglers").filter(({ rank }) => first <= rank && rank <= last);
  return sum(own, (row) => row.caused_wait_ns) / Math.max(1, greatest(rowsOf("run"), (rank) => rank.steps));
}

const MEASURES = [
  ["own work on the path", (cell) => onPath(cell, ["host", "launch", "computation", "transfer"])],
  ["step time", (cell) => cell.wall],
  ["communication on the path", (cell) => onPath(cell, ["communication"])],
  ["device time", (cell) => cell.device],
  ...(rowsOf("stragglers").length > 0 ? [["waiting that it causes, per step", causedWait]] : []),
];

// The colour scale spans at least 10% of its highest value, so that noise does not look like a difference.
function mapOf(measure) {
  const { ranks, steps } = data.grid;
  const values = ranks.map((group, rank) =>
    steps.map((_, step) => cellAt(rank, step) && measure(cellAt(rank, step), group))
  );
  const known = values.flat().filter((value) => value !== null);
  const high = greatest(known, Number);
  return { values, high, low: known.reduce((least, value) => Math.min(least, value), 0.9 * high) };
}

function holdsCulprit([first, last]) {
  return culprit !== null && first <= culprit && culprit <= last;
}

// The mark is a frame and an arrow, so it does not depend on colour alone.
function paintRankNames(pen, pitch) {
  const marked = data.grid.ranks.findIndex(holdsCulprit);
  data.grid.ranks.forEach((group, i) => {
    const y = Math.max(6, (i + 0.5) * pitch.y);
    if (i === marked) {
      write(pen, `▶ rank ${culprit}`, 0, y, "left", "bad");
      pen.strokeStyle = colour("text");
      pen.lineWidth = 2;
      pen.strokeRect(LEFT, i * pitch.y + 1, pitch.x * data.grid.steps.length - 2, Math.max(1, pitch.y - 3));
    } else if (i % roundSpacing(16 / pitch.y) === 0 && (marked < 0 || Math.abs(i - marked) * pitch.y >= 12)) {
      write(pen, `rank ${group[0]}`, 0, y);
    }
  });
}

function paint(pen, height, map, pitch) {
  const gap = Math.min(pitch.x, pitch.y) > 6 ? 2 : 0;
  map.values.forEach((row, rank) =>
    row.forEach((value, step) => {
      if (value === null) return;
      const [x, y] = [LEFT + step * pitch.x, rank * pitch.y];
      pen.globalAlpha = 0.12 + 0.88 * (value - map.low) / (map.high - map.low || 1);
      const isDark = pen.globalAlpha > 0.6;
      fill(pen, "heat", x, y, pitch.x - gap, pitch.y - gap);
      pen.globalAlpha = 1;
      if (pitch.x < 64 || pitch.y < 18) return;
      write(pen, time(value), x + pitch.x / 2, y + pitch.y / 2, "center", isDark ? "ink" : "text");
    })
  );
  paintRankNames(pen, pitch);
  const labels = data.grid.steps.map(([first]) => groupName("step", [first, first]));
  const labelEvery = roundSpacing(Math.max(70, widestText(pen, labels) + 8) / pitch.x);
  labels.forEach((label, i) => {
    if (i % labelEvery === 0) write(pen, label, LEFT + (i + 0.5) * pitch.x, height - 10, "center");
  });
}

// A rank that waits on the host, as it does with Gloo, seems to work. So own work may not show the culprit.
function firstMeasure() {
  const marked = data.grid.ranks.findIndex(holdsCulprit);
  if (marked < 0 || MEASURES.at(-1)[1] !== causedWait) return 0;
  const totals = mapOf(MEASURES[0][1]).values.map((row) => sum(row, Number));
  return totals.every((total, i) => i === marked || total < 0.9 * totals[marked]) ? 0 : MEASURES.length - 1;
}

export function ranksSection(showStep) {
  const { grid } = data;
  if (!grid || grid.ranks.length < 2) return null;
  const pitch = { x: 1, y: Math.min(26, TALLEST / grid.ranks.length) };
  const scale = make("div.legend");
  let map;
  const height = pitch.y * grid.ranks.length + BOTTOM;
  const chart = makeChart("Ranks against steps", height, (pen, width) => {
    pitch.x = (width - LEFT) / grid.steps.length;
    paint(pen, height, map, pitch);
  });
  const choose = (index) => {
    map = mapOf(MEASURES[index][1]);
    scale.replaceChildren(time(map.low), make("span.ramp"), time(map.high));
    chart.repaint();
  };
  const pointed = (event) => {
    const [rank, step] = [Math.floor(event.offsetY / pitch.y), Math.floor((event.offsetX - LEFT) / pitch.x)];
    const cell = grid.ranks[rank] && grid.steps[step] && cellAt(rank, step);
    return cell && { cell, ranks: grid.ranks[rank], steps: grid.steps[step] };
  };
  chart.canvas.onpointermove = (event) => {
    const at = pointed(event);
    if (!at) return hideTooltip();
    const title = `${groupName("rank", at.ranks)}, ${groupName("step", at.steps)}: ${time(at.cell.wall)}`;
    showTooltip(event, title, partLines(PATH_KINDS, at.cell.parts));
  };
  chart.canvas.onclick = (event) => pointed(event) && showStep(pointed(event).steps[0], pointed(event).ranks);
  const first = firstMeasure();
  choose(first);
  const controls = make(
    "div.controls",
    chooser("Measure", MEASURES.map(([name]) => name), choose, first),
    scale,
  );
  const stragglers = tables.get("stragglers");
  const late = stragglers?.rows.length > 0 && tableView(stragglers);
  const explanation = culprit === null
    ? "Ranks that wait for each other have equal step times, so the map opens on each rank's own work."
    : `The others wait for rank ${culprit}.`;
  return section("Ranks", explanation, make("div.stack", make("div.card", controls, chart.canvas), late));
}
