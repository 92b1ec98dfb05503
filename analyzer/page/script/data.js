// The data that kernspan embedded in the page. Each row of a table becomes an object, keyed by column name.

import { kernelLabels } from "page/names.js";

export const data = JSON.parse(document.getElementById("data").textContent);

// A row whose name has a label has that as one more cell.
function readLabels({ columns, rows }) {
  const name = columns.findIndex((column) => column.kind === "name");
  for (const cells of rows) if (cells.length > columns.length) kernelLabels.set(cells[name], cells.at(-1));
}

export function readTables(list) {
  list.forEach(readLabels);
  const tables = list.toSorted((a, b) => a.order - b.order).map((table) => ({
    ...table,
    columns: table.columns.filter(({ show }) => show !== "never"),
    rows: table.rows.map((cells) => Object.fromEntries(table.columns.map(({ name }, i) => [name, cells[i]]))),
  }));
  return new Map(tables.map((table) => [table.name, table]));
}

export const tables = readTables(data.tables);

export function rowsOf(name) {
  return tables.get(name)?.rows ?? [];
}

export function sum(items, amountOf) {
  return items.reduce((total, item) => total + (amountOf(item) ?? 0), 0);
}

export function greatest(items, amountOf) {
  return items.reduce((most, item) => Math.max(most, amountOf(item) ?? 0), 0);
}

export function median(values) {
  return values.toSorted((a, b) => a - b).at(values.length / 2);
}

// A memory snapshot and a Flight Recorder dump say nothing about where the time goes.
export const isSnapshot = rowsOf("run").some((rank) => rank.format === "pytorch-snapshot");
export const isAboutTime = !isSnapshot &&
  !rowsOf("run").some((rank) => rank.format === "pytorch-flight-recorder");
