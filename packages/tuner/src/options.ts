import type { Trial } from "./trial/types.js";

export const tunerEngines = ["ktransformers", "llama-server", "vllm"] as const;
export type TunerEngine = (typeof tunerEngines)[number];

/** What the server will be run with. Every trial uses all of it. */
export interface ServerOptions {
  /** The KV pool, which a trial must keep whole. Default 40,000. */
  maxTotalTokens: number;
  /** Default 32, and 4 for llama-server. */
  maxRunningRequests: number;
  /** The most prompt tokens in one step. Default 4,096, and 512 for llama-server. */
  chunkedPrefillSize: number;
  /** Default 1. Not for llama-server, which spreads its layers over all visible GPUs. */
  tensorParallelSize: number;
  /** Default 0.98, and 0.92 for vLLM. Not for llama-server. */
  memFractionStatic: number;
  /** Default 64 for KTransformers, and llama-server's own. */
  cpuThreads: number;
  /** Default `flashinfer` for KTransformers, and vLLM's own. */
  attentionBackend: string;
  /** Lets the server run the Python code that comes with the model. Default false. Not for llama-server. */
  trustRemoteCode: boolean;

  // For KTransformers only.
  /** Default `AMXINT4`. */
  ktMethod: string;
  /** The CPU's expert weights. Default: the model's folder. */
  weightsPath: string;
  /** Default 2. */
  numaNodes: number;
  /** A batch this long loads a whole layer of experts onto the GPU; 0 turns that off. Default 4,096. */
  ktGpuPrefillThreshold: number;
  /** In seconds. Default 3,000. */
  watchdogTimeout: number;
  /** Default true. */
  disableSharedExpertsFusion: boolean;
  /** Default true. */
  ktEnableDynamicExpertUpdate: boolean;
}

export interface TunerOptions extends Partial<ServerOptions> {
  /** Default `ktransformers`. */
  engine?: TunerEngine;
  /** A folder or a name on the hub; for llama-server, a GGUF file. A simulated run has a default. */
  model?: string;
  /** Added to the server's command. */
  serverArgs?: readonly string[];
  /** Added to the inherited environment. */
  env?: Readonly<Record<string, string>>;
  /** Runs `-m sglang.launch_server` for KTransformers. Default `python3`. */
  python?: string;
  /** The `llama-server` or `vllm` executable. Default: the one on PATH. */
  program?: string;

  /** A GPU's name or the memory of one, for the estimate. Default: what nvidia-smi reports. */
  gpu?: string;
  gpuMemoryBytes?: number;
  /** What the recommendation leaves free on each GPU. Default 1 GiB. */
  marginBytes?: number;
  /** What others may hold on a GPU before a launch. Default 2 GiB. */
  allowUsedBytes?: number;
  /** Lengthens the long prompt, which always fills a step and takes the GPU prefill path. */
  probeTokens?: number;
  /** Default 30 min. */
  startTimeoutMs?: number;
  /** For a request that gets no token. Default 10 min. */
  probeTimeoutMs?: number;

  /** Measures tokens/s at this many counts, from none to the recommended one. */
  speedPoints?: number;
  /** More sizes of the KV pool to find the most experts for. */
  contextSweep?: readonly number[];
  /** For the speed's load. Both default to 1. */
  seed?: number;
  repeat?: number;

  /** Holds the trials and their logs. Default `tuning`. */
  workDir?: string;
  /** Sets earlier trials aside. */
  fresh?: boolean;
  /** Starts a stand-in with a made-up GPU in place of the engine. */
  simulate?: boolean;
  /** Stops the run. The trials that ended are kept. */
  signal?: AbortSignal;
  onProgress?(progress: TunerProgress): void;
}

export type TunerProgress =
  | { phase: "warning"; code: string; message: string }
  | { phase: "resumed"; trials: number; folder: string }
  | { phase: "launching"; number: number; flag: string; value: number; poolTokens: number; command: string }
  | { phase: "log"; line: string }
  | { phase: "probing"; promptTokens: number }
  | { phase: "ended"; trial: Trial };
