// The links from a finding to its evidence: a table, the chart of that table, and the timeline.

import { data, rowsOf } from "page/data.js";
import { make } from "page/dom.js";
import { asTitle } from "page/names.js";
import { showTable } from "page/table.js";

// For each section, the tables that it draws.
const CHARTS = {
  steps: ["steps", "model"],
  serving: ["batch_sizes"],
  ranks: ["stragglers", "communication", "collectives", "hangs"],
  idle: ["lines", "idle", "idle_blame"],
  python: ["lines"],
  kernels: ["kernels", "roofline", "fusions", "occupancy"],
  memory: ["alive_at_peak", "failed_allocations", "memory"],
};

// The page handles a click itself, because a jump to the same anchor twice would do nothing.
function link(target, text, follow) {
  const onclick = (event) => {
    event.preventDefault();
    follow();
  };
  return make("a", { href: `#${target}`, onclick }, text);
}

function slowestStep(rank) {
  const steps = rowsOf("steps").filter((step) => step.rank === rank);
  return steps.reduce((slowest, step) => step.wall_ns > slowest.wall_ns ? step : slowest, steps[0])?.step;
}

function timelineLink({ rank, saving_ns }, table, showStep) {
  const isDrawn = data.drawings.some((drawing) => drawing.rank === rank && drawing.timeline?.tracks.length);
  if (!isDrawn || saving_ns === null) return null;
  const step = table === "steps" ? slowestStep(rank) : undefined;
  const text = step === undefined ? "Timeline" : `Step ${step} in the timeline`;
  return link("timeline", text, () => showStep(step, [rank, rank]));
}

// `sections` are the elements of the page's other sections.
export function evidenceLinks(finding, sections, showStep) {
  const table = data.evidenceTables[finding.kind];
  const chart = sections.find((section) => CHARTS[section.id]?.includes(table));
  const isMarked = (row) => finding.source ? row.source === finding.source : false;
  const links = [
    rowsOf(table).length > 0 && link("tables", `Table ${table}`, () => showTable(table, isMarked)),
    chart && link(chart.id, `${asTitle(chart.id)} chart`, () => {
      chart.showRank?.(finding.rank);
      chart.scrollIntoView();
    }),
    sections.some((section) => section.id === "timeline") && timelineLink(finding, table, showStep),
  ].filter(Boolean);
  return links.length > 0 && make("p.evidence", make("span", "Evidence:"), links);
}
