import { packageVersions } from "@llmkit/core";
import {
  buildCase,
  type Case,
  createResult,
  type ResultDocument,
  typicalMetric,
  type Warning,
  warningsFrom,
} from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import { ProfilerError } from "../error.js";
import { readTable } from "../profile/read.js";
import type { DecodeTable } from "../profile/tables.js";
import { type DynamoAnswer, dynamoAnswer } from "./dynamo.js";
import { describeHardware, differences } from "./hardware.js";
import { type Demand, demandOf, type SizingOptions } from "./options.js";
import { type Pool, poolSizer, type Role } from "./pools.js";
import { type Replica, replicaOf } from "./replica.js";
import { poolWarnings, profileWarnings } from "./warnings.js";

const CONFIRM_S = 120;
const CONFIRM_REQUESTS = 500;

export interface Sizing {
  /** Where the profile's figures come from. Dynamo's own files do not say. */
  profileSource: Case["source"] | "unknown";
  /** The prefill profile, and then the decode one. */
  profiles: { path: string; model?: string; hardware: string }[];
  /** The most requests of this length that a replica decodes at once. */
  maxBatch: number;
  percentile: number;
  /** These two are absent when a target is unreachable. */
  separate?: { prefill: Pool; decode: Pool; gpus: number };
  colocated?: Pool;
  /** Why the two sweeps do not describe one replica. With any reason there is no co-located answer. */
  unlike: string[];
  /** One reason for each target that no number of replicas can meet. */
  unreachable: string[];
  /** One request on an idle replica, which is the best that is possible. */
  best: { ttftMs: number; itlMs: number };
  /** Absent when a target is unreachable, since the planner's count would then miss it too. */
  dynamo?: DynamoAnswer;
  /** `bench-serving` commands that would confirm it: on the whole deployment, and on one co-located replica. */
  confirm?: { deployment: string; replica?: string };
}

export interface SizingResult extends ResultDocument {
  sizing: Sizing;
}

/** The replicas that a load needs. An unreachable target is in the result, with the warning `limits-unmet`. */
export async function sizeDeployment(options: SizingOptions): Promise<SizingResult> {
  const demand = demandOf(options);
  const decode = await readTable(demand.workDir, "decode");
  const prefill = await readTable(demand.workDir, "prefill");
  if (decode.about?.isEarlierFormat && decode.about.doubts?.includes("buffered")) {
    const message = `${decode.path} has the ITL of replies that came in one piece, which is far too low; sweep again without the buffering`;
    throw new ProfilerError("bad-profile", message, { option: "workDir" });
  }
  const creating = createResult({ tool: "profile-decode", packages: packageVersions(manifestUrl) });
  const replica = replicaOf(demand, prefill, decode);
  const size = poolSizer(demand, replica);
  const prefillReplica = { gpus: replica.prefillGpus, about: prefill.about };
  const decodeReplica = { gpus: replica.decodeGpus, about: decode.about };
  const unlike = differences(prefillReplica, decodeReplica);
  const pools = {
    prefill: size("prefill"),
    decode: size("decode"),
    colocated: unlike.length === 0 ? size("colocated") : undefined,
  };
  const best = { ttftMs: replica.prefillMs, itlMs: replica.stepMs(1) };
  const unreachable = reasonsOf(demand, replica, decode.table);
  const sources = [prefill, decode].map(({ about }) => about?.source ?? "unknown");
  const sizing: Sizing = {
    profileSource:
      (["unknown", "simulated", "estimated"] as const).find((source) => sources.includes(source)) ??
      "measured",
    profiles: [
      { path: prefill.path, model: prefill.about?.model, hardware: describeHardware(prefillReplica) },
      { path: decode.path, model: decode.about?.model, hardware: describeHardware(decodeReplica) },
    ],
    maxBatch: replica.maxBatch,
    percentile: demand.percentile,
    separate: pools.prefill &&
      pools.decode && {
        prefill: pools.prefill,
        decode: pools.decode,
        gpus: pools.prefill.gpus + pools.decode.gpus,
      },
    colocated: pools.colocated,
    unlike,
    unreachable,
    best,
    dynamo: unreachable.length === 0 ? dynamoAnswer(demand, replica, prefill.table, decode.table) : undefined,
    confirm: pools.prefill &&
      pools.decode && {
        deployment: commandFor(demand, 1),
        replica: pools.colocated && commandFor(demand, pools.colocated.replicas),
      },
  };
  const warnings: Warning[] = [
    ...replica.warnings,
    ...profileWarnings(replica, prefill, decode),
    ...poolWarnings(demand, replica, pools),
    ...warningsFrom({
      "unlike-replicas":
        unlike.length > 0 &&
        `the two profiles are not of one replica, so there is no co-located answer: ${unlike.join("; ")}`,
      "limits-unmet": unreachable.length > 0 && `unreachable: ${unreachable.join("; ")}`,
    }),
  ];
  const cases = Object.entries(unreachable.length > 0 ? {} : pools).flatMap(([role, pool]) =>
    pool ? caseOf(demand, role as Role, pool) : [],
  );
  return { ...(await creating), cases, warnings, sizing };
}

function reasonsOf(
  { ttftMs, itlMs, isl, osl }: Demand,
  { prefillMs, stepMs, maxBatch }: Replica,
  decode: DecodeTable,
): string[] {
  const reasons = [
    maxBatch === 0 &&
      `a request of ${isl + osl} tokens does not fit a KV cache of ${decode.max_kv_tokens[0]}`,
    prefillMs > ttftMs &&
      `the best possible TTFT is ${prefillMs.toFixed(1)} ms, above the target of ${ttftMs}`,
    stepMs(1) > itlMs && `the best possible ITL is ${stepMs(1).toFixed(2)} ms, above the target of ${itlMs}`,
  ];
  return reasons.flatMap((reason) => reason || []);
}

/** With the share of the load that one of `replicas` gets. Taking turns makes its arrivals more even. */
function commandFor(
  { requestRate, isl, osl, ttftMs, itlMs, prefixHitRate, routing }: Demand,
  replicas: number,
): string {
  const rate = Number((requestRate / replicas).toPrecision(4));
  const prompts = Math.max(CONFIRM_REQUESTS, Math.ceil(CONFIRM_S * rate));
  const prefix = Math.min(isl - 1, Math.round(prefixHitRate * isl));
  const workload =
    prefix > 0
      ? `--dataset-name generated-shared-prefix --gsp-num-groups 1 --gsp-prompts-per-group ${prompts} --gsp-system-prompt-len ${prefix} --gsp-question-len ${isl - prefix} --gsp-output-len ${osl}`
      : `--random-input-len ${isl} --random-output-len ${osl} --random-range-ratio 1 --num-prompts ${prompts}`;
  const arrivals =
    replicas > 1 && routing === "round-robin"
      ? ` --arrival gamma --burstiness ${Math.min(replicas, 1000)}`
      : "";
  return `bench-serving --base-url URL --request-rate ${rate}${arrivals} ${workload} --ttft-ms ${ttftMs} --tpot-ms ${itlMs}`;
}

function caseOf({ workDir: _, seed, ...params }: Demand, role: Role, pool: Pool): Case {
  const lower = (unit: string) => ({ ...typicalMetric(unit), better: "lower" as const, exact: true });
  const { replicas, gpus, ttftMs: ttft_ms, itlMs: itl_ms, maxRequestRate: max_request_rate } = pool;
  return buildCase({
    name: role,
    source: "estimated",
    params: { role, ...params },
    settings: { seed },
    metrics: {
      ...{
        replicas: lower("replicas"),
        gpus: { ...lower("GPUs"), primary: true },
        ttft_ms: lower("ms"),
        itl_ms: lower("ms"),
      },
      max_request_rate: { ...typicalMetric("requests/s"), better: "higher", exact: true },
    },
    measurements: [
      {
        startedAt: new Date(),
        durationS: 0,
        complete: true,
        values: { replicas, gpus, ttft_ms, itl_ms, max_request_rate },
      },
    ],
  }).case;
}
