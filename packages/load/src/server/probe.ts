// Finds a route and a set of optional fields that a server accepts, by trying. Gateways refuse with any status and
// any wording, so neither says what was refused: only a request that then succeeds does.
import { setTimeout } from "node:timers/promises";
import type { Failure, FailureCause } from "../wire/failure.js";
import type { ReplyFacts } from "../wire/reply.js";
import { type OptionalField, optionalFieldsOf, type RequestStyle } from "../wire/request.js";
import type { Credentials } from "./credentials.js";
import type { Place } from "./target.js";

export const PROBE_TOKENS = 8;

/** A server that fails now and then is still worth measuring, and its failures must not pass for refusals. */
const TRIES = 3;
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
const PASSING_FAILURES: FailureCause[] = ["http-5xx", "cut", "error-event", "no-tokens"];

/** One small request, and what came of it. */
export interface Trial {
  style: RequestStyle;
  reply?: ReplyFacts;
  failure?: Failure;
}

export interface Probed extends Trial {
  /** The failure at each place that was tried before the one in `style`. */
  passedOver: Trial[];
}

export interface ProbeOptions {
  /** The request with every optional field. */
  style: Omit<RequestStyle, keyof Place | "headers" | "omit">;
  /** Tried in turn. */
  places: readonly Place[];
  credentials: Credentials;
  /** The models that the server lists. */
  models: readonly string[];
  /** Whether the user chose the model, which a route that takes no model's name would ignore. */
  isModelNamed: boolean;
  /** Sends one request for `PROBE_TOKENS` tokens. */
  send(style: RequestStyle): Promise<Omit<Trial, "style">>;
  signal?: AbortSignal;
}

/** Gives the first place that works, with every field that works there. If none does, gives the most telling failure. */
export async function probe(options: ProbeOptions): Promise<Probed> {
  const passedOver: Trial[] = [];
  for (const place of options.places) {
    if (wouldIgnoreModel(options, place, passedOver)) continue;
    const trial = await probePlace(options, { ...options.style, ...place, headers: {}, omit: [] });
    if (!isRefused(trial)) return { ...trial, passedOver };
    passedOver.push(trial);
  }
  const telling = passedOver.find((trial) => !isAbsent(trial)) ?? passedOver[0];
  return { ...telling, passedOver: [] };
}

/** Whether a trial's failure says no more than that the server has no such route. */
export function isAbsent(trial: Trial): boolean {
  return [404, 405, 501].includes(trial.failure?.status ?? 0) && !isAboutModel(trial);
}

async function probePlace(options: ProbeOptions, style: RequestStyle): Promise<Trial> {
  const full = await attempt(options, style);
  if (!isRefused(full) || isKeyOrModelWrong(options, full)) return full;

  const bare = await attemptBare(options, style);
  if (bare.failure) return bare;

  let best = bare;
  for (const field of bare.style.omit) {
    const omit = best.style.omit.filter((each) => each !== field);
    // A field is given up only after two failures, since going without it changes what is measured.
    let trial = await attempt(options, { ...style, omit });
    if (isRefused(trial)) trial = await attempt(options, { ...style, omit });
    if (!trial.failure) best = trial;
    else if (!isRefused(trial)) return trial;
  }
  return best;
}

/** Tries the request with no optional field, other than the one that limits its length. */
async function attemptBare(options: ProbeOptions, style: RequestStyle): Promise<Trial> {
  const fields = optionalFieldsOf(style);
  const keepingOnly = (kept: OptionalField): Promise<Trial> =>
    attempt(options, { ...style, omit: fields.filter((field) => field !== kept) });

  const withOldName = await keepingOnly("max_tokens");
  if (!isRefused(withOldName) || !fields.includes("max_completion_tokens")) return withOldName;
  const withNewName = await keepingOnly("max_completion_tokens");
  return isRefused(withNewName) ? withOldName : withNewName;
}

/** Sends one request, and sends it again after a failure that may pass. */
async function attempt({ credentials, send, signal }: ProbeOptions, style: RequestStyle): Promise<Trial> {
  for (let tries = 1; ; tries++) {
    const trial = await credentials.send(async (headers) => {
      const sent = { ...style, headers };
      const { reply, failure } = await send(sent);
      return { style: sent, reply, failure, status: failure?.status };
    });
    if (!trial.failure || tries === TRIES) return trial;
    if (trial.status === 429) await setTimeout(RATE_LIMIT_PAUSE_MS, undefined, { signal });
    else if (!PASSING_FAILURES.includes(trial.failure.cause)) return trial;
  }
}

/** A rate limit says nothing of the request, and a server that sent a token has accepted it. */
function isRefused({ failure, reply }: Trial): boolean {
  if (!failure || failure.status === 429 || reply?.times.length) return false;
  return REFUSALS.includes(failure.cause);
}

/** Leaving out fields cannot mend these, so no request is spent on it. */
function isKeyOrModelWrong(options: ProbeOptions, trial: Trial): boolean {
  const status = trial.failure?.status;
  return status === 401 || (status === 404 && isAboutModel(trial) && isModelUnlisted(options));
}

/** After a refusal of the user's model, a route that takes no model would measure another under its name. */
function wouldIgnoreModel(options: ProbeOptions, { route }: Place, passedOver: Trial[]): boolean {
  const takesModel = route === "chat" || route === "completions";
  if (takesModel || !options.isModelNamed || passedOver.length === 0) return false;
  return isModelUnlisted(options) || passedOver.some(isAboutModel);
}

function isModelUnlisted({ models, style }: ProbeOptions): boolean {
  return models.length > 0 && !models.includes(style.model ?? "");
}

/** OpenAI's "this is a chat model" is about the route. */
function isAboutModel({ failure, style: { model = "" } }: Trial): boolean {
  const message = failure?.message ?? "";
  return /model/i.test(message) && message.includes(model) && !/chat/i.test(message.replaceAll(model, ""));
}
