// Writes a request's bytes in the format of one of the four routes.
import type { Route } from "@llmkit/engines";
import type { Message, Prompt } from "../workloads/types.js";

type RequestBody = Record<string, unknown>;

/** Only OpenAI's routes take a model's name. */
export function isOpenAiRoute(route: Route): boolean {
  return route === "chat" || route === "completions";
}

/** Everything about a request but its prompt. Plain data, since it crosses threads. */
export interface RequestStyle {
  route: Route;
  path: string;
  /** Empty, or starting with `?`. */
  query: string;
  /** Names in lower case. */
  headers: Record<string, string>;
  model?: string;
  stream: boolean;
  temperature: number;
  ignoreEos: boolean;
  extraBody: Record<string, unknown>;
  /** Fields that this server refuses. */
  omit: OptionalField[];
  /** Set if every event stands for a token, even without text. The request then asks for no running count. */
  eventsAreTokens?: boolean;
}

/** A field that a strict server may refuse, and that a request can go without. */
export type OptionalField =
  | "stream_options"
  | "continuous_usage_stats"
  | "ignore_eos"
  | "temperature"
  | "max_tokens"
  | "max_completion_tokens";

/** The optional fields of a request in this style, each before any that it contains. */
export function optionalFieldsOf({ route, stream, ignoreEos }: RequestStyle): OptionalField[] {
  const fields: OptionalField[] = [];
  if (stream && isOpenAiRoute(route)) fields.push("stream_options", "continuous_usage_stats");
  if (ignoreEos) fields.push("ignore_eos");
  fields.push("temperature");
  if (route === "chat") fields.push("max_tokens", "max_completion_tokens");
  return fields;
}

export interface EncodedRequest {
  bytes: Buffer;
  /** The most output tokens that it asks for. */
  maxTokens: number;
  /** Set if every event of the reply stands for a token, even without text. */
  eventsAreTokens?: boolean;
}

export function encodeRequest(
  style: RequestStyle,
  prompt: Prompt,
  maxTokens: number,
  requestId: string,
): EncodedRequest {
  const body = JSON.stringify(merge(requestBody(style, prompt, maxTokens), style.extraBody));
  let head = `POST ${style.path}${style.query} HTTP/1.1\r\n`;
  for (const name in style.headers) head += `${name}: ${style.headers[name]}\r\n`;
  if (!("x-request-id" in style.headers)) head += `x-request-id: ${requestId}\r\n`;
  return {
    bytes: Buffer.from(`${head}content-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`),
    maxTokens: Math.max(maxTokens, ...lengthLimitsIn(style.extraBody)),
    eventsAreTokens: style.eventsAreTokens,
  };
}

/** The user's extra body may ask for more tokens than the workload does. */
function lengthLimitsIn({
  max_tokens,
  max_completion_tokens,
  n_predict,
  sampling_params,
}: RequestBody): number[] {
  const generateRouteLimit = isObject(sampling_params) ? sampling_params.max_new_tokens : undefined;
  return [max_tokens, max_completion_tokens, n_predict, generateRouteLimit].filter(
    (limit) => typeof limit === "number",
  );
}

function requestBody(style: RequestStyle, prompt: Prompt, maxTokens: number): RequestBody {
  const { route, model, stream } = style;
  const sampling = unlessOmitted(style, {
    temperature: style.temperature,
    ignore_eos: style.ignoreEos || undefined,
  });
  switch (route) {
    case "llama":
      return { prompt: asTextOrIds(prompt), n_predict: maxTokens, stream, ...sampling };
    case "generate": {
      const input = "ids" in prompt ? { input_ids: prompt.ids } : { text: asText(prompt) };
      return { ...input, sampling_params: { max_new_tokens: maxTokens, ...sampling }, stream };
    }
    case "completions":
      return {
        model,
        stream,
        ...sampling,
        ...usageFields(style),
        prompt: asTextOrIds(prompt),
        max_tokens: maxTokens,
      };
    case "chat":
      return {
        model,
        stream,
        ...sampling,
        ...usageFields(style),
        messages: asMessages(prompt),
        ...toolFieldsOf(prompt),
        // Older servers know only the first name, and silently ignore the second.
        ...unlessOmitted(style, { max_tokens: maxTokens, max_completion_tokens: maxTokens }),
      };
  }
}

/** Asks an OpenAI route for the token counts, and for a running count unless events can be counted instead. */
function usageFields(style: RequestStyle): RequestBody {
  if (!style.stream) return {};
  const runningCount = style.eventsAreTokens ? {} : unlessOmitted(style, { continuous_usage_stats: true });
  return unlessOmitted(style, { stream_options: { include_usage: true, ...runningCount } });
}

function unlessOmitted({ omit }: RequestStyle, fields: RequestBody): RequestBody {
  if (omit.length === 0) return fields;
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !omit.includes(name as OptionalField)));
}

/** Objects merge key by key, so `{"sampling_params": {"top_p": 0.9}}` keeps the output length. */
function merge(base: RequestBody, extra: RequestBody): RequestBody {
  for (const [name, value] of Object.entries(extra)) {
    const old = base[name];
    base[name] = isObject(old) && isObject(value) ? { ...old, ...value } : value;
  }
  return base;
}

// @llmkit/core has this too, but every sending thread would then have to load that package.
function isObject(value: unknown): value is RequestBody {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function asMessages(prompt: Prompt): Message[] {
  return "messages" in prompt ? prompt.messages : [{ role: "user", content: asText(prompt) }];
}

function toolFieldsOf(prompt: Prompt): RequestBody | undefined {
  return "messages" in prompt ? prompt.toolFields : undefined;
}

function asTextOrIds(prompt: Prompt): string | number[] {
  return "ids" in prompt ? prompt.ids : asText(prompt);
}

function asText(prompt: Prompt): string {
  if ("ids" in prompt) throw new Error("token ids cannot be sent as chat messages or in a conversation");
  if ("text" in prompt) return prompt.text;
  const textOf = ({ content }: Message): string =>
    Array.isArray(content) ? content.map((part) => part?.text ?? "").join("") : String(content ?? "");
  return prompt.messages.map(textOf).join("\n\n");
}

/** The next turn's prompt: the conversation so far, the reply to it, and what is new. */
export function nextTurnPrompt(route: Route, earlier: Prompt, reply: string, next: Prompt): Prompt {
  if (route !== "chat") return { text: `${asText(earlier)}${reply}\n\n${asText(next)}` };
  return {
    messages: [...asMessages(earlier), { role: "assistant", content: reply }, ...asMessages(next)],
    toolFields: toolFieldsOf(earlier),
  };
}
