// One bar for each step, divided into the parts of its critical path.

import { share, time } from "page/amounts.js";
import { amountAxis, fill, makeChart, roundSpacing, widestText, write } from "page/canvas.js";
import { data, greatest, readTables, sum } from "page/data.js";
import { chooser, legend, make, swatch } from "page/dom.js";
import { section } from "page/frame.js";
import { tableView } from "page/table.js";
import { hideTooltip, showTooltip } from "page/tooltip.js";

const WIDEST_BAR = 90;
const MOST_ROWS = 6;

export function groupName(noun, [first, last]) {
  if (first === null) return "whole run";
  return first === last ? `${noun} ${first}` : `${noun}s ${first}–${last}`;
}

// Returns the means over the steps in one cell of the grid, or null if the cell is empty. See step_grid.c.
export function cellAt(rank, step) {
  const cell = data.grid.cells[rank * data.grid.steps.length + step];
  return cell && { longest: cell[1], wall: cell[2], device: cell[3], parts: cell.slice(4) };
}

export function partLines(parts) {
  const total = sum(parts, Number);
  return data.grid.parts.map((name, i) =>
    parts[i] > 0 && [[swatch(name), name], `${time(parts[i])} · ${share(parts[i] / total)}`]
  );
}

function barsOf(ranks) {
  return data.grid.steps.map((group, step) => {
    const cells = ranks.map((rank) => cellAt(rank, step)).filter(Boolean);
    const parts = data.grid.parts.map((_, i) => sum(cells, (cell) => cell.parts[i]) / (cells.length || 1));
    return { group, parts, total: sum(parts, Number) };
  });
}

function eachPart(bar, draw) {
  let before = 0;
  bar.parts.forEach((part, i) => draw(data.grid.parts[i], before, before += part));
}

// paintColumns() and paintRows() return a function that gives the index of the bar at (x, y).
function paintColumns(pen, width, height, bars) {
  const area = { left: 64, right: width, top: 10, bottom: height - 24 };
  const most = greatest(bars, (bar) => bar.total);
  const yOf = amountAxis(pen, area, most, roundSpacing(most / 5), time);
  const pitch = Math.min(WIDEST_BAR, (area.right - area.left) / bars.length);
  const gap = pitch > 4 ? pitch / 5 : 0;
  const labelEvery = roundSpacing(Math.max(44, widestText(pen, bars.map((bar) => bar.group[0])) + 8) / pitch);
  bars.forEach((bar, i) => {
    const x = area.left + i * pitch;
    eachPart(
      bar,
      (part, from, to) => fill(pen, part, x + gap / 2, yOf(to), pitch - gap, yOf(from) - yOf(to)),
    );
    if (i % labelEvery === 0) write(pen, bar.group[0], x + pitch / 2, height - 10, "center");
  });
  return (x) => Math.floor((x - area.left) / pitch);
}

function paintRows(pen, width, height, bars) {
  const left = Math.max(72, widestText(pen, bars.map((bar) => groupName("step", bar.group))) + 8);
  const pitch = height / bars.length;
  const scale = (width - left - 72) / (greatest(bars, (bar) => bar.total) || 1);
  bars.forEach((bar, i) => {
    const middle = (i + 0.5) * pitch;
    write(pen, groupName("step", bar.group), 0, middle);
    eachPart(bar, (part, from, to) => {
      const [x, length] = [left + from * scale, (to - from) * scale];
      fill(pen, part, x, middle - 13, length, 26);
      if (length > 48) write(pen, share((to - from) / bar.total), x + length / 2, middle, "center", "ink");
    });
    write(pen, time(bar.total), left + bar.total * scale + 8, middle, "left", "text");
  });
  return (_x, y) => Math.floor(y / pitch);
}

function pathLeaders() {
  const [table] = readTables(data.pathLeaders).values();
  const writers = { part: (row) => make("span.part", swatch(row.part), row.part) };
  return table.rows.length > 0 &&
    make(
      "div.card.sheet",
      make("h3", "Most time on the critical path, over all steps"),
      tableView(table, { plain: true, writers }),
    );
}

export function stepsSection(showStep) {
  const { grid } = data;
  if (!grid?.cells.some((cell) => cell?.slice(4).some(Boolean))) return null;
  const everyRank = grid.ranks.map((_, rank) => rank);
  let [ranks, bars, indexAt] = [everyRank, barsOf(everyRank), () => -1];
  const inRows = bars.length <= MOST_ROWS;
  const chart = makeChart("The critical path of each step", inRows ? 38 * bars.length : 260, (...surface) => {
    indexAt = (inRows ? paintRows : paintColumns)(...surface, bars);
  });
  const barAt = (event) => bars[indexAt(event.offsetX, event.offsetY)];
  chart.canvas.onpointermove = (event) => {
    const bar = barAt(event);
    if (bar) showTooltip(event, `${groupName("step", bar.group)}: ${time(bar.total)}`, partLines(bar.parts));
    else hideTooltip();
  };
  chart.canvas.onclick = (event) => {
    if (barAt(event)) showStep(barAt(event).group[0], ranks.length === 1 ? grid.ranks[ranks[0]] : null);
  };
  const names = ["mean of all ranks", ...grid.ranks.map((group) => groupName("rank", group))];
  const choice = everyRank.length > 1 && chooser("Ranks", names, (index) => {
    ranks = index ? [index - 1] : everyRank;
    bars = barsOf(ranks);
    chart.repaint();
  });
  const used = grid.parts.filter((_, i) => bars.some((bar) => bar.parts[i] > 0));
  const controls = make("div.controls", choice, legend(used.map((part) => [part, part])));
  const explanation =
    "What each step waited for, along its critical path. Click a step to see it in the timeline.";
  const card = make("div.card", controls, chart.canvas);
  return section("Steps", explanation, make(inRows ? "div.stack" : "div.pair", card, pathLeaders()));
}
