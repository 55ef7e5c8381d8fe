import { randomBytes } from "node:crypto";
import { now } from "./clock.js";
import { LoadError } from "./error.js";
import { type RequestRecord, toRecord } from "./metrics/record.js";
import { control } from "./server/control.js";
import { describeServer, type ServerDescription } from "./server/describe.js";
import { parseTarget, type Target, type TargetOptions } from "./server/target.js";
import { Connections } from "./wire/connections.js";
import { DEFAULT_STALL_MS, Exchange, type Exchanged } from "./wire/exchange.js";
import { connectFailure, type Failure, statusFailure } from "./wire/failure.js";
import { encodeRequest, type RequestStyle, type Route, refusedField } from "./wire/request.js";

export interface ClientOptions extends TargetOptions {
  /** Default: the first that the server lists. */
  model?: string;
  /** A request fails after this long without a token. Default 600,000. */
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
}

const ownRoutes: Record<string, Route> = {
  sglang: "generate",
  simulator: "generate",
  "llama-server": "llama",
};

/** Asks a server what it is. Throws if nothing answers. */
export async function openClient(options: ClientOptions = {}): Promise<Client> {
  const target = parseTarget(options);
  const server = await describeServer(target, options.signal);
  const ownRoute = ownRoutes[server.engine ?? ""] ?? "completions";
  const textRoute = target.route === "chat" ? ownRoute : (target.route ?? ownRoute);
  const stallMs = options.timeoutMs ?? DEFAULT_STALL_MS;
  const idPrefix = randomBytes(6).toString("hex");
  let sent = 0;
  let omit: string[] = [];

  async function send(request: ClientRequest): Promise<ClientReply> {
    const { prompt, maxTokens, signal = options.signal } = request;
    const style: RequestStyle = {
      route: typeof prompt === "string" ? textRoute : "chat",
      paths: target.paths,
      headers: target.headers,
      model: options.model ?? server.models[0] ?? "default",
      stream: request.stream ?? true,
      temperature: 0,
      ignoreEos: request.ignoreEos ?? false,
      extraBody: request.extraBody ?? {},
      omit,
    };
    const [index, input] = [
      sent++,
      typeof prompt === "string" ? { text: prompt } : { messages: [...prompt] },
    ];
    const id = `${idPrefix}-${index}`;
    const { details, ...result } = await exchangeOnce(
      target,
      encodeRequest(style, input, maxTokens, id),
      stallMs,
      // Its own, since Node warns of a signal that over ten requests listen to.
      signal && AbortSignal.any([signal]),
    );
    const refused = result.failure && refusedField(style, result.failure);
    if (refused) {
      omit = [...new Set([...omit, refused])];
      return send(request);
    }
    const record = toRecord({ ...result, id, job: index, turn: 0, lateMs: 0, maxTokens }, result.sentAt);
    if (record.failure) record.failure.message = target.scrub(record.failure.message);
    return { ...record, ...(!record.failure && details), path: target.paths[style.route] };
  }

  async function get(path: string, signal = options.signal): Promise<string> {
    const reply = await control(target, path, { signal, timeoutMs: 30_000 }).catch((error: Error) => error);
    signal?.throwIfAborted();
    if (!(reply instanceof Error) && reply.status === 200) return reply.text;
    const { message } =
      reply instanceof Error ? connectFailure(reply) : statusFailure(reply.status, reply.text);
    throw new LoadError("probe-failed", `GET ${path} failed: ${target.scrub(message)}`);
  }

  return { server, send, get };
}

type Single = Omit<Exchanged, "reply"> &
  Partial<Pick<Exchanged, "reply">> & { details?: Pick<ClientReply, "eventTexts" | "body"> };

/** On a connection of its own, which is open before the clock starts. */
async function exchangeOnce(
  target: Target,
  request: Buffer,
  stallMs: number,
  signal?: AbortSignal,
): Promise<Single> {
  signal?.throwIfAborted();
  const connections = new Connections(target.endpoint, false);
  const unsent = (failure: Failure): Single => ({ sentAt: now(), endedAt: now(), failure });
  let watchdog: NodeJS.Timeout | undefined;
  let onAbort = (): void => {};
  try {
    return await new Promise<Single>((resolve, reject) => {
      onAbort = () => reject(signal?.reason);
      signal?.addEventListener("abort", onAbort);
      connections.open().then(
        (connection) => {
          if (signal?.aborted) return;
          const exchange = new Exchange(connections, connection, request, true, (result) =>
            resolve({ ...result, details: result.failure ? undefined : exchange.details() }),
          );
          watchdog = setInterval(() => exchange.checkStall(now(), stallMs), Math.min(1000, stallMs / 4));
        },
        (error) => resolve(unsent(connectFailure(error))),
      );
    });
  } finally {
    signal?.removeEventListener("abort", onAbort);
    clearInterval(watchdog);
    connections.closeAll();
  }
}
