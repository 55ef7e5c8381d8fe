import type { Message, Prompt } from "../workloads/types.js";

export type Route = "generate" | "completions" | "chat" | "llama";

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
  if (stream && (route === "chat" || route === "completions")) {
    fields.push("stream_options", "continuous_usage_stats");
  }
  if (ignoreEos) fields.push("ignore_eos");
  fields.push("temperature");
  if (route === "chat") fields.push("max_tokens", "max_completion_tokens");
  return fields;
}

export interface EncodedRequest {
  bytes: Buffer;
  /** The most output tokens that it asks for. */
  maxTokens: number;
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
  };
}

/** The user's extra body may ask for more tokens than the workload does. */
function lengthLimitsIn({ max_tokens, max_completion_tokens, n_predict, sampling_params }: Body): number[] {
  const sglangLimit = isObject(sampling_params) ? sampling_params.max_new_tokens : undefined;
  return [max_tokens, max_completion_tokens, n_predict, sglangLimit].filter(
    (limit) => typeof limit === "number",
  );
}

type Body = Record<string, unknown>;

function requestBody(style: RequestStyle, prompt: Prompt, maxTokens: number): Body {
  const { route, model, stream, omit } = style;
  const optional = (fields: Body): Body =>
    omit.length === 0
      ? fields
      : Object.fromEntries(Object.entries(fields).filter(([name]) => !omit.includes(name as OptionalField)));
  const sampling = optional({ temperature: style.temperature, ignore_eos: style.ignoreEos || undefined });
  const input = route === "chat" ? asMessages(prompt) : "ids" in prompt ? prompt.ids : asText(prompt);
  if (route === "llama") return { prompt: input, n_predict: maxTokens, stream, ...sampling };
  if (route === "generate") {
    const field = "ids" in prompt ? "input_ids" : "text";
    return { [field]: input, sampling_params: { max_new_tokens: maxTokens, ...sampling }, stream };
  }
  const usage = stream ? { include_usage: true, ...optional({ continuous_usage_stats: true }) } : undefined;
  const common = { model, stream, ...sampling, ...optional({ stream_options: usage }) };
  if (route === "completions") return { ...common, prompt: input, max_tokens: maxTokens };
  // Older servers know only the first name, and silently ignore the second.
  return {
    ...common,
    messages: input,
    ...toolFieldsOf(prompt),
    ...optional({ max_tokens: maxTokens, max_completion_tokens: maxTokens }),
  };
}

/** Objects merge key by key, so `{"sampling_params": {"top_p": 0.9}}` keeps the output length. */
function merge(base: Body, extra: Body): Body {
  for (const [name, value] of Object.entries(extra)) {
    const old = base[name];
    base[name] = isObject(old) && isObject(value) ? { ...old, ...value } : value;
  }
  return base;
}

// Not @llmkit/core's, which every sending thread would then have to load.
export function isObject(value: unknown): value is Body {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function asMessages(prompt: Prompt): Message[] {
  return "messages" in prompt ? prompt.messages : [{ role: "user", content: asText(prompt) }];
}

function toolFieldsOf(prompt: Prompt): Body | undefined {
  return "messages" in prompt ? prompt.toolFields : undefined;
}

function asText(prompt: Prompt): string {
  if ("ids" in prompt) throw new Error("token ids cannot be sent as chat messages or in a conversation");
  if ("text" in prompt) return prompt.text;
  const textOf = ({ content }: Message): string =>
    Array.isArray(content) ? content.map((part) => part?.text ?? "").join("") : String(content ?? "");
  return prompt.messages.map(textOf).join("\n\n");
}

/** The next turn's prompt: the conversation so far, the reply to it, and what is new. */
export function continued(route: Route, earlier: Prompt, reply: string, next: Prompt): Prompt {
  if (route !== "chat") return { text: `${asText(earlier)}${reply}\n\n${asText(next)}` };
  return {
    messages: [...asMessages(earlier), { role: "assistant", content: reply }, ...asMessages(next)],
    toolFields: toolFieldsOf(earlier),
  };
}
