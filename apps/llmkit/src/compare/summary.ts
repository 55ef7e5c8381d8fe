import { formatNumber, formatTable } from "@llmkit/cli-kit";
import type { CaseComparison, Comparison, Difference, MetricComparison, Verdict } from "@llmkit/results";

export interface SummaryOptions {
  all?: boolean;
  /** What the evidence is counted in. */
  unit: "repeats" | "pairs";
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
    verdictLine(comparison, options),
  ];
}

function has(differences: Difference[], one: Difference): boolean {
  return differences.some((each) => each.key === one.key && JSON.stringify(each) === JSON.stringify(one));
}

function caseLines(
  { tool, name, sources, metrics, failures }: CaseComparison,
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
    ...(failures
      ? [
          `  failures: ${failures.base} in the base, ${failures.new} now${failures.isNew ? ": NEW FAILURES" : ""}`,
        ]
      : []),
  ];
}

function verdictOf(
  { verdict, primary, reason, repeatsNeeded }: MetricComparison,
  { unit }: SummaryOptions,
): string {
  if (!verdict) return "";
  if (!primary) return `(${words[verdict].toLowerCase()})`;
  const why = repeatsNeeded ? `needs about ${repeatsNeeded} ${unit}` : reason;
  return why ? `${words[verdict]}: ${why}` : words[verdict];
}

function verdictLine(
  { verdict, cases, tolerance, confidence }: Comparison,
  { unit }: SummaryOptions,
): string {
  const rows = cases.flatMap(({ metrics }) => metrics.filter(({ primary }) => primary));
  const counts = (Object.keys(words) as Verdict[]).flatMap((kind) => {
    const count = rows.filter((row) => row.verdict === kind).length;
    return count > 0 ? `${count} ${kind === "cannot-tell" ? "open" : kind}` : [];
  });
  if (cases.some(({ failures }) => failures?.isNew)) counts.push("new failures");
  const plain = (share: number): string => `${Number((100 * share).toPrecision(6))}%`;
  const terms = [counts.join(", "), `tolerance ${plain(tolerance)}, confidence ${plain(confidence)}`].filter(
    Boolean,
  );
  const open = verdict === "cannot-tell" ? rows.filter((row) => row.verdict === verdict) : [];
  return `Verdict: ${words[verdict]} (${terms.join("; ")}).${adviceFor(open, unit)}`;
}

function adviceFor(open: MetricComparison[], unit: SummaryOptions["unit"]): string {
  if (open.length === 0 || open.some(({ repeatsNeeded }) => !repeatsNeeded)) return "";
  const needed = open.reduce((most, { repeatsNeeded = 0 }) => Math.max(most, repeatsNeeded), 0);
  if (unit === "pairs") return ` About ${needed} pairs should settle it.`;
  return open.some(({ repeats }) => repeats.base + repeats.new === 2)
    ? ` One repeat shows no noise: measure with --repeat ${needed} or more.`
    : ` About ${needed} repeats a side should settle it.`;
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
