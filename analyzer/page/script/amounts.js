// Formats times, sizes and counts in the same way as the text report.

import { data } from "page/data.js";

const TIME_UNITS = ["ns", "µs", "ms", "s"];

function scaled(value, step, units) {
  let unit = 0;
  for (; unit + 1 < units.length && Math.abs(value) >= 999.5; unit++) value /= step;
  const size = Math.abs(value);
  return `${value.toFixed(unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

export function time(ns) {
  const unit = ["ns", "us", "ms", "s"].indexOf(data.unit);
  if (unit >= 0) return `${(ns / 1000 ** unit).toFixed([0, 3, 3, 6][unit])} ${TIME_UNITS[unit]}`;
  return ns === 0 ? "0" : scaled(ns, 1000, TIME_UNITS);
}

// Formats a tick of a time axis that ends at `farthest`, with enough digits to tell ticks `spacing` apart.
export function instant(ns, farthest, spacing) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(1, farthest)) / 3));
  const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(spacing)));
  return `${(ns / 1000 ** unit).toFixed(decimals)} ${TIME_UNITS[unit]}`;
}

export function bytes(value) {
  return scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
}

export function count(value) {
  return Math.round(value).toLocaleString("en-US");
}

export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function share(value) {
  return `${(value * 100).toFixed(1)}%`;
}

function real(value) {
  return Math.abs(value) >= 1e6
    ? scaled(value, 1000, ["", "k", "M", "G", "T", "P", "E"])
    : Math.abs(value) >= 1000
    ? count(value)
    : `${+value.toPrecision(4)}`;
}

export function inUnit(value, unit) {
  if (unit === "time") return time(value);
  if (unit === "share" || unit === "flops") return WRITERS[unit](value);
  return unit === "bytes" ? bytes(value) : Math.abs(value) < 1000 ? real(value) : count(value);
}

const withPrefix = (unit) => (value) =>
  scaled(value, 1000, ["", "k", "M", "G", "T", "P", "E"].map((prefix) => prefix + unit));

export const flopRate = withPrefix("FLOP/s");
export const byteRate = withPrefix("B/s");

const WRITERS = {
  time,
  bytes,
  count,
  share,
  real,
  rate: byteRate,
  flops: withPrefix("FLOP"),
  macs: withPrefix("MAC"),
  flop_rate: flopRate,
  flag: (value) => value ? "yes" : "no",
  amount: (value, row) => inUnit(value, row.unit),
};

export function cellText(column, row) {
  const value = row[column.name];
  return value === null ? "" : (WRITERS[column.kind] ?? String)(value, row);
}
