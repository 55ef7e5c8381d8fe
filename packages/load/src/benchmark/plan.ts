// Turns the options that take lists into cases, one for each combination of their values.
import { LoadError } from "../error.js";
import {
  checkDataset,
  checkWorkloadOptions,
  loadTokenizer,
  type WorkloadOptions,
} from "../workloads/index.js";
import type { ServingBenchmarkOptions, ServingSettings } from "./options.js";
import { checkServingOptions } from "./settings.js";

const MAX_CASES = 1000;
/** Where a search starts if it is given no request rate. */
export const DEFAULT_SEARCH_START = 1;

export interface ServingCase {
  name: string;
  /** Undefined means no limit. */
  maxConcurrency?: number;
  /** Undefined means as fast as the concurrency allows. */
  requestRate?: number;
  randomInputLen?: number;
  randomOutputLen?: number;
}

/** One value of each option that takes a list. */
type CaseValues = Omit<ServingCase, "name">;
type SweepAxis = keyof CaseValues;

/** The last one changes from each case to the next. */
const SWEEP_AXES: readonly SweepAxis[] = [
  "randomInputLen",
  "randomOutputLen",
  "maxConcurrency",
  "requestRate",
];

/** The cases that `runServingBenchmark` would run, in order. Throws for bad options. Reads no file and sends nothing. */
export function planServingBenchmark(options: ServingBenchmarkOptions = {}): ServingCase[] {
  return planCases(checkServingOptions(options));
}

/** Throws what `runServingBenchmark` would for a bad option, dataset file or tokenizer. It needs no server. */
export async function checkServingBenchmark(options: ServingBenchmarkOptions = {}): Promise<void> {
  const settings = checkServingOptions(options);
  const [first] = planCases(settings);
  await checkDataset(workloadOptionsOf(settings, first), settings.signal);
  if (settings.tokenizer !== undefined) await loadTokenizer(settings.tokenizer, settings.signal);
}

export function planCases(settings: ServingSettings): ServingCase[] {
  const combinations = combinationsOf(settings);
  const swept = SWEEP_AXES.filter((axis) => (settings[axis]?.length ?? 0) > 1);
  if (settings.searchRate && swept.length > 0) {
    throw LoadError.invalidOption(swept[0], "must be one value in a search");
  }
  return combinations.map((values) => {
    checkWorkloadOptions(workloadOptionsOf(settings, values));
    if (settings.searchRate) values.requestRate ??= DEFAULT_SEARCH_START;
    refuseEndlessBurst(settings, values);
    return { name: caseName(values, swept), ...values };
  });
}

/** Such as `input=128 concurrency=8`. A length is in the name only if it is swept. */
export function caseName(values: CaseValues, swept: readonly SweepAxis[] = []): string {
  const { randomInputLen, randomOutputLen, maxConcurrency, requestRate } = values;
  const parts: string[] = [];
  if (swept.includes("randomInputLen")) parts.push(`input=${randomInputLen}`);
  if (swept.includes("randomOutputLen")) parts.push(`output=${randomOutputLen}`);
  if (maxConcurrency !== undefined) parts.push(`concurrency=${maxConcurrency}`);
  if (requestRate !== undefined) parts.push(`rate=${requestRate}`);
  else if (maxConcurrency === undefined) parts.push("rate=inf");
  return parts.join(" ");
}

export function workloadOptionsOf(settings: ServingSettings, values: CaseValues): WorkloadOptions {
  return { ...settings, randomInputLen: values.randomInputLen, randomOutputLen: values.randomOutputLen };
}

function combinationsOf(settings: ServingSettings): CaseValues[] {
  let combinations: CaseValues[] = [{}];
  for (const axis of SWEEP_AXES) {
    const values = settings[axis];
    if (!values) continue;
    if (combinations.length * values.length > MAX_CASES) {
      throw LoadError.invalidOption(axis, `is one list too many: the limit is ${MAX_CASES} cases`);
    }
    // Infinity means no limit, which a case says by leaving the value out.
    combinations = combinations.flatMap((earlier) =>
      values.map((value) => (value === Infinity ? earlier : { ...earlier, [axis]: value })),
    );
  }
  return combinations;
}

/** A file may be a trace, which has its own times. That is checked once the file has been read. */
function refuseEndlessBurst(settings: ServingSettings, { requestRate, maxConcurrency }: CaseValues): void {
  const isUnpaced = requestRate === undefined && maxConcurrency === undefined && !settings.datasetPath;
  if (isUnpaced && settings.durationMs !== undefined && settings.numPrompts === undefined) {
    const problem =
      "must come with a request rate or a concurrency, or an endless load would be sent at once";
    throw LoadError.invalidOption("durationMs", problem);
  }
}
