// Paints the visible part of a timeline. `view` is { start, end, scroll, search, pointed, arrows }.

import { instant } from "page/amounts.js";
import { colour, eachTick, fill, write } from "page/canvas.js";
import { firstFrom, ROW_HEIGHT, topOfLaunch } from "page/tracks.js";

export const GUTTER = 140;
export const RULER = 24;
const MOST_ARROWS = 60;
const LETTER_WIDTH = 6.3;

function paintName(pen, name, left, right, top) {
  const room = Math.floor((right - left - 8) / LETTER_WIDTH);
  if (room < 3) return;
  pen.fillStyle = colour("ink");
  pen.textAlign = "left";
  const text = name.length > room ? `${name.slice(0, room - 1)}…` : name;
  pen.fillText(text, left + 4, top + ROW_HEIGHT / 2, right - left - 6);
}

// Slices that fall within one pixel are painted once, so the work is bounded by the width.
function paintRow(pen, row, view, xOf, width) {
  let painted = -Infinity;
  for (let i = firstFrom(row.slices, view.start); row.slices[i]?.start <= view.end; i++) {
    const slice = row.slices[i];
    const [left, right] = [Math.max(GUTTER, xOf(slice.start)), Math.min(width, xOf(slice.end))];
    const matchesSearch = view.search && slice.label.matchesSearch;
    if (right < painted && !matchesSearch) continue;
    painted = Math.max(right, left + 1);
    const density = slice.events > 1 ? Math.max(0.45, slice.busy / (slice.end - slice.start || 1)) : 1;
    pen.globalAlpha = view.search && !matchesSearch ? 0.15 : density;
    fill(pen, slice.label.type, left, row.top, painted - left - (right - left > 4 ? 1 : 0), ROW_HEIGHT - 1);
    const name = slice.events > 1 ? `${slice.events} events` : slice.label.short;
    if (right - left > 24) paintName(pen, name, left, right, row.top);
  }
  pen.globalAlpha = 1;
}

function paintArrow(pen, timeline, { row, slice }, xOf) {
  const [fromX, fromY] = [xOf(slice.launch), topOfLaunch(timeline, slice)];
  const [toX, toY] = [xOf(slice.start), row.top + ROW_HEIGHT];
  pen.strokeStyle = pen.fillStyle = colour("text");
  pen.beginPath();
  pen.moveTo(fromX, fromY);
  pen.bezierCurveTo(fromX, (fromY + toY) / 2, toX, (fromY + toY) / 2, toX, toY + 4);
  pen.stroke();
  pen.beginPath();
  [[0, -1], [-3, 5], [3, 5]].forEach(([x, y]) => pen.lineTo(toX + x, toY + y));
  pen.fill();
}

// Returns the visible device events that get a launch arrow. With too many to tell apart, none gets one.
export function launchesInView(timeline, view) {
  const found = [];
  for (
    const row of timeline.tracks.filter((track) => track.kind === "stream").flatMap((track) => track.rows)
  ) {
    for (let i = firstFrom(row.slices, view.start); row.slices[i]?.start <= view.end; i++) {
      if (row.slices[i].launchRow >= 0 && found.push({ row, slice: row.slices[i] }) > MOST_ARROWS) return [];
    }
  }
  return found;
}

function paintPointed(pen, timeline, { row, slice }, xOf, width) {
  const [left, right] = [Math.max(GUTTER, xOf(slice.start)), Math.min(width, xOf(slice.end))];
  pen.strokeStyle = colour("text");
  pen.lineWidth = 1.5;
  pen.strokeRect(left, row.top, Math.max(1, right - left), ROW_HEIGHT - 1);
  if (slice.launchRow >= 0) paintArrow(pen, timeline, { row, slice }, xOf);
}

function paintTitles(pen, tracks, view, width) {
  for (const track of tracks) {
    fill(pen, "line", 0, track.top + track.height + 3, width, 1);
    const top = Math.min(Math.max(track.top, view.scroll), track.top + track.height - ROW_HEIGHT);
    const mark = track.folds ? (track.isOpen ? "▾ " : "▸ ") : "";
    write(pen, mark + track.title, 0, top + ROW_HEIGHT / 2, "left", "text");
  }
}

function within(pen, left, width, height, scroll, paint) {
  pen.save();
  pen.beginPath();
  pen.rect(left, RULER, width - left, height - RULER);
  pen.clip();
  pen.translate(0, RULER - scroll);
  paint();
  pen.restore();
}

export function paintTimeline(pen, width, height, timeline, view) {
  const xOf = (time) => GUTTER + (width - GUTTER) * (time - view.start) / (view.end - view.start);
  eachTick(view.start, view.end, width - GUTTER, (time, spacing) => {
    fill(pen, "line", Math.round(xOf(time)), 4, 1, height);
    if (xOf(time) < width - 60) write(pen, instant(time, view.end, spacing), xOf(time) + 4, RULER / 2 - 2);
  });
  fill(pen, "line", 0, RULER - 1, width, 1);
  within(pen, 0, width, height, view.scroll, () => paintTitles(pen, timeline.shownTracks, view, width));
  within(pen, GUTTER, width, height, view.scroll, () => {
    for (const row of timeline.shownRows) {
      const isInView = row.top + ROW_HEIGHT > view.scroll && row.top < view.scroll + height;
      if (isInView) paintRow(pen, row, view, xOf, width);
    }
    pen.globalAlpha = 0.35;
    view.arrows.forEach((launch) => paintArrow(pen, timeline, launch, xOf));
    pen.globalAlpha = 1;
    if (view.pointed) paintPointed(pen, timeline, view.pointed, xOf, width);
  });
}
