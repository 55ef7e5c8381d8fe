// Turns the options of a benchmark into the settings of this process, which may be one rank of several.
import { type CheckedOptions, checkOptions, type OptionsOf } from "@llmkit/core";
import { ExpertError } from "@llmkit/expert-compute";
import { type Ranked, type RankInfo, shareOf } from "@llmkit/ranks";
import type { ResultDocument } from "@llmkit/results";
import { usableCpus } from "@llmkit/system";
import { benchmarkOptions, DEFAULT_MODEL_WARMUP_MS, layerOptions } from "../option-table.js";
import { guardOf } from "../rpc/security.js";
import { checkServing } from "../server/settings.js";

export type BenchmarkProgress =
  | { phase: "starting-server" | "server-started"; port: number }
  | { phase: "loading"; done: number; total: number }
  | { phase: "warm-up"; case: string }
  | { phase: "reference" | "measuring"; case: string; done: number; total: number };

export interface BenchmarkHooks {
  /** Stops the run. What was measured is still returned. */
  signal?: AbortSignal;
  onProgress?(progress: BenchmarkProgress): void;
  /** Gets the document so far after each case, so that it can be saved. */
  onCase?(document: ResultDocument): void | Promise<void>;
}

/**
 * `batchSize`, `hiddenSize`, `intermediateSize`, `dtype`, `weightFormat`, `computeThreads` and `numThreads` take lists.
 * Every combination is a case.
 */
export interface ExpertBenchmarkOptions extends OptionsOf<typeof benchmarkOptions>, BenchmarkHooks {}

/** Checked options. `numThreads` and `numRequests` are this rank's share of them. */
export interface BenchmarkSettings
  extends Ranked<Omit<CheckedOptions<typeof benchmarkOptions>, "computeThreads"> & BenchmarkHooks> {
  /** The compute threads of the cases that are running, or of the first. */
  computeThreads?: number;
  /** Present if the user gave several counts of compute threads for this process. */
  computeThreadSweep?: number[];
  warmupMs: number;
  /** The servers run elsewhere. Otherwise this process starts them. */
  isClient: boolean;
  /** The options ask for a routed layer. Otherwise a request is one expert, unless the server turns out to have many. */
  asksForLayer: boolean;
  /** The timed requests of a repeat, over all ranks. */
  totalRequests: number;
  /** A queue limit that the user did not choose grows with the requests in flight. */
  isMaxQueueGiven: boolean;
}

export function benchmarkSettingsOf(given: Ranked<ExpertBenchmarkOptions>): BenchmarkSettings {
  const checked = checkOptions(benchmarkOptions, given, ExpertError);
  const { mode, workers, protocol = "v0" } = checked;
  if (workers && mode === "both") throw ExpertError.invalidOption("workers", "applies to client mode");
  if (workers && new Set(workers).size < workers.length) {
    throw ExpertError.invalidOption("workers", "must be different addresses");
  }

  if (checked.inProcess) checkInProcess(given);

  const isClient = mode === "client" || workers !== undefined;
  // A real model's decode speed is a figure to size by, so it is measured in the steady state.
  const hasModel = (checked.model ?? checked.weights) !== undefined;
  const warmsTransport = hasModel && given.warmup === undefined && !checked.inProcess;
  const threadCounts = checked.computeThreads?.toSorted((a, b) => a - b) ?? [];
  const layerOptionNames = Object.keys(layerOptions) as (keyof typeof layerOptions)[];
  const { signal, onProgress, onCase, ranks } = given;
  let settings: BenchmarkSettings = {
    ...checked,
    signal,
    onProgress,
    onCase,
    ranks,
    warmupMs: checked.warmupMs ?? (warmsTransport ? DEFAULT_MODEL_WARMUP_MS : 0),
    isClient,
    computeThreads: threadCounts.at(0),
    computeThreadSweep: threadCounts.length > 1 && !isClient ? threadCounts : undefined,
    asksForLayer: protocol !== "v0" || layerOptionNames.some((name) => given[name] !== undefined),
    totalRequests: checked.numRequests,
    isMaxQueueGiven: given.maxQueue !== undefined,
  };
  if (ranks) settings = shareLoad(settings, given, ranks.rankInfo);
  if (ranks && !settings.isClient) settings = shareHost(settings, given, ranks.rankInfo);

  if (settings.isClient) {
    // One command line may serve both sides, so a client does not look for the server's NUMA node or key files.
    checkServing({ ...settings, numaNode: undefined });
  } else {
    checkServing(settings);
    guardOf(settings);
  }
  return settings;
}

function checkInProcess({ mode, workers, protocol, numWorkers = 1 }: ExpertBenchmarkOptions): void {
  const refuse = (what: string): ExpertError =>
    ExpertError.invalidOption("inProcess", `computes in this process without gRPC, so it cannot ${what}`);
  if (mode === "client" || workers) throw refuse("measure a running server");
  if (protocol) throw refuse("speak a protocol");
  if (numWorkers > 1) throw refuse("have several workers");
}

/** Counts that the user gave are the whole run's, and are split among the ranks. A default is each rank's own. */
function shareLoad(
  settings: BenchmarkSettings,
  given: ExpertBenchmarkOptions,
  rankInfo: RankInfo,
): BenchmarkSettings {
  const { size } = rankInfo;
  const numThreads = settings.numThreads?.map((threads) => {
    if (threads % size === 0) return threads / size;
    throw ExpertError.invalidOption("numThreads", `must be a multiple of the ${size} ranks, got ${threads}`);
  });
  const totalRequests = given.numRequests ?? settings.numRequests * size;
  if (totalRequests < size) {
    throw ExpertError.invalidOption(
      "numRequests",
      `must be at least the ${size} ranks, got ${totalRequests}`,
    );
  }
  return { ...settings, numThreads, totalRequests, numRequests: shareOf(totalRequests, rankInfo) };
}

/** Ranks that start their servers on one host must not compete for its ports or its CPUs. */
function shareHost(
  settings: BenchmarkSettings,
  given: ExpertBenchmarkOptions,
  { localRank, localSize, cpuSharers }: RankInfo,
): BenchmarkSettings {
  const offset = (port: number): number => (port === 0 ? 0 : port + localRank);
  const picksFreePort = given.port === undefined && localSize > 1;
  const sharesCpus = cpuSharers > 1 && settings.numaNode === undefined;
  const cpuShare = sharesCpus ? Math.max(1, Math.floor(usableCpus() / cpuSharers)) : undefined;
  return {
    ...settings,
    port: picksFreePort ? 0 : offset(settings.port),
    metricsPort: settings.metricsPort === undefined ? undefined : offset(settings.metricsPort),
    computeThreads: settings.computeThreads ?? cpuShare,
  };
}
