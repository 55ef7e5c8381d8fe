// Reads the body of a generation request. What a real engine would refuse is thrown as a `Refusal`.
import { isObject, messageOf } from "@llmkit/core";
import { MAX_TOKEN_ID, tokenize } from "../model/tokenizer.js";
import type { SimulatorSettings } from "../settings.js";
import { describeValue } from "./describe-value.js";
import { jsonAnswer } from "./json-answer.js";
import { Refusal, RefusalInStream } from "./respond.js";

export type Api = "completions" | "chat" | "generate";
export type Body = Record<string, unknown>;

export interface GenerationRequest {
  api: Api;
  model: string;
  prompt: number[];
  maxTokens: number;
  stream: boolean;
  includeUsage: boolean;
  continuousUsage: boolean;
  /** The tokens to give in place of made-up words. */
  answer?: string[];
}

/** The output length of a request that names none: OpenAI's default for completions, and SGLang's elsewhere. */
const DEFAULT_OUTPUT_TOKENS: Record<Api, number> = { completions: 16, chat: 128, generate: 128 };

function badField(name: string, expected: string, value: unknown): Refusal {
  return new Refusal(400, `${name} must be ${expected}, got ${describeValue(value)}`, name);
}

export function parseBody(bytes: Buffer): Body {
  let body: unknown;
  try {
    body = JSON.parse(bytes.toString());
  } catch (error) {
    throw new Refusal(400, `the body is not JSON: ${messageOf(error)}`);
  }
  if (isObject(body)) return body;
  throw new Refusal(400, `the body must be a JSON object, got ${describeValue(body)}`);
}

export function idsOf(name: string, value: unknown): number[] {
  const expected = `a list of token ids from 0 to ${MAX_TOKEN_ID}`;
  if (!Array.isArray(value)) throw badField(name, expected, value);
  for (const id of value) {
    if (!Number.isInteger(id) || id < 0 || id > MAX_TOKEN_ID) throw badField(name, expected, id);
  }
  return value;
}

function withDrift(ids: number[], driftTokens: number): number[] {
  for (let added = 0; added < driftTokens && ids.length > 0; added++) ids.push(0);
  return ids;
}

export function textIds(name: string, value: unknown, driftTokens: number): number[] {
  if (typeof value !== "string") throw badField(name, "a string", value);
  return withDrift(tokenize(value), driftTokens);
}

function contentOf(content: unknown): string {
  if (typeof content === "string") return content;
  const parts = content ?? [];
  if (Array.isArray(parts) && parts.every((part) => typeof part?.text === "string")) {
    return parts.map((part) => part.text).join(" ");
  }
  throw badField("content", "a string or a list of text parts", content);
}

/** The chat template: two tokens around each message, and one that opens the answer. */
export function chatIds(messages: unknown, driftTokens: number): number[] {
  if (!Array.isArray(messages) || messages.length === 0) {
    throw badField("messages", "a list that is not empty", messages);
  }
  const ids: number[] = [];
  for (const message of messages) {
    const role: unknown = message?.role;
    if (typeof role !== "string" || !/^\w+$/.test(role)) throw badField("role", "one word", role);
    tokenize(`<|${role}|>`, ids);
    tokenize(contentOf(message.content), ids);
    tokenize("<|end|>", ids);
  }
  return withDrift(tokenize("<|assistant|>", ids), driftTokens);
}

function promptOf(api: Api, body: Body, driftTokens: number): number[] {
  if (api === "chat") return chatIds(body.messages, driftTokens);
  if (api === "generate") {
    if (body.input_ids == null) return textIds("text", body.text, driftTokens);
    return idsOf("input_ids", body.input_ids);
  }
  // Some clients send their one prompt as a batch.
  const sent = body.prompt;
  const isBatchOfOne = Array.isArray(sent) && sent.length === 1 && typeof sent[0] !== "number";
  const prompt = isBatchOfOne ? sent[0] : sent;
  return Array.isArray(prompt) ? idsOf("prompt", prompt) : textIds("prompt", prompt, driftTokens);
}

function objectField(body: Body, name: string): Body {
  const value = body[name] ?? {};
  if (isObject(value)) return value;
  throw badField(name, "an object", value);
}

function booleanField(body: Body, name: string): boolean {
  const value = body[name] ?? false;
  if (typeof value === "boolean") return value;
  throw badField(name, "true or false", value);
}

function outputLength(api: Api, sampling: Body, promptTokens: number, settings: SimulatorSettings): number {
  const { contextLength, kvTokens, timing } = settings;
  const poolIsSmaller = timing === "batching" && kvTokens < contextLength;
  const limit = poolIsSmaller ? kvTokens : contextLength;
  const openAiName = sampling.max_completion_tokens == null ? "max_tokens" : "max_completion_tokens";
  const name = api === "generate" ? "max_new_tokens" : openAiName;
  const defaultLength = Math.max(1, Math.min(DEFAULT_OUTPUT_TOKENS[api], limit - promptTokens));
  const wanted = sampling[name] ?? defaultLength;
  if (typeof wanted !== "number" || !Number.isInteger(wanted) || wanted < 1) {
    throw badField(name, "a whole number of at least 1", wanted);
  }
  if (promptTokens + wanted <= limit) return wanted;
  const what = poolIsSmaller ? "the KV pool" : "the model's maximum context length";
  throw new Refusal(
    400,
    `Requested token count exceeds ${what} of ${limit} tokens: ${promptTokens} in the prompt and ${wanted} for the completion.`,
  );
}

export function parseGeneration(
  api: Api,
  body: Body,
  settings: SimulatorSettings,
  driftTokens: number,
): GenerationRequest {
  const model = body.model ?? settings.model;
  // SGLang's own clients send "default".
  if (model !== settings.model && model !== "default") {
    throw new Refusal(
      404,
      `The model ${describeValue(model)} does not exist; this server has ${describeValue(settings.model)}.`,
      "model",
    );
  }
  const sampling = api === "generate" ? objectField(body, "sampling_params") : body;
  if ((sampling.n ?? 1) !== 1) throw badField("n", "1", sampling.n);
  const prompt = promptOf(api, body, driftTokens);
  if (prompt.length === 0) throw new Refusal(400, "the prompt is empty");
  if (api === "generate" && body.stream === true && prompt.length >= settings.contextLength) {
    const message = `The prompt's ${prompt.length} tokens fill the model's maximum context length of ${settings.contextLength}.`;
    throw new RefusalInStream(400, message);
  }
  const streamOptions = objectField(body, "stream_options");
  return {
    api,
    model: model as string,
    prompt,
    maxTokens: outputLength(api, sampling, prompt.length, settings),
    stream: booleanField(body, "stream"),
    includeUsage: booleanField(streamOptions, "include_usage"),
    continuousUsage: booleanField(streamOptions, "continuous_usage_stats"),
    answer: jsonAnswer(body.response_format),
  };
}
