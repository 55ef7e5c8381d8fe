// The record that describes an inference engine. A member that an engine lacks is absent, and has no fallback.
import type { EngineCacheTiers } from "./cache-tiers.js";
import type { EngineLog } from "./log.js";
import type { EngineLogprobs } from "./logprobs.js";
import type { EngineMetrics } from "./metrics.js";
import type { LimitKind, ServerSettings } from "./settings.js";
import type { EngineTuning } from "./tuning.js";

/**
 * The request formats that llmkit speaks: OpenAI's `completions` and `chat`, SGLang's `/generate`, and llama.cpp's
 * `/completion`.
 */
export type Route = "generate" | "completions" | "chat" | "llama";

/** What llmkit needs in order to talk to a running server. */
export interface Engine<Name extends string = string, Backend extends string = never> {
  /** As flags, suites and results spell it. */
  name: Name;
  /** The `owned_by` of the first model in `GET /v1/models`, by which a running server is recognised. */
  owner?: string;
  /** For an engine without an owner of its own: if it `mayList` that model, the text at `path` tells. */
  signature?: { mayList(model: JsonObject): boolean; path: string; pattern: RegExp };
  /** The route that takes a text prompt and reports the most about the reply. */
  ownRoute: Route;
  /** The route that a benchmark tries first, where it is not `ownRoute`. */
  benchmarkRoute?: Route;
  /** The values of `--backend` that are named after this engine, and the route that each selects. */
  backends?: Readonly<Record<Backend, Route>>;
  /** Where the server gives its version and settings as JSON. The first path that answers counts. */
  infoPaths?: readonly string[];
  /** The part of that JSON that is worth storing, where the whole is long. */
  trimInfo?(info: JsonObject): JsonObject;
  /** Reads that JSON, and the first model in `GET /v1/models`. Each is `{}` if the server gave none. */
  describe?(info: JsonObject, model: JsonObject): ServerFacts;
  /** Asks the server how much it holds. */
  readLimits?(get: GetText, facts: ServerFacts): Promise<ServerLimits>;
  /** Asks the server for the settings that `describe` and `readLimits` do not give. */
  readSettings?(get: GetText, model: string): Promise<ServerSettings>;
  /** The flag or the variable that changes each of the server's limits. */
  limitSettings?: Partial<Record<LimitKind, string>>;
  /** A POST to `path` empties the prefix cache. `hint` says what the server needs before it will do so. */
  flushCache?: { path: string; hint?: string };
  /** For an engine that cannot flush: the fields that make a request bypass the prefix cache. */
  noCacheFields?: Readonly<JsonObject>;
  /** What a request carries in order to run on one data-parallel rank. Header names are in lower case. */
  pinToRank?(rank: number): { headers?: Record<string, string>; fields?: JsonObject };
  /**
   * Set where a running token count in each event slows the server. Unless it speculates, such an engine must send an
   * event for each token, even one that has no text.
   */
  isRunningCountSlow?: boolean;
  /** The fields of a `POST /tokenize` for the tokens of `text`, with no special tokens added. */
  tokenizeFields?(text: string): JsonObject;
  cacheTiers?: EngineCacheTiers;
  logprobs?: EngineLogprobs;
  log?: EngineLog;
  metrics?: EngineMetrics;
  tuning?: EngineTuning;
}

/** An engine that is installed as a program, which llmkit can start. */
export interface LaunchableEngine<Name extends string = string, Backend extends string = never>
  extends Engine<Name, Backend> {
  /** The port that the server takes when it is given none. */
  defaultPort: number;
  launch: EngineLaunch;
  installation: EngineInstallation;
}

/** How to start the server. */
export interface EngineLaunch {
  /** The program, with the arguments that belong to it, such as `["vllm", "serve"]`. */
  program: readonly string[];
  /**
   * The arguments that name the model. `args` are the user's own, which will follow them.
   * An engine that lacks this member loads whichever model a request names.
   */
  modelArgs?(model: string, args: readonly string[]): string[];
  /** Flags that can name a model in place of `modelArgs`. */
  modelFlags: readonly string[];
  /** The variable that takes `HOST:PORT`. Without one, the engine takes `--host` and `--port`. */
  addressVariable?: string;
  /** The path that answers 2xx once the server is ready. Default: `/health`. */
  healthPath?: string;
  limitFlags: LimitFlags;
  /** The environment variable that sets the server's API key, beside `--api-key`. */
  apiKeyVariable?: string;
  /** The flags in a starter suite. They make the server report its cached tokens and its metrics. */
  reportingFlags?: string;
  /** The model in a starter suite. */
  exampleModel: string;
  /** Matches the models of a kind that only this engine takes. An engine without it takes Hugging Face's. */
  ownModelName?: RegExp;
}

/** Every spelling of the flags that set the server's limits. */
export interface LimitFlags {
  /** The tokens in the KV pool. */
  kvTokens?: readonly string[];
  maxRunning?: readonly string[];
  contextLength?: readonly string[];
  /** Switches that turn the prefix cache off. */
  noPrefixCache?: readonly string[];
}

/** How the engine is installed, and how to tell that it works. */
export interface EngineInstallation {
  /** The llmkit commands that need it, as words. */
  usedBy: string;
  /** What to do when it is missing. */
  install: string;
  /** What to do when it is there but fails. A Python engine needs none: it is installed again. */
  repair?: string;
  check: InstallationCheck;
  /** The Python distributions whose versions a result records, by the key that they get there. The first found counts. */
  pythonPackages?: Readonly<Record<string, readonly string[]>>;
  /** Variables that keep the engine off the network while it is checked. */
  offlineEnv?: Readonly<Record<string, string>>;
}

export type InstallationCheck =
  /** The program is a Python script, whose interpreter must import `modules`. `versionArgs` serve where a wrapper hides it. */
  | { kind: "python-script"; modules: readonly string[]; versionArgs: readonly string[] }
  /** The engine has no program of its own, so the user's Python must import `modules`. */
  | { kind: "python-modules"; modules: readonly string[] }
  /** The program is compiled. If it can list its GPUs, the first group of `deviceLine` is one's name. */
  | {
      kind: "binary";
      versionArgs: readonly string[];
      /** Matches the line with the version. If the pattern has a group, only that part of the line is shown. */
      versionLine: RegExp;
      deviceArgs?: readonly string[];
      deviceLine?: RegExp;
    };

export type JsonObject = Record<string, unknown>;

/** Gives the text at a path of the server, such as `/metrics`. Rejects unless the status is 200. */
export type GetText = (path: string) => Promise<string>;

/** What a server says of itself. What it does not say is undefined. */
export interface ServerFacts {
  version?: string;
  /** The most prompt and output tokens in one request. */
  contextLength?: number;
  /** The most requests that run at once, as the server was asked. */
  maxRunning?: number;
  /** The first model's weights, counted. */
  parameters?: number;
}

/** How much a server holds, over all its ranks. What it does not say is undefined. */
export interface ServerLimits {
  maxKvTokens?: number;
  /** Set where `maxKvTokens` is a guess: a sentence that says why. */
  capacityGuess?: string;
  /** The most requests that run at once, where the server states the limit that it settled on. */
  maxRunning?: number;
  /** The data-parallel ranks. */
  dpSize?: number;
  numGpus?: number;
  /** The server's settings that change its speed, under its own names. Stored ids hash them. */
  settings?: JsonObject;
  /** Three of those settings, as words for a reader. */
  hardware?: { weights?: string; kvDtype?: string; parallelism?: string };
}

/** Keeps an engine's name and backends as literal types, from which `EngineName` and `EngineBackend` derive. */
export function defineEngine<const Name extends string, const Backend extends string = never>(
  engine: LaunchableEngine<Name, Backend>,
): LaunchableEngine<Name, Backend> {
  return engine;
}
