// A flame graph of the time in which the GPU was idle. Callers are above what they call.

import { share, time } from "page/amounts.js";
import { firstDrawing } from "page/culprit.js";
import { data, greatest } from "page/data.js";
import { chooser, legend, make } from "page/dom.js";
import { section } from "page/frame.js";
import { hideTooltip, showTooltip } from "page/tooltip.js";

const ROW_HEIGHT = 20;

// The frames come widest first, and each after its parent.
function treeOf(flame) {
  const root = {
    name: flame.isIdle ? "all idle time" : "all time",
    ns: flame.total,
    start: 0,
    depth: 0,
    used: 0,
  };
  const nodes = [root];
  for (const [parentIndex, name, ns, isUser] of flame.frames) {
    const parent = nodes[parentIndex === null ? 0 : parentIndex + 1];
    nodes.push({
      name,
      ns,
      isUser,
      parent,
      start: parent.start + parent.used,
      depth: parent.depth + 1,
      used: 0,
    });
    parent.used += ns;
  }
  return nodes;
}

function isWithin(node, ancestor) {
  while (node && node.depth > ancestor.depth) node = node.parent;
  return node === ancestor;
}

function draw(box, nodes, focus) {
  const percent = (ns) => `${100 * ns / focus.ns}%`;
  const bar = (node) => {
    const isAbove = node.depth < focus.depth;
    const style = {
      left: isAbove ? "0" : percent(node.start - focus.start),
      width: isAbove ? "100%" : percent(node.ns),
      top: `${node.depth * ROW_HEIGHT}px`,
    };
    const lines = [["time", time(node.ns)], ["share", share(node.ns / nodes[0].ns)]];
    return make(node.isUser ? "button.own" : "button", node.name, {
      type: "button",
      style,
      onclick: () => draw(box, nodes, node),
      onpointermove: (event) => showTooltip(event, node.name, lines),
      onpointerleave: hideTooltip,
    });
  };
  const shown = nodes.filter((node) => isWithin(node, focus) || isWithin(focus, node));
  box.style.height = `${(greatest(shown, (node) => node.depth) + 1) * ROW_HEIGHT}px`;
  box.replaceChildren(...shown.map(bar));
}

export function flameSection() {
  const all = data.drawings.filter(({ flame }) => flame.frames.length > 0);
  if (all.length === 0) return null;
  const isIdle = all.some(({ flame }) => flame.isIdle);
  const drawings = all.filter(({ flame }) => flame.isIdle === isIdle);
  const box = make("div.flame");
  const choose = (index) => {
    const nodes = treeOf(drawings[index].flame);
    draw(box, nodes, nodes[0]);
  };
  const first = firstDrawing(drawings);
  choose(first);
  const controls = make(
    "div.controls",
    drawings.length > 1 &&
      chooser("Rank of the flame graph", drawings.map(({ rank }) => `rank ${rank}`), choose, first),
    drawings.some(({ flame }) => flame.frames.some((frame) => frame[3])) &&
      legend([["heat", "your code"], ["python", "libraries"]]),
  );
  const subject = isIdle
    ? "What the host did while the GPU was idle."
    : "Where the main thread spent its time.";
  const explanation = `${subject} Callers are above what they call. Click a frame to zoom to it.`;
  return section(
    isIdle ? "Idle" : "Python",
    explanation,
    make("div.card", controls, make("div.flames", box)),
  );
}
