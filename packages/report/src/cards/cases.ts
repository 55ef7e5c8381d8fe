// The headline of a result that holds only cases: the figures of its one case, or of its best case without failures.
import { groupBy } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import { greatest } from "d3-array";
import { flawOf, isRate, mainMetricNames, mainMetrics, rangeText } from "../cases.js";
import { formatFigure, formatList, joinPresent, titleOf } from "../format.js";
import { getOwn } from "../lists.js";
import { type Headline, MAX_TILES, type Tile } from "../outline-types.js";
import { SUBJECT_FACTS, setupKey, setupOf } from "../setup.js";

const MAX_NAMED_CASES = 4;

export function casesHeadline(cases: Case[]): Headline {
  if (cases.length === 0) return { title: "Nothing was measured", tiles: [], tone: "warn" };
  if (cases.length === 1) return { title: cases[0].name, tiles: tilesOf(cases[0]) };
  const clean = cases.filter((each) => !flawOf(each));
  if (clean.length === 0) return { title: `All ${cases.length} cases failed or are incomplete`, tiles: [] };

  const comparable = largestComparableGroup(clean);
  const metrics = mainMetrics(comparable[0]);
  const ranking = metrics.find(isRate) ?? metrics.find(({ metric }) => metric.better);
  if (!ranking?.name || comparable.length === 1) return firstCaseHeadline(clean[0], cases);

  const isHigherBetter = ranking.metric.better === "higher";
  const sign = isHigherBetter ? 1 : -1;
  const best = greatest(
    comparable,
    (each) => sign * (getOwn(each.metrics, ranking.name)?.value ?? NaN),
  ) as Case;
  const flawedCount = cases.length - clean.length;
  const otherKindCount = clean.length - comparable.length;
  const leftOut = joinPresent(
    [
      flawedCount > 0 && `${flawedCount} failed or incomplete`,
      otherKindCount > 0 && `${otherKindCount} of another kind`,
    ],
    " and ",
  );
  return {
    title: `${titleOf(ranking.name)} is ${isHigherBetter ? "highest" : "lowest"} at ${best.name}`,
    note: `The best of ${comparable.length} cases${leftOut && `, leaving out ${leftOut}`}.`,
    tiles: tilesOf(best),
    sources: [best.source],
  };
}

/** Only like cases are ranked: an estimate is not set against a measurement, nor one model against another. */
function largestComparableGroup(cases: Case[]): Case[] {
  const groups = groupBy(cases, (each) => [
    each.source,
    setupKey(setupOf(each), SUBJECT_FACTS),
    mainMetricNames(each),
  ]);
  return greatest(groups, ({ length }) => length) as Case[];
}

/** For cases that cannot be ranked. `first` is the first of them in which nothing failed. */
function firstCaseHeadline(first: Case, cases: Case[]): Headline {
  const names = cases.map(({ name }) => name);
  const qualifier = first === cases[0] ? "" : " in which nothing failed";
  return {
    title: first.name,
    note: `The first of ${cases.length} cases${qualifier}: ${formatList(names, MAX_NAMED_CASES)}.`,
    tiles: tilesOf(first),
    sources: [first.source],
  };
}

function tilesOf(each: Case): Tile[] {
  return mainMetrics(each)
    .slice(0, MAX_TILES)
    .map(({ name, metric }) => {
      const range = rangeText(metric);
      const note = range && `${range} in ${metric.runs.length} repeats`;
      return { label: titleOf(name), value: formatFigure(metric.value), unit: metric.unit, note };
    });
}
