// Serves every request of a trace from a list of tiers, and adds up what the last of them does.
//
// The tiers are written through: each stores all the KV that it lacks, and so also holds what the tiers above it do.
// A prompt takes its head from the first tier, and what follows from each next tier that holds more.
import type { EngineReplica } from "../../replica.js";
import type { Reuse } from "../reuse/reuse.js";
import { idleTtftMs, replicaMs } from "./prefill.js";
import { MS_PER_S, restoredRankBytes, type Tier } from "./tier.js";

/** Peak rates are those of the busiest stretch of about this length. Host memory can buffer a shorter burst. */
const PEAK_WINDOW_MS = 60_000;

export interface TimedTrace {
  reuse: Reuse;
  /** How long the trace lasts at the request rate that was asked for. */
  durationMs: number;
}

export interface Rates {
  readBytesPerS: number;
  writeBytesPerS: number;
}

export interface Traffic {
  /** The share of prompt tokens that all the tiers serve together. */
  hitRate: number;
  meanTtftMs: number;
  /** The mean time to load a prompt and compute the rest of it in full steps, which spread a step's fixed cost. */
  meanWorkMs: number;
  /** The replicas that the remaining prefills keep busy. */
  prefillReplicas: number;
  /** The rates of the last tier, over the whole trace and in each window that has a request. */
  mean: Rates;
  windows: Rates[];
}

export function trafficOf(trace: TimedTrace, replica: EngineReplica, tiers: readonly Tier[]): Traffic {
  const { reuse, durationMs } = trace;
  const { promptTokens, storedTokens } = reuse.requests;
  const meter = new RateMeter(trace);
  const last = tiers.at(-1);
  let hitTokens = 0;
  let ttftMs = 0;
  let prefillMs = 0;
  let allLoadsMs = 0;
  for (let request = 0; request < reuse.requestCount; request++) {
    const prompt = promptTokens[request];
    const { cachedTokens, loadMs, lastRankBytes } = lookUp(reuse, request, replica, tiers);
    hitTokens += cachedTokens;
    ttftMs += loadMs + idleTtftMs(replica, prompt, cachedTokens);
    prefillMs += replicaMs(replica, prompt, cachedTokens);
    allLoadsMs += loadMs;
    if (!last?.link) continue;
    const writtenTokens = storedTokens[request] - reuse.hitTokens(request, last.capacityTokens);
    const writtenRankBytes = writtenTokens * replica.placement.cache.bytesPerToken;
    meter.add(request, lastRankBytes * last.rankCopies, writtenRankBytes * last.rankCopies);
  }
  return {
    hitRate: hitTokens / reuse.promptTokens,
    meanTtftMs: ttftMs / reuse.requestCount,
    // A prompt runs in one attention group, and takes that group's whole time.
    meanWorkMs: (allLoadsMs + prefillMs * replica.placement.attentionDp) / reuse.requestCount,
    prefillReplicas: prefillMs / durationMs,
    mean: meter.mean,
    windows: meter.windows(),
  };
}

interface Lookup {
  cachedTokens: number;
  loadMs: number;
  /** What each rank loads from the last tier. */
  lastRankBytes: number;
}

function lookUp(reuse: Reuse, request: number, replica: EngineReplica, tiers: readonly Tier[]): Lookup {
  const held = tiers.map(({ capacityTokens }) => reuse.hitTokens(request, capacityTokens));
  const cachedTokens = Math.max(0, ...held);
  let servedTokens = 0;
  let loadMs = 0;
  let lastRankBytes = 0;
  for (const [index, { link }] of tiers.entries()) {
    const tokens = Math.max(0, held[index] - servedTokens);
    servedTokens += tokens;
    lastRankBytes = link && tokens > 0 ? restoredRankBytes(replica, tokens, cachedTokens - servedTokens) : 0;
    if (link && lastRankBytes > 0) loadMs += link.loadMs(lastRankBytes);
  }
  return { cachedTokens, loadMs, lastRankBytes };
}

/** Cuts the trace into windows of equal length, so that a short last one cannot pass for a peak. */
class RateMeter {
  readonly mean: Rates = { readBytesPerS: 0, writeBytesPerS: 0 };
  readonly #byWindow = new Map<number, Rates>();
  readonly #windowCount: number;

  constructor(private readonly trace: TimedTrace) {
    this.#windowCount = Math.max(1, Math.round(trace.durationMs / PEAK_WINDOW_MS));
  }

  add(request: number, readBytes: number, writtenBytes: number): void {
    const { reuse, durationMs } = this.trace;
    const progress = reuse.requests.atMs[request] / reuse.durationMs;
    const window = Math.min(this.#windowCount - 1, Math.floor(progress * this.#windowCount));
    const rates = this.#byWindow.get(window) ?? { readBytesPerS: 0, writeBytesPerS: 0 };
    this.#byWindow.set(window, rates);
    addBytes(this.mean, readBytes, writtenBytes, durationMs);
    addBytes(rates, readBytes, writtenBytes, durationMs / this.#windowCount);
  }

  windows(): Rates[] {
    return [...this.#byWindow.values()];
  }
}

function addBytes(rates: Rates, readBytes: number, writtenBytes: number, spanMs: number): void {
  rates.readBytesPerS += (MS_PER_S * readBytes) / spanMs;
  rates.writeBytesPerS += (MS_PER_S * writtenBytes) / spanMs;
}
