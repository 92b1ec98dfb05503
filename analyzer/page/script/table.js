// A table that the reader can sort and filter. In a tree, rows also fold, and sorting orders each row's children.

import { cellText, count, counted, share } from "page/amounts.js";
import { button, make, searchBox } from "page/dom.js";
import { inWords, shortName, shortSource } from "page/names.js";

const ROWS_AT_ONCE = 25;
const FIRST_TREE_ROWS = 20;

// For each table in a tab, a function that shows it.
const openers = new Map();

const isText = (column) => column.kind === "text" || column.kind === "name";

function headingOf(column) {
  const name = column.name.replace(/_bytes_per_s$/, "_bandwidth").replace(/(bytes|flops)_per_s$/, "rate");
  return inWords(name.replace(/_(ns|bytes)$/, ""));
}

function columnsToShow(table, wantsAll) {
  return table.columns.filter((column) => {
    const needsAmount = !wantsAll && (column.show === "nonzero" || column.name === "rank");
    const counts = (row) => row[column.name] !== null && (!needsAmount || row[column.name]);
    return (wantsAll || column.show !== "asked") && table.rows.some(counts);
  });
}

// Unknown values come last in both directions.
function comparer({ column, direction }) {
  return (left, right) => {
    const [a, b] = [left.row[column.name], right.row[column.name]];
    if (a === null || b === null) return (a === null) - (b === null);
    return direction * (isText(column) ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  };
}

// Builds the tree of rows. At first, as many levels are unfolded as fit on a screen.
function nodesOf(table) {
  const root = { children: [], depth: -1 };
  const path = [root];
  const rowsAt = [];
  const nodes = table.rows.map((row) => {
    const depth = table.isTree ? row.depth : 0;
    while (path.at(-1).depth >= depth) path.pop();
    const node = { row, depth, children: [], parent: path.at(-1) };
    node.parent.children.push(node);
    path.push(node);
    rowsAt[depth] = (rowsAt[depth] ?? 0) + 1;
    return node;
  });
  let [openDepth, rows] = [1, rowsAt[0] + (rowsAt[1] ?? 0)];
  while (openDepth + 1 < rowsAt.length && (rows += rowsAt[openDepth + 1]) <= FIRST_TREE_ROWS) openDepth++;
  nodes.forEach((node) => node.isOpen = node.depth < openDepth);
  return { root, nodes };
}

function listNodes(view) {
  const texts = view.table.columns.filter((column) => isText(column) && column.name !== "parent");
  for (const node of view.nodes.toReversed()) {
    node.matches = !view.filter || node.children.some((child) => child.matches) ||
      texts.some((column) => node.row[column.name]?.toLowerCase().includes(view.filter));
  }
  const listed = [];
  for (const waiting = [view.root]; waiting.length > 0;) {
    const node = waiting.pop();
    if (node !== view.root) listed.push(node);
    if (node !== view.root && !node.isOpen && !view.filter) continue;
    const children = node.children.filter((child) => child.matches);
    if (view.order) children.sort(comparer(view.order));
    for (const child of children.reverse()) waiting.push(child);
  }
  return listed;
}

function foldButton(view, node) {
  const toggle = button(node.isOpen || view.filter ? "▾" : "▸", `Fold or unfold ${node.row.name}`, () => {
    node.isOpen = !node.isOpen;
    render(view);
    view.grid.querySelector(`button[title="${CSS.escape(toggle.title)}"]`)?.focus();
  });
  toggle.style.marginLeft = `${Math.min(node.depth, 16)}rem`;
  toggle.style.visibility = node.children.length ? "" : "hidden";
  return toggle;
}

function cellOf(view, node, column) {
  const text = view.writers[column.name]?.(node.row) ?? cellText(column, node.row);
  if (text instanceof Node) return make("td", text);
  if (isText(column)) {
    const short = column.kind === "name"
      ? shortName(text)
      : column.name === "source"
      ? shortSource(text)
      : text;
    const words = make("span", { title: text }, short);
    const cell = make(
      `td.${column.kind}`,
      view.table.isTree && column.name === (view.table.name === "layers" ? "layer" : "name") &&
        foldButton(view, node),
      words,
    );
    words.onclick = () => words.textContent = cell.classList.toggle("whole") ? text : short;
    return cell;
  }
  const cell = make("td.number", text);
  if (column.kind === "share" && column.name !== "relative") {
    cell.classList.add("share");
    cell.style.setProperty("--share", share(Math.min(1, node.row[column.name] ?? 0)));
  }
  return cell;
}

function headingCell(view, column) {
  const direction = view.order?.column === column ? view.order.direction : 0;
  const sort = button(headingOf(column), `Sort by ${column.name}`, () => {
    view.order = { column, direction: -direction || (isText(column) || column.kind === "id" ? 1 : -1) };
    render(view);
    view.grid.querySelector("th[aria-sort] button").focus();
  });
  const state = direction !== 0 && { ariaSort: direction > 0 ? "ascending" : "descending" };
  return make(isText(column) ? "th" : "th.number", { scope: "col" }, state, sort);
}

function render(view) {
  const columns = columnsToShow(view.table, view.wantsAll);
  const listed = listNodes(view);
  const shown = listed.slice(0, view.limit);
  view.grid.replaceChildren(
    make("thead", make("tr", columns.map((column) => headingCell(view, column)))),
    make(
      "tbody",
      shown.map((node) =>
        make(
          view.isMarked(node.row) ? "tr.marked" : "tr",
          columns.map((column) => cellOf(view, node, column)),
        )
      ),
    ),
  );
  const more = button("Show more", "Show more rows", () => {
    view.limit *= 4;
    render(view);
  });
  const { rowsCut } = view.table;
  view.footer.replaceChildren(make(
    "p",
    shown.length < listed.length ? `${count(shown.length)} of ` : "",
    counted(listed.length, "row"),
    rowsCut > 0 && `; ${count(rowsCut)} more are not in this page`,
  ));
  if (shown.length < listed.length) view.footer.append(more);
}

// `writers` maps a column's name to a function that returns the cell's text or node for a row. A `plain` table
// has no filter and no footer. `isMarked` tells which rows to highlight.
export function tableView(table, { plain = false, writers = {}, isMarked = () => false } = {}) {
  const limit = table.isTree ? 8 * ROWS_AT_ONCE : ROWS_AT_ONCE;
  const view = {
    table,
    writers,
    isMarked,
    limit,
    ...nodesOf(table),
    grid: make("table"),
    footer: make("footer"),
  };
  const update = (change) => render(Object.assign(view, change));
  const all = make("input", { type: "checkbox", onchange: () => update({ wantsAll: all.checked }) });
  const controls = [
    searchBox("Filter rows", (filter) => update({ filter })),
    make("label", all, "All columns"),
  ];
  render(view);
  const scroller = make("div.scroller", view.grid);
  return plain ? scroller : make("div.card.sheet", make("div.controls", controls), scroller, view.footer);
}

// Shows one table at a time, with a tab for each.
export function tableTabs(list, firstName) {
  const holder = make("div");
  const views = new Map();
  const choose = (table) => {
    if (!views.has(table)) views.set(table, tableView(table));
    holder.replaceChildren(views.get(table));
    tabs.forEach((tab, i) => tab.ariaSelected = String(list[i] === table));
  };
  const tabs = list.map((table) =>
    make(
      "button",
      { type: "button", role: "tab", title: table.title, onclick: () => choose(table) },
      table.name,
    )
  );
  for (const table of list) {
    openers.set(table.name, (isMarked) => {
      views.set(table, tableView(table, { isMarked }));
      choose(table);
      holder.closest("section").scrollIntoView();
    });
  }
  choose(list.find((table) => table.name === firstName) ?? list[0]);
  return [make("div.tabs", { role: "tablist" }, tabs), holder];
}

export function showTable(name, isMarked) {
  openers.get(name)(isMarked);
}
