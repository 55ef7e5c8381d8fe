import type { Ranks } from "@llmkit/ranks";
import type { ResultDocument } from "@llmkit/results";
import type { RequestRecord } from "../metrics/record.js";
import type { TargetOptions } from "../server/target.js";
import type { Route } from "../wire/request.js";
import type { WorkloadOptions } from "../workloads/index.js";

/** SGLang's names for the routes, with `openai`, `openai-chat` and `llama-server` beside them. */
export type BackendName =
  | "sglang"
  | "sglang-native"
  | "sglang-oai"
  | "sglang-oai-chat"
  | "vllm"
  | "vllm-chat"
  | "openai"
  | "openai-chat"
  | "llama-server";

export const backendRoutes: Record<BackendName, Route> = {
  sglang: "generate",
  openai: "completions",
  "openai-chat": "chat",
  "llama-server": "llama",
  "sglang-native": "generate",
  "sglang-oai": "completions",
  "sglang-oai-chat": "chat",
  vllm: "completions",
  "vllm-chat": "chat",
};

/** Four options take a list; every combination becomes a case. */
export interface ServingBenchmarkOptions
  extends TargetOptions,
    Omit<WorkloadOptions, "randomInputLen" | "randomOutputLen"> {
  /** Default: the first route that answers, starting with chat for a file of messages, or else the server's own. */
  backend?: BackendName;
  /** Default: the first that the server lists. */
  model?: string;
  /** The name to send, where `model` is not the server's name for it. */
  servedModelName?: string;
  /** A Hugging Face name or a path. Default: the server's /tokenize, if it has one. */
  tokenizer?: string;

  randomInputLen?: number | readonly number[];
  randomOutputLen?: number | readonly number[];
  /** Requests, or conversations, in progress at once. Default: no limit. */
  maxConcurrency?: number | readonly number[];
  /** Requests a second. Default Infinity: each goes as soon as `maxConcurrency` allows. */
  requestRate?: number | readonly number[];
  /** How the gaps between requests vary. Default `poisson`, or `gamma` with a `burstiness`. */
  arrival?: "poisson" | "constant" | "gamma";
  /** The shape of gamma gaps: 1 is Poisson, and less is burstier. */
  burstiness?: number;
  /** Default: the workload's own count, or no limit with `durationMs`. */
  numPrompts?: number;
  /** Stop sending after this long. Requests in flight still finish. */
  durationMs?: number;

  /** The limits for goodput and the search. Default 1000 and 100. */
  ttftMs?: number;
  tpotMs?: number;
  /** Find the highest rate at which the limits hold, starting from `requestRate`. */
  searchRate?: boolean;
  /** The percentile of TTFT and of TPOT that the search holds to the limits. Default 99. */
  searchPercentile?: number;

  /** Default true, like `ignoreEos`. */
  stream?: boolean;
  ignoreEos?: boolean;
  /** Default 0. */
  temperature?: number;
  /** Merged into each request. */
  extraRequestBody?: Record<string, unknown>;

  /** Default 42. Fixes lengths, order and arrivals, but not the words: see `nonce`. */
  seed?: number;
  /** Makes this run's prompts unlike any other's. Default: random. `false` sends the same prompts every time. */
  nonce?: string | false;
  repeat?: number;
  /** Untimed requests first, counting the probe, which always goes. Default 1. */
  warmupRequests?: number;
  /** Empties the server's prefix cache before each repeat. */
  flushCache?: boolean;
  /** A request fails after this long without a token (default 600,000), or past its length limit (60,000). */
  timeoutMs?: number;
  /** Wait this long for an absent server. Default: only for one that says it is loading, up to a minute. */
  readyTimeoutMs?: number;
  /** Sending threads. Default: one, and more while they are busy and CPUs are free. */
  workers?: number;
  /** Whether to read the server's /metrics and this machine's GPUs each second. Default true. */
  sample?: boolean;
  /** Keeps each reply's text for its record, and counts its tokens afresh where there is a tokenizer. */
  keepText?: boolean;
  /** A label, saved in each case's settings. */
  tag?: string;

  /** Makes this process one of several, which deal out the requests and `maxConcurrency` among them. */
  ranks?: Ranks;
  /** Stops the run. What was measured is still returned. */
  signal?: AbortSignal;
  onProgress?(progress: ServingProgress): void;
  /** Gets each timed request as it ends. */
  onRecord?(record: RequestRecord, where: { case: string; repeat: number }): void;
  /** Gets the document so far after each case, so that it can be saved. */
  onCase?(document: ResultDocument): void | Promise<void>;
}

export type ServingProgress =
  | { phase: "probing"; url: string }
  | { phase: "probed"; backend: BackendName; model?: string }
  | {
      phase: "measuring";
      case: string;
      repeat: number;
      /** Requests ended, and how many there will be, where that is known. */
      done: number;
      total?: number;
      elapsedMs: number;
      durationMs?: number;
    };
