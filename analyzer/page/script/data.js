// What the command put into the page. A table's rows become objects, keyed by their columns' names.

export const data = JSON.parse(document.getElementById("data").textContent);

export function readTables(list) {
  const tables = list.toSorted((a, b) => a.place - b.place).map((table) => ({
    ...table,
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
