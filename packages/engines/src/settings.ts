// A server's settings, under names that are the same for every engine.

/** What the server does not state is left out. The limits are those of all its ranks together. */
export interface ServerSettings {
  /** The path or the hub's name of the weights, where the server states one. */
  weights?: string;
  /** Identifies the weights' content. */
  revision?: string;
  dtype?: string;
  quantization?: string;
  kvDtype?: string;
  tensorParallelSize?: number;
  pipelineParallelSize?: number;
  dataParallelSize?: number;
  expertParallelSize?: number;
  gpus?: number;
  /** The tokens in the KV pool. */
  kvTokens?: number;
  maxRunning?: number;
  contextLength?: number;
  /** The most prompt tokens in one step. */
  prefillTokens?: number;
  prefixCache?: boolean;
  /** The method of speculative decoding, or `none`. */
  speculation?: string;
}

/** What can make requests wait: the most that may run at once, the KV pool, or the prompt tokens in one step. */
export type LimitKind = "running" | "kv" | "prefill";
