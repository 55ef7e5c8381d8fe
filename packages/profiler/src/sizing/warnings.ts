// What a reader must know before trusting a plan.
import type { ReplicaPool, Warning } from "@llmkit/results";
import type { Latencies, PoolRole } from "@llmkit/sizing/pools";
import type { Demand } from "../options.js";
import type { LoadedProfile } from "../profile/read.js";
import { shortName } from "../profile/tables.js";
import type { Replica } from "./replica.js";

/** No real model decodes faster than this. */
const MIN_PLAUSIBLE_ITL_MS = 0.1;

type AnyProfile = LoadedProfile<unknown>;

export function profileWarnings(best: Latencies, prefill: AnyProfile, decode: AnyProfile): Warning[] {
  const warnings: Warning[] = [];
  if (prefill.metadata?.partial || decode.metadata?.partial) {
    const message = "a sweep of this profile was cut short; run it again to finish it";
    warnings.push({ code: "partial-profile", severity: "inconclusive", message });
  }
  const mixtures = findMixtures(prefill, decode);
  if (mixtures.length > 0) {
    const message = `the folder holds different profiles: ${mixtures.join("; ")}`;
    warnings.push({ code: "mixed-profile", severity: "inconclusive", message });
  }
  if (best.itlMs > 0 && best.itlMs < MIN_PLAUSIBLE_ITL_MS) {
    const message = `the profile's ITL is under ${MIN_PLAUSIBLE_ITL_MS} ms, so its times may be in seconds; they must be in milliseconds`;
    warnings.push({ code: "odd-unit", severity: "note", message });
  }
  return [...warnings, ...repeatSweepWarnings(prefill, decode)];
}

function findMixtures(prefill: AnyProfile, decode: AnyProfile): string[] {
  const mixtures: string[] = [];
  for (const { path, ignored } of [prefill, decode]) {
    // A JSON file beside an npz does not count, since Dynamo writes the same profile in both forms.
    const otherNpzs = ignored.filter((other) => other.endsWith(".npz"));
    mixtures.push(...otherNpzs.map((other) => `${path} was read, and not ${other}`));
  }
  const prefillModel = prefill.metadata?.model && shortName(prefill.metadata.model);
  const decodeModel = decode.metadata?.model && shortName(decode.metadata.model);
  if (prefillModel && decodeModel && prefillModel !== decodeModel) {
    mixtures.push(`prefill was profiled with ${prefillModel}, and decode with ${decodeModel}`);
  }
  return mixtures;
}

/** Every warning that a profile kept makes the plan inconclusive, whatever its severity was in the sweep. */
function repeatSweepWarnings(prefill: AnyProfile, decode: AnyProfile): Warning[] {
  const textsOf = ({ metadata }: AnyProfile): string[] =>
    (metadata?.warnings ?? []).map(({ code, message }) => `${code}: ${message}`);
  const inPrefill = textsOf(prefill);
  const inDecode = textsOf(decode);
  const sweepsWith = (text: string): string => {
    if (!inDecode.includes(text)) return "the prefill sweep";
    return inPrefill.includes(text) ? "both sweeps" : "the decode sweep";
  };
  return [...new Set([...inPrefill, ...inDecode])].map((text) => ({
    code: "doubtful-profile",
    severity: "inconclusive",
    message: `${sweepsWith(text)} warned of ${text}`,
  }));
}

export function poolWarnings(
  { requestRate, osl }: Demand,
  { maxBatch, maxProfiledBatch }: Replica,
  { decode, colocated }: Partial<Record<PoolRole, ReplicaPool>>,
): Warning[] {
  // By Little's law, a replica's mean batch is its request rate times the time that a request decodes.
  const meanBatchOf = (pool?: ReplicaPool): number => {
    if (!pool) return 0;
    return Math.min(maxBatch, ((requestRate / pool.replicas) * (osl - 1) * Number(pool.itlMs)) / 1000);
  };
  const batch = Math.round(Math.max(meanBatchOf(decode), meanBatchOf(colocated)));
  const warnings: Warning[] = [];
  if (batch > maxProfiledBatch) {
    const message = `a replica would decode about ${batch} requests at once, and the profile ends at ${maxProfiledBatch}, so their time is extrapolated`;
    warnings.push({ code: "extrapolated", severity: "inconclusive", message });
  }
  return warnings;
}

/** Says why a plan lacks its co-located answer, or any answer. */
export function missingAnswerWarnings(unlike: string[], unreachable: string[]): Warning[] {
  const warnings: Warning[] = [];
  if (unlike.length > 0) {
    const message = `the two profiles are not of one replica, so there is no co-located answer: ${unlike.join("; ")}`;
    warnings.push({ code: "unlike-replicas", severity: "note", message });
  }
  if (unreachable.length > 0) {
    const message = `unreachable: ${unreachable.join("; ")}`;
    warnings.push({ code: "limits-unmet", severity: "failure", message });
  }
  return warnings;
}
