// The parts that all pages share: the top bar, the theme switch, the warnings, and the layout of sections.

import { count } from "page/amounts.js";
import { themeChanged } from "page/canvas.js";
import { rowsOf } from "page/data.js";
import { button, make } from "page/dom.js";

function switchTheme() {
  const { style } = document.documentElement;
  const current = style.colorScheme ||
    (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  style.colorScheme = current === "dark" ? "light" : "dark";
  themeChanged();
}

export function section(title, explanation, ...content) {
  const heading = make("header", make("h2", title), explanation && make("p", explanation));
  return make("section", { id: title.toLowerCase() }, heading, ...content);
}

export function warnings() {
  const lines = [
    ...rowsOf("health").map((row) =>
      make("li", make("code", row.problem), ` ${count(row.count)}: ${row.meaning}`)
    ),
    ...rowsOf("notes").map((row) => make("li", row.note)),
  ];
  return lines.length > 0 && make("ul.warnings", lines);
}

// Each tile is [label, figure] or [label, figure, remark].
export function tiles(list) {
  const tile = ([label, figure, remark]) =>
    make("div.card", make("span", label), make("strong", figure), remark && make("small", remark));
  return make("div.tiles", list.filter(Boolean).map(tile));
}

export function showPage(title, opening, sections) {
  document.title = `${title} · kernspan`;
  const shown = sections.filter(Boolean);
  const links = shown.map((each) => make("a", { href: `#${each.id}` }, each.querySelector("h2").textContent));
  const theme = button("◐", "Switch between light and dark", switchTheme);
  document.body.append(
    make("div.bar", make("b", "kernspan"), make("nav", links), theme),
    make("main", make("div.opening", make("h1", title), opening), shown),
  );
}
