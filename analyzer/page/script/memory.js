// Memory use over time in one place, such as a GPU, and the owners of the memory at the peak.

import { bytes, instant, time } from "page/amounts.js";
import { amountAxis, colour, eachTick, fill, makeChart, write } from "page/canvas.js";
import { data, greatest, readTables } from "page/data.js";
import { chooser, legend, make, swatch } from "page/dom.js";
import { section } from "page/frame.js";
import { tableView } from "page/table.js";
import { showTooltip } from "page/tooltip.js";

const LEFT = 72;
const [TIME, ALLOCATED, RESERVED] = [0, 1, 2];

// Python can take longer to start than the steps do, so the chart begins with the first allocation.
const startOf = (curve) => Math.min(curve.points[0]?.[TIME] ?? 0, curve.length);

function paintPool(pen, curve, pool, xOf, yOf) {
  const points = curve.points.filter((point) => point[pool] !== null);
  if (points.length === 0) return;
  pen.beginPath();
  pen.moveTo(xOf(points[0][TIME]), yOf(points[0][pool]));
  points.forEach((point, i) => {
    pen.lineTo(xOf(point[TIME]), yOf(point[pool]));
    pen.lineTo(xOf(points[i + 1]?.[TIME] ?? curve.length), yOf(point[pool]));
  });
  pen.strokeStyle = pen.fillStyle = colour(pool === ALLOCATED ? "allocated" : "reserved");
  pen.lineWidth = 1.5;
  pen.stroke();
  pen.lineTo(xOf(curve.length), yOf(0));
  pen.lineTo(xOf(points[0][TIME]), yOf(0));
  pen.globalAlpha = pool === ALLOCATED ? 0.3 : 0.08;
  pen.fill();
  pen.globalAlpha = 1;
}

function paint(pen, width, height, curve) {
  const area = { left: LEFT, right: width, top: 22, bottom: height - 24 };
  const most = greatest(curve.points, (point) => Math.max(point[ALLOCATED], point[RESERVED]));
  const yOf = amountAxis(pen, area, most, 2 ** Math.ceil(Math.log2(Math.max(1, most / 5))), bytes);
  const start = startOf(curve);
  const xOf = (ns) => LEFT + (width - LEFT) * (ns - start) / (curve.length - start || 1);
  eachTick(start, Math.max(curve.length, start + 1), width - LEFT, (ns, spacing) => {
    if (xOf(ns) < width - 24) write(pen, instant(ns, curve.length, spacing), xOf(ns), height - 10, "center");
  });
  paintPool(pen, curve, RESERVED, xOf, yOf);
  paintPool(pen, curve, ALLOCATED, xOf, yOf);
  const x = xOf(curve.peak[TIME]);
  const fitsRight = x < width - 120;
  fill(pen, "text", Math.min(x, width - 1), 2, 1, area.bottom - 2);
  const words = `peak ${bytes(curve.peak[ALLOCATED] ?? curve.peak[RESERVED])}`;
  write(pen, words, x + (fitsRight ? 6 : -6), 8, fitsRight ? "left" : "right", "text");
}

function ownersOf(curve) {
  const [owners] = readTables(curve.tables).values();
  const writers = { owner: (row) => row.owner ?? "(no operator or range)" };
  if (owners.rows.length === 0) {
    return make("p.remark", "The allocations that were alive at the peak are not in the trace.");
  }
  return tableView(owners, { plain: true, writers });
}

export function memorySection() {
  const weight = (curve) => (curve.onGpu ? 2 ** 60 : 0) + (curve.peak[ALLOCATED] ?? 0);
  const curves = data.drawings.flatMap(({ rank, memory }) =>
    memory.toSorted((a, b) => weight(b) - weight(a)).map((curve) => ({ ...curve, rank }))
  );
  if (curves.length === 0) return null;
  let curve;
  const chart = makeChart("Memory over time", 280, (...surface) => paint(...surface, curve));
  const [owners, remark] = [make("div"), make("p.remark")];
  const choose = (index) => {
    curve = curves[index];
    owners.replaceChildren(ownersOf(curve));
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
    showTooltip(event, `at ${time(ns)}`, [line(ALLOCATED, "allocated"), line(RESERVED, "reserved")]);
  };
  choose(0);
  const names = curves.map((each) =>
    data.drawings.length > 1 ? `rank ${each.rank}, ${each.place}` : each.place
  );
  const pools = legend([["allocated", "allocated"], ["reserved", "reserved"]]);
  const drawing = make(
    "div.card",
    make("div.controls", chooser("Place", names, choose), pools),
    chart.canvas,
    remark,
  );
  const ownersCard = make("div.card.sheet", make("h3", "Alive at the peak"), owners);
  return section("Memory", "", make("div.pair", drawing, ownersCard));
}
