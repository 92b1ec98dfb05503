// Builds the page of `kernspan report`.

import { data, isAboutTime, isSnapshot, rowsOf, tables } from "page/data.js";
import { deviceSection } from "page/device.js";
import { findingsSection } from "page/findings.js";
import { flameSection } from "page/flame.js";
import { section, showPage } from "page/frame.js";
import { memorySection } from "page/memory.js";
import { overview } from "page/overview.js";
import { ranksSection } from "page/ranks.js";
import { servingSection } from "page/serving.js";
import { stepsSection } from "page/steps.js";
import { tableTabs } from "page/table.js";
import { timelineSection } from "page/timeline.js";

// Both tables are trees of the modules. A page of chosen tables may have only one.
const TREES = ["layers", "modules"].map((name) => tables.get(name)).filter((table) => table?.rows.length > 0);
const SHOWN_ABOVE = ["health", "notes", "findings", "layers", "modules"];

// Memory comes first in the page of a snapshot, and in that of a run that ran out of it.
const isAboutMemory = isSnapshot ||
  rowsOf("findings").some((finding) => finding.kind === "out_of_memory" && finding.urgent);

function title() {
  const names = data.paths.map((path) => path.replace(/\/+$/, "").split("/").at(-1)).join(", ");
  return data.pathCount > data.paths.length
    ? `${names} and ${data.pathCount - data.paths.length} more`
    : names;
}

function modulesSection() {
  const explanation =
    'A module\'s figures include its children, and the backward work that it caused. The table "layers" sums the repeated layers.';
  return TREES.length > 0 && section("Modules", explanation, tableTabs(TREES, TREES[0].name));
}

function tablesSection() {
  const list = [...tables.values()].filter((table) =>
    table.rows.length > 0 && !SHOWN_ABOVE.includes(table.name)
  );
  const first = ["what_if", "hangs", ...(isAboutMemory ? ["alive_at_peak"] : []), "kernels", "operators"]
    .find((name) => list.includes(tables.get(name)));
  const explanation = "Click a heading to sort. Click a name to see it in full.";
  return list.length > 0 && section("Tables", explanation, tableTabs(list, first ?? list.at(-1).name));
}

const [timeline, showStep] = isAboutTime ? timelineSection() : [];

function timeSections() {
  return [
    servingSection(showStep),
    stepsSection(showStep),
    ranksSection(showStep),
    timeline,
    flameSection(),
    deviceSection(),
  ];
}

const sections = [
  isAboutMemory && memorySection(),
  ...(isAboutTime ? timeSections() : []),
  !isAboutMemory && memorySection(),
  modulesSection(),
  tablesSection(),
].filter(Boolean);

showPage(title(), overview(), [findingsSection(sections, showStep), ...sections]);
