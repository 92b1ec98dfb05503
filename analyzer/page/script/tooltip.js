// The page's tooltip, which all charts share.

import { make } from "page/dom.js";

const GAP = 14;
const box = make("div.tooltip", { role: "tooltip", hidden: true });

// Each line is [label, value]. A label may be a list of nodes.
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
