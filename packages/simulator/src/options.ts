import type { Fault } from "./faults.js";

export interface SimulatorOptions {
  /** Default `127.0.0.1`. */
  host?: string;
  /** Default 0: any free port. */
  port?: number;
  /** The name it serves. Default `simulated`. */
  model?: string;
  /** Demanded as a bearer token on every route but `/health` and `/metrics`. */
  apiKey?: string;
  /** Serves HTTPS with this PEM key and certificate. */
  tls?: { key: string | Uint8Array; cert: string | Uint8Array };
  /** The most prompt and output tokens in one request. Default 131,072. */
  contextLength?: number;
  /** Replaced by one `RequestRecord` a line, for each generation request. Complete after `close()`. */
  logFile?: string;
  /** Default `fixed`. */
  timing?: "fixed" | "batching";
  /** Fixed timing: from reading a request to its first token. Default 20. */
  ttftMs?: number;
  /** Fixed timing: from one token to the next. Default 5. */
  tpotMs?: number;
  /** Batching: the cost of each uncached prompt token. Default 0.05. */
  prefillMsPerToken?: number;
  /** Batching: the cost of any decode step. Default 5. */
  decodeBaseMs?: number;
  /** Batching: what each running request adds to a decode step. Default 0.05. */
  decodeMsPerSequence?: number;
  /** Batching: what each token of their contexts adds to a decode step. Default 0.00002. */
  decodeMsPerKvToken?: number;
  /** Batching: the most requests that run at once. Default 256. */
  maxRunning?: number;
  /** The KV pool, which also holds the prefix cache. Default 1,048,576. */
  kvTokens?: number;
  /** Default true. */
  prefixCache?: boolean;
  /** Tokens in a block of the prefix cache. Default 16. */
  blockSize?: number;
  /** The start fails if the weights and the KV pool need more. Default: no limit. */
  gpuMemoryBytes?: number;
  /** Default 0. */
  weightsBytes?: number;
  /** Default 131,072. */
  kvBytesPerToken?: number;
  /** Tokens in each event after the first. Default 1. */
  tokensPerChunk?: number;
  faults?: readonly Fault[];
}
