// Memory use over time in one place, such as a GPU, stacked by kind, and the owners of the memory at the peak.

import { bytes, instant, time } from "page/amounts.js";
import { amountAxis, colour, eachTick, fill, makeChart, write } from "page/canvas.js";
import { data, greatest, readTables, sum } from "page/data.js";
import { chooser, legend, make, swatch } from "page/dom.js";
import { section } from "page/frame.js";
import { tableView } from "page/table.js";
import { showTooltip } from "page/tooltip.js";

const LEFT = 72;
const [TIME, ALLOCATED, RESERVED, FIRST_KIND] = [0, 1, 2, 3];
const KINDS = ["parameters", "gradients", "optimizer", "activations", "other", "unknown"];

// Python can take longer to start than the steps do, so the chart begins with the first allocation.
const startOf = (curve) => Math.min(curve.points[0]?.[TIME] ?? 0, curve.length);

function heldBy(point, kind) {
  if (kind === "unknown") return Math.max(0, point[ALLOCATED] - sum(point.slice(FIRST_KIND), (held) => held));
  return point[FIRST_KIND + KINDS.indexOf(kind)] ?? 0;
}

// If nothing tells the kinds apart, as in a C++ program, all memory is "other".
function kindsOf(curve) {
  const kinds = KINDS.filter((kind) => curve.points.some((point) => heldBy(point, kind) > 0));
  return kinds.some((kind) => kind !== "other" && kind !== "unknown") ? kinds : [];
}

// `amountOf` returns null for a point without that amount. Areas that are drawn later cover earlier ones.
function paintArea(pen, curve, { xOf, yOf }, amountOf, name, opacity) {
  const points = curve.points.filter((point) => amountOf(point) !== null);
  if (points.length === 0) return;
  pen.beginPath();
  points.forEach((point, i) => {
    pen.lineTo(xOf(point[TIME]), yOf(amountOf(point)));
    pen.lineTo(xOf(points[i + 1]?.[TIME] ?? curve.length), yOf(amountOf(point)));
  });
  pen.strokeStyle = pen.fillStyle = colour(name);
  pen.lineWidth = 1.5;
  if (opacity < 1) pen.stroke();
  pen.lineTo(xOf(curve.length), yOf(0));
  pen.lineTo(xOf(points[0][TIME]), yOf(0));
  pen.globalAlpha = opacity;
  pen.fill();
  pen.globalAlpha = 1;
}

function paintAreas(pen, curve, scales) {
  paintArea(pen, curve, scales, (point) => point[RESERVED], "reserved", 0.08);
  if (curve.kinds.length === 0) paintArea(pen, curve, scales, (point) => point[ALLOCATED], "allocated", 0.3);
  for (let count = curve.kinds.length; count > 0; count--) {
    const stacked = curve.kinds.slice(0, count);
    const height = (point) => sum(stacked, (kind) => heldBy(point, kind));
    paintArea(pen, curve, scales, height, `memory-${stacked.at(-1)}`, 1);
  }
}

function paintMark(pen, area, x, y, words, name) {
  const fitsRight = x < area.right - 200;
  fill(pen, name, Math.min(x, area.right - 1), y - 6, 1, area.bottom - y + 6);
  write(pen, words, x + (fitsRight ? 6 : -6), y, fitsRight ? "left" : "right", name);
}

function paint(pen, width, height, curve) {
  const area = { left: LEFT, right: width, top: curve.failure ? 38 : 22, bottom: height - 24 };
  const most = greatest(curve.points, (point) => Math.max(point[ALLOCATED], point[RESERVED]));
  const yOf = amountAxis(pen, area, most, 2 ** Math.ceil(Math.log2(Math.max(1, most / 5))), bytes);
  const start = startOf(curve);
  const xOf = (ns) => LEFT + (width - LEFT) * (ns - start) / (curve.length - start || 1);
  eachTick(start, Math.max(curve.length, start + 1), width - LEFT, (ns, spacing) => {
    if (xOf(ns) < width - 24) write(pen, instant(ns, curve.length, spacing), xOf(ns), height - 10, "center");
  });
  paintAreas(pen, curve, { xOf, yOf });
  const peak = `peak ${bytes(curve.peak[ALLOCATED] ?? curve.peak[RESERVED])}`;
  paintMark(pen, area, xOf(curve.peak[TIME]), area.top - 14, peak, "text");
  if (!curve.failure) return;
  paintMark(pen, area, xOf(curve.failure.time), 8, `no room for ${bytes(curve.failure.bytes)}`, "bad");
}

function ownersOf(curve) {
  const [owners] = readTables(curve.tables).values();
  const writers = { owner: (row) => row.owner ?? "(no operator or range)" };
  if (owners.rows.length === 0) {
    return make("p.remark", "The allocations that were alive at the peak are not in the trace.");
  }
  // A long path must not push the sizes out of view.
  return tableView({ ...owners, columns: [owners.columns.at(-1), ...owners.columns.slice(0, -1)] }, {
    plain: true,
    writers,
  });
}

export function memorySection() {
  const weight = (curve) => (curve.onGpu ? 2 ** 50 : 0) + (curve.peak[ALLOCATED] ?? 0);
  const curves = data.drawings.flatMap(({ rank, memory }) =>
    memory.toSorted((a, b) => weight(b) - weight(a)).map((curve) => ({
      ...curve,
      rank,
      kinds: kindsOf(curve),
    }))
  );
  if (curves.length === 0) return null;
  let curve;
  const chart = makeChart("Memory over time", 280, (...surface) => paint(...surface, curve));
  const [owners, colours, remark] = [make("div"), make("div"), make("p.remark")];
  const choose = (index) => {
    curve = curves[index];
    owners.replaceChildren(ownersOf(curve));
    const kinds = curve.kinds.map((kind) => [`memory-${kind}`, kind]);
    colours.replaceChildren(
      legend([...(kinds.length ? kinds : [["allocated", "allocated"]]), ["reserved", "reserved"]]),
    );
    remark.textContent = curve.isDownsampled
      ? "Downsampled for drawing: each interval keeps its highest and lowest point."
      : "";
    chart.repaint();
  };
  chart.canvas.onpointermove = (event) => {
    const share = Math.max(0, (event.offsetX - LEFT) / (chart.canvas.clientWidth - LEFT));
    const ns = startOf(curve) + share * (curve.length - startOf(curve));
    const point = curve.points.findLast((each) => each[TIME] <= ns) ?? [ns, null, null];
    const line = (pool, name) => point[pool] !== null && [[swatch(name), name], bytes(point[pool])];
    const kinds = curve.kinds.map((kind) => [[swatch(`memory-${kind}`), kind], bytes(heldBy(point, kind))]);
    showTooltip(event, `at ${time(ns)}`, [
      ...kinds,
      line(ALLOCATED, "allocated"),
      line(RESERVED, "reserved"),
    ]);
  };
  const names = curves.map((each) =>
    data.drawings.length > 1 ? `rank ${each.rank}, ${each.place}` : each.place
  );
  const places = chooser("Place", names, choose);
  places.selectedIndex = Math.max(0, curves.findIndex((each) => each.failure));
  choose(places.selectedIndex);
  const drawing = make(
    "div.card",
    make("div.controls", places, colours),
    chart.canvas,
    remark,
  );
  const ownersCard = make("div.card.sheet", make("h3", "Alive at the peak"), owners);
  return section("Memory", "", make("div.pair", drawing, ownersCard));
}
