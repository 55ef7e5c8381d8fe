// Finds a route and a set of optional fields that a server accepts, by trying. Gateways refuse with any status and
// any wording, so neither says what was refused: only a request that then succeeds does.
//
// At each path in turn, the probe sends a small request with every optional field. If that is refused, it sends one
// with none, and if that works, it puts the fields back one at a time and keeps each that the server accepts.
import { setTimeout } from "node:timers/promises";
import type { Failure, FailureCause } from "../wire/failure.js";
import type { ReplyFacts } from "../wire/reply.js";
import { isOpenAiRoute, type OptionalField, optionalFieldsOf, type RequestStyle } from "../wire/request.js";
import type { Credentials } from "./credentials.js";
import type { RoutePath } from "./target.js";

export const PROBE_TOKENS = 8;

/** A server that fails now and then is still worth measuring, and its failures must not pass for refusals. */
const MAX_TRIES = 3;
const RATE_LIMIT_PAUSE_MS = 1000;

/** The causes by which a server turns a request away, as opposed to being absent or slow. */
export const REFUSALS: FailureCause[] = [
  "http-4xx",
  "http-5xx",
  "http-other",
  "error-event",
  "no-tokens",
  "malformed",
  "cut",
];
const TRANSIENT_FAILURES: FailureCause[] = ["http-5xx", "cut", "error-event", "no-tokens"];
/** Not Found, Method Not Allowed and Not Implemented. */
const NO_SUCH_ROUTE_STATUSES = [404, 405, 501];
const RATE_LIMITED_STATUS = 429;

/** One small request, and what came of it. */
export interface ProbeAttempt {
  style: RequestStyle;
  reply?: ReplyFacts;
  failure?: Failure;
}

export interface ProbeResult extends ProbeAttempt {
  /** The failure at each path that was tried before the one in `style`. */
  passedOver: ProbeAttempt[];
}

export interface ProbeOptions {
  /** The request with every optional field. */
  style: Omit<RequestStyle, keyof RoutePath | "headers" | "omit">;
  /** Tried in turn. */
  paths: readonly RoutePath[];
  credentials: Credentials;
  /** The models that the server lists. */
  models: readonly string[];
  /** Whether the user chose the model, which a route that takes no model's name would ignore. */
  isModelNamed: boolean;
  /** Sends one request for `PROBE_TOKENS` tokens. */
  send(style: RequestStyle): Promise<Omit<ProbeAttempt, "style">>;
  signal?: AbortSignal;
}

/** Gives the first path that works, with every field that works there. If none does, gives the failure that says most. */
export async function probe(options: ProbeOptions): Promise<ProbeResult> {
  const passedOver: ProbeAttempt[] = [];
  for (const path of options.paths) {
    if (wouldIgnoreModel(options, path, passedOver)) continue;
    const attempt = await probePath(options, { ...options.style, ...path, headers: {}, omit: [] });
    if (!isRefused(attempt)) return { ...attempt, passedOver };
    passedOver.push(attempt);
  }
  const mostInformative = passedOver.find((attempt) => !isRouteAbsent(attempt)) ?? passedOver[0];
  return { ...mostInformative, passedOver: [] };
}

/** Whether an attempt's failure says no more than that the server has no such route. */
export function isRouteAbsent(attempt: ProbeAttempt): boolean {
  return NO_SUCH_ROUTE_STATUSES.includes(attempt.failure?.status ?? 0) && !isAboutModel(attempt);
}

async function probePath(options: ProbeOptions, style: RequestStyle): Promise<ProbeAttempt> {
  const full = await tryRequest(options, style);
  if (!isRefused(full) || isKeyOrModelWrong(options, full)) return full;

  const bare = await tryBareRequest(options, style);
  if (bare.failure) return bare;

  let best = bare;
  for (const field of bare.style.omit) {
    const omit = best.style.omit.filter((each) => each !== field);
    // A field is given up only after two failures, since going without it changes what is measured.
    let attempt = await tryRequest(options, { ...style, omit });
    if (isRefused(attempt)) attempt = await tryRequest(options, { ...style, omit });
    if (!attempt.failure) best = attempt;
    else if (!isRefused(attempt)) return attempt;
  }
  return best;
}

/** Tries the request with no optional field, other than the one that limits its length. */
async function tryBareRequest(options: ProbeOptions, style: RequestStyle): Promise<ProbeAttempt> {
  const fields = optionalFieldsOf(style);
  const keepingOnly = (kept: OptionalField): Promise<ProbeAttempt> =>
    tryRequest(options, { ...style, omit: fields.filter((field) => field !== kept) });

  const withOldName = await keepingOnly("max_tokens");
  if (!isRefused(withOldName) || !fields.includes("max_completion_tokens")) return withOldName;
  const withNewName = await keepingOnly("max_completion_tokens");
  return isRefused(withNewName) ? withOldName : withNewName;
}

/** Sends one request, and sends it again after a failure that may pass. */
async function tryRequest(
  { credentials, send, signal }: ProbeOptions,
  style: RequestStyle,
): Promise<ProbeAttempt> {
  for (let tries = 1; ; tries++) {
    const attempt = await credentials.send(async (headers) => {
      const sent = { ...style, headers };
      const { reply, failure } = await send(sent);
      return { style: sent, reply, failure, status: failure?.status };
    });
    if (!attempt.failure || tries === MAX_TRIES) return attempt;
    if (attempt.status === RATE_LIMITED_STATUS) await setTimeout(RATE_LIMIT_PAUSE_MS, undefined, { signal });
    else if (!TRANSIENT_FAILURES.includes(attempt.failure.cause)) return attempt;
  }
}

/** A rate limit says nothing of the request, and a server that sent a token has accepted it. */
function isRefused({ failure, reply }: ProbeAttempt): boolean {
  if (!failure || failure.status === RATE_LIMITED_STATUS || reply?.times.length) return false;
  return REFUSALS.includes(failure.cause);
}

/** Leaving out fields cannot mend these, so no request is spent on it. */
function isKeyOrModelWrong(options: ProbeOptions, attempt: ProbeAttempt): boolean {
  const status = attempt.failure?.status;
  return status === 401 || (status === 404 && isAboutModel(attempt) && isModelUnlisted(options));
}

/** After a refusal of the user's model, a route that takes no model would measure another under its name. */
function wouldIgnoreModel(options: ProbeOptions, { route }: RoutePath, passedOver: ProbeAttempt[]): boolean {
  if (isOpenAiRoute(route) || !options.isModelNamed || passedOver.length === 0) return false;
  return isModelUnlisted(options) || passedOver.some(isAboutModel);
}

function isModelUnlisted({ models, style }: ProbeOptions): boolean {
  return models.length > 0 && !models.includes(style.model ?? "");
}

/** Whether a failure blames the model by name. OpenAI's "this is a chat model" blames the route instead. */
function isAboutModel({ failure, style: { model = "" } }: ProbeAttempt): boolean {
  const message = failure?.message ?? "";
  return /model/i.test(message) && message.includes(model) && !/chat/i.test(message.replaceAll(model, ""));
}
