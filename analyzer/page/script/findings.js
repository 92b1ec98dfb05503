// A card for each finding.

import { counted, share, time } from "page/amounts.js";
import { isAboutTime, tables } from "page/data.js";
import { make } from "page/dom.js";
import { evidenceLinks } from "page/evidence.js";
import { section } from "page/frame.js";
import { asTitle } from "page/names.js";

const LEAST_SHARE = 0.01;

function saving(finding) {
  if (finding.saving_ns === null) {
    return make(
      "div.saving",
      finding.urgent ? make("strong.urgent", "Look first") : make("strong", "Worth a look"),
    );
  }
  const perStep = finding.saving_per_step_ns;
  return make(
    "div.saving",
    make("strong", time(perStep ?? finding.saving_ns)),
    make(
      "small",
      perStep === null ? "in total" : "per step",
      finding.share !== null && `, ${share(finding.share)}`,
    ),
    make("div.meter", make("div", { style: { width: share(Math.min(1, finding.share ?? 0)) } })),
  );
}

function card(finding, links) {
  const words = [
    make("h3", finding.kind === "gil" ? "GIL" : asTitle(finding.kind).replace(/^Cpu /, "CPU ")),
    make("p", finding.evidence),
    finding.source && make("p", make("code", finding.source)),
    make("p.advice", finding.advice),
    links,
  ];
  return make("article.card.finding", saving(finding), make("div", words));
}

// `sections` are the elements that the findings may link to.
export function findingsSection(sections, showStep) {
  const findings = tables.get("findings")?.rows;
  if (!findings) return null;
  if (findings.length === 0) {
    return section("Findings", isAboutTime ? "None: no known problem takes 5% of the time." : "None.");
  }
  const explanation = findings.some((finding) => finding.saving_ns !== null)
    ? "Each finding shows the most time that a fix could save. Savings overlap, so they do not add up."
    : "";
  const [first] = findings;
  const hasFailed = first.urgent && ["out_of_memory", "hang"].includes(first.kind);
  const canWait = (finding) =>
    finding !== first && finding.saving_ns !== null && (hasFailed || finding.share < LEAST_SHARE);
  const cards = (list) => list.map((finding) => card(finding, evidenceLinks(finding, sections, showStep)));
  const later = findings.filter(canWait);
  const why = hasFailed ? "about speed" : "that would save under 1% for now";
  const folded = later.length > 0 &&
    make("details", make("summary", `${counted(later.length, "more finding")} ${why}`), cards(later));
  return section("Findings", explanation, cards(findings.filter((finding) => !canWait(finding))), folded);
}
