// Gets from a URL to a server that is known to answer, and to what the workloads need to know about it.
import type { Warning } from "@llmkit/results";
import { LoadError } from "../error.js";
import { shorten } from "../metrics/failures.js";
import type { PassSetup } from "../sender/messages.js";
import type { Senders } from "../sender/senders.js";
import { type Discovered, discover, type Engine, serverTokenizer } from "../server/discover.js";
import { parseTarget, type Target } from "../server/target.js";
import { DEFAULT_STALL_MS } from "../wire/exchange.js";
import type { Failure } from "../wire/failure.js";
import type { RequestStyle, Route } from "../wire/request.js";
import { loadTokenizer } from "../workloads/index.js";
import type { WorkloadContext } from "../workloads/types.js";
import { type BackendName, backendRoutes, type ServingBenchmarkOptions } from "./options.js";
import { seedOf } from "./pacing.js";
import { probe } from "./probe.js";

const PROBE_STALL_MS = 20_000;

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
): Promise<Session> {
  const { signal } = options;
  const target = parseTarget(options);
  const named = options.tokenizer === undefined ? undefined : await loadTokenizer(options.tokenizer, signal);
  options.onProgress?.({ phase: "probing", url: target.url });
  const server = await discover(target, options.readyTimeoutMs, signal);
  const [route, ...otherRoutes] = routesToTry(options, target, server);
  const style: RequestStyle = {
    route,
    paths: target.paths,
    headers: target.headers,
    model: options.servedModelName ?? options.model ?? server.models[0] ?? "default",
    stream: options.stream ?? true,
    temperature: options.temperature ?? 0,
    ignoreEos: options.ignoreEos ?? true,
    // llama-server has no flush, so its cache is switched off instead.
    extraBody: {
      ...(options.flushCache && server.engine === "llama-server" && { cache_prompt: false }),
      ...options.extraRequestBody,
    },
    omit: [],
  };
  const stallMs = options.timeoutMs ?? DEFAULT_STALL_MS;
  const setup = {
    endpoint: target.endpoint,
    style,
    concurrency: 1,
    stallMs,
    keepText: false,
    linger: false,
    idPrefix: ownName(`${nonce}-probe`, options),
  };
  const probed = await probe({
    senders,
    setup: { ...setup, stallMs: options.timeoutMs ?? PROBE_STALL_MS },
    otherRoutes,
    nonce,
    signal,
  });
  const failure = probed.failure && { ...probed.failure, message: target.scrub(probed.failure.message) };

  const tokenizer = named ?? (failure ? undefined : await serverTokenizer(target, style.model, signal));
  const ownTokens = tokenizer ? (await tokenizer.encode(probed.text)).length : probed.words;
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
      overheadTokens: Math.max(0, (probed.promptTokens ?? 0) - ownTokens),
      signal,
    },
    nonce,
    warnings: [...probed.warnings, ...modelWarnings(probed.style, server, failure)],
    failure,
  };
}

/** Sets this rank's request ids, or its warm-up prompts, apart from the other ranks'. */
export function ownName(name: string, { ranks }: ServingBenchmarkOptions): string {
  return ranks ? `${name}-rank${ranks.seat.rank}` : name;
}

function routesToTry({ backend }: ServingBenchmarkOptions, target: Target, { engine }: Discovered): Route[] {
  const known = backend ? backendRoutes[backend] : target.route;
  return known
    ? [known]
    : [...new Set<Route>([ownRoutes[engine ?? "vllm"], "completions", "chat", "generate", "llama"])];
}

/** Some servers answer to any name, so a wrong one would label the result with a model that never ran. */
function modelWarnings({ model = "" }: RequestStyle, { models }: Discovered, failure?: Failure): Warning[] {
  if (failure || models.length === 0 || models.includes(model)) return [];
  return [
    {
      code: "model-not-listed",
      message: shorten(`the server answered, but lists ${models.join(", ")} and not ${model}`),
    },
  ];
}

/** Why the probe failed, with the option most likely to mend it. */
export function probeError({ target, server, setup, options }: Session, failure: Failure): LoadError {
  const { cause, status } = failure;
  const message = shorten(failure.message);
  if (["refused", "connect", "tls"].includes(cause)) {
    const option = cause === "tls" && /cert/i.test(message) ? "insecure" : "baseUrl";
    return new LoadError("server-unreachable", `cannot reach ${target.url}: ${message}`, { option });
  }
  const { model = "", route } = setup.style;
  const wrongModel = /model/i.test(message) && !server.models.includes(model);
  const option =
    status === 401 || status === 403
      ? "apiKey"
      : wrongModel
        ? "model"
        : status === 404
          ? options.backend
            ? "backend"
            : "baseUrl"
          : cause === "stall"
            ? "timeoutMs"
            : undefined;
  const listed =
    wrongModel && server.models.length > 0 ? `; the server lists ${shorten(server.models.join(", "))}` : "";
  const where = target.origin + target.paths[route];
  return new LoadError("probe-failed", `the first request to ${where} failed: ${message}${listed}`, {
    option,
  });
}
