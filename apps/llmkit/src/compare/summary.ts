import { formatNumber, formatTable } from "@llmkit/cli-kit";
import {
  type CaseComparison,
  type Comparison,
  countsInVerdict,
  type Difference,
  type MetricComparison,
  type Verdict,
} from "@llmkit/results";
import { adviceLines, type EvidenceUnit, plainPercent } from "./advice.js";

export interface SummaryOptions {
  all?: boolean;
  unit: EvidenceUnit;
}

const SHOWN_DIFFERENCES = 12;
const words: Record<Verdict, string> = {
  better: "better",
  worse: "WORSE",
  same: "same",
  "cannot-tell": "cannot tell",
};

export function comparisonLines(comparison: Comparison | undefined, options: SummaryOptions): string[] {
  if (!comparison) return [];
  const { cases, onlyInBase, onlyInNew, environment } = comparison;
  const listed = (title: string, names: string[]): string[] =>
    names.length > 0 ? [`${title}: ${names.join("; ")}`] : [];
  // What differs in every case is said once.
  const everywhere = (cases[0]?.settings ?? []).filter((one) =>
    cases.every((each) => has(each.settings, one)),
  );
  const notes = [
    ...listed("Only in the base", onlyInBase),
    ...listed("Only in the new one", onlyInNew),
    ...differenceLines("Settings that differ:", everywhere, options),
    ...differenceLines("Environment that differs:", environment, options),
  ];
  return [
    `base: ${comparison.base.label}`,
    `new:  ${comparison.new.label}`,
    ...cases.flatMap((each) => [
      "",
      ...caseLines(each, options),
      ...differenceLines(
        "Settings that differ here:",
        each.settings.filter((one) => !has(everywhere, one)),
        options,
      ),
    ]),
    ...(notes.length > 0 ? ["", ...notes] : []),
    "",
    verdictLine(comparison),
    ...adviceLines(comparison, options.unit),
  ];
}

function has(differences: Difference[], one: Difference): boolean {
  return differences.some((each) => each.key === one.key && JSON.stringify(each) === JSON.stringify(one));
}

function caseLines(
  { tool, name, sources, metrics, failures, workDifferences = [] }: CaseComparison,
  options: SummaryOptions,
): string[] {
  const source = sources.base === sources.new ? sources.new : `${sources.base} against ${sources.new}`;
  const rows = metrics.filter(({ primary }) => primary || options.all);
  const table = formatTable(
    ["metric", "base", "new", "change", "interval", options.unit],
    rows.map((row) => [
      row.name,
      figure(row.base),
      figure(row.new),
      percent(row.change),
      row.low === undefined ? "n/a" : `${percent(row.low)} to ${percent(row.high)}`,
      row.repeats.base === row.repeats.new
        ? `${row.repeats.base}`
        : `${row.repeats.base}, ${row.repeats.new}`,
    ]),
  );
  const verdicts = ["verdict", ...rows.map((row) => verdictOf(row, options))];
  return [
    `${tool === "command" ? name : `${tool} ${name}`} (${source})`,
    ...(rows.length > 0
      ? table.map((line, at) => `  ${line}  ${verdicts[at]}`.trimEnd())
      : ["  no deciding metric on both sides"]),
    ...(failures ? [failureLine(failures)] : []),
    ...workDifferences.map(({ message }) => `  different work: ${message}`),
  ];
}

function failureLine(failures: NonNullable<CaseComparison["failures"]>): string {
  const counts = `  failures: ${failures.base} in the base, ${failures.new} now`;
  if (failures.isNew) return `${counts}: NEW FAILURES`;
  return failures.all ? `${counts}: NOTHING SUCCEEDED` : counts;
}

function verdictOf(row: MetricComparison, { unit }: SummaryOptions): string {
  const { verdict, primary, reason, repeatsNeeded, worstCase } = row;
  if (!verdict) return "";
  if (!primary) return `(${words[verdict].toLowerCase()})`;
  if (verdict !== "cannot-tell") return words[verdict];
  if (row.alarmOnly && row.change !== undefined && !row.unchecked) return `${words[verdict]} (alarm only)`;
  const why = repeatsNeeded ? `needs about ${repeatsNeeded} ${unit}` : reason;
  const bound = worstCase === undefined ? "" : `; at worst ${percent(worstCase)}`;
  return `${words[verdict]}: ${why}${bound}`;
}

function verdictLine({ verdict, cases, tolerance, confidence }: Comparison): string {
  const rows = cases.flatMap(({ metrics, workDifferences }) =>
    workDifferences ? [] : metrics.filter(countsInVerdict),
  );
  const findings = (Object.keys(words) as Verdict[]).flatMap((kind) => {
    const count = rows.filter((row) => row.verdict === kind).length;
    return count > 0 ? `${count} ${kind === "cannot-tell" ? "open" : kind}` : [];
  });
  const work = cases.flatMap(({ workDifferences = [] }) => workDifferences);
  if (cases.some(({ failures }) => failures?.isNew)) findings.push("new failures");
  else if (cases.some(({ failures }) => failures?.all)) findings.push("nothing succeeded");
  if (work.some(({ kind }) => kind === "truncated")) findings.push("replies cut short");
  else if (work.length > 0) findings.push("different work");
  const standard = `tolerance ${plainPercent(tolerance)}, confidence ${plainPercent(confidence)}`;
  const terms = [findings.join(", "), standard].filter(Boolean);
  return `Verdict: ${words[verdict]} (${terms.join("; ")}).`;
}

function differenceLines(title: string, differences: Difference[], { all }: SummaryOptions): string[] {
  if (differences.length === 0) return [];
  const shown = differences.slice(0, all ? undefined : SHOWN_DIFFERENCES);
  const text = (value: unknown): string => {
    const whole =
      value === undefined ? "(absent)" : typeof value === "string" ? value : JSON.stringify(value);
    return all || whole.length <= 60 ? whole : `${whole.slice(0, 57)}...`;
  };
  const hidden = differences.length - shown.length;
  return [
    title,
    ...shown.map((each) => `  ${each.key}: ${text(each.base)} -> ${text(each.new)}`),
    ...(hidden > 0 ? [`  and ${hidden} more; --all shows them`] : []),
  ];
}

function figure(value: number): string {
  return Math.abs(value) >= 1000 || Number.isInteger(value) ? formatNumber(value, 0) : value.toPrecision(4);
}

export function percent(change: number | undefined): string {
  if (change === undefined) return "n/a";
  // Two repeats can leave an end with dozens of digits.
  if (change >= 100) return ">+9999%";
  return `${change < 0 ? "-" : "+"}${Math.abs(100 * change).toFixed(1)}%`;
}
