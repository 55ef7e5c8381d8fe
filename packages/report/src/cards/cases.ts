// The answer of a result that holds only cases.

import { groupBy } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import { greatest } from "d3-array";
import { flawOf, isRate, leadMetrics, own, rangeText } from "../cases.js";
import { type Headline, MOST_TILES, type Tile } from "../model.js";
import { SUBJECT_FACTS, setupKey, setupOf } from "../setup.js";
import { figure, listed, titleOf } from "../words.js";

/** The one case's figures, or those of the fastest case in which nothing failed. */
export function casesHeadline(cases: Case[]): Headline {
  if (cases.length === 0) return { title: "Nothing was measured", tiles: [], tone: "warn" };
  if (cases.length === 1) return { title: cases[0].name, tiles: tilesOf(cases[0]) };
  const clean = cases.filter((each) => !flawOf(each));
  if (clean.length === 0) return { title: `All ${cases.length} cases failed or are incomplete`, tiles: [] };

  // Only like cases compete: an estimate is no rival of a measurement, nor one model of another.
  const kinds = groupBy(clean, (each) => [
    each.source,
    setupKey(setupOf(each), SUBJECT_FACTS),
    leadMetrics(each).map(([name]) => name),
  ]);
  const rivals = greatest(kinds, ({ length }) => length) as Case[];
  const lead = leadMetrics(rivals[0]);
  const [name, metric] = lead.find(isRate) ?? lead.find(([, { better }]) => better) ?? [];
  if (!name || !metric || rivals.length === 1) {
    const names = cases.map((each) => each.name);
    const qualifier = clean[0] === cases[0] ? "" : " in which nothing failed";
    const note = `The first of ${cases.length} cases${qualifier}: ${listed(names, 4)}.`;
    return { title: clean[0].name, note, tiles: tilesOf(clean[0]), sources: [clean[0].source] };
  }
  const sign = metric.better === "higher" ? 1 : -1;
  const best = greatest(rivals, (each) => sign * (own(each.metrics, name)?.value ?? NaN)) as Case;
  const left = cases.length - rivals.length;
  const flawed = cases.length - clean.length;
  const others = [
    flawed > 0 && `${flawed} failed or incomplete`,
    left > flawed && `${left - flawed} of another kind`,
  ].filter(Boolean);
  return {
    title: `${titleOf(name)} is ${sign > 0 ? "highest" : "lowest"} at ${best.name}`,
    note: `The best of ${rivals.length} cases${left > 0 ? `, leaving out ${others.join(" and ")}` : ""}.`,
    tiles: tilesOf(best),
    sources: [best.source],
  };
}

function tilesOf(each: Case): Tile[] {
  return leadMetrics(each)
    .slice(0, MOST_TILES)
    .map(([name, metric]) => {
      const range = rangeText(metric);
      const note = range && `${range} in ${metric.runs.length} repeats`;
      return { label: titleOf(name), value: figure(metric.value), unit: metric.unit, note };
    });
}
