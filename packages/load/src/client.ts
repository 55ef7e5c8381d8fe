// A client for single requests, for tools that check a server rather than load it.
import { randomBytes } from "node:crypto";
import { Masker } from "@llmkit/core";
import type { Route, ServerSettings } from "@llmkit/engines";
import { type RequestRecord, toRecord } from "./metrics/record.js";
import { textGetter } from "./server/control.js";
import { describeServer, type ServerDescription, serverSettings } from "./server/describe.js";
import { discover } from "./server/discover.js";
import { PROBE_TOKENS, probe, REFUSALS } from "./server/probe.js";
import { explainFailure, parseTarget, pathsOf, type TargetOptions } from "./server/target.js";
import { sendSingleRequest } from "./single-request.js";
import { encodeRequest, isOpenAiRoute, type RequestStyle } from "./wire/request.js";
import { timeoutsOf } from "./wire/timeouts.js";

export interface ClientOptions extends TargetOptions {
  /** Default: the first that the server lists. */
  model?: string;
  /** A request fails after this long without a token (default 600,000), or past its length limit (60,000). */
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface ClientRequest {
  /** Text goes to the server's own completion route, and messages to the chat route. */
  prompt: string | readonly { role: string; content: string }[];
  maxTokens: number;
  /** Default true. */
  stream?: boolean;
  /** Default false. */
  ignoreEos?: boolean;
  /** Merged into the request. */
  extraBody?: Record<string, unknown>;
  signal?: AbortSignal;
}

export interface ClientReply extends RequestRecord {
  /** Such as `/generate`. */
  path: string;
  /** The text of each event in `eventTokens`. */
  eventTexts?: string[];
  /** The JSON of a reply that was not streamed. */
  body?: unknown;
}

/** Sends single requests at temperature 0, timed as a benchmark's are. */
export interface Client {
  readonly server: ServerDescription;
  /** A failed request resolves too, with its `failure`. Only an abort rejects. */
  send(request: ClientRequest): Promise<ClientReply>;
  /** The text at a path such as `/metrics`. Throws unless the status is 200. */
  get(path: string, signal?: AbortSignal): Promise<string>;
  /** Asks the server for its settings. One that loads a model on demand knows more of them after a request. */
  readSettings(): Promise<ServerSettings>;
}

const PROBE_PROMPT = "Count to ten.";
const GET_TIMEOUT_MS = 30_000;

/** Asks a server what it is. Throws if nothing answers. */
export async function openClient(options: ClientOptions = {}): Promise<Client> {
  const target = parseTarget(options);
  const discovered = await discover(target, undefined, options.signal);
  const server = await describeServer(target, discovered, options.signal);
  const ownRoute = discovered.engine?.ownRoute ?? "completions";
  const namedRoute = target.named?.route;
  const textRoute: Route = namedRoute && namedRoute !== "chat" ? namedRoute : ownRoute;
  const model = options.model ?? server.models[0] ?? "default";
  const timeouts = timeoutsOf(options.timeoutMs);
  const idPrefix = randomBytes(6).toString("hex");
  /** The style that has worked for each kind of request, without its extra body. */
  const provenStyles = new Map<string, RequestStyle>();
  let sent = 0;

  async function send(request: ClientRequest): Promise<ClientReply> {
    const { stream = true, ignoreEos = false, signal = options.signal } = request;
    const route = typeof request.prompt === "string" ? textRoute : "chat";
    const kind = [route, stream, ignoreEos].join();
    const provenStyle = provenStyles.get(kind);
    if (provenStyle) return sendAs(provenStyle, request);

    const paths = pathsOf(target, route, discovered.listedAt);
    const style: RequestStyle = {
      ...paths[0],
      query: target.query,
      headers: {},
      model,
      stream,
      temperature: 0,
      ignoreEos,
      extraBody: {},
      omit: [],
    };
    const reply = await sendAs(style, request);
    if (!reply.failure) {
      provenStyles.set(kind, style);
      return reply;
    }
    // An engine's own route takes every field, so only OpenAI's routes may accept the request in another style.
    if (!isOpenAiRoute(route) || !REFUSALS.includes(reply.failure.cause)) return reply;

    // The request itself may be at fault, so a small one of our own finds what the server accepts.
    const probed = await probe({
      style,
      paths,
      credentials: target.credentials,
      models: server.models,
      isModelNamed: options.model !== undefined,
      send(tried) {
        const encoded = encodeRequest(tried, { text: PROBE_PROMPT }, PROBE_TOKENS, `${idPrefix}-probe`);
        return sendSingleRequest(target.endpoint, encoded, timeouts, signal);
      },
      signal,
    });
    if (probed.failure) return reply;
    provenStyles.set(kind, probed.style);
    const isChanged = probed.style.path !== style.path || probed.style.omit.length > 0;
    return isChanged ? sendAs(probed.style, request) : reply;
  }

  async function sendAs(style: RequestStyle, request: ClientRequest): Promise<ClientReply> {
    const { prompt, maxTokens, extraBody = {}, signal = options.signal } = request;
    const input = typeof prompt === "string" ? { text: prompt } : { messages: [...prompt] };
    const index = sent++;
    const id = `${idPrefix}-${index}`;
    const { details, ...result } = await target.credentials.send(async (headers) => {
      const encoded = encodeRequest({ ...style, headers, extraBody }, input, maxTokens, id);
      const single = await sendSingleRequest(target.endpoint, encoded, timeouts, signal);
      return { ...single, status: single.failure?.status };
    });
    const record = toRecord({ ...result, id, job: index, turn: 0, lateMs: 0, maxTokens }, result.sentAt);
    if (record.failure) {
      const message = new Masker({ data: extraBody }).mask(record.failure.message);
      record.failure.message = explainFailure(target, { ...record.failure, message });
    }
    return { ...record, ...details, path: style.path };
  }

  function get(path: string, signal = options.signal): Promise<string> {
    const getText = textGetter(target, { signal, timeoutMs: GET_TIMEOUT_MS });
    return getText(path).finally(() => signal?.throwIfAborted());
  }

  return { server, send, get, readSettings: () => serverSettings(target, discovered, model, options.signal) };
}
