import type { RequestRecord } from "@llmkit/load";
import { buildCase, type Case, type MetricDefinition, typicalMetric, type Warning } from "@llmkit/results";
import type { Hardware } from "../profile/tables.js";
import type { Point } from "../sweep/grid.js";

/** What a method knows of the deployment. An option of the same name replaces a limit. */
export interface Deployment {
  source: Case["source"];
  model?: string;
  numGpus: number;
  hardware: Hardware;
  maxKvTokens?: number;
  maxContextLength?: number;
  maxRunningRequests?: number;
  /** All else that decides a point. It is saved, and a change starts afresh. */
  settings: Record<string, unknown>;
  warnings: Warning[];
}

/** Fewer requests decoded together than a point asked for. */
export interface Shortfall {
  requests: number;
  /** The server made the others wait. Otherwise they only missed each other. */
  isLimit: boolean;
}

export interface Outcome {
  /** It has its sweep's two metrics, or else `failures`. */
  case: Case;
  warnings: Warning[];
  records?: RequestRecord[];
  /** Only a failed point has it. */
  shortfall?: Shortfall;
}

export interface Method {
  deployment: Deployment;
  /** A point that fails is an outcome. It throws only if no later point could work. */
  measure(point: Point): Promise<Outcome>;
  /** How long a point is likely to take. */
  expectedMs(point: Point): number;
  close(): Promise<void>;
}

export const latencyName = { decode: "itl_ms", prefill: "ttft_ms" } as const;
export const THROUGHPUT = "tokens_per_s_per_gpu";

/** The point's ITL or TTFT. Undefined if it failed. */
export function latencyOf({ kind }: Point, outcome: Outcome): number | undefined {
  return outcome.case.metrics[latencyName[kind]]?.value;
}

export interface Sample {
  latencyMs: number;
  perGpu: number;
}

/** A point's case, with one sample for each repeat. */
export function caseOf(
  { kind, isl, osl, concurrency }: Point,
  deployment: Deployment,
  samples: Sample[],
  startedAt: Date,
): Case {
  const role = { primary: true, ...(deployment.source === "estimated" && { exact: true }) };
  const metrics: Record<string, MetricDefinition> = {
    [latencyName[kind]]: { ...typicalMetric("ms"), better: "lower", ...role },
    [THROUGHPUT]: { ...typicalMetric("tokens/s"), better: "higher", ...role },
  };
  const durationS = (Date.now() - startedAt.getTime()) / 1000;
  return buildCase({
    name: `${kind} isl=${isl} osl=${osl} n=${concurrency}`,
    source: deployment.source,
    params: { sweep: kind, isl, osl, concurrency },
    settings: { model: deployment.model, numGpus: deployment.numGpus, ...deployment.settings },
    metrics,
    measurements:
      samples.length === 0
        ? [{ startedAt, durationS, complete: false, values: {} }]
        : samples.map(({ latencyMs, perGpu }) => ({
            ...{ startedAt, durationS, complete: true },
            values: { [latencyName[kind]]: latencyMs, [THROUGHPUT]: perGpu },
          })),
  }).case;
}

export function failedOutcome(
  point: Point,
  deployment: Deployment,
  cause: string,
  message: string,
  startedAt: Date,
): Outcome {
  const failed = {
    ...caseOf(point, deployment, [], startedAt),
    failures: [{ cause, count: 1, messages: [message] }],
  };
  return { case: failed, warnings: [{ code: "failed-point", message, case: failed.name }] };
}

/** Tokens a second on each GPU: generated ones in decode, and the prompt's in prefill. */
export function perGpu(
  { kind, isl, concurrency }: Point,
  latencyMs: number,
  attentionDp: number,
  numGpus: number,
): number {
  return (1000 * (kind === "decode" ? concurrency : isl * attentionDp)) / latencyMs / numGpus;
}
