// A chart of stacked bars, one for each step or group of steps.
//
// A bar is { group, parts }: its first and last step, and a time for each kind of part. A kind is
// { name, colour, isHatched }.

import { share, time } from "page/amounts.js";
import { amountAxis, fill, hatch, makeChart, roundSpacing, widestText, write } from "page/canvas.js";
import { greatest, sum } from "page/data.js";
import { swatch } from "page/dom.js";
import { hideTooltip, showTooltip } from "page/tooltip.js";

const WIDEST_BAR = 90;
const MOST_ROWS = 6;

export function groupName(noun, [first, last]) {
  if (first === null) return "whole run";
  return first === last ? `${noun} ${first}` : `${noun}s ${first}–${last}`;
}

export function partLines(kinds, parts) {
  const total = sum(parts, Number);
  return kinds.map(({ name, colour, isHatched }, i) =>
    parts[i] > 0 && [[swatch(colour, isHatched), name], `${time(parts[i])} · ${share(parts[i] / total)}`]
  );
}

function totalOf(bar) {
  return sum(bar.parts, Number);
}

function eachPart(kinds, bar, draw) {
  let before = 0;
  bar.parts.forEach((part, i) => draw(kinds[i], before, before += part));
}

function paintPart(pen, kind, ...box) {
  (kind.isHatched ? hatch : fill)(pen, kind.colour, ...box);
}

// paintColumns() and paintRows() return a function that gives the index of the bar at (x, y).
function paintColumns(pen, width, height, { kinds, bars }) {
  const area = { left: 64, right: width, top: 10, bottom: height - 24 };
  const most = greatest(bars, totalOf);
  const yOf = amountAxis(pen, area, most, roundSpacing(most / 5), time);
  const pitch = Math.min(WIDEST_BAR, (area.right - area.left) / bars.length);
  const gap = pitch > 4 ? pitch / 5 : 0;
  const labelEvery = roundSpacing(Math.max(44, widestText(pen, bars.map((bar) => bar.group[0])) + 8) / pitch);
  bars.forEach((bar, i) => {
    const x = area.left + i * pitch;
    eachPart(
      kinds,
      bar,
      (kind, from, to) => paintPart(pen, kind, x + gap / 2, yOf(to), pitch - gap, yOf(from) - yOf(to)),
    );
    if (i % labelEvery === 0) write(pen, bar.group[0], x + pitch / 2, height - 10, "center");
  });
  return (x) => Math.floor((x - area.left) / pitch);
}

function paintRows(pen, width, height, { kinds, bars }) {
  const left = Math.max(72, widestText(pen, bars.map((bar) => groupName("step", bar.group))) + 8);
  const pitch = height / bars.length;
  const scale = (width - left - 72) / (greatest(bars, totalOf) || 1);
  bars.forEach((bar, i) => {
    const [middle, total] = [(i + 0.5) * pitch, totalOf(bar)];
    write(pen, groupName("step", bar.group), 0, middle);
    eachPart(kinds, bar, (kind, from, to) => {
      const [x, length] = [left + from * scale, (to - from) * scale];
      paintPart(pen, kind, x, middle - 13, length, 26);
      if (length <= 48) return;
      if (kind.isHatched) fill(pen, "card", x + length / 2 - 21, middle - 8, 42, 16);
      write(
        pen,
        share((to - from) / total),
        x + length / 2,
        middle,
        "center",
        kind.isHatched ? "text" : "ink",
      );
    });
    write(pen, time(total), left + total * scale + 8, middle, "left", "text");
  });
  return (_x, y) => Math.floor(y / pitch);
}

// Returns the canvas, and a function that shows { kinds, bars } in it.
export function barChart(label, onClick) {
  let [shown, indexAt] = [{ kinds: [], bars: [] }, () => -1];
  const inRows = () => shown.bars.length <= MOST_ROWS;
  const chart = makeChart(label, 0, (...surface) => {
    indexAt = (inRows() ? paintRows : paintColumns)(...surface, shown);
  });
  const barAt = (event) => shown.bars[indexAt(event.offsetX, event.offsetY)];
  chart.canvas.onpointermove = (event) => {
    const bar = barAt(event);
    if (!bar) return hideTooltip();
    showTooltip(
      event,
      `${groupName("step", bar.group)}: ${time(totalOf(bar))}`,
      partLines(shown.kinds, bar.parts),
    );
  };
  chart.canvas.onclick = (event) => barAt(event) && onClick(barAt(event));
  const show = (stacks) => {
    shown = stacks;
    chart.canvas.style.height = `${inRows() ? 38 * shown.bars.length : 260}px`;
    chart.repaint();
  };
  return [chart.canvas, show];
}
