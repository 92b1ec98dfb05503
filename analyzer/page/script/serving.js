// The latency of a serving engine's steps by kind: over time, and against the size of the batch.

import { count, instant, time } from "page/amounts.js";
import { colour, eachTick, fill, logarithmicAxis, makeChart, write } from "page/canvas.js";
import { data, greatest, rowsOf, tables } from "page/data.js";
import { legend, make, swatch } from "page/dom.js";
import { section } from "page/frame.js";
import { tableView } from "page/table.js";
import { hideTooltip, showTooltip } from "page/tooltip.js";

const HEIGHT = 300;
const REACH = 8; // how many pixels the pointer may be from a point

// See serving_points.c.
function readPoint([kind, start, latency, rank, step, requests, tokens]) {
  return { kind, start, latency, rank, step, requests, tokens, size: kind === "decode" ? requests : tokens };
}

// A prefill can take a hundred times as long as a decode, so the axis is logarithmic.
function latencyAxis(pen, area, points) {
  const y = logarithmicAxis(points.map((point) => point.latency), area.bottom, area.top, [1, 2, 5]);
  for (const latency of y.ticks) {
    fill(pen, "line", area.left, Math.round(y.at(latency)), area.right - area.left, 1);
    write(pen, time(latency).replace(/\.0+ /, " "), area.left - 8, y.at(latency), "right");
  }
  return y;
}

function timeAxis(pen, area, points) {
  const length = greatest(points, (point) => point.start) || 1;
  const at = (ns) => area.left + 6 + (area.right - area.left - 12) * ns / length;
  eachTick(0, length, area.right - area.left, (ns, spacing) => {
    write(pen, instant(ns, length, spacing), at(ns), area.bottom + 12, "center");
  });
  write(pen, "time since the first step", (area.left + area.right) / 2, area.bottom + 28, "center");
  return (point) => at(point.start);
}

function sizeAxis(pen, area, points) {
  const x = logarithmicAxis(points.map((point) => point.size), area.left, area.right, [1, 2, 5]);
  for (const size of x.ticks.filter((tick) => tick >= 1)) {
    fill(pen, "line", Math.round(x.at(size)), area.top, 1, area.bottom - area.top);
    write(pen, count(size), x.at(size), area.bottom + 12, "center");
  }
  write(
    pen,
    "requests for decode, tokens for the others",
    (area.left + area.right) / 2,
    area.bottom + 28,
    "center",
  );
  return (point) => x.at(point.size);
}

// Returns each point with its place.
function paint(pen, width, height, points, axis) {
  const area = { left: 64, right: width - 20, top: 10, bottom: height - 36 };
  const y = latencyAxis(pen, area, points);
  const xOf = axis(pen, area, points);
  const placed = points.map((point) => ({ point, x: xOf(point), y: y.at(point.latency) }));
  pen.globalAlpha = 0.75;
  for (const each of placed) {
    pen.beginPath();
    pen.arc(each.x, each.y, points.length > 1000 ? 2 : 3.5, 0, 2 * Math.PI);
    pen.fillStyle = colour(each.point.kind);
    pen.fill();
  }
  return placed;
}

function describe(event, point) {
  showTooltip(event, `step ${point.step}`, [
    [[swatch(point.kind), point.kind], time(point.latency)],
    point.requests !== null && ["requests", count(point.requests)],
    point.tokens !== null && ["tokens", count(point.tokens)],
    rowsOf("run").length > 1 && ["rank", `${point.rank}`],
  ]);
}

function chartCard(title, points, axis, showStep) {
  if (points.length === 0) return null;
  let placed = [];
  const chart = makeChart(title, HEIGHT, (...surface) => placed = paint(...surface, points, axis));
  const pointAt = (event) => {
    const distance = (each) => Math.hypot(each.x - event.offsetX, each.y - event.offsetY);
    return placed.filter((each) => distance(each) <= REACH).sort((a, b) => distance(a) - distance(b))[0]
      ?.point;
  };
  chart.canvas.onpointermove = (event) => {
    const point = pointAt(event);
    if (point) describe(event, point);
    else hideTooltip();
  };
  chart.canvas.onclick = (event) => {
    const point = pointAt(event);
    if (point) showStep(`${point.step}`, [point.rank, point.rank]);
  };
  const kinds = [...new Set(points.map((point) => point.kind))];
  return make("div.card", make("h3", title), legend(kinds.map((kind) => [kind, kind])), chart.canvas);
}

export function servingSection(showStep) {
  const points = data.serving?.points.map(readPoint) ?? [];
  if (points.length === 0) return null;
  const charts = make(
    "div.pair",
    chartCard("Latency over time", points, timeAxis, showStep),
    chartCard("Latency against batch size", points.filter((point) => point.size > 0), sizeAxis, showStep),
  );
  const thinned = points.length < data.serving.steps
    ? ` Of ${count(data.serving.steps)} steps, the fastest and the slowest of each interval are drawn.`
    : "";
  const kinds = rowsOf("serving").length > 0 &&
    make("div.card.sheet", tableView(tables.get("serving"), { plain: true }));
  const explanation = `A point is a step. Click one to see it in the timeline.${thinned}`;
  return section("Serving", explanation, make("div.stack", charts, kinds));
}
