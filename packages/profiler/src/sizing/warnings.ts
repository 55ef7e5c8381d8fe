// What a reader must know before trusting a plan.
import { type Warning, warningsFrom } from "@llmkit/results";
import type { Loaded } from "../profile/read.js";
import { shortName } from "../profile/tables.js";
import type { Demand } from "./options.js";
import type { Pool, Role } from "./pools.js";
import type { Replica } from "./replica.js";

export function profileWarnings(
  { stepMs }: Replica,
  prefill: Loaded<unknown>,
  decode: Loaded<unknown>,
): Warning[] {
  const loaded = [prefill, decode];
  const models = [...new Set(loaded.flatMap(({ about }) => (about?.model ? shortName(about.model) : [])))];
  // Dynamo's JSON beside an npz is usually its twin.
  const mixtures = [
    ...loaded.flatMap(({ path, ignored }) =>
      ignored.filter((other) => other.endsWith(".npz")).map((other) => `${path} was read, and not ${other}`),
    ),
    ...(models.length > 1 ? [`prefill was profiled with ${models[0]}, and decode with ${models[1]}`] : []),
  ];
  const own = warningsFrom({
    "partial-profile":
      loaded.some(({ about }) => about?.partial) &&
      "a sweep of this profile was cut short; run it again to finish it",
    "mixed-profile": mixtures.length > 0 && `the folder holds different profiles: ${mixtures.join("; ")}`,
    "odd-unit":
      stepMs(1) < 0.1 &&
      "the profile's ITL is under 0.1 ms, so its times may be in seconds; they must be in milliseconds",
  });
  return [...own, ...sweepWarnings(prefill.about?.warnings ?? [], decode.about?.warnings ?? [])];
}

/** Repeats each warning that a profile kept. They share one code, so that every one of them makes a plan doubtful. */
function sweepWarnings(prefill: Warning[], decode: Warning[]): Warning[] {
  const textOf = ({ code, message }: Warning): string => `${code}: ${message}`;
  const inPrefill = prefill.map(textOf);
  const inDecode = decode.map(textOf);
  return [...new Set([...inPrefill, ...inDecode])].map((text) => {
    const only = inPrefill.includes(text) ? "the prefill sweep" : "the decode sweep";
    const sweeps = inPrefill.includes(text) && inDecode.includes(text) ? "both sweeps" : only;
    return { code: "doubtful-profile", message: `${sweeps} warned of ${text}` };
  });
}

export function poolWarnings(
  { requestRate, osl }: Demand,
  { maxBatch, largestProfiled, decodeLanes }: Replica,
  { decode, colocated }: Partial<Record<Role, Pool>>,
): Warning[] {
  // Little's law.
  const batchOf = (pool?: Pool): number =>
    pool ? Math.min(maxBatch, ((requestRate / pool.replicas) * (osl - 1) * Number(pool.itlMs)) / 1000) : 0;
  const batch = Math.round(Math.max(batchOf(decode), batchOf(colocated)));
  return warningsFrom({
    extrapolated:
      batch > largestProfiled &&
      `a replica would decode about ${batch} requests at once, and the profile ends at ${largestProfiled}, so their time is extrapolated`,
    "upper-bound":
      colocated &&
      decodeLanes > 1 &&
      `the co-located answer has one of a replica's ${decodeLanes} ranks prefill at a time, so it may be far too high`,
  });
}
