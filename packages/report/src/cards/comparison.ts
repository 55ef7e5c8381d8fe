// The answer of a comparison. Its title and its first figure give the reason for the verdict.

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
import { type Headline, MOST_TILES, type Tile } from "../model.js";
import { failureVerdict, intervalText, repeatUnit, sidesOf, VERDICTS, verdictRank } from "../verdicts.js";
import { changeSize, counted, figure, listed, percent, titleOf } from "../words.js";

// Warnings of a comparison that fail it, though they belong to none of its matched cases.
const RUN_FAILURES = new Set(["new-failure", "both-failed"]);
// A comparison without the list `unchecked` has its doubts only as these warnings.
const DOUBTS = new Set([
  "unlike",
  "incomplete",
  "metric-missing",
  "unit-differs",
  "case-missing",
  "stopped-early",
]);

interface Row {
  each: CaseComparison;
  metric: MetricComparison;
}

/** A tile, and the same fact as a phrase for the title. */
interface Finding {
  tile: Tile;
  phrase: string;
}

export function comparisonHeadline(comparison: Comparison, document: ResultDocument): Headline {
  const { verdict, tolerance, confidence, cases } = comparison;
  const rows = cases.flatMap((each) => each.metrics.map((metric) => ({ each, metric })));
  const deciding = rows.filter(({ metric }) => metric.verdict && countsInVerdict(metric)).sort(byUrgency);
  const findings = [
    ...cases.flatMap((each) => breakages(each, comparison)),
    ...deciding.filter(({ each }) => isComparable(each)).map((row) => changeFinding(row, comparison)),
  ];
  const counts = groupBy(deciding, ({ metric }) => metric.verdict).map(
    (same) => `${same.length} ${VERDICTS[same[0].metric.verdict ?? "same"].text}`,
  );
  const notes = [
    verdict === "cannot-tell" && remedyOf(comparison, document, deciding),
    verdict !== "worse" && otherLosses(rows),
    sidesOf(comparison),
    counts.join(", "),
    `Tolerance ${figure(100 * tolerance)}%, confidence ${figure(100 * confidence)}%.`,
  ];
  const failures = verdict === "worse" ? [] : cases.flatMap((each) => lastingFailures(each, comparison));
  return {
    title: titleOfVerdict(comparison, document, findings),
    tone: verdict === "same" ? "good" : VERDICTS[verdict].tone,
    note: notes.filter(Boolean).join(" · "),
    tiles: [...failures, ...findings.map(({ tile }) => tile)].slice(0, MOST_TILES),
  };
}

function titleOfVerdict(comparison: Comparison, document: ResultDocument, findings: Finding[]): string {
  const { verdict, tolerance } = comparison;
  if (verdict === "worse") {
    const runFailure = document.warnings.find(({ code }) => RUN_FAILURES.has(code));
    const reason = runFailure
      ? withCase(runFailure, runFailure.message)
      : findings.find(({ tile }) => tile.tone === "bad")?.phrase;
    return reason ? `The new version is worse: ${reason}` : "The new version is worse";
  }
  if (document.error) return `Not checked: ${document.error.message}`;
  const limit = `${figure(100 * regressionLimit(tolerance))}%`;
  if (gateOutcome(comparison) === "unchecked") {
    const doubt = comparison.unchecked?.[0] ?? document.warnings.find(({ code }) => DOUBTS.has(code));
    if (!doubt) return "Cannot tell whether the new version is worse";
    if (doubt.code === "not-ruled-out") return `Not checked: a regression of ${limit} is not ruled out`;
    return `Not checked: ${comparison.cases.length > 1 ? withCase(doubt, doubt.message) : doubt.message}`;
  }
  if (verdict === "cannot-tell") return `A regression of ${limit} is ruled out, but a smaller one is not`;
  if (verdict === "same") return "The new version is the same, within the tolerance";
  const gain = findings.find(({ tile }) => tile.tone === "good");
  return gain ? `The new version is better: ${gain.phrase}` : "The new version is better";
}

/** What would settle an open verdict, where more repeats can. */
function remedyOf(comparison: Comparison, { tool }: ResultDocument, deciding: Row[]): string | undefined {
  if (comparison.unchecked?.some(({ code }) => code !== "not-ruled-out")) return undefined;
  const toCheck = max(deciding, ({ metric }) => metric.repeatsToCheck);
  const toSettle = max(deciding, ({ metric }) => metric.repeatsNeeded);
  const needed = gateOutcome(comparison) === "unchecked" ? (toCheck ?? toSettle) : toSettle;
  if (needed === undefined) return undefined;
  return `About ${counted(needed, repeatUnit(tool))}${tool === "ab" ? "" : " a side"} would settle it`;
}

/** Speeds of unlike sides would be read as a change if they stood side by side on the card. */
function isComparable({ sources, workDifferences }: CaseComparison): boolean {
  return sources.base === sources.new && !workDifferences?.length;
}

function otherLosses(rows: Row[]): string | undefined {
  const losses = rows.filter(({ metric }) => !metric.primary && metric.verdict === "worse").sort(byUrgency);
  const phrases = losses.map(({ metric }) => `${titleOf(metric.name)} ${changeText(metric)}`);
  return phrases.length > 0 ? `Worse, in metrics that do not decide: ${listed(phrases, 3)}` : undefined;
}

/** What fails a case whatever its speeds are. */
function breakages(each: CaseComparison, comparison: Comparison): Finding[] {
  const { failures, workDifferences = [] } = each;
  const findings: Finding[] = [];
  if (failures && (failures.isNew || failures.all)) {
    const phrase = failures.all
      ? "every request failed"
      : `${figure(failures.new)} failed, against ${figure(failures.base)} in the base`;
    findings.push({
      tile: failureTile(each, failures, comparison),
      phrase: inCase(phrase, each, comparison),
    });
  }
  for (const { message } of workDifferences.filter(({ kind }) => kind === "truncated")) {
    findings.push({
      tile: { label: inCase("Replies", each, comparison), value: "cut short", tone: "bad" },
      phrase: inCase(message, each, comparison),
    });
  }
  return findings;
}

/** Failures that the base has too. They do not decide, and they make the card red. */
function lastingFailures(each: CaseComparison, comparison: Comparison): Tile[] {
  return each.failures?.new ? [failureTile(each, each.failures, comparison)] : [];
}

function failureTile(
  each: CaseComparison,
  failures: NonNullable<CaseComparison["failures"]>,
  comparison: Comparison,
): Tile {
  return {
    label: inCase("Failed", each, comparison),
    value: figure(failures.new),
    unit: failureVerdict(failures).text,
    tone: "bad",
    note: `${figure(failures.base)} in the base`,
  };
}

function changeFinding({ each, metric }: Row, comparison: Comparison): Finding {
  const { text, tone } = VERDICTS[metric.verdict ?? "same"];
  const title = titleOf(metric.name);
  return {
    tile: {
      label: inCase(title, each, comparison),
      value: changeText(metric),
      unit: text,
      tone,
      note: intervalText(metric),
    },
    phrase: inCase(`${title} ${changeText(metric)}`, each, comparison),
  };
}

/** Among open verdicts, those that hold the gate come first, and a possible loss comes before a possible gain. */
function byUrgency({ metric: a }: Row, { metric: b }: Row): number {
  return (
    verdictRank(a) - verdictRank(b) ||
    Number(b.unchecked ?? false) - Number(a.unchecked ?? false) ||
    Number(isLoss(b)) - Number(isLoss(a)) ||
    changeSize(b.change) - changeSize(a.change)
  );
}

function isLoss({ better, base, new: next }: MetricComparison): boolean {
  return better === "higher" ? next < base : next > base;
}

function changeText({ change, base, new: next }: MetricComparison): string {
  return change === undefined ? `from ${figure(base)} to ${figure(next)}` : percent(change);
}

function inCase(text: string, each: CaseComparison, { cases }: Comparison): string {
  return cases.length > 1 ? `${text}, ${each.name}` : text;
}

function withCase(about: { case?: string }, text: string): string {
  return about.case === undefined ? text : `${text} (${about.case})`;
}
