// The headline of a result that holds only cases: the figures of its one case, or of the case that it leads with.
import type { Case, ResultDocument } from "@llmkit/results";
import { type CaseRanking, rankCases } from "../best-case.js";
import { flawOf, rangeText } from "../cases.js";
import { formatFigure, formatList, formatShare, inSentence, joinPresent, titleOf } from "../format.js";
import { keyFigures, sampleShortage } from "../key-figures.js";
import { goodputShare, limitRuleText, limitsOf, limitVerdict } from "../limits.js";
import type { Fact, Headline, Tile } from "../outline-types.js";

const MAX_NAMED_CASES = 4;
/** This holds a server's throughput and goodput, and the median and the tail of its two latencies. */
const MAX_CASE_TILES = 6;

export function casesHeadline(document: ResultDocument): Headline {
  const { cases } = document;
  if (cases.length === 0) return { title: "Nothing was measured", tiles: [], tone: "warn" };
  if (cases.length === 1) return { title: cases[0].name, ...figuresOf(cases[0], document) };
  const clean = cases.filter((each) => !flawOf(each));
  if (clean.length === 0) return { title: `All ${cases.length} cases failed or are incomplete`, tiles: [] };
  const ranking = rankCases(document);
  if (!ranking) return firstCaseHeadline(clean[0], document);

  const flawedCount = cases.length - clean.length;
  const otherKindCount = clean.length - ranking.ranked.length;
  const leftOut = joinPresent(
    [
      flawedCount > 0 && `${flawedCount} failed or incomplete`,
      otherKindCount > 0 && `${otherKindCount} of another kind`,
    ],
    " and ",
  );
  const { title, note } = rankingWords(ranking);
  const figures = figuresOf(ranking.limits?.leader ?? ranking.best, document);
  return {
    ...figures,
    title,
    note: `${note}${leftOut && `, leaving out ${leftOut}`}.`,
    facts: [...figures.facts, ...beyondLimitsFacts(ranking, document)],
  };
}

export function caseTiles(each: Case): Tile[] {
  const share = goodputShare(each);
  return keyFigures(each)
    .slice(0, MAX_CASE_TILES)
    .map(({ name, metric }) => {
      const range = rangeText(metric);
      const notes = [
        name === "goodput_per_s" && share !== undefined && `${formatShare(share)} within the limits`,
        range && `${range} in ${metric.runs.length} repeats`,
        sampleShortage(each, metric),
      ];
      const note = joinPresent(notes, "; ") || undefined;
      return { label: titleOf(name), value: formatFigure(metric.value), unit: metric.unit, note };
    });
}

function rankingWords({ by, ranked, best, limits }: CaseRanking): { title: string; note: string } {
  const claim = `${titleOf(by.name)} is ${by.metric.better === "higher" ? "highest" : "lowest"}`;
  if (!limits) return { title: `${claim} at ${best.name}`, note: `The best of ${ranked.length} cases` };
  const { met, leader } = limits;
  if (met.length === 0) {
    return {
      title: "No case meets the limits",
      note: `These figures are of ${leader.name}, where the largest share of requests met them in ${ranked.length} cases`,
    };
  }
  return {
    title: `Within the limits, ${inSentence(claim)} at ${leader.name}`,
    note: `${met.length} of ${ranked.length} cases ${met.length === 1 ? "meets" : "meet"} the limits`,
  };
}

/** Names the case that would lead if there were no limits. */
function beyondLimitsFacts({ by, best, limits }: CaseRanking, document: ResultDocument): Fact[] {
  if (!limits || limits.leader === best) return [];
  const { value, unit } = best.metrics[by.name];
  const text = `${best.name} has ${formatFigure(value)} ${unit}, but ${verdictText(best, document)}`;
  return [{ label: "Without limits", text }];
}

/** For cases that cannot be ranked. `first` is the first of them in which nothing failed. */
function firstCaseHeadline(first: Case, document: ResultDocument): Headline {
  const { cases } = document;
  const names = cases.map(({ name }) => name);
  const qualifier = first === cases[0] ? "" : " in which nothing failed";
  return {
    title: first.name,
    note: `The first of ${cases.length} cases${qualifier}: ${formatList(names, MAX_NAMED_CASES)}.`,
    ...figuresOf(first, document),
  };
}

function figuresOf(
  each: Case,
  document: ResultDocument,
): Required<Pick<Headline, "tiles" | "facts" | "sources">> {
  const limits = limitsOf(each);
  const facts: Fact[] = [];
  if (limits && limitVerdict(each, document)) {
    facts.push({
      label: "Limits",
      text: `${limitRuleText(limits)}. This case ${verdictText(each, document)}`,
    });
  }
  return { tiles: caseTiles(each), facts, sources: [each.source] };
}

function verdictText(each: Case, document: ResultDocument): string {
  const verdict = limitVerdict(each, document);
  if (!verdict) return "cannot be held to them.";
  if (verdict.isMet) return "meets them.";
  return verdict.missed.length > 0 ? `misses ${verdict.missed.join(" and ")}.` : "misses them.";
}
