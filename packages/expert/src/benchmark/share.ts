import { shareOf } from "@llmkit/ranks";
import { usableCpus } from "@llmkit/system";
import { checkInteger, expertDefaults, integerOption, invalidOption } from "../options.js";
import { type ExpertBenchmarkOptions, isClientRun } from "./options.js";

/** One rank's options. Counts that were given are the whole run's, and are split; the defaults are each rank's. */
export function ownShare(options: ExpertBenchmarkOptions): ExpertBenchmarkOptions {
  const rankInfo = options.ranks?.rankInfo;
  if (!rankInfo) return options;
  const { size, localRank, localSize, cpuSharers } = rankInfo;
  const numThreads = [options.numThreads ?? []].flat().map((threads) => {
    if (checkInteger("numThreads", threads) % size === 0) return threads / size;
    throw invalidOption("numThreads", `numThreads must be a multiple of the ${size} ranks, got ${threads}`);
  });
  const own = { ...options, ...(options.numThreads !== undefined && { numThreads }) };
  if (allRequests(options) < size)
    throw invalidOption(
      "numRequests",
      `numRequests must be at least the ${size} ranks, got ${options.numRequests}`,
    );
  if (isClientRun(options)) return own;

  // Ranks on one host must not compete for its ports or its CPUs.
  const ownPort = (port?: number): number | undefined => port && port + localRank;
  const sharesCpus = cpuSharers > 1 && options.numaNode === undefined;
  return {
    ...own,
    port: ownPort(options.port ?? (localSize > 1 ? 0 : expertDefaults.port)),
    metricsPort: ownPort(options.metricsPort),
    computeThreads:
      options.computeThreads ?? (sharesCpus ? Math.max(1, Math.floor(usableCpus() / cpuSharers)) : undefined),
  };
}

/** The timed requests of a repeat, over all ranks. */
export function allRequests(options: ExpertBenchmarkOptions): number {
  const count = integerOption(options, "numRequests");
  return options.numRequests === undefined ? count * (options.ranks?.rankInfo.size ?? 1) : count;
}

export function ownRequests(options: ExpertBenchmarkOptions): number {
  return options.ranks ? shareOf(allRequests(options), options.ranks.rankInfo) : allRequests(options);
}

/** Ranks start at different points of the cycle, or a server that they share would merge their equal requests. */
export function ownTurn<Request>(cycle: Request[], options: ExpertBenchmarkOptions): Request[] {
  const { rank = 0, size = 1 } = (isClientRun(options) && options.ranks?.rankInfo) || {};
  const first = Math.floor((rank * cycle.length) / size);
  return [...cycle.slice(first), ...cycle.slice(0, first)];
}
