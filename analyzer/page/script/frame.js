// The parts that all pages share: the top bar, the theme switch, the warnings, and the layout of sections.

import { count } from "page/amounts.js";
import { themeChanged } from "page/canvas.js";
import { data, rowsOf } from "page/data.js";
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

function problems(areMinor) {
  return rowsOf("health")
    .filter((row) => data.minorProblems.includes(row.problem) === areMinor)
    .map((row) => make("li", make("code", row.problem), ` ${count(row.count)}: ${row.meaning}`));
}

export function warnings() {
  const lines = [...problems(false), ...rowsOf("notes").map((row) => make("li", row.note))];
  return lines.length > 0 && make("ul.warnings", lines);
}

function minorProblems() {
  const lines = problems(true);
  const explanation = "Minor problems in the trace, which leave the figures as they should be.";
  return lines.length > 0 && section("Health", explanation, make("ul", lines));
}

// Each tile is [label, figure] or [label, figure, remark].
export function tiles(list) {
  const tile = ([label, figure, remark]) =>
    make("div.card", make("span", label), make("strong", figure), remark && make("small", remark));
  return make("div.tiles", list.filter(Boolean).map(tile));
}

export function showPage(title, opening, sections) {
  document.title = `${title} · kernspan`;
  const shown = [...sections, minorProblems()].filter(Boolean);
  const links = shown.map((each) => make("a", { href: `#${each.id}` }, each.querySelector("h2").textContent));
  const theme = button("◐", "Switch between light and dark", switchTheme);
  document.body.append(
    make("div.bar", make("b", "kernspan"), make("nav", links), theme),
    make("main", make("div.opening", make("h1", title), opening), shown),
  );
}
