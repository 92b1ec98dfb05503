// A canvas that stays sharp, and is painted again when its size or the theme changes.

import { make } from "page/dom.js";
import { hideTooltip } from "page/tooltip.js";

const charts = new Set();
const colours = new Map();
const stripes = new Map();

export function colour(name) {
  if (!colours.has(name)) {
    // A canvas cannot use var() or light-dark(), so a temporary element resolves them.
    const probe = document.body.appendChild(
      make("span", { style: { color: `var(--${name}, var(--internal))` } }),
    );
    colours.set(name, getComputedStyle(probe).color);
    probe.remove();
  }
  return colours.get(name);
}

export function themeChanged() {
  colours.clear();
  stripes.clear();
  charts.forEach((chart) => chart.repaint());
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", themeChanged);

// paint(pen, width, height) draws the chart. `pen` is a 2D context that is scaled to CSS pixels.
export function makeChart(label, height, paint) {
  const canvas = make("canvas", { role: "img", ariaLabel: label, style: { height: `${height}px` } });
  let frame = 0;
  const paintNow = () => {
    frame = 0;
    const { clientWidth, clientHeight } = canvas;
    canvas.width = clientWidth * devicePixelRatio;
    canvas.height = clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
    pen.textBaseline = "middle";
    if (clientWidth > 0) paint(pen, clientWidth, clientHeight);
  };
  const chart = { canvas, repaint: () => frame ||= requestAnimationFrame(paintNow) };
  new ResizeObserver(chart.repaint).observe(canvas);
  canvas.addEventListener("pointerleave", hideTooltip);
  charts.add(chart);
  return chart;
}

export function fill(pen, name, x, y, width, height) {
  pen.fillStyle = colour(name);
  pen.fillRect(x, y, width, height);
}

function stripesOf(pen, name) {
  const tile = make("canvas", { width: 6, height: 6 }).getContext("2d");
  tile.globalAlpha = 0.25;
  fill(tile, name, 0, 0, 6, 6);
  tile.globalAlpha = 1;
  tile.strokeStyle = colour(name);
  tile.lineWidth = 2;
  for (const at of [-6, 0, 6]) {
    tile.moveTo(at - 1, 7);
    tile.lineTo(at + 7, -1);
  }
  tile.stroke();
  return pen.createPattern(tile.canvas, "repeat");
}

export function hatch(pen, name, x, y, width, height) {
  if (!stripes.has(name)) stripes.set(name, stripesOf(pen, name));
  pen.fillStyle = stripes.get(name);
  pen.fillRect(x, y, width, height);
}

export function write(pen, text, x, y, align = "left", name = "muted") {
  pen.fillStyle = colour(name);
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

export function widestText(pen, texts) {
  return texts.reduce((most, text) => Math.max(most, pen.measureText(text).width), 0);
}

// Returns the first of 1, 2, 5, 10, 20... that is at least `least`.
export function roundSpacing(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

// Draws grid lines at multiples of `spacing` up to `most`. Returns a function that gives the y of an amount.
export function amountAxis(pen, area, most, spacing, textOf) {
  const top = Math.max(1, Math.ceil(most / spacing)) * spacing;
  const yOf = (amount) => area.bottom - (amount / top) * (area.bottom - area.top);
  for (let amount = 0; amount <= top; amount += spacing) {
    fill(pen, "line", area.left, Math.round(yOf(amount)), area.right - area.left, 1);
    write(pen, textOf(amount), area.left - 8, yOf(amount), "right");
  }
  return yOf;
}

// An axis that holds all the values, and maps them to the pixels from `first` to `last`. Its ticks are powers
// of ten times the `factors`, or the powers alone where those would be too many.
export function logarithmicAxis(values, first, last, factors = [1]) {
  const [least, most] = [Math.min(...values) / 1.2, Math.max(...values) * 1.2];
  const exponent = Math.floor(Math.log10(least));
  const powers = Array.from(
    { length: Math.ceil(Math.log10(most)) - exponent + 1 },
    (_, i) => 10 ** (exponent + i),
  );
  const all = powers.flatMap((power) =>
    (most / least > 1000 ? [1] : factors).map((factor) => factor * power)
  );
  const ticks = all.filter((_, i) => !(all[i + 1] <= least || all[i - 1] >= most));
  const length = Math.log(ticks.at(-1) / ticks[0]);
  return { ticks, at: (value) => first + (last - first) * Math.log(value / ticks[0]) / length };
}

// Calls mark(time, spacing) for each tick of a time axis from `start` to `end`.
export function eachTick(start, end, width, mark) {
  const spacing = roundSpacing((end - start) / Math.max(1, width / 100));
  for (let tick = Math.ceil(start / spacing); tick * spacing <= end; tick++) mark(tick * spacing, spacing);
}
