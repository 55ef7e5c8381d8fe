import { randomUUID, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { MIB, messageOf } from "@llmkit/core";
import { driftOf, faultsDue } from "../faults.js";
import type { RequestRecord } from "../request-log.js";
import type { SimulatorState } from "../state.js";
import { nowMs } from "../system-clock.js";
import { describeValue } from "./describe-value.js";
import { infoRoutes } from "./info-routes.js";
import { type Api, parseBody, parseGeneration } from "./parse.js";
import { Reply } from "./reply.js";
import { errorJson, Refusal, RefusalInStream, respond } from "./respond.js";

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
  /** Absent if the body was too large. */
  body?: Buffer;
}

export function handleRequest(
  state: SimulatorState,
  request: IncomingMessage,
  response: ServerResponse,
): void {
  const chunks: Buffer[] = [];
  let bytes = 0;
  let receivedAtMs = nowMs();
  const fits = (): boolean => bytes <= MAX_BODY_MIB * MIB;
  request.on("data", (chunk: Buffer) => {
    receivedAtMs = nowMs();
    bytes += chunk.length;
    if (fits()) chunks.push(chunk);
  });
  // Requests that arrive together are all read and stamped before any is worked on.
  request.on("end", () => state.clock.at(receivedAtMs, answer));

  function answer(): void {
    if (request.socket.destroyed) return;
    const route = (request.url as string).split("?", 1)[0];
    const body = fits() ? Buffer.concat(chunks) : undefined;
    chunks.length = 0;
    const exchange = { request, response, route, receivedAtMs, body };
    const api = apis.get(route);
    try {
      if (api && request.method === "POST") generate(state, api, exchange);
      else answerInfoRoute(state, exchange);
    } catch (error) {
      refuse(response, error);
    }
  }
}

/** Answers with an error, and returns its status. */
function refuse(response: ServerResponse, error: unknown): number {
  const { status, message, param } = error instanceof Refusal ? error : new Refusal(500, messageOf(error));
  const json = errorJson(status, message, param);
  if (error instanceof RefusalInStream) {
    respond(response, 200, `data: ${json}\n\ndata: [DONE]\n\n`, "text/event-stream; charset=utf-8");
    return 200;
  }
  if (response.headersSent) response.destroy();
  else respond(response, status, json);
  return status;
}

function checkKey({ settings: { apiKey } }: SimulatorState, { headers }: IncomingMessage): void {
  if (apiKey === undefined) return;
  const wanted = Buffer.from(apiKey);
  const sent = Buffer.from(/^bearer +(.*)$/i.exec(headers.authorization ?? "")?.[1] ?? "");
  if (sent.length !== wanted.length || !timingSafeEqual(sent, wanted)) {
    throw new Refusal(401, "Unauthorized: the API key is missing or wrong");
  }
}

function bodyOf({ body }: Exchange): Buffer {
  if (body) return body;
  throw new Refusal(413, `the body is larger than ${MAX_BODY_MIB} MiB`);
}

function answerInfoRoute(state: SimulatorState, exchange: Exchange): void {
  const { request, response, route } = exchange;
  const info = infoRoutes.get(route);
  if (!info?.isPublic) checkKey(state, request);
  if (!info && !apis.has(route)) throw new Refusal(404, `there is no route ${describeValue(route)}`);
  if (!info?.methods.includes(request.method as string)) {
    const methods = info?.methods ?? ["POST"];
    response.setHeader("allow", methods.join(", "));
    throw new Refusal(405, `${route} takes ${methods.join(" or ")}, not ${request.method}`);
  }
  const answer = info.answer(state, bodyOf(exchange));
  if (typeof answer === "string") respond(response, 200, answer, "text/plain; charset=utf-8");
  else respond(response, 200, JSON.stringify(answer));
}

function generate(state: SimulatorState, api: Api, exchange: Exchange): void {
  const { request, response, route, receivedAtMs } = exchange;
  const { stats } = state.metrics;
  stats.requests++;
  const faults = faultsDue(state.settings.faults, stats.requests);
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
    checkKey(state, request);
    const parsed = parseGeneration(api, parseBody(bodyOf(exchange)), state.settings, driftOf(faults));
    record.promptTokens = parsed.prompt.length;
    const failure = faults["http-error"];
    if (failure) throw new Refusal(failure.status ?? 500, failure.message ?? "simulated failure");
    reply = new Reply(state, parsed, response, record, faults);
  } catch (error) {
    record.status = refuse(response, error);
    state.log?.add(record);
    return;
  }
  reply.start();
}
