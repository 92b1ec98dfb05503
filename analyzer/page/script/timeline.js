// The timeline of one rank at a time, with its controls.

import { count, counted, time } from "page/amounts.js";
import { makeChart } from "page/canvas.js";
import { firstDrawing } from "page/culprit.js";
import { data, rowsOf } from "page/data.js";
import { button, chooser, legend, make, searchBox } from "page/dom.js";
import { section } from "page/frame.js";
import { followGestures } from "page/gestures.js";
import { inWords } from "page/names.js";
import { GUTTER, launchesInView, paintTimeline, RULER } from "page/painting.js";
import { hideTooltip, showTooltip } from "page/tooltip.js";
import { decodeTimeline, firstFrom, layOut, ROW_HEIGHT } from "page/tracks.js";

const TALLEST = 620;
const SHORTEST_NS = 100;
const SAME_COLOUR = { computation: "kernel", launch: "runtime", memcpy: "transfer", memset: "transfer" };
const HELP =
  "Drag to move. Zoom with Ctrl and the wheel, or W and S, or double-click an event. Launch arrows " +
  "appear when few kernels are in view. Click a thread's name for its Python frames and modules.";

function omissions(timeline, rankCount) {
  const exception = timeline.detailedStep === null ? "" : `, except in step ${timeline.detailedStep}`;
  return [
    timeline.resolution > 0 &&
    `Downsampled for drawing: neighbouring events within ${time(timeline.resolution)} are drawn as one` +
      `${exception}. The tables count all ${counted(timeline.events, "event")}. ` +
      "Use --steps to draw fewer steps in full.",
    timeline.eventsLeftOut > 0 &&
    `${
      count(timeline.eventsLeftOut)
    } of the events, in the least busy tracks or deepest rows, are not drawn.`,
    rankCount < rowsOf("run").length &&
    `${rankCount} of ${
      counted(rowsOf("run").length, "rank")
    } are drawn, chosen by how late or slow they are.`,
  ].filter(Boolean).join(" ");
}

function describe(event, slice) {
  const { short, type, note } = slice.label;
  const span = [["start", time(slice.start)], ["length", time(slice.end - slice.start)]];
  if (slice.events > 1) {
    return showTooltip(event, counted(slice.events, "event"), [["longest", short], ...span, [
      "busy",
      time(slice.busy),
    ]]);
  }
  const delay = slice.launchRow >= 0 && ["after its launch", time(slice.start - slice.launch)];
  showTooltip(event, short, [["type", inWords(type)], ...span, delay, note && ["", note]]);
}

// A part of the critical path has the colour of the events that it stands for, so they share an entry.
function legendOf(labels) {
  const names = new Map();
  for (const type of [...new Set(labels.map((label) => label.type))].sort()) {
    const shared = SAME_COLOUR[type] ?? type;
    names.set(shared, [...names.get(shared) ?? [], inWords(type)]);
  }
  return legend([...names].map(([type, words]) => [type, words.join(", ")]));
}

class Timeline {
  view = { start: 0, end: 1, scroll: 0, search: "", pointed: null, arrows: [] };
  chart = makeChart("Timeline", TALLEST, (...surface) => paintTimeline(...surface, this.timeline, this.view));
  spacer = make("div");
  scroller = make("div.timeline", this.chart.canvas, this.spacer);
  status = make("output");
  remark = make("p.remark");
  types = make("div");

  constructor(drawings) {
    this.drawings = drawings;
    this.ranks = chooser("Rank", drawings.map(({ rank }) => `rank ${rank}`), (index) => this.choose(index));
    this.ranks.hidden = drawings.length < 2;
    const { canvas } = this.chart;
    followGestures(canvas, this);
    canvas.onclick = (event) => this.fold(event);
    canvas.ondblclick = (event) => this.zoomTo(this.sliceAt(event)?.slice);
    canvas.onpointerleave = () => this.change({ pointed: null });
    this.scroller.onscroll = () => this.change({ scroll: this.scroller.scrollTop });
    this.choose(firstDrawing(drawings));
    if (rowsOf("findings")[0]?.kind === "hang") {
      this.zoomTo({ ...this.whole, start: this.stepSlices().at(-1)?.start ?? 0 });
    }
  }

  change(changes) {
    Object.assign(this.view, changes);
    this.chart.repaint();
  }

  choose(index) {
    const step = this.timeline &&
      this.stepSlices().find((slice) => slice.end > (this.view.start + this.view.end) / 2);
    this.ranks.selectedIndex = index;
    this.timeline = this.drawings[index].decoded ??= decodeTimeline(this.drawings[index].timeline);
    const { labels, length, middleStep } = this.timeline;
    const ends = [...this.timeline.rows.values()].flatMap((
      { slices },
    ) => [slices[0].start, slices.at(-1).end]);
    this.whole = { start: Math.min(0, ...ends), end: Math.max(length, SHORTEST_NS, ...ends) };
    this.remark.textContent = omissions(this.timeline, this.drawings.length);
    this.types.replaceChildren(legendOf(labels));
    this.resize();
    this.search(this.view.search);
    this.zoomTo(this.stepNamed(step?.label.name) ?? this.stepNamed(`step ${middleStep}`) ?? this.whole);
  }

  // The label tells a screen reader what is drawn.
  resize() {
    layOut(this.timeline);
    const titles = this.timeline.shownTracks.map((track) => track.title);
    this.chart.canvas.ariaDescription = titles.join("; ");
    const height = this.timeline.height + RULER;
    this.scroller.style.height = this.chart.canvas.style.height = `${Math.min(height, TALLEST)}px`;
    this.spacer.style.height = `${Math.max(0, height - TALLEST)}px`;
    this.chart.repaint();
  }

  search(search) {
    this.timeline.labels.forEach((label) => label.matchesSearch = label.name.toLowerCase().includes(search));
    this.change({ search });
  }

  show(start, length) {
    const most = this.whole.end - this.whole.start;
    length = Math.min(most, Math.max(SHORTEST_NS, length));
    start = Math.min(this.whole.end - length, Math.max(this.whole.start, start));
    this.change({ start, end: start + length, pointed: null });
    this.view.arrows = launchesInView(this.timeline, this.view);
    const arrows = this.view.arrows.length ? `, ${counted(this.view.arrows.length, "launch arrow")}` : "";
    this.status.textContent = `${time(length)} of ${time(most)}${arrows}`;
    hideTooltip();
  }

  zoomTo(span) {
    if (span) this.show(span.start - 0.02 * (span.end - span.start), 1.04 * (span.end - span.start));
  }

  zoom(factor, at) {
    const length = this.view.end - this.view.start;
    const wanted = Math.max(SHORTEST_NS, length * factor);
    this.show(this.view.start + at * (length - wanted), wanted);
  }

  pan(share) {
    const length = this.view.end - this.view.start;
    this.show(this.view.start + share * length, length);
  }

  stepSlices() {
    return this.timeline.tracks.find((track) => track.kind === "steps")?.rows.flatMap((row) => row.slices) ??
      [];
  }

  stepNamed(name) {
    return this.stepSlices().find((slice) => slice.label.name === name);
  }

  // `step` is a label such as "3" or "3 (round 2)"; see step_label.h. Without one, the step in full detail is shown. `ranks` is [first, last], or null to stay
  // in the rank that is shown.
  showStep(step, ranks) {
    const index = this.drawings.findIndex(({ rank }) => ranks && rank >= ranks[0] && rank <= ranks[1]);
    if (index >= 0) this.choose(index);
    this.zoomTo(this.stepNamed(`step ${step ?? this.timeline.middleStep}`) ?? this.whole);
    this.scroller.closest("section").scrollIntoView();
  }

  fold(event) {
    const y = event.offsetY - RULER + this.view.scroll;
    const track = this.timeline.shownTracks.find(({ top, height }) => y >= top && y < top + height);
    if (event.offsetX >= GUTTER || !track?.folds) return;
    track.isOpen = !track.isOpen;
    this.resize();
  }

  sliceAt({ offsetX, offsetY }) {
    const y = offsetY - RULER + this.view.scroll;
    const row = this.timeline.shownRows.find(({ top }) => y >= top && y < top + ROW_HEIGHT);
    if (!row || offsetX < GUTTER || offsetY < RULER) return null;
    const pixel = (this.view.end - this.view.start) / (this.chart.canvas.clientWidth - GUTTER);
    const now = this.view.start + (offsetX - GUTTER) * pixel;
    const near = (reach) =>
      [row.slices[firstFrom(row.slices, now - reach)]].find((each) => each?.start <= now + reach);
    const slice = near(0) ?? near(3 * pixel);
    return slice && { row, slice };
  }

  point(event) {
    this.change({ pointed: this.sliceAt(event) });
    if (this.view.pointed) describe(event, this.view.pointed.slice);
    else hideTooltip();
  }
}

// Returns the section, if there is one, and a function that shows a given step in it.
export function timelineSection() {
  const drawings = data.drawings.filter((drawing) => drawing.timeline?.tracks.length);
  if (drawings.length === 0) {
    return [
      data.hasCharts && section("Timeline", "There are no events to draw; a summary holds only tables."),
      () => {},
    ];
  }
  const timeline = new Timeline(drawings);
  const controls = make(
    "div.controls",
    timeline.ranks,
    button("+", "Zoom in", () => timeline.zoom(0.5, 0.5)),
    button("−", "Zoom out", () => timeline.zoom(2, 0.5)),
    button("All", "Show the whole run", () => timeline.zoomTo(timeline.whole)),
    searchBox("Highlight names", (text) => timeline.search(text)),
    timeline.status,
  );
  const card = make("div.card", controls, timeline.scroller, timeline.types, timeline.remark);
  return [section("Timeline", HELP, card), (step, ranks) => timeline.showStep(step, ranks)];
}
