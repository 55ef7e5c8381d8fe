import type { Ranks } from "@llmkit/ranks";
import type { ResultDocument } from "@llmkit/results";
import type { DType } from "@llmkit/tensor";
import type { ExpertClientOptions } from "../client/client.js";
import type { Protocol } from "../client/split.js";
import type { ExpertServerOptions } from "../server/options.js";

/** Each of the five workload options takes a list; every combination becomes a case. */
export interface ExpertBenchmarkOptions
  extends Omit<
      ExpertServerOptions,
      "hiddenSize" | "intermediateSize" | "dtype" | "layers" | "experts" | "onLoad"
    >,
    ExpertClientOptions,
    LayerOptions {
  /** `both` (default) starts a server in this process. `client` measures the one at `host` and `port`. */
  mode?: "both" | "client";
  batchSize?: number | readonly number[];
  hiddenSize?: number | readonly number[];
  /** In client mode an llmkit server's own size is recorded; for other servers, this one if given. */
  intermediateSize?: number | readonly number[];
  /** Of the requests, and in `both` mode of the weights. */
  dtype?: DType | readonly DType[];
  /** Requests in flight at once. Default 4 for one expert, and 1 for a layer. */
  numThreads?: number | readonly number[];
  /** Timed requests in each repeat. */
  numRequests?: number;
  /** Untimed requests before each case; at least 1. */
  warmup?: number;
  repeat?: number;
  /** False skips the float64 reference, which takes seconds for each gigabyte of weights. */
  verify?: boolean;
  /** Makes this process one of several, which split `numRequests` and `numThreads`. */
  ranks?: Ranks;
  /** Stops the run. What was measured is still returned. */
  signal?: AbortSignal;
  onProgress?(progress: BenchmarkProgress): void;
  /** Gets the document so far after each case, so that it can be saved. */
  onCase?(document: ResultDocument): void | Promise<void>;
}

/** Any of these, or of the model's options, makes a request a whole routed layer and not one expert. */
export interface LayerOptions {
  /** Default `v2`. */
  protocol?: Protocol;
  /** `uniform` (default), `skewed`, or the path of a recording to replay. */
  routing?: string;
  /** The exponent of skewed routing's Zipf law. Default 1. */
  skew?: number;
  /** The layers to cycle over. Default: the fewest whose weights outgrow the CPU's caches. */
  layers?: readonly number[];
  /** The experts that the workers serve; other slots are skipped. Default: all. */
  experts?: readonly number[];
  /** Each as `host:port`. Implies client mode. */
  workers?: readonly string[];
  /** Servers to start in `both` mode, which share the experts and the compute threads. */
  numWorkers?: number;
}

export type BenchmarkProgress =
  | { phase: "starting-server" | "server-started"; port: number }
  | { phase: "loading"; done: number; total: number }
  | { phase: "warm-up"; case: string }
  | { phase: "reference" | "measuring"; case: string; done: number; total: number };

export function isLayerRun(options: ExpertBenchmarkOptions): boolean {
  const { model, weights, numExperts, numLayers, topK, routing, skew, layers, experts, workers, numWorkers } =
    options;
  const given = [
    model,
    weights,
    numExperts,
    numLayers,
    topK,
    routing,
    skew,
    layers,
    experts,
    workers,
    numWorkers,
  ];
  return given.some((option) => option !== undefined) || (options.protocol ?? "v0") !== "v0";
}

export function isClientRun({ mode, workers }: ExpertBenchmarkOptions): boolean {
  return mode === "client" || workers !== undefined;
}
