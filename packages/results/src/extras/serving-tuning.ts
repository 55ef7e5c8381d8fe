// What tune-serving adds to its result. tune-experts has a `tuning` field of another shape, so a reader must look
// at the document's `tool` first.
import type * as Zod from "zod";
import type { ResultDocument, ServerLimit } from "../document.js";

export const SERVING_TUNING_TOOL = "tune-serving";

/**
 * Its first case, `tuning`, has the metric `launches`. The cases `defaults` and `best` have the figures of the
 * confirmation, with one repeat for each launch.
 */
export interface ServingTuningResult extends ResultDocument {
  tuning: ServingTuning;
}

/** A flag's value. A switch is true or false. */
export type VariedValue = string | number | boolean;

/** Each varied name, such as `max-num-seqs` or `OMP_NUM_THREADS`, with its value. Secrets are masked. */
export type FlagSet = Record<string, VariedValue>;

export interface ServingTuning {
  /**
   * What a `score` is, in requests a second. `goodput` counts the requests that met both limits under the given load.
   * `rate` is the highest request rate at which `limits.percentile` of them did.
   */
  objective: "goodput" | "rate";
  limits: { ttftMs: number; tpotMs: number; percentile?: number };
  /** What was varied. Each combination of values is a flag set. */
  space: { name: string; values: VariedValue[] }[];
  /** How many flag sets the space has, and how many were ruled out untried because a smaller one lacked memory. */
  sets: { total: number; tried: number; pruned: number };
  /** Absent if the run stopped before it had one. The document's `error` then says why. */
  answer?: ServingAnswer;
  /** The best flag set of the search. It is the winner only if `answer.verdict` is not `no-better`. */
  best?: BestFlagSet;
  /** Absent with fewer than two pairs. */
  confirmation?: ServingConfirmation;
  /** Every launch, in order. */
  trials: ServingTrial[];
  /**
   * The numbers of the trials that no other beats on both `outputTokensPerS` and that tail latency, from the lowest
   * latency up. Only trials that passed the full load count.
   */
  frontier: { ttft: number[]; tpot: number[] };
  /** Why the search for a better flag set ended. */
  stoppedBy: "converged" | "exhausted" | "max-launches" | "max-time" | "error";
  /** How many of the trials an earlier run launched. */
  resumed: number;
  /** The folder that holds the trials and their logs. */
  folder: string;
  /** The log lines that show why the run stopped. */
  lines?: string[];
}

export interface ServingAnswer {
  /**
   * - `better`: the confirmation showed that `best` beats the defaults, so the answer is `best`.
   * - `no-better`: it did not, so the answer is the defaults.
   * - `defaults-failed`: the defaults cannot serve the load, so the answer is `best`, and there is no gain to state.
   */
  verdict: "better" | "no-better" | "defaults-failed";
  /** Each varied name with the value to serve with. Null leaves it as the defaults have it. */
  flags: Record<string, VariedValue | null>;
  /** The command to serve with, for a POSIX shell and with secrets masked. */
  command: string;
}

export interface BestFlagSet {
  flags: FlagSet;
  command: string;
  /** The numbers of its trials, in the search and in the confirmation. */
  trials: number[];
}

/** `low` and `high` hold the true value with this `confidence`, such as 0.95. */
export interface ConfirmedInterval {
  estimate: number;
  low: number;
  high: number;
  confidence: number;
}

/** Fresh launches of `best` and of the defaults, in pairs. No trial of the search counts in these figures. */
export interface ServingConfirmation {
  /** The two trials' numbers, and the side that ran first. */
  pairs: { best: number; defaults: number; first: "best" | "defaults" }[];
  /** The mean scores. */
  bestScore: number;
  defaultsScore: number;
  /** `bestScore` less `defaultsScore`, in requests a second. */
  difference: ConfirmedInterval;
  /** The same as a share of `defaultsScore`: 0.25 is 25% more. Absent if `defaultsScore` cannot be told from 0. */
  gain?: ConfirmedInterval;
}

export const servingOutcomes = [
  "passed",
  // The server answered, but a flag set with one of these cannot win.
  "request-failed",
  "short-replies",
  "wrong-answers",
  "buffered",
  // The server did not start, or died. The first two prune the larger flag sets.
  "gpu-oom",
  "host-oom",
  "bad-flag",
  "bad-model",
  "timeout",
  "crashed",
  // These say nothing of the flag set.
  "port-in-use",
  "needs-remote-code",
  "engine-missing",
  "gpu-busy",
  "not-released",
] as const;
export type ServingOutcome = (typeof servingOutcomes)[number];

/** One launch of the server. */
export interface ServingTrial {
  /** Counted from 1. */
  number: number;
  phase: "search" | "confirmation";
  /** Null for the defaults, which are the user's command without any varied flag. */
  flags: FlagSet | null;
  outcome: ServingOutcome;
  /** Why the trial did not pass. */
  message?: string;
  /** The log lines that show why. */
  lines: string[];
  /** Set if the trial ended after its short load, so that `figures` are that load's and it has no `score`. */
  isShort?: boolean;
  /** The objective under the full load. */
  score?: number;
  /** Absent if no load ended. Under the `rate` objective they are from the highest rate that met the limits. */
  figures?: ServingFigures;
  /** What made requests wait, if they did. */
  limit?: ServerLimit;
  simulated: boolean;
  startedAt: string;
  durationS: number;
  /** The name of the trial's log, in the tuning's `folder`. */
  log: string;
}

/** What one load measured. A figure that it could not give is absent. */
export interface ServingFigures {
  completed: number;
  failedRequests: number;
  requestsPerS?: number;
  outputTokensPerS?: number;
  goodputPerS?: number;
  /** The share of the requests that met both limits. */
  goodputShare?: number;
  ttftP50Ms?: number;
  ttftP99Ms?: number;
  tpotP50Ms?: number;
  tpotP99Ms?: number;
}

export function servingTuningReader(z: typeof Zod) {
  const value = z.union([z.string(), z.number(), z.boolean()]);
  const flags = z.record(z.string(), value);
  const numbers = z.array(z.number());
  const figure = z.number().optional();
  const interval = z.object({
    estimate: z.number(),
    low: z.number(),
    high: z.number(),
    confidence: z.number(),
  });
  const figures = z.object({
    completed: z.number(),
    failedRequests: z.number(),
    requestsPerS: figure,
    outputTokensPerS: figure,
    goodputPerS: figure,
    goodputShare: figure,
    ttftP50Ms: figure,
    ttftP99Ms: figure,
    tpotP50Ms: figure,
    tpotP99Ms: figure,
  });
  const trial = z.object({
    number: z.number(),
    phase: z.string(),
    flags: flags.nullable(),
    outcome: z.string(),
    message: z.string().optional(),
    isShort: z.boolean().optional(),
    score: figure,
    figures: figures.optional(),
    limit: z.object({ kind: z.string(), message: z.string() }).optional(),
    simulated: z.boolean(),
    durationS: z.number(),
  });
  const answer = z.object({
    verdict: z.string(),
    flags: z.record(z.string(), value.nullable()),
    command: z.string(),
  });
  const confirmation = z.object({
    pairs: z.array(z.object({ best: z.number(), defaults: z.number(), first: z.string() })),
    bestScore: z.number(),
    defaultsScore: z.number(),
    difference: interval,
    gain: interval.optional(),
  });
  return z.object({
    objective: z.string(),
    limits: z.object({ ttftMs: z.number(), tpotMs: z.number(), percentile: figure }),
    space: z.array(z.object({ name: z.string(), values: z.array(value) })),
    sets: z.object({ total: z.number(), tried: z.number(), pruned: z.number() }),
    answer: answer.optional(),
    best: z.object({ flags, command: z.string(), trials: numbers }).optional(),
    confirmation: confirmation.optional(),
    trials: z.array(trial),
    frontier: z.object({ ttft: numbers, tpot: numbers }),
    stoppedBy: z.string(),
  });
}
