// A heat map of ranks against steps. Ranks that wait for each other have equal step times, so the map can also
// show each rank's own work. The straggler has the most.

import { time } from "page/amounts.js";
import { fill, makeChart, roundSpacing, widestText, write } from "page/canvas.js";
import { data, greatest, sum, tables } from "page/data.js";
import { chooser, make } from "page/dom.js";
import { section } from "page/frame.js";
import { cellAt, groupName, partLines } from "page/steps.js";
import { tableView } from "page/table.js";
import { hideTooltip, showTooltip } from "page/tooltip.js";

const [LEFT, BOTTOM, TALLEST] = [84, 24, 512];

function onPath(cell, names) {
  return sum(names, (name) => cell.parts[data.grid.parts.indexOf(name)]);
}

const MEASURES = [
  ["step time", (cell) => cell.wall],
  ["own work on the path", (cell) => onPath(cell, ["host", "launch", "computation", "transfer"])],
  ["communication on the path", (cell) => onPath(cell, ["communication"])],
  ["device time", (cell) => cell.device],
];

// The colour scale spans at least 10% of its highest value, so that noise does not look like a difference.
function mapOf(measure) {
  const { ranks, steps } = data.grid;
  const values = ranks.map((_, rank) =>
    steps.map((_, step) => cellAt(rank, step) && measure(cellAt(rank, step)))
  );
  const known = values.flat().filter((value) => value !== null);
  const high = greatest(known, Number);
  return { values, high, low: known.reduce((least, value) => Math.min(least, value), 0.9 * high) };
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
  data.grid.ranks.forEach((group, i) => {
    if (i % roundSpacing(16 / pitch.y) === 0) {
      write(pen, `rank ${group[0]}`, 0, Math.max(6, (i + 0.5) * pitch.y));
    }
  });
  const labels = data.grid.steps.map(([first]) => groupName("step", [first, first]));
  const labelEvery = roundSpacing(Math.max(70, widestText(pen, labels) + 8) / pitch.x);
  labels.forEach((label, i) => {
    if (i % labelEvery === 0) write(pen, label, LEFT + (i + 0.5) * pitch.x, height - 10, "center");
  });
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
    showTooltip(event, title, partLines(at.cell.parts));
  };
  chart.canvas.onclick = (event) => pointed(event) && showStep(pointed(event).steps[0], pointed(event).ranks);
  choose(0);
  const controls = make("div.controls", chooser("Measure", MEASURES.map(([name]) => name), choose), scale);
  const stragglers = tables.get("stragglers");
  const late = stragglers?.rows.length > 0 && tableView(stragglers);
  const explanation =
    "Ranks that wait for each other have equal step times. The straggler has the most work of its own.";
  return section("Ranks", explanation, make("div.stack", make("div.card", controls, chart.canvas), late));
}
