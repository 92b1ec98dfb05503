// Builds the page of `kernspan diff` and `kernspan gate`.

import { count, counted, inUnit, share } from "page/amounts.js";
import { data, rowsOf, tables } from "page/data.js";
import { make } from "page/dom.js";
import { section, showPage, tiles, warnings } from "page/frame.js";
import { tableView } from "page/table.js";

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
  ]);
}

const [verdict] = rowsOf("verdict");
const notableEnd = data.leadingRows + data.notableRows;
const title = verdict ? tables.get("verdict").title : rowsOf("runs").map((run) => run.run).join(" → ");
showPage(title, [warnings(), verdict && verdictTiles(verdict)], [
  changesSection(
    "Totals",
    verdict?.failures ? "What fails, and the totals; per step." : "Per step.",
    0,
    data.leadingRows,
  ),
  changesSection("Changes", "Per step, largest first.", data.leadingRows, notableEnd),
  changesSection("Rest", "Unchanged, too small to matter, or never a cause to fail.", notableEnd),
  section("Runs", "", tableView(tables.get("runs"))),
]);
