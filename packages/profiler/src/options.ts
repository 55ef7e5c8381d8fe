import type { BackendName } from "@llmkit/load";
import type { KvDtype, WeightDtype } from "@llmkit/model";
import type { Case } from "@llmkit/results";

export const methods = ["server", "aiconfigurator", "roofline"] as const;
export const sweeps = ["decode", "prefill", "both"] as const;

export interface ProfileOptions {
  /** Default `server`. */
  method?: (typeof methods)[number];
  /** Default `decode`, which writes straight into `workDir`. The others use the folders of Dynamo's planner. */
  sweep?: (typeof sweeps)[number];
  /** Default `profile`. */
  workDir?: string;
  /** The served name; or for an estimate a folder, a config.json or a name on the hub. */
  model?: string;
  /** Of one replica. Default 1; for aiconfigurator, the product of its parallel sizes. */
  numGpus?: number;
  /** Default 1. */
  attentionDpSize?: number;
  /** Over all ranks. These three default to what the server or the estimate says. */
  maxKvTokens?: number;
  maxContextLength?: number;
  maxRunningRequests?: number;
  /** Points along each axis of the decode sweep, default 6; and along the prefill sweep, default 16. */
  interpolationGranularity?: number;
  prefillGranularity?: number;
  /** Output tokens of each decode request. Default 500. */
  osl?: number;
  /** Measures the decode grid's least certain points first, until the leave-one-out error is this many percent. */
  targetError?: number;
  /** The most decode points of such a sweep. */
  maxPoints?: number;
  /** Does not resume an unfinished sweep. */
  fresh?: boolean;

  // For a server.
  baseUrl?: string;
  apiKey?: string;
  /** Such as $OPENAI_API_KEY. It goes only to a server that asks for a key, and not over plain HTTP beyond loopback. */
  inheritedApiKey?: string;
  /** The route; or for aiconfigurator `trtllm` (the default), `vllm` or `sglang`. */
  backend?: BackendName | "trtllm";
  tokenizer?: string;
  /** Starts the batching simulator, and measures that. */
  simulate?: boolean;
  /** Default: a new one each run, so that no prompt is in the cache from an earlier one. */
  seed?: number;
  /** Times to measure each point. Default 1. */
  repeat?: number;
  /** For a request that gets no token. Default 30 min. */
  timeoutMs?: number;

  // For the roofline. The figures replace those of the `gpu`, or describe another.
  /** For a server it only names the GPU in the profile. */
  gpu?: string;
  gpuMemoryBytes?: number;
  /** In GB/s, and in dense 16-bit TFLOP/s. */
  gpuBandwidth?: number;
  gpuTflops?: number;

  // For both estimates. Default: the config's.
  weightDtype?: WeightDtype;
  kvDtype?: KvDtype;

  // For aiconfigurator.
  /** Such as `h200_sxm`. */
  system?: string;
  backendVersion?: string;
  tensorParallelSize?: number;
  pipelineParallelSize?: number;
  /** Default: the experts are spread whole over all GPUs. */
  moeTpSize?: number;
  moeEpSize?: number;
  /** The interpreter that has it. Default `python3`. */
  python?: string;

  /** Stops the run. The points that ended are kept, and the files are written from them. */
  signal?: AbortSignal;
  onProgress?(progress: ProfileProgress): void;
}

/** After each point. `total` is an upper bound in an adaptive sweep, and falls when a running limit is found. */
export interface ProfileProgress {
  case: Case;
  resumed: boolean;
  done: number;
  total: number;
}
