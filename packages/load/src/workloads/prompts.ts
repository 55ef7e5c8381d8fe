// Makes synthetic prompts of an exact length in tokens, without running a tokenizer on them.
// A prompt is a row of random words whose cost in tokens is known, from vocabulary.ts, or a list of token ids.
import { messageOf } from "@llmkit/core";
import { LoadError } from "../error.js";
import { indexAt } from "./draws.js";
import type { WorkloadSettings } from "./options.js";
import type { Prompt, Tokenizer, Turn, WorkloadContext } from "./types.js";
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

/** A sweep opens a workload for each case, and the tokenizer is calibrated only for the first. */
const calibrated = new WeakMap<Tokenizer, Vocabulary>();

export async function openPromptMaker(
  settings: WorkloadSettings,
  context: WorkloadContext,
): Promise<PromptMaker> {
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

/** A turn after the first. It has no `inputTokens`, because the server also counts the replies before it. */
export function laterTurn(maker: PromptMaker, segment: Segment, maxTokens: number): Turn {
  return { prompt: maker.make([segment]).prompt, maxTokens };
}

export function requireTokenizer({ tokenizer }: WorkloadContext): Tokenizer {
  if (tokenizer) return tokenizer;
  throw LoadError.invalidOption(
    "tokenizePrompt",
    "needs a tokenizer: name one, or use a server that has /tokenize",
  );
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

/** Each word fits in this many bytes with the space before it, so two 32-bit copies move it. */
const SLOT_BYTES = 8;
/** Room for the opening word, and for the last word's slot to reach past its end. */
const SPARE_SLOTS = 2;

/** Copies words as fixed-size slots into one buffer, which is several times faster than joining strings. */
function textMaker(vocabulary: Vocabulary, overhead: number): PromptMaker {
  const { words, wordCost, openers, openerCost, padding } = vocabulary;
  const slotText = words.map((word) => ` ${word}`.padEnd(SLOT_BYTES)).join("");
  const slots = viewOf(Buffer.from(slotText, "latin1"));
  const sizes = Uint8Array.from(words, (word) => word.length + 1);
  let buffer = Buffer.alloc(0);
  let view = viewOf(buffer);

  /** Returns the offset of the words' end. Draw 0 of a key is left for the opening word. */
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
      const maxWords = segments.reduce((sum, { tokens }) => sum + Math.max(0, tokens), 0);
      const neededBytes = (maxWords + SPARE_SLOTS) * SLOT_BYTES;
      if (buffer.length < neededBytes) {
        buffer = Buffer.allocUnsafeSlow(2 * neededBytes);
        view = viewOf(buffer);
      }
      const first = segments.find(({ tokens }) => tokens > 0) ?? segments[segments.length - 1];
      let end = buffer.write(openers[indexAt(first.key, 0, openers.length)], "latin1");
      let writtenTokens = openerCost;
      let wantedTokens = 0;
      for (const { key, tokens } of segments) {
        wantedTokens += Math.max(0, tokens);
        const wordCount = Math.max(0, Math.floor((wantedTokens - writtenTokens) / wordCost));
        end = writeWords(key, wordCount, end);
        writtenTokens += wordCount * wordCost;
        if (writtenTokens >= wantedTokens) continue;
        // Each character of the padding is one byte and one token.
        const padded = buffer.write(padding.slice(0, wantedTokens - writtenTokens), end, "latin1");
        end += padded;
        writtenTokens += padded;
      }
      return { prompt: { text: buffer.toString("latin1", 0, end) }, inputTokens: writtenTokens + overhead };
    },
  };
}

function viewOf(buffer: Buffer): DataView {
  return new DataView(buffer.buffer, buffer.byteOffset, buffer.length);
}
