// The one box that describes what the pointer is on.

import { make } from "page/dom.js";

const GAP = 14;
const box = make("div.tooltip", { role: "tooltip", hidden: true });

// Each line is a label, which may be a list of nodes, and a value.
export function showTooltip(event, title, lines) {
  const rows = lines.filter(Boolean).flatMap(([label, value]) => [make("dt", label), make("dd", value)]);
  box.replaceChildren(make("strong", title), make("dl", rows));
  box.hidden = false;
  document.body.append(box);
  const { width, height } = box.getBoundingClientRect();
  const fitsBelow = event.clientY + GAP + height < innerHeight;
  box.style.left = `${Math.max(0, Math.min(event.clientX + GAP, innerWidth - width - 2 * GAP))}px`;
  box.style.top = `${Math.max(0, fitsBelow ? event.clientY + GAP : event.clientY - GAP - height)}px`;
}

export function hideTooltip() {
  box.hidden = true;
}

addEventListener("scroll", hideTooltip, true);
