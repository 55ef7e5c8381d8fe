// The answer of Dynamo's throughput planner (release 1.0), before any correction from live traffic.
import type { DecodeTable, PrefillTable } from "../profile/tables.js";
import { cloughTocher } from "../surface/clough-tocher.js";
import { cubicSpline } from "../surface/spline.js";
import type { Demand } from "./options.js";
import type { Replica } from "./replica.js";

/** It reads from a lattice of 100 by 100 nodes. */
const LAST_NODE = 99;
const MOST_SPLINE_POINTS = 300;

export interface DynamoAnswer {
  prefillReplicas: number;
  decodeReplicas: number;
  gpus: number;
}

/** Undefined for a profile that it would refuse. It has no use for the TTFT target, the percentile or prefix hits. */
export function dynamoAnswer(
  demand: Demand,
  replica: Replica,
  prefill: PrefillTable,
  decode: DecodeTable,
): DynamoAnswer | undefined {
  const { requestRate, isl, osl, itlMs } = demand;
  const { length } = prefill.prefill_isl;
  if (
    length < 4 ||
    length > MOST_SPLINE_POINTS ||
    new Set(prefill.prefill_isl).size < length ||
    new Set(decode.y_context_length).size < 2
  )
    return undefined;
  const replicasFor = (tokens: number, perGpu: number, gpus: number): number =>
    perGpu > 0 ? Math.max(1, Math.ceil((requestRate * tokens) / perGpu / gpus)) : 1;
  const prefillReplicas = replicasFor(isl, prefillThroughput(prefill, isl), replica.prefillGpus);
  const decodeReplicas = replicasFor(osl, decodeThroughput(decode, isl + osl / 2, itlMs), replica.decodeGpus);
  return {
    prefillReplicas,
    decodeReplicas,
    gpus: prefillReplicas * replica.prefillGpus + decodeReplicas * replica.decodeGpus,
  };
}

export function prefillThroughput({ prefill_isl, prefill_thpt_per_gpu }: PrefillTable, isl: number): number {
  const order = [...prefill_isl.keys()].sort((a, b) => prefill_isl[a] - prefill_isl[b]);
  return cubicSpline(
    order.map((at) => prefill_isl[at]),
    order.map((at) => prefill_thpt_per_gpu[at]),
  )(isl);
}

/** At the fullest KV cache whose ITL is within the target, or else at the emptiest. */
export function decodeThroughput(table: DecodeTable, context: number, itlMs: number): number {
  const points = table.x_kv_usage.map((x, at) => [x, table.y_context_length[at]] as const);
  const longest = Math.max(...table.y_context_length);
  const row = Math.min(LAST_NODE, roundHalfEven(context / (longest / LAST_NODE)));
  const y = row === LAST_NODE ? longest : row * (longest / LAST_NODE);
  const itlAt = cloughTocher(points, table.z_itl);
  let node = LAST_NODE;
  while (node > 0 && !(itlAt([node / LAST_NODE, y]) <= itlMs)) node--;
  return cloughTocher(points, table.z_thpt_per_gpu)([node / LAST_NODE, y]);
}

function roundHalfEven(value: number): number {
  return value % 1 === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}
