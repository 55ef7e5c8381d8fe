import { LoadError } from "../error.js";
import { parseTarget } from "../server/target.js";
import { isObject } from "../wire/request.js";
import { checkWorkloadOptions, type WorkloadOptions } from "../workloads/index.js";
import { backendRoutes, type ServingBenchmarkOptions } from "./options.js";

const MAX_CASES = 1000;
// One address has about 28,000 ports to connect from.
export const MAX_IN_FLIGHT = 25_000;

const ranges = {
  maxConcurrency: [1, MAX_IN_FLIGHT, "whole number"],
  numPrompts: [1, 1e9, "whole number"],
  repeat: [1, 1000, "whole number"],
  warmupRequests: [0, 1e6, "whole number"],
  workers: [1, 64, "whole number"],
  seed: [0, Number.MAX_SAFE_INTEGER, "whole number"],
  requestRate: [0.001, 1e6, "number"],
  burstiness: [0.01, 1e6, "number"],
  durationMs: [1, 7 * 86_400_000, "number"],
  timeoutMs: [1, 86_400_000, "number"],
  readyTimeoutMs: [0, 86_400_000, "number"],
  ttftMs: [0.001, 1e9, "number"],
  tpotMs: [0.001, 1e9, "number"],
  searchPercentile: [1, 100, "number"],
  temperature: [0, 100, "number"],
} as const;

export interface ServingCase {
  name: string;
  maxConcurrency?: number;
  /** Undefined: as fast as the concurrency allows. */
  requestRate?: number;
  randomInputLen?: number;
  randomOutputLen?: number;
}

const labels = {
  randomInputLen: "input",
  randomOutputLen: "output",
  maxConcurrency: "concurrency",
  requestRate: "rate",
};

/** The cases that `runServingBenchmark` would run, in order. Throws for bad options. Reads no file and sends nothing. */
export function planServingBenchmark(options: ServingBenchmarkOptions = {}): ServingCase[] {
  checkOptions(options);
  let points: Omit<ServingCase, "name">[] = [{}];
  const swept: string[] = [];
  for (const axis of Object.keys(labels) as (keyof typeof labels)[]) {
    const values = [...new Set([options[axis]].flat())];
    if (values.length === 0) throw invalidOption(axis, "is an empty list");
    if (points.length * values.length > MAX_CASES)
      throw invalidOption(axis, `is one list too many: the limit is ${MAX_CASES} cases`);
    if (values.length > 1) swept.push(axis);
    points = points.flatMap((point) =>
      values.map((value) =>
        value === undefined || value === Infinity ? point : { ...point, [axis]: value },
      ),
    );
  }
  if (options.searchRate && swept.length > 0) throw invalidOption(swept[0], "must be one value in a search");
  return points.map((point) => {
    checkWorkloadOptions(workloadOptions(options, point));
    if (options.searchRate) point.requestRate ??= 1;
    const isUnpaced =
      point.requestRate === undefined && point.maxConcurrency === undefined && !options.datasetPath;
    if (isUnpaced && options.durationMs !== undefined && options.numPrompts === undefined) {
      throw invalidOption(
        "durationMs",
        "must come with a request rate or a concurrency, or an endless load would be sent at once",
      );
    }
    return { name: caseName(point, swept), ...point };
  });
}

export function caseName(point: Omit<ServingCase, "name">, swept: readonly string[] = []): string {
  const named = (Object.keys(labels) as (keyof typeof labels)[]).filter((axis) =>
    axis.startsWith("random") ? swept.includes(axis) : point[axis] !== undefined,
  );
  const pacing = point.maxConcurrency === undefined && point.requestRate === undefined ? ["rate=inf"] : [];
  return [...named.map((axis) => `${labels[axis]}=${point[axis]}`), ...pacing].join(" ");
}

export function workloadOptions(
  options: ServingBenchmarkOptions,
  point: Omit<ServingCase, "name">,
): WorkloadOptions {
  return { ...options, randomInputLen: point.randomInputLen, randomOutputLen: point.randomOutputLen };
}

function checkOptions(options: ServingBenchmarkOptions): void {
  const target = parseTarget(options);
  for (const [option, [min, max, kind]] of Object.entries(ranges)) {
    for (const value of [options[option as keyof typeof ranges] ?? []].flat()) {
      if (value === Infinity && (option === "requestRate" || option === "maxConcurrency")) continue;
      if (
        typeof value === "number" &&
        value >= min &&
        value <= max &&
        (kind === "number" || Number.isInteger(value))
      )
        continue;
      throw invalidOption(option, `must be a ${kind} from ${min} to ${max}, got ${value}`);
    }
  }
  const { backend, arrival, burstiness, extraRequestBody, nonce } = options;
  if (backend !== undefined && !Object.hasOwn(backendRoutes, backend)) {
    throw invalidOption("backend", `must be one of ${Object.keys(backendRoutes).join(", ")}, got ${backend}`);
  }
  if (backend && target.named && backendRoutes[backend] !== target.named.route) {
    throw invalidOption("backend", `is ${backend}, but the URL names another route`);
  }
  if (arrival !== undefined && !["poisson", "constant", "gamma"].includes(arrival)) {
    throw invalidOption("arrival", `must be poisson, constant or gamma, got ${arrival}`);
  }
  if (burstiness !== undefined && arrival && arrival !== "gamma")
    throw invalidOption("burstiness", "applies to gamma arrivals only");
  if (extraRequestBody !== undefined && !isObject(extraRequestBody))
    throw invalidOption("extraRequestBody", "must be a JSON object");
  const { n, n_cmpl, sampling_params } = extraRequestBody ?? {};
  if ([n, n_cmpl, isObject(sampling_params) ? sampling_params.n : 1].some((choices) => Number(choices) > 1)) {
    throw invalidOption(
      "extraRequestBody",
      "must not ask for several choices: their tokens cannot be timed as one reply",
    );
  }
  if (typeof nonce === "string" && !/^[\w.-]{1,64}$/.test(nonce))
    throw invalidOption("nonce", "must be 1 to 64 letters, digits, dots or dashes");
  const size = options.ranks?.rankInfo.size ?? 1;
  const tooLow = [options.maxConcurrency ?? []].flat().find((concurrency) => concurrency < size);
  if (tooLow) throw invalidOption("maxConcurrency", `must be at least the ${size} ranks, got ${tooLow}`);
  if (options.searchRate && size > 1)
    throw invalidOption("searchRate", "applies to one process; with several ranks, sweep a list of rates");
  if (options.searchRate && options.stream === false)
    throw invalidOption("searchRate", "is impossible without streaming, which gives TTFT and TPOT");
}

export function invalidOption(option: string, problem: string): LoadError {
  return new LoadError("invalid-option", `${option} ${problem}`, { option });
}
