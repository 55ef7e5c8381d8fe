// Sizes a deployment from its profiles in two ways: with separate prefill and decode pools, and with co-located
// replicas that do both.
import { checkOptions, packageVersions, paramsOf } from "@llmkit/core";
import {
  buildCase,
  type Case,
  createResult,
  type MetricDefinition,
  type ReplicaPool,
  type Sizing,
  type SizingResult,
  typicalMetric,
} from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import { ProfilerError } from "../error.js";
import { sizingOptions } from "../option-table.js";
import type { Demand, SizingOptions } from "../options.js";
import { type LoadedProfile, readTable } from "../profile/read.js";
import type { DecodeTable } from "../profile/tables.js";
import { confirmingCommand } from "./confirm.js";
import { dynamoAnswer } from "./dynamo.js";
import { describeHardware, differences } from "./hardware.js";
import { type PoolRole, PoolSizer } from "./pools.js";
import { type Replica, replicaOf } from "./replica.js";
import { missingAnswerWarnings, poolWarnings, profileWarnings } from "./warnings.js";

const POOL_ROLES: PoolRole[] = ["prefill", "decode", "colocated"];

/** The replicas that a load needs. An unreachable target is in the result, with the warning `limits-unmet`. */
export async function sizeDeployment(options: SizingOptions): Promise<SizingResult> {
  const demand = checkOptions(sizingOptions, options, ProfilerError);
  const decode = await readTable(demand.workDir, "decode");
  const prefill = await readTable(demand.workDir, "prefill");
  refuseBuffered(decode);
  // The header asks the system about itself, which can go on while the pools are sized.
  const header = createResult({ tool: "profile-decode", packages: packageVersions(manifestUrl) });

  const replica = replicaOf(demand, prefill, decode);
  const prefillReplica = { gpus: replica.prefillGpus, metadata: prefill.metadata };
  const decodeReplica = { gpus: replica.decodeGpus, metadata: decode.metadata };
  const unlike = differences(prefillReplica, decodeReplica);
  const unreachable = unreachableReasons(demand, replica, decode.table);
  const isReachable = unreachable.length === 0;

  const sizer = new PoolSizer(demand, replica);
  const pools = {
    prefill: sizer.size("prefill"),
    decode: sizer.size("decode"),
    colocated: unlike.length === 0 ? sizer.size("colocated") : undefined,
  };
  const separate = separatePools(pools.prefill, pools.decode);
  const sizing: Sizing = {
    profileSource: weakestSource([prefill, decode]),
    profiles: [
      { path: prefill.path, model: prefill.metadata?.model, hardware: describeHardware(prefillReplica) },
      { path: decode.path, model: decode.metadata?.model, hardware: describeHardware(decodeReplica) },
    ],
    maxBatch: replica.maxBatch,
    percentile: demand.percentile,
    separate,
    colocated: pools.colocated,
    unlike,
    unreachable,
    best: { ttftMs: replica.prefillMs, itlMs: replica.stepMs(1) },
    dynamo: isReachable ? dynamoAnswer(demand, replica, prefill.table, decode.table) : undefined,
    confirm: separate && {
      deployment: confirmingCommand(demand, 1),
      replica: pools.colocated && confirmingCommand(demand, pools.colocated.replicas),
    },
  };
  const warnings = [
    ...replica.warnings,
    ...profileWarnings(replica, prefill, decode),
    ...poolWarnings(demand, replica, pools),
    ...missingAnswerWarnings(unlike, unreachable),
  ];
  const cases = POOL_ROLES.flatMap((role) => {
    const pool = pools[role];
    return isReachable && pool ? caseOf(demand, role, pool) : [];
  });
  return { ...(await header), cases, warnings, sizing };
}

/** The first release kept a point whose replies a proxy had buffered, with only a warning. */
function refuseBuffered({ path, metadata }: LoadedProfile<DecodeTable>): void {
  if (metadata?.isEarlierFormat && metadata.doubts?.includes("buffered")) {
    const message = `${path} has the ITL of replies that came in one piece, which is far too low; sweep again without the buffering`;
    throw new ProfilerError("bad-profile", message, { option: "workDir" });
  }
}

function separatePools(
  prefill: ReplicaPool | undefined,
  decode: ReplicaPool | undefined,
): Sizing["separate"] {
  if (!prefill || !decode) return undefined;
  return { prefill, decode, gpus: prefill.gpus + decode.gpus };
}

/** A plan counts as measured only if both its profiles are. */
function weakestSource(profiles: LoadedProfile<unknown>[]): Sizing["profileSource"] {
  const sources = profiles.map(({ metadata }) => metadata?.source ?? "unknown");
  const weakestFirst = ["unknown", "simulated", "estimated"] as const;
  return weakestFirst.find((source) => sources.includes(source)) ?? "measured";
}

function unreachableReasons(
  { ttftMs, itlMs, isl, osl }: Demand,
  { prefillMs, stepMs, maxBatch }: Replica,
  decode: DecodeTable,
): string[] {
  const reasons: string[] = [];
  if (maxBatch === 0) {
    reasons.push(`a request of ${isl + osl} tokens does not fit a KV cache of ${decode.max_kv_tokens[0]}`);
  }
  if (prefillMs > ttftMs) {
    reasons.push(`the best possible TTFT is ${prefillMs.toFixed(1)} ms, above the target of ${ttftMs}`);
  }
  if (stepMs(1) > itlMs) {
    reasons.push(`the best possible ITL is ${stepMs(1).toFixed(2)} ms, above the target of ${itlMs}`);
  }
  return reasons;
}

function caseOf(demand: Demand, role: PoolRole, pool: ReplicaPool): Case {
  const values = {
    replicas: pool.replicas,
    gpus: pool.gpus,
    ttft_ms: pool.ttftMs,
    itl_ms: pool.itlMs,
    max_request_rate: pool.maxRequestRate,
  };
  return buildCase({
    name: role,
    source: "estimated",
    params: { role, ...paramsOf(sizingOptions, demand) },
    settings: { seed: demand.seed },
    metrics: {
      replicas: exactMetric("replicas", "lower"),
      gpus: { ...exactMetric("GPUs", "lower"), primary: true },
      ttft_ms: exactMetric("ms", "lower"),
      itl_ms: exactMetric("ms", "lower"),
      max_request_rate: exactMetric("requests/s", "higher"),
    },
    measurements: [{ startedAt: new Date(), durationS: 0, complete: true, values }],
  }).case;
}

function exactMetric(unit: string, better: "higher" | "lower"): MetricDefinition {
  return { ...typicalMetric(unit), better, exact: true };
}
