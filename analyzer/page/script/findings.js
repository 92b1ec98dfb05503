// A card for each finding.

import { share, time } from "page/amounts.js";
import { isAboutTime, tables } from "page/data.js";
import { make } from "page/dom.js";
import { section } from "page/frame.js";
import { asTitle } from "page/names.js";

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

function card(finding) {
  const words = [
    make("h3", finding.kind === "gil" ? "GIL" : asTitle(finding.kind).replace(/^Cpu /, "CPU ")),
    make("p", finding.evidence),
    finding.source && make("p", make("code", finding.source)),
    make("p.advice", finding.advice),
  ];
  return make("article.card.finding", saving(finding), make("div", words));
}

export function findingsSection() {
  const findings = tables.get("findings")?.rows;
  if (!findings) return null;
  if (findings.length === 0) {
    return section("Findings", isAboutTime ? "None: no known problem takes 5% of the time." : "None.");
  }
  const explanation = findings.some((finding) => finding.saving_ns !== null)
    ? "Each finding shows the most time that a fix could save. Savings overlap, so they do not add up."
    : "";
  return section("Findings", explanation, findings.map(card));
}
