// The wording that all three formats share.
import type { FactValue } from "../clients/kind.js";
import type { CaptureReport, FileVerdict, TimingChange } from "../compare/types.js";

const LONGEST_VALUE = 1000;

function shown(value: FactValue): string {
  const text =
    typeof value === "string" && /^\s|\s$|\p{Cc}|^$/u.test(value) ? JSON.stringify(value) : String(value);
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}...` : text;
}

/** The original's lines, with one pair for each fact that differs. */
export function driftLines({ file, status, differences }: FileVerdict): string[] {
  const pair = (recorded: string, now: string): string[] => [`  recorded: ${recorded}`, `  now:      ${now}`];
  if (status === "match") return [];
  if (status === "missing") return [`drift: ${file}`, ...pair("the file", "missing")];
  if (status === "extra") return [`drift: ${file}`, ...pair("no such file", "an extra file")];
  return [
    `drift: ${file}`,
    ...differences.flatMap(({ fact, recorded, now, details }) => [
      ...pair(`${fact} = ${shown(recorded)}`, `${fact} = ${shown(now)}`),
      ...details.map((detail) => `    ${detail}`),
    ]),
  ];
}

export function problemLines({ verdict, reason, files, limits, failures }: CaptureReport): string[] {
  return [
    ...files.flatMap(driftLines),
    ...limits.map(({ file, message }) => `limit: ${file}: ${message}`),
    ...failures.map(({ experiment, message }) => `failed: ${experiment}: ${message}`),
    ...(verdict === "inconclusive" ? [`cannot tell: ${reason}`] : []),
  ];
}

export function engineLine({ recorded, now }: CaptureReport): string {
  const [was, is] = [recorded, now].map(
    (side) => side && side.engine + (side.source === "simulated" ? " (simulated)" : ""),
  );
  return was ? `engine: recorded with ${was}, now ${is}` : `engine: ${is}`;
}

export function countLine({ recorded, files, experiments, failures, limits }: CaptureReport): string {
  if (recorded)
    return `${files.filter(({ status }) => status === "match").length} of ${files.length} files match`;
  const unfit = new Set([...failures, ...limits].map(({ experiment }) => experiment));
  return `${experiments.length - unfit.size} of ${experiments.length} experiments passed`;
}

/** With the header first. It has a `change` only where something was compared. */
export function timingRows({ timings, now: side }: CaptureReport): string[][] {
  const isCompared = timings.some(({ recorded }) => recorded !== undefined);
  const figure = (value: number | undefined): string => value?.toFixed(2) ?? "n/a";
  const header = [
    `file (${side?.source})`,
    "timing",
    ...(isCompared ? ["recorded", "now", "change"] : ["value"]),
  ];
  const rows = timings.map((each) => [
    each.file,
    each.timing,
    ...(isCompared ? [figure(each.recorded), figure(each.now), changeOf(each)] : [figure(each.now)]),
  ]);
  return rows.length > 0 ? [header, ...rows] : [];
}

function changeOf({ recorded, now }: TimingChange): string {
  if (!recorded) return "n/a";
  const percent = (100 * (now - recorded)) / recorded;
  return `${percent < 0 ? "" : "+"}${percent.toFixed(1)}%`;
}
