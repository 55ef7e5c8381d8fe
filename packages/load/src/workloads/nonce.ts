// A nonce makes a run's prompts unlike any other run's, so that no run measures a cache that an earlier one filled.
import { streamKey } from "@llmkit/core";
import { indexAt, Stream, textKey } from "./draws.js";
import type { Message, Prompt } from "./types.js";
import { WORDS } from "./words.js";

const PROBE_WORDS = 16;
const NONCE_WORDS = 4;
/** There may be no tokenizer to ask for ids, and every vocabulary has those from 128 to 255. */
const FIRST_NONCE_ID = 128;
const NONCE_ID_COUNT = 128;

/** What a nonce adds to a prompt in common tokenizers: its words and a line break. */
export const NONCE_TOKENS = NONCE_WORDS + 1;

/** A short prompt of one-token words. It starts with a capital, as no synthetic prompt and no nonce does. */
export function probeText(nonce: string): { text: string; words: number } {
  const rest = wordsAt(textKey(Stream.probeWords, nonce), PROBE_WORDS - 1);
  return { text: `Now ${rest}`, words: PROBE_WORDS };
}

/**
 * Puts a few words before a user's prompt. They are the same throughout one cycle through a file, so its
 * prompts share with each other what they did before, and nothing with another cycle or nonce.
 */
export function withNonce(prompt: Prompt, nonce: string, cycle: number): Prompt {
  if (nonce === "") return prompt;
  const key = streamKey(textKey(Stream.nonceWords, nonce), cycle);
  if ("ids" in prompt) {
    const ids = Array.from(
      { length: NONCE_WORDS },
      (_, i) => FIRST_NONCE_ID + indexAt(key, i, NONCE_ID_COUNT),
    );
    return { ids: ids.concat(prompt.ids) };
  }
  const text = `${wordsAt(key, NONCE_WORDS)}\n`;
  if ("text" in prompt) return { text: text + prompt.text };
  const [first, ...rest] = prompt.messages;
  return { ...prompt, messages: [{ ...first, content: prepend(text, first) }, ...rest] };
}

function prepend(text: string, { content }: Message): unknown {
  return Array.isArray(content) ? [{ type: "text", text }, ...content] : text + (content ?? "");
}

function wordsAt(key: number, count: number): string {
  return Array.from({ length: count }, (_, i) => WORDS[indexAt(key, i, WORDS.length)]).join(" ");
}
