// The public types are written out, so that they do not depend on zod. schema.ts is checked against them.
import type { SerializedHistogram } from "@llmkit/stats";
import type { Comparison } from "./compare/types.js";

export const RESULT_FORMAT = "llmkit-result/1";

/** What every llmkit tool writes. Readers keep fields they do not know, at every level. */
export interface ResultDocument {
  format: "llmkit-result/1";
  tool: string;
  runId: string;
  rank: number;
  worldSize: number;
  startedAt: string;
  environment: Environment;
  cases: Case[];
  warnings: Warning[];
  /** Present when the run stopped early. */
  error?: StopReason;
  /**
   * The program whose own JSON this was converted from. Its `params` hold only what that JSON tells:
   * an absent one is unknown, and `null` is one that llmkit would leave out, such as no limit on concurrency.
   */
  importedFrom?: string;
  /** From `compare` and `ab`. */
  comparison?: Comparison;
  /** In the document of one rank among several. */
  launch?: Launch;
  /** From `merge`. */
  merge?: Merge;
}

/** Why a run stopped early. */
export interface StopReason {
  code: string;
  message: string;
  /** The option to change, where one is to blame. */
  option?: string;
  /** What is wrong with `option`, where `message` is the option's name followed by this. */
  problem?: string;
}

/** How and where one rank was started. */
export interface Launch {
  /** `slurm`, `mpi`, `kubernetes` or `flags`. */
  launcher: string;
  host: string;
  /** How far this rank's clock was ahead of rank 0's, give or take `clockErrorMs`. */
  clockOffsetMs: number;
  clockErrorMs: number;
}

export interface Merge {
  /** How many ranks the run had. */
  worldSize: number;
  ranks: (Launch & { rank: number })[];
  missingRanks: number[];
  /** Each rank that was slow in a case, with the metric in which it fell furthest behind. */
  slowRanks: SlowRank[];
}

export interface SlowRank {
  rank: number;
  host: string;
  /** The name of the case. */
  case: string;
  metric: string;
  /** This rank's value of the metric. */
  value: number;
  /** The value of the median rank. */
  typical: number;
}

export interface Environment {
  cpu?: string;
  gpus?: { name: string; [fact: string]: unknown }[];
  node?: string;
  /** Versions, by package name. */
  packages?: Record<string, string>;
  [fact: string]: unknown;
}

/** One workload. The document's `tool` and the case's `params` identify it; `settings` say how it ran. */
export interface Case {
  name: string;
  source: "measured" | "simulated" | "estimated";
  /** False when it was cut short. */
  complete: boolean;
  params: Record<string, unknown>;
  settings: Record<string, unknown>;
  /** A metric that is undefined is left out. */
  metrics: Record<string, Metric>;
  repeats: Repeat[];
  /** Failed requests by cause, each with a few of its messages. */
  failures?: FailureGroup[];
  /** Figures for the parts of a case, such as each worker, by the kind of part. They cover all repeats. */
  tables?: Record<string, Record<string, string | number | boolean>[]>;
  /** What held the server back, if requests had to wait. */
  limit?: ServerLimit;
}

export interface ServerLimit {
  /** `running`: the most requests that may run at once. `kv`: the KV pool. `prefill`: the prompt tokens in a step. */
  kind: "running" | "kv" | "prefill";
  /** How many requests ran at once. */
  running: number;
  /** The engine's flag or variable that changes the limit. */
  setting?: string;
  /** All of that in one line. */
  message: string;
}

export interface FailureGroup {
  cause: string;
  count: number;
  messages: string[];
}

export interface MetricDefinition {
  unit: string;
  /** Absent where neither direction is better. */
  better?: "higher" | "lower";
  /** One of the few figures to judge the case by. */
  primary?: boolean;
  /** The metric is the same in every run, so one repeat settles a comparison. */
  exact?: boolean;
  /** How the values of the repeats combine into `value`. */
  overRepeats: "median" | "mean" | "sum" | "max";
  /**
   * How the values of the ranks combine, beside the plain `sum`, `max` and `median`:
   * - `rate` counts only the time when all ranks ran.
   * - `histogram` is worked out again from the merged `distribution`.
   * - `mean` is weighted by the repeats' `forMerge.weights`.
   * - `spread` is the standard deviation of the distribution that `of` names.
   * - `peak` is the fullest second of the series that `of` names.
   * - `span` is the seconds from the first rank's start of the series that `of` names to the last rank's end.
   * - `none` has no value for several ranks.
   */
  overRanks: "rate" | "sum" | "max" | "median" | "histogram" | "mean" | "spread" | "peak" | "span" | "none";
  /** The distribution or series that `spread`, `peak` or `span` is taken from. */
  of?: string;
  /** A repeat without this metric had none of what it counts. Otherwise an absent value is an unknown one. */
  sparse?: boolean;
  /** The repeats' distribution that this is the mean of, or the `percentile` of. */
  distribution?: string;
  percentile?: number;
  /** The repeats' `perSecond` series that this is the rate of. */
  series?: string;
}

export interface Metric extends MetricDefinition {
  value: number;
  /** The values that `value` combines, one for each repeat. */
  runs: number[];
  /** Present when some repeat has no run: the index of each run's repeat. */
  runRepeats?: number[];
}

export interface Repeat {
  startedAt: string;
  durationS: number;
  /** False when it was cut short. */
  complete?: boolean;
  /** Amounts finished in each second after `startedAt`. */
  perSecond: Record<string, number[]>;
  /** For a series that covers only part of the repeat: its start and end, in seconds after `startedAt`. */
  spans?: Record<string, [number, number]>;
  distributions: Record<string, SerializedHistogram>;
  /** Readings taken beside the run, such as a server's own metrics and GPU clocks. */
  samples?: Sample[];
  /** In the document of one rank among several. */
  forMerge?: {
    /** Amounts in finer steps than `perSecond`. The key is a series, or the metric for a rate that has no series. */
    steps: Record<string, { startS: number; stepS: number; amounts: number[] }>;
    /** By metric: what its value is divided by. */
    weights: Record<string, number>;
    /** Requests were sent on a schedule, whatever the replies did. A rank that ended early took no load away. */
    openLoop?: boolean;
  };
}

export interface Sample {
  /** Seconds after the repeat started. */
  atS: number;
  values: Record<string, number>;
}

/**
 * - `note`: the figures stand, with a caveat.
 * - `inconclusive`: the figures cannot answer the question that was asked. Exit 3 under `--strict`.
 * - `failure`: the run did not do what was demanded of it. Exit 1.
 */
export type Severity = "note" | "inconclusive" | "failure";

export interface Warning {
  /** Stable, so that programs can branch on it. */
  code: string;
  severity: Severity;
  message: string;
  /** The name of the case that the warning concerns. Absent when it concerns the whole run. */
  case?: string;
}
