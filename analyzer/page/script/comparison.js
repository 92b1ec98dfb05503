// Builds the page of `kernspan diff` and `kernspan gate`.

import { count, counted, inUnit, share } from "page/amounts.js";
import { data, rowsOf, tables } from "page/data.js";
import { make } from "page/dom.js";
import { section, showPage, tiles, warnings } from "page/frame.js";
import { tableView } from "page/table.js";
import { waterfallSection } from "page/waterfall.js";

const signed = (value, text) => value > 0 ? `+${text}` : text;

const writers = {
  change: (row) => row.change === null ? "" : signed(row.change, inUnit(row.change, row.unit)),
  relative: (row) => row.relative === null ? "" : signed(row.relative, share(row.relative)),
  verdict: (row) => make(`span.verdict.${row.verdict}`, row.verdict),
  fails: (row) => row.fails ? make("span.verdict.fails", "fails") : "",
};

function changesSection(title, explanation, from, to) {
  const changes = tables.get("changes");
  const part = {
    ...changes,
    rows: changes.rows.slice(from, to),
    rowsCut: to === undefined ? changes.rowsCut : 0,
  };
  return part.rows.length > 0 && section(title, explanation, tableView(part, { writers }));
}

function verdictTiles(verdict) {
  const runs = `${count(verdict.baseline_runs)} and ${count(verdict.candidate_runs)}`;
  return tiles([
    ["Result", make(`span.verdict.${verdict.failures ? "fails" : "faster"}`, verdict.result)],
    ["Failures", count(verdict.failures), `of ${counted(verdict.checks, "check")}`],
    ["Inconclusive", count(verdict.inconclusive), "large, but not proven"],
    ["Runs", runs, "baseline and candidate"],
    !verdict.failures && verdict.detectable_slowdown !== null &&
    ["Would catch", share(verdict.detectable_slowdown), "or more slowdown"],
  ]);
}

const [verdict] = rowsOf("verdict");
const notableEnd = data.leadingRows + data.notableRows;
const title = verdict ? tables.get("verdict").title : rowsOf("runs").map((run) => run.run).join(" → ");
const per = data.wholeRuns ? "run" : "step";
showPage(title, [warnings(), verdict && verdictTiles(verdict)], [
  waterfallSection(),
  changesSection(
    "Totals",
    verdict?.failures ? `What fails, and the totals; per ${per}.` : `Per ${per}.`,
    0,
    data.leadingRows,
  ),
  rowsOf("replaced_kernels").length > 0 &&
  section("Kernels", "Those that replace each other.", tableView(tables.get("replaced_kernels"))),
  changesSection("Changes", `Per ${per}, largest first.`, data.leadingRows, notableEnd),
  changesSection("Rest", "Unchanged, too small to matter, or never a cause to fail.", notableEnd),
  section("Runs", "", tableView(tables.get("runs"))),
]);
