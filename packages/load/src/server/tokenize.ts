import { anyEngineTokenizeFields } from "@llmkit/engines";
import { LoadError } from "../error.js";
import type { Tokenizer } from "../workloads/types.js";
import { control, controlProblem, isSuccess, OPTIONAL_ROUTE_TIMEOUT_MS } from "./control.js";
import type { ServerTarget } from "./target.js";

const TOKENIZE_TIMEOUT_MS = 60_000;

/** The server's own tokenizer, if it has a /tokenize route. */
export async function serverTokenizer(
  target: ServerTarget,
  model?: string,
  signal?: AbortSignal,
): Promise<Tokenizer | undefined> {
  async function tokenize(text: string, timeoutMs: number): Promise<number[]> {
    const body = { model, ...anyEngineTokenizeFields(text) };
    const reply = await control(target, "/tokenize", { body, signal, timeoutMs });
    signal?.throwIfAborted();
    if (isSuccess(reply) && Array.isArray(reply.json?.tokens)) return reply.json.tokens;
    const message = `the server's /tokenize failed: ${controlProblem(target, reply)}`;
    throw new LoadError("tokenizer-unavailable", message, { option: "tokenizer" });
  }

  const sample = await tokenize("the first word", OPTIONAL_ROUTE_TIMEOUT_MS).catch(() => []);
  if (sample.length === 0) return undefined;
  return { encode: (text) => tokenize(text, TOKENIZE_TIMEOUT_MS) };
}
