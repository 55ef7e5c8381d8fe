// The answer of Dynamo's throughput planner (release 1.0), before any correction from live traffic.
//
// The planner divides the tokens that arrive each second by one replica's throughput. For prefill it reads that from
// a cubic spline over the input length. For decode it interpolates the profile onto a lattice of KV usage by context
// length, and takes the throughput at the fullest KV cache whose ITL is within the target.
import type { DynamoAnswer } from "@llmkit/results";
import type { Demand } from "../options.js";
import type { DecodeTable, PrefillTable } from "../profile/tables.js";
import { cloughTocher } from "../surface/clough-tocher.js";
import { cubicSpline } from "../surface/spline.js";
import type { Replica } from "./replica.js";

/** The planner's lattice has 100 by 100 nodes. */
const LAST_NODE = 99;
/** A cubic needs four points. The upper bound keeps the spline's dense solve quick. */
const MIN_SPLINE_POINTS = 4;
const MAX_SPLINE_POINTS = 300;

/** Undefined for a profile that the planner would refuse. It ignores the TTFT target, percentile and prefix hits. */
export function dynamoAnswer(
  { requestRate, isl, osl, itlMs }: Demand,
  { prefillGpus, decodeGpus }: Replica,
  prefill: PrefillTable,
  decode: DecodeTable,
): DynamoAnswer | undefined {
  if (!canInterpolate(prefill, decode)) return undefined;
  const replicasFor = (tokensPerRequest: number, perGpu: number, gpus: number): number =>
    perGpu > 0 ? Math.max(1, Math.ceil((requestRate * tokensPerRequest) / perGpu / gpus)) : 1;
  const prefillReplicas = replicasFor(isl, prefillThroughput(prefill, isl), prefillGpus);
  const decodeReplicas = replicasFor(osl, decodeThroughput(decode, isl + osl / 2, itlMs), decodeGpus);
  return {
    prefillReplicas,
    decodeReplicas,
    gpus: prefillReplicas * prefillGpus + decodeReplicas * decodeGpus,
  };
}

function canInterpolate({ prefill_isl }: PrefillTable, { y_context_length }: DecodeTable): boolean {
  const count = prefill_isl.length;
  const hasDistinctLengths = new Set(prefill_isl).size === count;
  const hasTwoContexts = new Set(y_context_length).size >= 2;
  return count >= MIN_SPLINE_POINTS && count <= MAX_SPLINE_POINTS && hasDistinctLengths && hasTwoContexts;
}

export function prefillThroughput({ prefill_isl, prefill_thpt_per_gpu }: PrefillTable, isl: number): number {
  const order = [...prefill_isl.keys()].sort((a, b) => prefill_isl[a] - prefill_isl[b]);
  const lengths = order.map((index) => prefill_isl[index]);
  const throughputs = order.map((index) => prefill_thpt_per_gpu[index]);
  return cubicSpline(lengths, throughputs)(isl);
}

/** The throughput at the fullest KV cache whose ITL is within the target, or else at the emptiest. */
export function decodeThroughput(table: DecodeTable, context: number, itlMs: number): number {
  const points = table.x_kv_usage.map((usage, index) => [usage, table.y_context_length[index]] as const);
  const maxContext = Math.max(...table.y_context_length);
  const contextStep = maxContext / LAST_NODE;
  const contextNode = Math.min(LAST_NODE, roundHalfEven(context / contextStep));
  const nodeContext = contextNode === LAST_NODE ? maxContext : contextNode * contextStep;

  const itlAt = cloughTocher(points, table.z_itl);
  const meetsTarget = (node: number): boolean => itlAt([node / LAST_NODE, nodeContext]) <= itlMs;
  let usageNode = LAST_NODE;
  while (usageNode > 0 && !meetsTarget(usageNode)) usageNode--;
  const throughputAt = cloughTocher(points, table.z_thpt_per_gpu);
  return throughputAt([usageNode / LAST_NODE, nodeContext]);
}

/** Rounds as Python does. */
function roundHalfEven(value: number): number {
  return value % 1 === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}
