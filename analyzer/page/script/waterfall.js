// The explanation of a diff as a waterfall: from the baseline's step time, through each cause, to the candidate's.

import { time } from "page/amounts.js";
import { data, rowsOf, sum } from "page/data.js";
import { make } from "page/dom.js";
import { section } from "page/frame.js";

// The bars of a small change would be too thin on an axis from 0, so the axis then starts near the lowest level.
function axisOf(levels) {
  const low = Math.min(...levels);
  const high = Math.max(...levels);
  const start = Math.min(low, Math.max(0, low - (high - low) / 2));
  return { start, percent: (ns) => `${100 * (ns - start) / (high - start || 1)}%` };
}

function bar(kind, axis, from, to) {
  const left = Math.min(from, to);
  const style = { left: axis.percent(left), width: axis.percent(axis.start + Math.abs(to - from)) };
  return make("div.track", make(`div.${kind}`, { style }));
}

function totalLine(name, axis, ns) {
  const kind = axis.start > 0 ? "total.cut" : "total";
  return make("li", make("div", make("b", name)), bar(kind, axis, axis.start, ns), make("b", time(ns)));
}

function causeLine(cause, axis, from) {
  const rose = cause.change_ns > 0;
  const words = make(
    "div",
    make("b", cause.cause),
    cause.reason && `: ${cause.reason}`,
    cause.detail && make("small", cause.detail),
  );
  const amount = make(
    `span.verdict.${rose ? "slower" : "faster"}`,
    `${rose ? "+" : ""}${time(cause.change_ns)}`,
  );
  return make("li", words, bar(rose ? "rise" : "fall", axis, from, from + cause.change_ns), amount);
}

export function waterfallSection() {
  const causes = rowsOf("explanation");
  if (causes.length === 0 || data.baselineNs === null) return null;
  const levelAfter = (count) => data.baselineNs + sum(causes.slice(0, count), (cause) => cause.change_ns);
  const levels = Array.from({ length: causes.length + 1 }, (_, count) => levelAfter(count));
  const axis = axisOf(levels);
  const lines = [
    totalLine("Baseline", axis, levels[0]),
    ...causes.map((cause, index) => causeLine(cause, axis, levels[index])),
    totalLine("Candidate", axis, levels.at(-1)),
  ];
  const remark = axis.start > 0 ? ` The axis starts at ${time(axis.start)}.` : "";
  const explanation = `The causes add up to the change in ${data.wholeRuns ? "run" : "step"} time.${remark}`;
  return section("Explanation", explanation, make("ol.card.waterfall", lines));
}
