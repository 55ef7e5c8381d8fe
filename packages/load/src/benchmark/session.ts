// Gets from a URL to a server that is known to answer, and to what the workloads need to know about it.
import { type Engine, engineOfBackend, type Route, type ServerSettings } from "@llmkit/engines";
import type { Warning } from "@llmkit/results";
import { type BackendName, backendOfRoute, backendRoutes } from "../backends.js";
import type { LoadError } from "../error.js";
import type { PassSetup, RequestOutcome } from "../sender/messages.js";
import { runPass } from "../sender/pass.js";
import type { SenderThreads } from "../sender/threads.js";
import { serverSettings } from "../server/describe.js";
import { type DiscoveredServer, discover } from "../server/discover.js";
import { PROBE_TOKENS, probe } from "../server/probe.js";
import { explainFailure, parseTarget, pathsOf, type ServerTarget } from "../server/target.js";
import { serverTokenizer } from "../server/tokenize.js";
import type { Failure } from "../wire/failure.js";
import type { RequestStyle } from "../wire/request.js";
import { timeoutsOf } from "../wire/timeouts.js";
import { type Dataset, loadTokenizer, probeText } from "../workloads/index.js";
import type { LoadJob, WorkloadContext } from "../workloads/types.js";
import type { ServingSettings } from "./options.js";
import { probeError, probeWarnings } from "./probe-report.js";

const PROBE_TIMEOUT_MS = 20_000;
/** In the order in which the probe tries them, after the engine's own. */
const ALL_ROUTES: readonly Route[] = ["completions", "chat", "generate", "llama"];

/** What all the cases of one run share. */
export interface Session {
  settings: ServingSettings;
  target: ServerTarget;
  server: DiscoveredServer;
  /** The engine that was recognised, or else the one that the backend is named after, as behind a router. */
  engine?: Engine;
  serverSettings: ServerSettings;
  threads: SenderThreads;
  backend: BackendName;
  /** How the probe's request was sent. Each pass changes what it needs to. */
  setup: PassSetup;
  context: WorkloadContext;
  /** Set if the workload reads a file. */
  dataset?: Dataset;
  /** Unlike any other run's, even when the prompts are to be the same. */
  nonce: string;
  warnings: Warning[];
  /** Set if the probe failed: the request's failure, and the error that ends the run. */
  failedProbe?: { failure: Failure; error: LoadError };
}

export async function openSession(
  settings: ServingSettings,
  threads: SenderThreads,
  nonce: string,
  dataset?: Dataset,
): Promise<Session> {
  const { signal } = settings;
  const target = parseTarget(settings);
  let tokenizer =
    settings.tokenizer === undefined ? undefined : await loadTokenizer(settings.tokenizer, signal);
  settings.onProgress?.({ phase: "probing", url: target.url });
  const server = await discover(target, settings.readyTimeoutMs, signal);
  const engine = server.engine ?? engineOfBackend(settings.backend);
  const isChat = dataset?.isChat ?? false;

  const namedModel = settings.servedModelName ?? settings.model;
  const model = namedModel ?? server.models[0] ?? "default";
  const noCacheFields = settings.flushCache ? engine?.noCacheFields : undefined;
  const setup = {
    endpoint: target.endpoint,
    concurrency: 1,
    timeouts: timeoutsOf(settings.timeoutMs),
    keepText: false,
    linger: false,
    idPrefix: withRank(`${nonce}-probe`, settings),
  };
  const probeSetup = { ...setup, timeouts: timeoutsOf(settings.timeoutMs ?? PROBE_TIMEOUT_MS), linger: true };
  const { text, words } = probeText(nonce);
  const routes = routesToTry(settings, target, server, isChat);
  const probed = await probe({
    style: {
      query: target.query,
      model,
      stream: settings.stream,
      temperature: settings.temperature,
      ignoreEos: settings.ignoreEos,
      extraBody: { ...noCacheFields, ...settings.extraRequestBody },
    },
    paths: routes.flatMap((route) => pathsOf(target, route, server.listedAt)),
    credentials: target.credentials,
    models: server.models,
    isModelNamed: namedModel !== undefined,
    send: (style) => sendProbe(threads, { ...probeSetup, style }, text, signal),
    signal,
  });
  const probedServer = { target, models: server.models, backend: settings.backend, isChat };
  const failure = probed.failure && { ...probed.failure, message: explainFailure(target, probed.failure) };

  if (!failure) tokenizer ??= await serverTokenizer(target, model, signal);
  // What the server counted beyond the probe's own text is its start token or its chat template.
  const textTokens = tokenizer ? (await tokenizer.encode(text)).length : words;
  const overheadTokens = Math.max(0, (probed.reply?.promptTokens ?? 0) - textTokens);
  const stated = failure ? {} : await serverSettings(target, { ...server, engine }, model, signal);
  const style = { ...probed.style, eventsAreTokens: canCountEvents(probed.style, stated, server.engine) };
  return {
    settings,
    target,
    server,
    engine,
    serverSettings: stated,
    threads,
    backend: settings.backend ?? backendOfRoute(probed.style.route),
    setup: { ...setup, style, pinnedStyles: pinnedStyles(style, settings, engine) },
    context: {
      seed: settings.seed,
      tokenizer,
      overheadTokens,
      leftOut: dataset?.leftOut,
      trace: dataset?.trace,
      signal,
    },
    dataset,
    nonce,
    warnings: failure ? [] : probeWarnings(probed, probedServer),
    failedProbe: failure && { failure, error: probeError(failure, probed.style, probedServer) },
  };
}

/** Sets this rank's request ids, or its warm-up prompts, apart from the other ranks'. */
export function withRank(name: string, { ranks }: ServingSettings): string {
  return ranks ? `${name}-rank${ranks.rankInfo.rank}` : name;
}

/** Whether the requests tell the server to generate up to the length limit. */
export function sendsIgnoreEos({ setup: { style } }: Session): boolean {
  return style.ignoreEos && !style.omit.includes("ignore_eos");
}

/**
 * Whether each event can be counted as a token, which spares the server a running token count. That fails on a server
 * that speculates, whose events hold unequal numbers of tokens. An engine that only `--backend` names may be behind a
 * router that adds or drops events, so the server itself must have been recognised.
 */
function canCountEvents(
  { omit }: RequestStyle,
  { speculation }: ServerSettings,
  recognised?: Engine,
): boolean {
  const hasTotal = !omit.includes("stream_options");
  return Boolean(recognised?.isRunningCountSlow) && speculation === "none" && hasTotal;
}

function pinnedStyles(
  style: RequestStyle,
  { pinnedDpRanks = 1 }: ServingSettings,
  engine?: Engine,
): RequestStyle[] | undefined {
  const pinToRank = engine?.pinToRank;
  if (!pinToRank || pinnedDpRanks === 1) return undefined;
  return Array.from({ length: pinnedDpRanks }, (_, rank) => {
    const { headers, fields } = pinToRank(rank);
    return {
      ...style,
      headers: { ...style.headers, ...headers },
      extraBody: { ...style.extraBody, ...fields },
    };
  });
}

function routesToTry(
  { backend }: ServingSettings,
  target: ServerTarget,
  { engine }: DiscoveredServer,
  isChat: boolean,
): Route[] {
  const namedRoute = backend ? backendRoutes[backend] : target.named?.route;
  if (namedRoute) return [namedRoute];
  const preferred: Route[] = [];
  // Only the chat route keeps the roles of messages, and puts them through the model's template.
  if (isChat) preferred.push("chat");
  if (engine) preferred.push(engine.benchmarkRoute ?? engine.ownRoute);
  return [...new Set([...preferred, ...ALL_ROUTES])];
}

/** Sends the probe's request the way that the timed ones will go. */
async function sendProbe(
  threads: SenderThreads,
  setup: PassSetup,
  text: string,
  signal?: AbortSignal,
): Promise<RequestOutcome> {
  async function* jobs(): AsyncGenerator<LoadJob> {
    yield { turns: [{ prompt: { text }, maxTokens: PROBE_TOKENS }] };
  }
  const outcomes: RequestOutcome[] = [];
  await runPass(threads, {
    setup,
    jobs: jobs(),
    firstWave: 0,
    signal,
    onReport: (report) => outcomes.push(...report.outcomes),
  });
  signal?.throwIfAborted();
  return outcomes[0];
}
