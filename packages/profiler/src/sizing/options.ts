import { checkRanges, invalidOption, type Ranges, withoutUndefined } from "../error.js";

export interface SizingOptions {
  /** Holds a decode and a prefill profile, ours or Dynamo's. Default `profile`. */
  workDir?: string;
  /** Requests a second, arriving at random, each with `isl` tokens in and `osl` out. */
  requestRate: number;
  isl: number;
  osl: number;
  /** The targets for the first token, and for a request's time per output token. */
  ttftMs: number;
  itlMs: number;
  /** The share of requests that must meet each target. Default 95. */
  percentile?: number;
  /** The share of each prompt that is in the prefix cache, from 0 to 1. Default 0. */
  prefixHitRate?: number;
  /** How requests are spread over the replicas. Default `round-robin`. */
  routing?: "round-robin" | "random";
  /** These default to what the profile states or implies. */
  prefillGpus?: number;
  decodeGpus?: number;
  maxRunningRequests?: number;
  /** For the simulated arrivals. Default 1. */
  seed?: number;
}

const defaults = {
  workDir: "profile",
  percentile: 95,
  prefixHitRate: 0,
  routing: "round-robin",
  seed: 1,
} as const;

export type Demand = SizingOptions & Required<Pick<SizingOptions, keyof typeof defaults>>;

const ranges: Ranges<SizingOptions> = {
  requestRate: [0.0001, 1e7, "fraction"],
  isl: [1, 1e8],
  osl: [2, 1e6],
  ttftMs: [0.001, 1e9, "fraction"],
  itlMs: [0.001, 1e9, "fraction"],
  percentile: [50, 99.9, "fraction"],
  prefixHitRate: [0, 1, "fraction"],
  prefillGpus: [1, 4096],
  decodeGpus: [1, 4096],
  maxRunningRequests: [1, 1e6],
  seed: [0, 2 ** 32],
};

export function demandOf(options: SizingOptions): Demand {
  const demand = { ...defaults, ...withoutUndefined(options) };
  for (const option of ["requestRate", "isl", "osl", "ttftMs", "itlMs"] as const) {
    if (demand[option] === undefined) throw invalidOption(option, `${option} is required`);
  }
  checkRanges(demand, ranges);
  if (!["round-robin", "random"].includes(demand.routing))
    throw invalidOption("routing", "routing must be round-robin or random");
  return demand;
}
