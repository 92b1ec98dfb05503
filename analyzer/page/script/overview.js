// The top of the page: one line of facts about the run, and its key figures.

import { bytes, counted, flopRate, share, time } from "page/amounts.js";
import { greatest, isAboutTime, median, rowsOf, sum } from "page/data.js";
import { make } from "page/dom.js";
import { tiles, warnings } from "page/frame.js";

function facts(ranks) {
  const distinct = (column) => [...new Set(ranks.map((rank) => rank[column]).filter(Boolean))];
  const texts = [
    ...distinct("command").slice(0, 1),
    ...distinct("devices").slice(0, 3),
    ranks.length > 1 && counted(ranks.length, "rank"),
    ...distinct("format").map((format) => `${format} trace`),
    ...distinct("device_timing").map((source) => `device times: ${source}`),
    ...distinct("status").slice(0, 3),
  ];
  return make("p.facts", texts.filter(Boolean).map((text) => make("span", text)));
}

function stepTile(ranks) {
  const [usual] = rowsOf("serving").toSorted((a, b) => b.steps - a.steps);
  if (usual) return [`Median ${usual.kind} step`, time(usual.median_ns), counted(usual.steps, "step")];
  const stepped = ranks.filter((rank) => rank.median_step_ns !== null);
  if (stepped.length === 0) return ["Whole run", time(greatest(ranks, (rank) => rank.span_ns)), "no steps"];
  const steps = counted(greatest(stepped, (rank) => rank.steps), "step");
  const slowest = time(greatest(stepped, (rank) => rank.slowest_step_ns));
  return [
    "Median step",
    time(median(stepped.map((rank) => rank.median_step_ns))),
    `${steps}, slowest ${slowest}`,
  ];
}

// The share of the steps comes first, because the findings measure idle time against the steps too.
function deviceTile() {
  const devices = rowsOf("utilization");
  const total = (column) => sum(devices, (device) => device[column] ?? 0);
  if (!(total("span_ns") > 0)) return false;
  const [busy, computing] = ["busy_ns", "compute_ns"].map((column) =>
    share(total(column) / total("span_ns"))
  );
  if (!devices.every((device) => device.steps_ns > 0)) return ["Device busy", busy, `computing ${computing}`];
  return [
    "Device busy",
    share(total("step_busy_ns") / total("steps_ns")),
    `of the steps; ${busy} from its first work to its last, computing ${computing}`,
  ];
}

function mfuTile() {
  const [row, ...others] = rowsOf("mfu");
  if (!row?.mfu || others.length > 0) return false;
  const unknown = `${share(row.kernel_time_with_no_formula)} of kernel time has no formula`;
  const peak = row.peak_flops_per_s ? ` of ${flopRate(row.peak_flops_per_s)}` : "";
  return ["MFU", share(row.mfu), `${flopRate(row.flops_per_s)}${peak}; ${unknown}`];
}

function communicationTile() {
  const ranks = rowsOf("communication");
  const total = sum(ranks, (rank) => rank.device_ns);
  const exposed = sum(ranks, (rank) => rank.exposed_ns);
  const remark = `of ${time(total / ranks.length)}${ranks.length > 1 ? " per rank" : ""}, over all steps`;
  return total > 0 && ["Exposed communication", time(exposed / ranks.length), remark];
}

function memoryTile() {
  const places = rowsOf("memory_peaks").filter((row) => row.peak_allocated_bytes);
  const onDevices = places.filter((row) => row.on_gpu);
  const [fullest] = (onDevices.length ? onDevices : places)
    .sort((a, b) => b.peak_allocated_bytes - a.peak_allocated_bytes);
  return fullest && ["Peak memory", bytes(fullest.peak_allocated_bytes), `allocated on ${fullest.place}`];
}

export function overview() {
  const ranks = rowsOf("run");
  return [
    facts(ranks),
    warnings(),
    tiles([isAboutTime && stepTile(ranks), deviceTile(), mfuTile(), communicationTile(), memoryTile()]),
  ];
}
