// Puts the tiers under a deployment, and judges each against those above it.
import { formatBytes, maxOf } from "@llmkit/core";
import { kvBytesFor } from "@llmkit/model";
import { type KvDeployment, type Warning, warningsFrom } from "@llmkit/results";
import { SizingError } from "../../error.js";
import { layoutOf } from "../../model.js";
import type { EngineReplica } from "../../replica.js";
import { DEFAULT_DRIVE_WRITES_PER_DAY } from "../option-table.js";
import type { Reuse } from "../reuse/reuse.js";
import type { KvCacheSettings } from "../settings.js";
import type { Disk } from "./disk.js";
import { figuresOf, type TierFigures, writtenBytesPerDay } from "./figures.js";
import { decodeReplicasOf, fewestReplicas } from "./replicas.js";
import { type Deployment, diskTier, gpuTier, hostTier, MS_PER_S, rankCopiesIn, type Tier } from "./tier.js";
import { type TimedTrace, trafficOf } from "./traffic.js";
import { verdictOf } from "./verdict.js";

export interface TierQuestion {
  trace: TimedTrace;
  replica: EngineReplica;
  disk?: Disk;
  /** That of the curve. */
  bytesPerToken: number;
}

export interface JudgedTiers {
  deployment: KvDeployment;
  /** One for each of the deployment's tiers. */
  figures: TierFigures[];
  warnings: Warning[];
}

export function timedTrace(reuse: Reuse, { trace, requestRate }: KvCacheSettings): TimedTrace {
  if (reuse.durationMs === 0) {
    const message = `the requests of ${trace} all come at one time, so they give no rates for a tier to carry`;
    throw new SizingError("bad-trace", message, { option: "trace" });
  }
  // The span of n requests has n - 1 gaps, and the last request is given one too.
  const gapMs = requestRate ? MS_PER_S / requestRate : reuse.durationMs / Math.max(1, reuse.requestCount - 1);
  return { reuse, durationMs: reuse.requestCount * gapMs };
}

export function judgeTiers(question: TierQuestion, settings: KvCacheSettings): JudgedTiers {
  const { trace, replica, disk, bytesPerToken } = question;
  const { reuse } = trace;
  const decodeReplicas = decodeReplicasOf(trace, replica);
  const replicas = settings.replicas ?? fewestReplicas(trace, replica, decodeReplicas);
  const tiers = tiersOf(question, replicas, settings);
  // Entry n is the traffic with the first n tiers, so the first has no cache at all.
  const traffics = [[], ...tiers.map((_, index) => tiers.slice(0, index + 1))].map((some) =>
    trafficOf(trace, replica, some),
  );
  const endurance = {
    driveWritesPerDay: settings.driveWritesPerDay ?? DEFAULT_DRIVE_WRITES_PER_DAY,
    isSizeGiven: disk?.capacityBytes !== undefined,
  };
  const longestPrompt = Math.max(reuse.longestPrompt, replica.placement.shape.maxContext ?? 0);
  const judged = tiers.map((tier, index) => {
    const flows = { tier, traffic: traffics[index + 1], above: traffics[index] };
    const tokensAbove = maxOf(tiers.slice(0, index).map(({ capacityTokens }) => capacityTokens));
    const figures = figuresOf(flows, replica, longestPrompt);
    return { ...flows, figures, tokensAbove, everyHitTokens: reuse.deepestHit, endurance };
  });
  const busyReplicas = traffics[tiers.length].prefillReplicas + decodeReplicas;
  return {
    deployment: {
      layout: layoutOf(replica),
      replicas,
      isReplicaCountGiven: settings.replicas !== undefined,
      requestRate: (MS_PER_S * reuse.requestCount) / trace.durationMs,
      tiers: judged.map((each) => ({
        name: each.tier.name,
        capacityBytes: each.tier.capacityBytes,
        onCurve: {
          capacityBytes: each.tier.capacityTokens * bytesPerToken,
          hitRate: reuse.hitRate(each.tier.capacityTokens),
        },
        verdict: each.tier.link && verdictOf(each),
      })),
      disk: disk?.measured,
    },
    figures: judged.map(({ figures }) => figures),
    warnings: deploymentWarnings(question, replicas, busyReplicas),
  };
}

function tiersOf(
  { trace, replica, disk }: TierQuestion,
  replicas: number,
  settings: KvCacheSettings,
): Tier[] {
  const { hostMemoryBytes, disks = 1, driveWritesPerDay = DEFAULT_DRIVE_WRITES_PER_DAY } = settings;
  const { gpu, cache } = replica.placement;
  const hostBytesPerS = settings.hostBytesPerS ?? gpu.hostLinkBytesPerS ?? Infinity;
  const deployment: Deployment = { replica, replicas, hostBytesPerS };
  const tiers = [gpuTier(deployment)];
  if (hostMemoryBytes !== undefined) tiers.push(hostTier(deployment, hostMemoryBytes));
  if (!disk) return tiers;

  const diskOf = (capacityBytes: number): Tier =>
    diskTier(deployment, disk.measured, { disks, capacityBytes });
  if (disk.capacityBytes !== undefined) return [...tiers, diskOf(disks * disk.capacityBytes)];
  const everyHitTokens = trace.reuse.deepestHit || trace.reuse.footprintTokens;
  const everyHitBytes = everyHitTokens * rankCopiesIn("disk", replica) * cache.bytesPerToken;
  // A disk that gives every hit is written no less for being larger, so the size that lasts follows from its writes.
  const { mean } = trafficOf(trace, replica, [diskOf(everyHitBytes)]);
  const lastingBytes = Math.ceil(writtenBytesPerDay(mean) / driveWritesPerDay);
  return [...tiers, diskOf(Math.max(everyHitBytes, lastingBytes))];
}

function deploymentWarnings(
  { trace: { reuse }, replica: { placement } }: TierQuestion,
  replicas: number,
  busyReplicas: number,
): Warning[] {
  const fits = (tokens: number): boolean => kvBytesFor(placement.cache, tokens) <= placement.memory.kvBytes;
  const tooLong = reuse.requests.promptTokens.reduce((count, tokens) => count + Number(!fits(tokens)), 0);
  const doubts = {
    "too-few-replicas":
      busyReplicas > replicas &&
      `with every tier, prefill and decode keep ${busyReplicas.toFixed(1)} replicas busy, and there are ${replicas}; raise --replicas, or lower --request-rate`,
    "prompts-do-not-fit":
      tooLong > 0 &&
      `${tooLong} of the prompts need more than the ${formatBytes(placement.memory.kvBytes)} that each GPU has for its KV pool, so an engine would refuse them; raise --num-gpus`,
  };
  return warningsFrom(doubts, "inconclusive");
}
