// The headline of a comparison. Its title and its first tile give the reason for the verdict.
import { groupBy } from "@llmkit/core";
import {
  type CaseComparison,
  type Comparison,
  countsInVerdict,
  gateOutcome,
  type MetricComparison,
  type ResultDocument,
  regressionLimit,
} from "@llmkit/results";
import { max } from "d3-array";
import {
  changeSize,
  formatChangeOrFigures,
  formatCount,
  formatFigure,
  formatList,
  joinPresent,
  titleOf,
} from "../format.js";
import { type Headline, MAX_TILES, type Tile } from "../outline-types.js";
import {
  type ComparedFailures,
  type ComparedMetric,
  comparedMetricsOf,
  failureVerdict,
  intervalText,
  repeatNoun,
  sideCommands,
  sidesText,
  VERDICTS,
  verdictRank,
} from "../verdicts.js";

/** The warnings that give the reason for a comparison's failure where none of its matched cases does. */
const RUN_FAILURE_CODES = new Set(["new-failure", "both-failed"]);
/** An older comparison has no `unchecked` list, and gives the reasons that would be in it only as these warnings. */
const OLD_UNCHECKED_CODES = new Set([
  "unlike",
  "incomplete",
  "metric-missing",
  "unit-differs",
  "case-missing",
  "stopped-early",
]);

const MAX_NAMED_OTHER_LOSSES = 3;

/** A tile, and the same fact as a phrase for the title. */
interface Finding {
  tile: Tile;
  phrase: string;
}

export function comparisonHeadline(comparison: Comparison, document: ResultDocument): Headline {
  const { verdict, tolerance, confidence, cases } = comparison;
  const metrics = comparedMetricsOf(comparison);
  const deciding = metrics.filter(({ metric }) => metric.verdict && countsInVerdict(metric)).sort(byUrgency);
  const comparable = deciding.filter(({ compared }) => isComparable(compared));
  const findings = [
    ...cases.flatMap((compared) => breakagesOf(compared, comparison)),
    ...comparable.map((changed) => changeFinding(changed, comparison)),
  ];
  const verdictCounts = groupBy(deciding, ({ metric }) => metric.verdict).map(
    (group) => `${group.length} ${VERDICTS[group[0].metric.verdict ?? "same"].text}`,
  );
  const notes = [
    verdict === "cannot-tell" && moreRepeatsNote(comparison, document, deciding),
    verdict !== "worse" && otherLossesNote(metrics),
    sidesText(comparison, document.tool),
    verdictCounts.join(", "),
    `Tolerance ${formatFigure(100 * tolerance)}%, confidence ${formatFigure(100 * confidence)}%.`,
  ];
  const oldFailures =
    verdict === "worse" ? [] : cases.flatMap((compared) => oldFailureTiles(compared, comparison));
  return {
    title: titleOfVerdict(comparison, document, findings),
    tone: verdict === "same" ? "good" : VERDICTS[verdict].tone,
    note: joinPresent(notes, " · "),
    tiles: [...oldFailures, ...findings.map(({ tile }) => tile)].slice(0, MAX_TILES),
    commands: sideCommands(comparison, document.tool),
  };
}

function titleOfVerdict(comparison: Comparison, document: ResultDocument, findings: Finding[]): string {
  const { verdict, tolerance } = comparison;
  if (verdict === "worse") {
    const runFailure = document.warnings.find(({ code }) => RUN_FAILURE_CODES.has(code));
    const reason = runFailure
      ? messageWithCase(runFailure)
      : findings.find(({ tile }) => tile.tone === "bad")?.phrase;
    return reason ? `The new version is worse: ${reason}` : "The new version is worse";
  }
  if (document.error) return `Not checked: ${document.error.message}`;
  const limit = `${formatFigure(100 * regressionLimit(tolerance))}%`;
  if (gateOutcome(comparison) === "unchecked") {
    const doubt =
      comparison.unchecked?.[0] ?? document.warnings.find(({ code }) => OLD_UNCHECKED_CODES.has(code));
    if (!doubt) return "Cannot tell whether the new version is worse";
    if (doubt.code === "not-ruled-out") return `Not checked: a regression of ${limit} is not ruled out`;
    return `Not checked: ${comparison.cases.length > 1 ? messageWithCase(doubt) : doubt.message}`;
  }
  if (verdict === "cannot-tell") return `A regression of ${limit} is ruled out, but a smaller one is not`;
  if (verdict === "same") return "The new version is the same, within the tolerance";
  const gain = findings.find(({ tile }) => tile.tone === "good");
  return gain ? `The new version is better: ${gain.phrase}` : "The new version is better";
}

/** Says how many repeats would settle a "cannot tell", where more repeats can. */
function moreRepeatsNote(
  comparison: Comparison,
  { tool }: ResultDocument,
  deciding: ComparedMetric[],
): string | undefined {
  if (comparison.unchecked?.some(({ code }) => code !== "not-ruled-out")) return undefined;
  const toCheck = max(deciding, ({ metric }) => metric.repeatsToCheck);
  const toSettle = max(deciding, ({ metric }) => metric.repeatsNeeded);
  const needed = gateOutcome(comparison) === "unchecked" ? (toCheck ?? toSettle) : toSettle;
  if (needed === undefined) return undefined;
  return `About ${formatCount(needed, repeatNoun(tool))}${tool === "ab" ? "" : " a side"} would settle it`;
}

/** The speeds of sides that differ in source or in work stay off the card, where they would be read as a change. */
function isComparable({ sources, workDifferences }: CaseComparison): boolean {
  return sources.base === sources.new && !workDifferences?.length;
}

function otherLossesNote(metrics: ComparedMetric[]): string | undefined {
  const losses = metrics
    .filter(({ metric }) => !metric.primary && metric.verdict === "worse")
    .sort(byUrgency);
  const phrases = losses.map(({ metric }) => `${titleOf(metric.name)} ${changeText(metric)}`);
  return phrases.length > 0
    ? `Worse, in metrics that do not decide: ${formatList(phrases, MAX_NAMED_OTHER_LOSSES)}`
    : undefined;
}

/** Finds what fails a case whatever its speeds are: failed requests, and replies that were cut short. */
function breakagesOf(compared: CaseComparison, comparison: Comparison): Finding[] {
  const { failures, workDifferences = [] } = compared;
  const findings: Finding[] = [];
  if (failures && (failures.isNew || failures.all)) {
    const phrase = failures.all
      ? "every request failed"
      : `${formatFigure(failures.new)} failed, against ${formatFigure(failures.base)} in the base`;
    findings.push({
      tile: failureTile(compared, failures, comparison),
      phrase: withCaseName(phrase, compared, comparison),
    });
  }
  for (const { message } of workDifferences.filter(({ kind }) => kind === "truncated")) {
    findings.push({
      tile: { label: withCaseName("Replies", compared, comparison), value: "cut short", tone: "bad" },
      phrase: withCaseName(message, compared, comparison),
    });
  }
  return findings;
}

/** Failures that the base has too do not decide the verdict, but they still make the card red. */
function oldFailureTiles(compared: CaseComparison, comparison: Comparison): Tile[] {
  return compared.failures?.new ? [failureTile(compared, compared.failures, comparison)] : [];
}

function failureTile(compared: CaseComparison, failures: ComparedFailures, comparison: Comparison): Tile {
  return {
    label: withCaseName("Failed", compared, comparison),
    value: formatFigure(failures.new),
    unit: failureVerdict(failures).text,
    tone: "bad",
    note: `${formatFigure(failures.base)} in the base`,
  };
}

function changeFinding({ compared, metric }: ComparedMetric, comparison: Comparison): Finding {
  const { text, tone } = VERDICTS[metric.verdict ?? "same"];
  const title = titleOf(metric.name);
  return {
    tile: {
      label: withCaseName(title, compared, comparison),
      value: changeText(metric),
      unit: text,
      tone,
      note: intervalText(metric),
    },
    phrase: withCaseName(`${title} ${changeText(metric)}`, compared, comparison),
  };
}

/** Orders by verdict. Within a verdict, metrics that leave the gate unchecked come first, then losses, then size. */
function byUrgency({ metric: a }: ComparedMetric, { metric: b }: ComparedMetric): number {
  return (
    verdictRank(a.verdict) - verdictRank(b.verdict) ||
    Number(b.unchecked ?? false) - Number(a.unchecked ?? false) ||
    Number(isLoss(b)) - Number(isLoss(a)) ||
    changeSize(b.change) - changeSize(a.change)
  );
}

function isLoss({ better, base, new: next }: MetricComparison): boolean {
  return better === "higher" ? next < base : next > base;
}

function changeText({ change, base, new: next }: MetricComparison): string {
  return formatChangeOrFigures(change, base, next);
}

/** Adds the case's name where the comparison has several cases. */
function withCaseName(text: string, compared: CaseComparison, { cases }: Comparison): string {
  return cases.length > 1 ? `${text}, ${compared.name}` : text;
}

function messageWithCase(warning: { message: string; case?: string }): string {
  return warning.case === undefined ? warning.message : `${warning.message} (${warning.case})`;
}
