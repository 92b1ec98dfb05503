// One bar for each step, divided by phase or along its critical path.

import { counted } from "page/amounts.js";
import { barChart, groupName } from "page/bars.js";
import { firstDrawing } from "page/culprit.js";
import { data, greatest, readTables, rowsOf, sum } from "page/data.js";
import { chooser, legend, make, swatch } from "page/dom.js";
import { section } from "page/frame.js";
import { tableView } from "page/table.js";

export const PATH_KINDS = data.grid?.parts.map((name) => ({ name, colour: name }));

// Returns the means over the steps in one cell of the grid, or null if the cell is empty. See step_grid.c.
export function cellAt(rank, step) {
  const cell = data.grid.cells[rank * data.grid.steps.length + step];
  return cell && { longest: cell[1], wall: cell[2], device: cell[3], parts: cell.slice(4) };
}

function pathBars(ranks) {
  return data.grid.steps.map((group, step) => {
    const cells = ranks.map((rank) => cellAt(rank, step)).filter(Boolean);
    const parts = data.grid.parts.map((_, i) => sum(cells, (cell) => cell.parts[i]) / (cells.length || 1));
    return { group, parts };
  });
}

function pathLeaders() {
  const [table] = readTables(data.pathLeaders).values();
  const writers = { part: (row) => make("span.part", swatch(row.part), row.part) };
  return table.rows.length > 0 &&
    make(
      "div.sheet",
      make("h3", "Most time on the critical path, over all steps"),
      tableView(table, { plain: true, writers }),
    );
}

// A way to divide the steps has its choices of ranks, each with { name, ranks, stacks }.
function byPath() {
  const { grid } = data;
  if (!grid?.cells.some((cell) => cell?.slice(4).some(Boolean))) return null;
  const choice = (name, ranks, indexes) => ({
    name,
    ranks,
    stacks: () => ({ kinds: PATH_KINDS, bars: pathBars(indexes) }),
  });
  const each = grid.ranks.map((group, i) => choice(groupName("rank", group), group, [i]));
  const mean = choice("mean of all ranks", null, grid.ranks.map((_, i) => i));
  return {
    name: "along the critical path",
    remark:
      "What each step's own work waited for. Host time here may pass while the GPU is busy with earlier work.",
    choices: each.length > 1 ? [mean, ...each] : each,
    first: 0,
    below: pathLeaders(),
  };
}

// The parts are in the order of step_phases.h.
function showsDevice({ names, bars }) {
  return bars.some((bar) => bar.slice(3, 3 + names.length + 2).some(Boolean));
}

function phaseStacks({ names, bars }) {
  const onDevice = names.length + 2;
  const hasDevice = showsDevice({ names, bars });
  const phases = names.slice(0, -1);
  const hasPhases = bars.some((bar) => phases.some((_, i) => bar[3 + i] > 0 || bar[3 + onDevice + i] > 0));
  const idle = (name, colour, onHost) => ({ name: hasDevice ? name : onHost, colour, isHatched: hasDevice });
  const kinds = [
    ...phases.map((phase) => ({ name: phase, colour: phase })),
    { name: hasPhases ? "other kernels" : "kernels", colour: "kernel" },
    { name: "collectives", colour: "communication" },
    { name: "copies", colour: "transfer" },
    ...phases.map((phase) => idle(`GPU idle in ${phase}`, phase, phase)),
    idle(hasPhases ? "GPU idle elsewhere" : "GPU idle", "host", "other"),
  ];
  return { kinds, bars: bars.map(([first, last, _steps, ...parts]) => ({ group: [first, last], parts })) };
}

function byPhase() {
  const drawings = data.drawings.filter((drawing) => drawing.phases.bars.length > 0);
  if (drawings.length === 0) return null;
  const steps = greatest(drawings, (drawing) => sum(drawing.phases.bars, (bar) => bar[2]));
  const isPart = steps < greatest(rowsOf("run"), (rank) => rank.steps);
  const meaning = drawings.some((drawing) => showsDevice(drawing.phases))
    ? "Solid parts are what the GPU runs. In striped parts it is idle, and the phase is the host's."
    : "The phase that the host is in.";
  return {
    name: "by phase",
    remark: meaning +
      (isPart ? ` Only the ${counted(steps, "step")} of the timeline are drawn by phase.` : ""),
    choices: drawings.map(({ rank, phases }) => ({
      name: `rank ${rank}`,
      ranks: [rank, rank],
      stacks: () => phaseStacks(phases),
    })),
    first: firstDrawing(drawings),
  };
}

export function stepsSection(showStep) {
  const ways = [byPhase(), byPath()].filter(Boolean);
  if (ways.length === 0) return null;
  const [rankPlace, legendPlace, below] = [make("span"), make("div"), make("div")];
  let ranks;
  const [canvas, show] = barChart("The time of each step", (bar) => showStep(bar.group[0], ranks));
  const chooseRanks = (choice) => {
    const { kinds, bars } = choice.stacks();
    const used = kinds.filter((_, i) => bars.some((bar) => bar.parts[i] > 0));
    ranks = choice.ranks;
    legendPlace.replaceChildren(legend(used.map((kind) => [kind.colour, kind.name, kind.isHatched])));
    show({ kinds, bars });
  };
  const chooseWay = ({ choices, first, remark, below: table }) => {
    const list = chooser(
      "Ranks",
      choices.map((choice) => choice.name),
      (index) => chooseRanks(choices[index]),
      first,
    );
    rankPlace.replaceChildren(choices.length > 1 ? list : "");
    below.replaceChildren(make("p.remark", remark), table || "");
    chooseRanks(choices[first]);
  };
  chooseWay(ways[0]);
  const division = ways.length > 1 &&
    chooser("Division", ways.map((way) => way.name), (index) => chooseWay(ways[index]));
  const card = make("div.card", make("div.controls", division, rankPlace, legendPlace), canvas, below);
  const showRank = (rank) => {
    const first = ways[0].choices.findIndex((choice) => choice.ranks?.[0] <= rank && rank <= choice.ranks[1]);
    if (division) division.selectedIndex = 0;
    chooseWay(first < 0 ? ways[0] : { ...ways[0], first });
  };
  return Object.assign(
    section("Steps", "Where each step's time goes. Click a step to see it in the timeline.", card),
    { showRank },
  );
}
