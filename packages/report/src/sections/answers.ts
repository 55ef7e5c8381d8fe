import type { Case } from "@llmkit/results";
import { groupBy } from "@llmkit/system";
import { greatest } from "d3-array";
import { flawOf, isRate, leadMetrics, own, rangeText } from "../cases.js";
import type { Answer, Block, Section, Tile } from "../model.js";
import type { FullRun, Runs } from "../runs.js";
import { extrasOf } from "../tools/extras.js";
import { type Headline, toolHeadline } from "../tools/headlines.js";
import { counted, figure, listed, titleOf } from "../words.js";
import { comparisonHeadline } from "./comparisons.js";

const MOST_TILES = 4;

export function answers({ all, full }: Runs): Section {
  const cards = full.map(answerOf);
  // A verdict, or a failure, is what the reader came for.
  const urgency = (at: number): number =>
    2 * Number(cards[at].tone === "bad") + Number("comparison" in full[at].document);
  const blocks: Block[] = [...cards.keys()].sort((a, b) => urgency(b) - urgency(a)).map((at) => cards[at]);
  if (full.length < all.length) {
    const text = `${figure(full.length)} of the ${counted(all.length, "result")} ${full.length === 1 ? "is" : "are"} drawn in full: the newest of ${full.length === 1 ? "its" : "each"} workload. The warnings and the history cover all of them.`;
    blocks.push({ kind: "note", text });
  }
  return { id: "answer", title: "Answer", groups: [{ blocks }] };
}

function answerOf(run: FullRun): Answer {
  const { document, problems, warnings, isPart, rank, worldSize, importedFrom } = run;
  const headline = document.comparison
    ? comparisonHeadline(document.comparison)
    : (toolHeadline(document) ?? casesHeadline(document.cases));
  const { merge } = extrasOf(document);
  const slow = [...new Set(merge?.slowRanks.map(({ rank, host }) => `rank ${rank} on ${host}`))];
  const flawed = run.cases.filter(({ flaw }) => flaw);
  const faults = [
    document.error && `stopped: ${document.error.code}`,
    merge && merge.missingRanks.length > 0 && `${counted(merge.missingRanks.length, "rank")} missing`,
    flawed.length > 0 &&
      (run.cases.length === 1
        ? flawed[0].flaw
        : `${flawed.length} of ${run.cases.length} cases failed or incomplete`),
  ].filter((text) => typeof text === "string");
  if (faults.length === 0 && problems.length > 0) faults.push(counted(problems.length, "problem"));
  const doubts = [
    ...(isPart ? [`only rank ${rank} of ${worldSize}`] : []),
    ...(slow.length > 0 ? [`slow: ${listed(slow, 3)}`] : []),
    ...new Set(warnings.map(({ code }) => code)),
  ].slice(0, 12);
  return {
    kind: "answer",
    origin: [
      run.tool,
      importedFrom && `from ${importedFrom}`,
      merge && `${figure(merge.worldSize)} ranks`,
      run.label,
    ]
      .filter(Boolean)
      .join(" · "),
    sources: run.sources,
    ...headline,
    tone: problems.length > 0 ? "bad" : (headline.tone ?? "plain"),
    flags: [
      ...faults.map((text) => ({ text, tone: "bad" as const })),
      ...doubts.map((text) => ({ text, tone: "warn" as const })),
    ],
  };
}

/** The one case's figures, or those of the fastest case in which nothing failed. */
function casesHeadline(cases: Case[]): Headline {
  if (cases.length === 0) return { title: "Nothing was measured", tiles: [], tone: "warn" };
  if (cases.length === 1) return { title: cases[0].name, tiles: tilesOf(cases[0]) };
  const clean = cases.filter((each) => !flawOf(each));
  if (clean.length === 0) return { title: `All ${cases.length} cases failed or are incomplete`, tiles: [] };

  // Only like cases compete: an estimate is no rival of a measurement, nor a prefill of a decode.
  const kinds = groupBy(clean, (each) => [each.source, ...leadMetrics(each).map(([name]) => name)].join());
  const rivals = greatest(kinds, ({ length }) => length) as Case[];
  const lead = leadMetrics(rivals[0]);
  const [name, metric] = lead.find(isRate) ?? lead.find(([, { better }]) => better) ?? [];
  if (!name || !metric || rivals.length === 1) {
    const note = `The first of ${cases.length} cases${clean[0] === cases[0] ? "" : " in which nothing failed"}: ${listed(
      cases.map((each) => each.name),
      4,
    )}.`;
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
