// A method gives the latency and throughput at each point of a sweep, by measuring a server or by estimating.
import type { RequestRecord } from "@llmkit/load";
import { buildCase, type Case, type MetricDefinition, typicalMetric, type Warning } from "@llmkit/results";
import type { Hardware } from "../profile/tables.js";
import type { SweepPoint } from "../sweep/grid.js";

export interface Method {
  deployment: Deployment;
  /** A point that fails is an outcome. This throws only if no later point could work. */
  measure(point: SweepPoint): Promise<PointOutcome>;
  /** How long a point is likely to take. */
  expectedMs(point: SweepPoint): number;
  close(): Promise<void>;
}

/** What a method knows of the deployment. An option of the same name replaces a limit. */
export interface Deployment {
  source: Case["source"];
  model?: string;
  numGpus: number;
  /** The ranks that each have their own requests and their own KV cache. */
  attentionDpSize: number;
  hardware: Hardware;
  maxKvTokens?: number;
  maxContextLength?: number;
  maxRunningRequests?: number;
  /** All else that decides a point's figures. The profile's id hashes these, so their order must not change. */
  settings: Record<string, unknown>;
  warnings: Warning[];
}

export interface PointOutcome {
  /** It has its sweep's two metrics, or else `failures`. */
  case: Case;
  warnings: Warning[];
  records?: RequestRecord[];
  /** Only a failed point has one. */
  shortfall?: Shortfall;
}

/** Fewer requests decoded together than a point asked for. */
export interface Shortfall {
  requests: number;
  /** The server made the other requests wait. Otherwise the requests only missed each other in time. */
  isLimit: boolean;
}

/** Why a point has no figures. */
export interface PointFailure {
  cause: string;
  message: string;
}

/** The figures of one repeat of a point. */
export interface PointSample {
  latencyMs: number;
  /** Tokens a second on each GPU. */
  perGpu: number;
}

export const LATENCY_METRICS = { decode: "itl_ms", prefill: "ttft_ms" } as const;
export const THROUGHPUT_METRIC = "tokens_per_s_per_gpu";

/** The point's ITL or TTFT, or undefined if it failed. */
export function latencyOf({ kind }: SweepPoint, outcome: PointOutcome): number | undefined {
  return outcome.case.metrics[LATENCY_METRICS[kind]]?.value;
}

/** A point's case, with one sample for each repeat. A failed point has none. */
export function caseOf(
  { kind, isl, osl, concurrency }: SweepPoint,
  deployment: Deployment,
  samples: PointSample[],
  startedAt: Date,
): Case {
  const latencyMetric = LATENCY_METRICS[kind];
  const role = deployment.source === "estimated" ? { primary: true, exact: true } : { primary: true };
  const metrics: Record<string, MetricDefinition> = {
    [latencyMetric]: { ...typicalMetric("ms"), better: "lower", ...role },
    [THROUGHPUT_METRIC]: { ...typicalMetric("tokens/s"), better: "higher", ...role },
  };
  const durationS = (Date.now() - startedAt.getTime()) / 1000;
  const measurements = samples.map(({ latencyMs, perGpu }) => ({
    startedAt,
    durationS,
    complete: true,
    values: { [latencyMetric]: latencyMs, [THROUGHPUT_METRIC]: perGpu },
  }));
  const failedMeasurement = { startedAt, durationS, complete: false, values: {} };
  return buildCase({
    name: `${kind} isl=${isl} osl=${osl} n=${concurrency}`,
    source: deployment.source,
    params: { sweep: kind, isl, osl, concurrency },
    settings: { model: deployment.model, numGpus: deployment.numGpus, ...deployment.settings },
    metrics,
    measurements: samples.length > 0 ? measurements : [failedMeasurement],
  }).case;
}

export function failedOutcome(
  point: SweepPoint,
  deployment: Deployment,
  { cause, message }: PointFailure,
  startedAt: Date,
): PointOutcome {
  const failed = {
    ...caseOf(point, deployment, [], startedAt),
    failures: [{ cause, count: 1, messages: [message] }],
  };
  return { case: failed, warnings: [{ code: "failed-point", severity: "note", message, case: failed.name }] };
}

/** Tokens a second on each GPU. A decode step gives a token to each request; a prefill reads a prompt on each rank. */
export function throughputPerGpu(
  { kind, isl, concurrency }: SweepPoint,
  latencyMs: number,
  attentionDp: number,
  numGpus: number,
): number {
  const tokens = kind === "decode" ? concurrency : isl * attentionDp;
  return (1000 * tokens) / latencyMs / numGpus;
}
