// Gets from a URL to a server that is known to answer, and to what the workloads need to know about it.
import type { Warning } from "@llmkit/results";
import type { Outcome, PassSetup } from "../sender/messages.js";
import type { Senders } from "../sender/senders.js";
import { type Discovered, discover, type Engine, serverTokenizer } from "../server/discover.js";
import { PROBE_TOKENS, probe } from "../server/probe.js";
import { explainFailure, parseTarget, placesOf, type Target } from "../server/target.js";
import { timeoutsOf } from "../wire/exchange.js";
import type { Failure } from "../wire/failure.js";
import type { Route } from "../wire/request.js";
import type { Dataset } from "../workloads/dataset.js";
import { loadTokenizer, probeText } from "../workloads/index.js";
import type { WorkloadContext } from "../workloads/types.js";
import { type BackendName, backendRoutes, type ServingBenchmarkOptions } from "./options.js";
import { seedOf } from "./pacing.js";
import { probeWarnings } from "./probe-report.js";

const PROBE_TIMEOUT_MS = 20_000;

const ownRoutes: Record<Engine, Route> = {
  sglang: "generate",
  vllm: "completions",
  "llama-server": "llama",
  simulator: "completions",
};

export interface Session {
  options: ServingBenchmarkOptions;
  target: Target;
  server: Discovered;
  senders: Senders;
  backend: BackendName;
  setup: Omit<PassSetup, "reuseConnections">;
  context: WorkloadContext;
  /** Set if the workload reads a file. */
  dataset?: Dataset;
  /** Unlike any other run's, even when the prompts are to be the same. */
  nonce: string;
  warnings: Warning[];
  /** Set if the probe failed. */
  failure?: Failure;
}

export async function openSession(
  options: ServingBenchmarkOptions,
  senders: Senders,
  nonce: string,
  dataset?: Dataset,
): Promise<Session> {
  const { signal } = options;
  const target = parseTarget(options);
  const named = options.tokenizer === undefined ? undefined : await loadTokenizer(options.tokenizer, signal);
  options.onProgress?.({ phase: "probing", url: target.url });
  const server = await discover(target, options.readyTimeoutMs, signal);
  const namedModel = options.servedModelName ?? options.model;
  const style = {
    query: target.query,
    model: namedModel ?? server.models[0] ?? "default",
    stream: options.stream ?? true,
    temperature: options.temperature ?? 0,
    ignoreEos: options.ignoreEos ?? true,
    // llama-server has no flush, so its cache is switched off instead.
    extraBody: {
      ...(options.flushCache && server.engine === "llama-server" && { cache_prompt: false }),
      ...options.extraRequestBody,
    },
  };
  const setup = {
    endpoint: target.endpoint,
    concurrency: 1,
    timeouts: timeoutsOf(options.timeoutMs),
    keepText: false,
    linger: false,
    idPrefix: ownName(`${nonce}-probe`, options),
  };
  const { text, words } = probeText(nonce);
  const probeSetup = { ...setup, timeouts: timeoutsOf(options.timeoutMs ?? PROBE_TIMEOUT_MS), linger: true };
  const routes = routesToTry(options, target, server, dataset);
  const probed = await probe({
    style,
    places: routes.flatMap((route) => placesOf(target, route, server.listedAt)),
    credentials: target.credentials,
    models: server.models,
    isModelNamed: namedModel !== undefined,
    send: (tried) => sendOne(senders, { ...probeSetup, style: tried }, text, signal),
    signal,
  });
  const failure = probed.failure && { ...probed.failure, message: explainFailure(target, probed.failure) };

  const tokenizer = named ?? (failure ? undefined : await serverTokenizer(target, style.model, signal));
  const ownTokens = tokenizer ? (await tokenizer.encode(text)).length : words;
  const backend =
    options.backend ??
    (Object.keys(backendRoutes) as BackendName[]).find((name) => backendRoutes[name] === probed.style.route);
  return {
    options,
    target,
    server,
    senders,
    backend: backend as BackendName,
    setup: { ...setup, style: probed.style },
    context: {
      seed: seedOf(options),
      tokenizer,
      overheadTokens: Math.max(0, (probed.reply?.promptTokens ?? 0) - ownTokens),
      leftOut: dataset?.leftOut,
      signal,
    },
    dataset,
    nonce,
    warnings: failure ? [] : probeWarnings(probed, target, server, dataset),
    failure,
  };
}

/** Sets this rank's request ids, or its warm-up prompts, apart from the other ranks'. */
export function ownName(name: string, { ranks }: ServingBenchmarkOptions): string {
  return ranks ? `${name}-rank${ranks.rankInfo.rank}` : name;
}

function routesToTry(
  { backend }: ServingBenchmarkOptions,
  target: Target,
  { engine }: Discovered,
  dataset?: Dataset,
): Route[] {
  const known = backend ? backendRoutes[backend] : target.named?.route;
  if (known) return [known];
  const routes: Route[] = [ownRoutes[engine ?? "vllm"], "completions", "chat", "generate", "llama"];
  // Only the chat route keeps the roles of messages, and puts them through the model's template.
  if (dataset?.isChat) routes.unshift("chat");
  return [...new Set(routes)];
}

/** Sends the probe's request the way that the timed ones will go. */
async function sendOne(
  senders: Senders,
  setup: Session["setup"],
  text: string,
  signal?: AbortSignal,
): Promise<Outcome> {
  const outcomes: Outcome[] = [];
  await senders.run({
    setup,
    jobs: (async function* () {
      yield { turns: [{ prompt: { text }, maxTokens: PROBE_TOKENS }] };
    })(),
    firstWave: 0,
    signal,
    onReport: (report) => outcomes.push(...report.outcomes),
  });
  signal?.throwIfAborted();
  return outcomes[0];
}
