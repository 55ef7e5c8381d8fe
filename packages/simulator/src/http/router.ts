import { randomUUID, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { messageOf } from "@llmkit/core";
import { shown } from "../checks.js";
import type { Engine } from "../engine.js";
import { driftOf, faultsDue } from "../faults.js";
import type { RequestRecord } from "../request-log.js";
import { nowMs } from "../system-clock.js";
import { infoRoutes } from "./info-routes.js";
import { type Api, parseBody, parseGeneration } from "./parse.js";
import { Reply } from "./reply.js";
import { errorJson, Refusal, respond } from "./respond.js";

const MAX_BODY_MIB = 32;

const apis = new Map<string, Api>([
  ["/v1/completions", "completions"],
  ["/v1/chat/completions", "chat"],
  ["/generate", "generate"],
]);

interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  route: string;
  receivedAtMs: number;
  /** Absent if it was too large. */
  body?: Buffer;
}

export function handleRequest(engine: Engine, request: IncomingMessage, response: ServerResponse): void {
  const chunks: Buffer[] = [];
  let bytes = 0;
  let receivedAtMs = nowMs();
  const fits = (): boolean => bytes <= MAX_BODY_MIB * 2 ** 20;
  request.on("data", (chunk: Buffer) => {
    receivedAtMs = nowMs();
    bytes += chunk.length;
    if (fits()) chunks.push(chunk);
  });
  // Requests that arrive together are all read and stamped before any is worked on.
  request.on("end", () => engine.clock.at(receivedAtMs, answer));

  function answer(): void {
    if (request.socket.destroyed) return;
    const route = (request.url as string).split("?", 1)[0];
    const body = fits() ? Buffer.concat(chunks) : undefined;
    chunks.length = 0;
    const exchange = { request, response, route, receivedAtMs, body };
    const api = apis.get(route);
    try {
      if (api && request.method === "POST") generate(engine, api, exchange);
      else inform(engine, exchange);
    } catch (error) {
      refuse(response, error);
    }
  }
}

function refuse(response: ServerResponse, error: unknown): number {
  const { status, message, param } = error instanceof Refusal ? error : new Refusal(500, messageOf(error));
  if (response.headersSent) response.destroy();
  else respond(response, status, errorJson(status, message, param));
  return status;
}

function checkKey({ settings: { apiKey } }: Engine, { headers }: IncomingMessage): void {
  if (apiKey === undefined) return;
  const wanted = Buffer.from(apiKey);
  const sent = Buffer.from(/^bearer +(.*)$/i.exec(headers.authorization ?? "")?.[1] ?? "");
  if (sent.length !== wanted.length || !timingSafeEqual(sent, wanted))
    throw new Refusal(401, "Unauthorized: the API key is missing or wrong");
}

function bodyOf({ body }: Exchange): Buffer {
  if (body) return body;
  throw new Refusal(413, `the body is larger than ${MAX_BODY_MIB} MiB`);
}

function inform(engine: Engine, exchange: Exchange): void {
  const { request, response, route } = exchange;
  const info = infoRoutes.get(route);
  if (!info?.open) checkKey(engine, request);
  if (!info && !apis.has(route)) throw new Refusal(404, `there is no route ${shown(route)}`);
  if (!info?.methods.includes(request.method as string)) {
    const methods = info?.methods ?? ["POST"];
    response.setHeader("allow", methods.join(", "));
    throw new Refusal(405, `${route} takes ${methods.join(" or ")}, not ${request.method}`);
  }
  const answer = info.answer(engine, bodyOf(exchange));
  if (typeof answer === "string") respond(response, 200, answer, "text/plain; charset=utf-8");
  else respond(response, 200, JSON.stringify(answer));
}

function generate(engine: Engine, api: Api, exchange: Exchange): void {
  const { request, response, route, receivedAtMs } = exchange;
  const faults = faultsDue(engine.settings.faults, ++engine.metrics.stats.requests);
  const record: RequestRecord = {
    id: randomUUID().replaceAll("-", ""),
    requestId: request.headers["x-request-id"] as string | undefined,
    route,
    receivedAtMs,
    tokenAtMs: [],
    promptTokens: 0,
    cachedTokens: 0,
    outputTokens: 0,
    status: undefined,
    fault: Object.keys(faults).join() || undefined,
  };
  let reply: Reply;
  try {
    checkKey(engine, request);
    const parsed = parseGeneration(api, parseBody(bodyOf(exchange)), engine.settings, driftOf(faults));
    record.promptTokens = parsed.prompt.length;
    const failure = faults["http-error"];
    if (failure) throw new Refusal(failure.status ?? 500, failure.message ?? "simulated failure");
    reply = new Reply(engine, parsed, response, record, faults);
  } catch (error) {
    record.status = refuse(response, error);
    engine.log?.add(record);
    return;
  }
  reply.start();
}
