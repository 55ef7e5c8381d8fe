// Sizes a deployment from its profiles in two ways: with separate prefill and decode pools, and with co-located
// replicas that do both.
import { checkOptions, packageVersions, paramsOf } from "@llmkit/core";
import { type Case, createResult, type ReplicaPool, type Sizing, type SizingResult } from "@llmkit/results";
import {
  confirmingCommands,
  describeDemand,
  estimatedCase,
  exactMetric,
  isWithin,
  type Latencies,
  type PoolRole,
  PoolSizer,
  type Precision,
  readDemand,
  SizingError,
} from "@llmkit/sizing/pools";
import { manifestUrl } from "../assets.js";
import { ProfilerError } from "../error.js";
import { sizingOptions } from "../option-table.js";
import type { Demand, SizingOptions } from "../options.js";
import { type LoadedProfile, readTable } from "../profile/read.js";
import type { DecodeTable } from "../profile/tables.js";
import { dynamoAnswer } from "./dynamo.js";
import { describeHardware, differences } from "./hardware.js";
import { type Replica, replicaOf } from "./replica.js";
import { schedulerModelOf } from "./scheduled.js";
import { missingAnswerWarnings, poolWarnings, profileWarnings } from "./warnings.js";

const POOL_ROLES: PoolRole[] = ["prefill", "decode", "colocated"];
const PRECISION: Precision = { minRequests: 16_000, requestsPerBatchSlot: 40, tolerance: 0.003 };

/** The replicas that a load needs. An unreachable target is in the result, with the warning `limits-unmet`. */
export async function sizeDeployment(options: SizingOptions): Promise<SizingResult> {
  const settings = checkOptions(sizingOptions, options, ProfilerError);
  const load = await readDemand(settings, ProfilerError, options.signal).catch((cause) => {
    throw cause instanceof SizingError ? ProfilerError.wrap("invalid-option", cause) : cause;
  });
  const demand = { ...settings, ...load };
  const decode = await readTable(demand.workDir, "decode");
  const prefill = await readTable(demand.workDir, "prefill");
  refuseBuffered(decode);
  // The header asks the system about itself, which can go on while the pools are sized.
  const header = createResult({ tool: "profile-decode", packages: packageVersions(manifestUrl) });

  const replica = replicaOf(demand, prefill, decode);
  const prefillReplica = { gpus: replica.prefillGpus, metadata: prefill.metadata };
  const decodeReplica = { gpus: replica.decodeGpus, metadata: decode.metadata };
  const unlike = differences(prefillReplica, decodeReplica);
  const sizerOf = (role: PoolRole): PoolSizer => {
    const gpus = role === "prefill" ? replica.prefillGpus : replica.decodeGpus;
    return new PoolSizer(demand, {
      role,
      gpus,
      model: schedulerModelOf(replica, role, demand),
      precision: PRECISION,
    });
  };
  const best = sizerOf("colocated").idle();
  const unreachable = unreachableReasons(demand, replica, best);
  const isMetWhenIdle = unreachable.length === 0;

  const poolOf = (role: PoolRole): ReplicaPool | undefined => {
    const sizer = sizerOf(role);
    const replicas = isMetWhenIdle ? sizer.fewest() : undefined;
    return replicas === undefined ? undefined : sizer.describe(replicas);
  };
  const pools = {
    prefill: poolOf("prefill"),
    decode: poolOf("decode"),
    colocated: unlike.length === 0 ? poolOf("colocated") : undefined,
  };
  const separate = separatePools(pools.prefill, pools.decode);
  if (isMetWhenIdle && !separate && !pools.colocated) {
    unreachable.push("an idle replica meets the targets, but no count of replicas does under this load");
  }
  const isReachable = unreachable.length === 0;
  const sizing: Sizing = {
    profileSource: weakestSource([prefill, decode]),
    profiles: [
      { path: prefill.path, model: prefill.metadata?.model, hardware: describeHardware(prefillReplica) },
      { path: decode.path, model: decode.metadata?.model, hardware: describeHardware(decodeReplica) },
    ],
    load: describeDemand(demand),
    maxBatch: replica.maxBatch,
    percentile: demand.percentile,
    separate,
    colocated: pools.colocated,
    unlike,
    unreachable,
    best,
    dynamo: isReachable ? dynamoAnswer(demand, replica, prefill.table, decode.table) : undefined,
    confirm: separate && confirmingCommands(demand, pools.colocated?.replicas),
  };
  const warnings = [
    ...demand.warnings,
    ...replica.warnings,
    ...profileWarnings(best, prefill, decode),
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
  { ttftMs, itlMs, workload }: Demand,
  replica: Replica,
  best: Latencies,
): string[] {
  const reasons: string[] = [];
  if (workload.longest > replica.kvTokens / replica.decodeRanks) {
    reasons.push(`a request of ${workload.longest} tokens does not fit a KV cache of ${replica.kvTokens}`);
  }
  if (!isWithin(best.ttftMs, ttftMs)) {
    reasons.push(`the best possible TTFT is ${best.ttftMs.toFixed(1)} ms, above the target of ${ttftMs}`);
  }
  if (!isWithin(best.itlMs, itlMs)) {
    reasons.push(`the best possible ITL is ${best.itlMs.toFixed(2)} ms, above the target of ${itlMs}`);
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
  return estimatedCase({
    name: role,
    params: { role, ...paramsOf(sizingOptions, demand), ...demand.params },
    settings: { seed: demand.seed },
    metrics: {
      replicas: exactMetric("replicas", "lower"),
      gpus: { ...exactMetric("GPUs", "lower"), primary: true },
      ttft_ms: exactMetric("ms", "lower"),
      itl_ms: exactMetric("ms", "lower"),
      max_request_rate: exactMetric("requests/s", "higher"),
    },
    values,
  });
}
