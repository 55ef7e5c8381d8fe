// A comparison for people to read: a table for each case, what differs between the sides, and the verdict.
import { formatTable } from "@llmkit/cli-kit";
import {
  type CaseComparison,
  type Comparison,
  countsInVerdict,
  type Difference,
  type MetricComparison,
  type Verdict,
} from "@llmkit/results";
import { adviceLines, type EvidenceUnit } from "./advice.js";
import { formatChange, formatFigure, formatInterval, formatShare } from "./format.js";

interface SummaryOptions {
  /** Also shows the metrics that do not decide, and every difference in full. */
  all?: boolean;
  unit: EvidenceUnit;
}

const MAX_LISTED_DIFFERENCES = 12;
const MAX_VALUE_LENGTH = 60;
const ELLIPSIS = "...";

const verdictWords: Record<Verdict, string> = {
  better: "better",
  worse: "WORSE",
  same: "same",
  "cannot-tell": "cannot tell",
};

export function comparisonLines(comparison: Comparison | undefined, options: SummaryOptions): string[] {
  if (!comparison) return [];
  const { cases, onlyInBase, onlyInNew, environment } = comparison;
  const lines = [`base: ${comparison.base.label}`, `new:  ${comparison.new.label}`];

  // A setting that differs in every case is listed once, after the cases.
  const commonSettings = (cases[0]?.settings ?? []).filter((difference) =>
    cases.every(({ settings }) => includesDifference(settings, difference)),
  );
  for (const each of cases) {
    const ownSettings = each.settings.filter((difference) => !includesDifference(commonSettings, difference));
    lines.push("", ...caseLines(each, options));
    lines.push(...differenceLines("Settings that differ here:", ownSettings, options));
  }

  const notes: string[] = [];
  if (onlyInBase.length > 0) notes.push(`Only in the base: ${onlyInBase.join("; ")}`);
  if (onlyInNew.length > 0) notes.push(`Only in the new one: ${onlyInNew.join("; ")}`);
  notes.push(...differenceLines("Settings that differ:", commonSettings, options));
  notes.push(...differenceLines("Environment that differs:", environment, options));
  if (notes.length > 0) lines.push("", ...notes);

  return [...lines, "", verdictLine(comparison), ...adviceLines(comparison, options.unit)];
}

function includesDifference(differences: readonly Difference[], wanted: Difference): boolean {
  return differences.some(
    (each) => each.key === wanted.key && JSON.stringify(each) === JSON.stringify(wanted),
  );
}

function caseLines(compared: CaseComparison, options: SummaryOptions): string[] {
  const { tool, name, sources, metrics, failures, workDifferences = [] } = compared;
  // `ab` gives a command that it only timed the tool "command".
  const title = tool === "command" ? name : `${tool} ${name}`;
  const source = sources.base === sources.new ? sources.new : `${sources.base} against ${sources.new}`;
  const listed = metrics.filter(({ primary }) => primary || options.all);

  const body = listed.length > 0 ? tableLines(listed, options.unit) : ["no deciding metric on both sides"];
  if (failures) body.push(failureLine(failures));
  for (const { message } of workDifferences) body.push(`different work: ${message}`);
  return [`${title} (${source})`, ...body.map((line) => `  ${line}`)];
}

function tableLines(metrics: readonly MetricComparison[], unit: EvidenceUnit): string[] {
  const rows = metrics.map((metric) => [
    metric.name,
    formatFigure(metric.base),
    formatFigure(metric.new),
    formatChange(metric.change),
    formatInterval(metric) ?? "n/a",
    formatRepeats(metric.repeats),
  ]);
  const table = formatTable(["metric", "base", "new", "change", "interval", unit], rows);
  // The verdicts are added after the table is laid out, since they are text and its last columns are right-aligned.
  const verdicts = ["verdict", ...metrics.map((metric) => verdictCell(metric, unit))];
  return table.map((line, index) => `${line}  ${verdicts[index]}`.trimEnd());
}

function formatRepeats(repeats: MetricComparison["repeats"]): string {
  return repeats.base === repeats.new ? String(repeats.base) : `${repeats.base}, ${repeats.new}`;
}

function verdictCell(metric: MetricComparison, unit: EvidenceUnit): string {
  const { verdict, primary, reason, repeatsNeeded, worstCase } = metric;
  if (!verdict) return "";
  const word = verdictWords[verdict];
  if (!primary) return `(${word.toLowerCase()})`;
  if (verdict !== "cannot-tell") return word;
  if (metric.alarmOnly && metric.change !== undefined && !metric.unchecked) return `${word} (alarm only)`;

  const why = repeatsNeeded ? `needs about ${repeatsNeeded} ${unit}` : reason;
  const bound = worstCase === undefined ? "" : `; at worst ${formatChange(worstCase)}`;
  return `${word}: ${why}${bound}`;
}

function failureLine(failures: NonNullable<CaseComparison["failures"]>): string {
  const counts = `failures: ${failures.base} in the base, ${failures.new} now`;
  if (failures.isNew) return `${counts}: NEW FAILURES`;
  if (failures.all) return `${counts}: NOTHING SUCCEEDED`;
  return counts;
}

function differenceLines(
  title: string,
  differences: readonly Difference[],
  { all }: SummaryOptions,
): string[] {
  if (differences.length === 0) return [];
  const listed = all ? differences : differences.slice(0, MAX_LISTED_DIFFERENCES);
  const show = (value: unknown): string => (all ? formatValue(value) : shorten(formatValue(value)));
  const lines = listed.map((each) => `  ${each.key}: ${show(each.base)} -> ${show(each.new)}`);
  const hiddenCount = differences.length - listed.length;
  if (hiddenCount > 0) lines.push(`  and ${hiddenCount} more; --all shows them`);
  return [title, ...lines];
}

function formatValue(value: unknown): string {
  if (value === undefined) return "(absent)";
  return typeof value === "string" ? value : JSON.stringify(value);
}

function shorten(text: string): string {
  if (text.length <= MAX_VALUE_LENGTH) return text;
  return text.slice(0, MAX_VALUE_LENGTH - ELLIPSIS.length) + ELLIPSIS;
}

/** Such as "Verdict: WORSE (1 worse, 2 same; tolerance 5%, confidence 95%)." */
function verdictLine({ verdict, cases, tolerance, confidence }: Comparison): string {
  const findings = [...verdictCounts(cases), ...otherFindings(cases)];
  const criteria = `tolerance ${formatShare(tolerance)}, confidence ${formatShare(confidence)}`;
  const details = findings.length > 0 ? `${findings.join(", ")}; ${criteria}` : criteria;
  return `Verdict: ${verdictWords[verdict]} (${details}).`;
}

function verdictCounts(cases: readonly CaseComparison[]): string[] {
  const judged = cases
    .filter(({ workDifferences }) => !workDifferences)
    .flatMap(({ metrics }) => metrics.filter(countsInVerdict));
  return Object.keys(verdictWords).flatMap((verdict) => {
    const count = judged.filter((metric) => metric.verdict === verdict).length;
    const word = verdict === "cannot-tell" ? "open" : verdict;
    return count > 0 ? `${count} ${word}` : [];
  });
}

function otherFindings(cases: readonly CaseComparison[]): string[] {
  const findings: string[] = [];
  if (cases.some(({ failures }) => failures?.isNew)) findings.push("new failures");
  else if (cases.some(({ failures }) => failures?.all)) findings.push("nothing succeeded");

  const differentWork = cases.flatMap(({ workDifferences = [] }) => workDifferences);
  if (differentWork.some(({ kind }) => kind === "truncated")) findings.push("replies cut short");
  else if (differentWork.length > 0) findings.push("different work");
  return findings;
}
