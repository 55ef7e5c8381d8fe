import { messageOf } from "@llmkit/core";
import { LoadError } from "../error.js";
import { indexAt } from "./draws.js";
import { invalidOption, type Settings } from "./options.js";
import type { Prompt, Tokenizer, WorkloadContext } from "./types.js";
import { assumedVocabulary, calibrate, type Vocabulary } from "./vocabulary.js";
import { WORDS } from "./words.js";

/** A stretch of a prompt. Equal keys give equal tokens, so a shorter stretch is the start of a longer one. */
export interface Segment {
  key: number;
  tokens: number;
}

export interface PromptMaker {
  /** The tokens that the server adds to these prompts. Callers leave room for them. */
  overhead: number;
  /** `inputTokens` is what the server should count: the segments, or one word if that is more, and `overhead`. */
  make(segments: Segment[]): { prompt: Prompt; inputTokens: number };
}

/** A sweep opens a workload for each case. */
const calibrated = new WeakMap<Tokenizer, Vocabulary>();

export async function openPromptMaker(settings: Settings, context: WorkloadContext): Promise<PromptMaker> {
  if (settings.tokenizePrompt) {
    const ids = await encode(requireTokenizer(context), WORDS.join(" "), context.signal);
    return idMaker([...new Set(ids)]);
  }
  const { tokenizer, signal } = context;
  if (!tokenizer) return textMaker(assumedVocabulary, context.overheadTokens);
  const vocabulary =
    calibrated.get(tokenizer) ?? (await calibrate((text) => encode(tokenizer, text, signal)));
  calibrated.set(tokenizer, vocabulary);
  return textMaker(vocabulary, context.overheadTokens);
}

export function requireTokenizer({ tokenizer }: WorkloadContext): Tokenizer {
  if (tokenizer) return tokenizer;
  throw invalidOption("tokenizePrompt", "needs a tokenizer: name one, or use a server that has /tokenize");
}

export async function encode(tokenizer: Tokenizer, text: string, signal?: AbortSignal): Promise<number[]> {
  signal?.throwIfAborted();
  try {
    const ids = await tokenizer.encode(text);
    if (ids.length === 0 && /[a-z]/.test(text)) throw new Error("it gave no tokens for a text");
    return ids;
  } catch (cause) {
    signal?.throwIfAborted();
    if (cause instanceof LoadError) throw cause;
    throw new LoadError("tokenizer-unavailable", `the tokenizer failed: ${messageOf(cause)}`, { cause });
  }
}

/** Ids of ordinary words are never special tokens, and servers add nothing to a list of ids. */
function idMaker(pool: number[]): PromptMaker {
  return {
    overhead: 0,
    make(segments) {
      const ids: number[] = [];
      for (const { key, tokens } of segments) {
        for (let i = 0; i < tokens; i++) ids.push(pool[indexAt(key, i, pool.length)]);
      }
      return { prompt: { ids }, inputTokens: ids.length };
    },
  };
}

const SLOT_BYTES = 8;

/** Copies words as fixed-size slots into one buffer, which is several times faster than joining strings. */
function textMaker(vocabulary: Vocabulary, overhead: number): PromptMaker {
  const { words, wordCost, openers, openerCost, padding } = vocabulary;
  const slots = viewOf(Buffer.from(words.map((word) => ` ${word}`.padEnd(SLOT_BYTES)).join(""), "latin1"));
  const sizes = Uint8Array.from(words, (word) => word.length + 1);
  let buffer = Buffer.alloc(0);
  let view = viewOf(buffer);

  function writeWords(key: number, count: number, start: number): number {
    const target = view;
    let end = start;
    for (let i = 1; i <= count; i++) {
      const word = indexAt(key, i, sizes.length);
      target.setInt32(end, slots.getInt32(word * SLOT_BYTES, true), true);
      target.setInt32(end + 4, slots.getInt32(word * SLOT_BYTES + 4, true), true);
      end += sizes[word];
    }
    return end;
  }

  return {
    overhead,
    make(segments) {
      const room = segments.reduce((sum, { tokens }) => sum + Math.max(0, tokens), 2) * SLOT_BYTES;
      if (buffer.length < room) {
        buffer = Buffer.allocUnsafeSlow(2 * room);
        view = viewOf(buffer);
      }
      const first = segments.find(({ tokens }) => tokens > 0) ?? segments[segments.length - 1];
      let end = buffer.write(openers[indexAt(first.key, 0, openers.length)], "latin1");
      let written = openerCost;
      let wanted = 0;
      for (const { key, tokens } of segments) {
        wanted += Math.max(0, tokens);
        const count = Math.max(0, Math.floor((wanted - written) / wordCost));
        end = writeWords(key, count, end);
        written += count * wordCost;
        if (written >= wanted) continue;
        const padded = buffer.write(padding.slice(0, wanted - written), end, "latin1");
        end += padded;
        written += padded;
      }
      return { prompt: { text: buffer.toString("latin1", 0, end) }, inputTokens: written + overhead };
    },
  };
}

function viewOf(buffer: Buffer): DataView {
  return new DataView(buffer.buffer, buffer.byteOffset, buffer.length);
}
