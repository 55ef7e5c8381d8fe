// The wording that the text, JUnit and Markdown reports share.
import type { CaptureSummary, FactValue, FileVerdict, RecordingSide, TimingChange } from "@llmkit/results";

/** The timing table's first columns hold names, and the rest hold figures. */
export const NAME_COLUMNS = 2;
const MAX_VALUE_CHARS = 1000;
/** Text that is empty, has a space at an end or holds a control character can be read only in quotes. */
const NEEDS_QUOTES = /^\s|\s$|\p{Cc}|^$/u;

/** The Python kit's form, with a pair of lines for each fact that differs. */
export function driftLines({ file, status, differences }: FileVerdict): string[] {
  if (status === "match") return [];
  const lines = [`drift: ${file}`];
  if (status === "missing") lines.push(...pairLines("the file", "missing"));
  if (status === "extra") lines.push(...pairLines("no such file", "an extra file"));
  for (const { fact, recorded, now, details } of differences) {
    lines.push(...pairLines(`${fact} = ${formatValue(recorded)}`, `${fact} = ${formatValue(now)}`));
    lines.push(...details.map((detail) => `    ${detail}`));
  }
  return lines;
}

function pairLines(recorded: string, now: string): string[] {
  return [`  recorded: ${recorded}`, `  now:      ${now}`];
}

function formatValue(value: FactValue): string {
  const text = typeof value === "string" && NEEDS_QUOTES.test(value) ? JSON.stringify(value) : String(value);
  return text.length > MAX_VALUE_CHARS ? `${text.slice(0, MAX_VALUE_CHARS)}...` : text;
}

export function problemLines({ verdict, reason, files, limits, failures }: CaptureSummary): string[] {
  const lines = [
    ...files.flatMap(driftLines),
    ...limits.map(({ file, message }) => `limit: ${file}: ${message}`),
    ...failures.map(({ experiment, message }) => `failed: ${experiment}: ${message}`),
  ];
  if (verdict === "inconclusive") lines.push(`cannot tell: ${reason}`);
  return lines;
}

export function engineLine(report: CaptureSummary): string {
  return `engine: ${describeEngines(report)}`;
}

export function describeEngines({ recorded, now }: CaptureSummary): string {
  return recorded ? `recorded with ${engineOf(recorded)}, now ${engineOf(now)}` : engineOf(now);
}

function engineOf(side: RecordingSide | undefined): string {
  return side?.source === "simulated" ? `${side.engine} (simulated)` : String(side?.engine);
}

export function countLine(report: CaptureSummary): string {
  const { recorded, files, experiments, failures, limits, uncheckedLimits } = report;
  if (recorded) {
    const matching = files.filter(({ status }) => status === "match");
    return `${matching.length} of ${files.length} files match`;
  }
  const failed = new Set([...failures, ...limits, ...uncheckedLimits].map(({ experiment }) => experiment));
  return `${experiments.length - failed.size} of ${experiments.length} experiments passed`;
}

/** The header and then a row for each timing. The table has a `change` column only if something was compared. */
export function timingRows({ timings, now: side }: CaptureSummary): string[][] {
  if (timings.length === 0) return [];
  const fileTitle = `file (${side?.source})`;
  if (timings.every(({ recorded }) => recorded === undefined)) {
    const rows = timings.map(({ file, timing, now }) => [file, timing, now.toFixed(2)]);
    return [[fileTitle, "timing", "value"], ...rows];
  }
  const rows = timings.map((change) => {
    const { file, timing, recorded, now } = change;
    return [file, timing, recorded?.toFixed(2) ?? "n/a", now.toFixed(2), formatChange(change)];
  });
  return [[fileTitle, "timing", "recorded", "now", "change"], ...rows];
}

function formatChange({ recorded, now }: TimingChange): string {
  if (!recorded) return "n/a";
  const percent = (100 * (now - recorded)) / recorded;
  return `${percent < 0 ? "" : "+"}${percent.toFixed(1)}%`;
}
