import type { ResultDocument } from "@llmkit/results";
import type { DType } from "@llmkit/tensor";
import type { ExpertServerOptions } from "../server/server.js";

/** Each of the five workload options takes a list; every combination becomes a case. */
export interface ExpertBenchmarkOptions
  extends Omit<ExpertServerOptions, "hiddenSize" | "intermediateSize" | "dtype"> {
  /** `both` (default) starts a server in this process. `client` measures the one at `host` and `port`. */
  mode?: "both" | "client";
  batchSize?: number | readonly number[];
  hiddenSize?: number | readonly number[];
  /** In client mode an llmkit server's own size is recorded; for other servers, this one if given. */
  intermediateSize?: number | readonly number[];
  /** Of the requests, and in `both` mode of the weights. */
  dtype?: DType | readonly DType[];
  /** Requests in flight at once. */
  numThreads?: number | readonly number[];
  /** Timed requests in each repeat. */
  numRequests?: number;
  /** Untimed requests before each case; at least 1. */
  warmup?: number;
  repeat?: number;
  timeoutMs?: number;
  /** Stops the run. What was measured is still returned. */
  signal?: AbortSignal;
  onProgress?(progress: BenchmarkProgress): void;
  /** Gets the document so far after each case, so that it can be saved. */
  onCase?(document: ResultDocument): void | Promise<void>;
}

export type BenchmarkProgress =
  | { phase: "starting-server" | "server-started"; port: number }
  | { phase: "warm-up" | "reference"; case: string }
  | { phase: "measuring"; case: string; done: number; total: number };
