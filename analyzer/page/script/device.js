// What the GPU's time goes to: a bar of the kernels' categories, and the roofline of the operators.

import { byteRate, cellText, count, flopRate, share, time } from "page/amounts.js";
import { colour, fill, logarithmicAxis, makeChart, write } from "page/canvas.js";
import { greatest, rowsOf, sum, tables } from "page/data.js";
import { legend, make, swatch } from "page/dom.js";
import { section } from "page/frame.js";
import { shortName } from "page/names.js";
import { hideTooltip, showTooltip } from "page/tooltip.js";

const LEFT = 84;
const MOST_POINTS = 300;
const colourOf = (category) => `category-${category}`;

// --by gives a category several rows.
function categoryTimes() {
  const times = new Map();
  for (const row of rowsOf("categories")) {
    if (row.total_ns > 0) times.set(row.category, (times.get(row.category) ?? 0) + row.total_ns);
  }
  return [...times].sort((a, b) => b[1] - a[1]);
}

function categoryBar(times) {
  const total = sum(times, ([, ns]) => ns);
  const part = ([category, ns]) =>
    make("div", {
      style: { flexGrow: ns / total, background: `var(--${colourOf(category)})` },
      onpointermove: (event) =>
        showTooltip(event, category, [["time", time(ns)], ["of kernel time", share(ns / total)]]),
      onpointerleave: hideTooltip,
    }, ns / total >= 0.1 ? category : "");
  const names = times.map(([category, ns]) => [colourOf(category), `${category} ${share(ns / total)}`]);
  return make(
    "div.card",
    make("h3", "Kernel time by category"),
    make("div.categories", times.map(part)),
    legend(names),
  );
}

// A roof is drawn only if all GPUs have the same peaks. Products in fp32 have lower roofs, which are drawn if there are any.
function roofsOf(points) {
  const [device, ...others] = rowsOf("devices");
  const differs = (other) =>
    other.peak_flops_per_s !== device.peak_flops_per_s || other.peak_bytes_per_s !== device.peak_bytes_per_s;
  if (!device?.peak_bytes_per_s || others.some(differs)) return [];
  const has = (dtype) => points.some((point) => point.row.dtype === dtype && point.row.bound === "compute");
  return [
    has("fp8") && ["fp8", device.peak_fp8_flops_per_s],
    ["16-bit", device.peak_flops_per_s],
    has("fp32") && ["TF32", device.peak_tf32_flops_per_s],
    has("fp32") && ["fp32", device.peak_fp32_flops_per_s],
    has("fp64") && ["fp64", device.peak_fp64_flops_per_s],
  ].filter((roof) => roof?.[1] > 0).map(([name, rate]) => ({
    name,
    rate,
    bandwidth: device.peak_bytes_per_s,
  }));
}

function paintAxes(pen, area, x, y) {
  for (const rate of y.ticks) {
    fill(pen, "line", area.left, Math.round(y.at(rate)), area.right - area.left, 1);
    write(pen, flopRate(rate).replace(/\.0+ /, " "), area.left - 8, y.at(rate), "right");
  }
  for (const intensity of x.ticks) {
    fill(pen, "line", Math.round(x.at(intensity)), area.top, 1, area.bottom - area.top);
    write(
      pen,
      intensity < 1 ? `${+intensity.toPrecision(1)}` : count(intensity),
      x.at(intensity),
      area.bottom + 12,
      "center",
    );
  }
  write(pen, "FLOPs per byte", (area.left + area.right) / 2, area.bottom + 28, "center");
}

function paintRoof(pen, area, x, y, roof) {
  const start = Math.max(x.ticks[0], y.ticks[0] / roof.bandwidth);
  pen.beginPath();
  pen.moveTo(x.at(start), y.at(start * roof.bandwidth));
  pen.lineTo(x.at(roof.rate / roof.bandwidth), y.at(roof.rate));
  pen.lineTo(area.right, y.at(roof.rate));
  pen.strokeStyle = colour("muted");
  pen.lineWidth = 1.5;
  pen.stroke();
  write(pen, `${roof.name}: ${flopRate(roof.rate)}`, area.right - 4, y.at(roof.rate) - 8, "right", "text");
}

// A point's area is its time. The largest are painted first, so that they hide no others.
function paint(pen, width, height, points, roofs) {
  const area = { left: LEFT, right: width - 16, top: 16, bottom: height - 36 };
  const x = logarithmicAxis(
    [...points.map((point) => point.intensity), ...roofs.map((roof) => 2 * roof.rate / roof.bandwidth)],
    area.left,
    area.right,
  );
  const y = logarithmicAxis([...points, ...roofs].map((each) => each.rate), area.bottom, area.top);
  paintAxes(pen, area, x, y);
  roofs.forEach((roof) => paintRoof(pen, area, x, y, roof));
  const longest = greatest(points, (point) => point.row.device_ns);
  for (const point of points) {
    [point.x, point.y] = [x.at(point.intensity), y.at(point.rate)];
    point.radius = Math.max(3, 16 * Math.sqrt(point.row.device_ns / longest));
    pen.beginPath();
    pen.arc(point.x, point.y, point.radius, 0, 2 * Math.PI);
    pen.fillStyle = colour(colourOf(point.row.category));
    pen.strokeStyle = colour("card");
    pen.fill();
    pen.stroke();
  }
}

function describe(event, { row }) {
  const columns = tables.get("roofline").columns;
  const line = (name, label) =>
    row[name] !== null && [label, cellText(columns.find((each) => each.name === name), row)];
  showTooltip(event, shortName(row.name), [
    [[swatch(colourOf(row.category)), row.category], `${row.dtype} ${row.sizes}`],
    line("device_ns", "time"),
    line("floor_ns", "floor"),
    line("efficiency", "efficiency"),
    line("bound", "bound by"),
    line("flops_per_s", "rate"),
    line("bytes_per_s", "bandwidth"),
    line("note", "note"),
  ]);
}

// Operators with under half a percent of the time would only stretch the axes.
function pointsOf(rows) {
  const least = sum(rows, (row) => row.device_ns) / 200;
  return rows.filter((row) => row.flops > 0 && row.bytes > 0 && row.device_ns > least)
    .sort((a, b) => b.device_ns - a.device_ns).slice(0, MOST_POINTS)
    .map((row) => ({ row, intensity: row.flops / row.bytes, rate: row.flops_per_s }));
}

function rooflineChart() {
  const points = pointsOf(rowsOf("roofline"));
  if (points.length === 0) return null;
  const roofs = roofsOf(points);
  const chart = makeChart("Roofline", 340, (...surface) => paint(...surface, points, roofs));
  chart.canvas.onpointermove = (event) => {
    const isUnder = (point) =>
      Math.hypot(point.x - event.offsetX, point.y - event.offsetY) <= point.radius + 2;
    const point = points.findLast(isUnder);
    if (point) describe(event, point);
    else hideTooltip();
  };
  const roof = roofs.length > 0
    ? `The slope is the memory's ${
      byteRate(roofs[0].bandwidth)
    }, and the gap below the roof is what a better kernel could gain.`
    : "There is no roof, because the GPUs' peaks are not known or differ.";
  const remark =
    `A point is an operator at one shape, and its area is its time. ${roof} Copies do no arithmetic, so they are only in the table.`;
  return make("div.card", make("h3", "Roofline"), chart.canvas, make("p.remark", remark));
}

export function deviceSection() {
  const times = categoryTimes();
  if (times.every(([category]) => category === "other")) return null;
  return section("Kernels", "", make("div.stack", categoryBar(times), rooflineChart()));
}
