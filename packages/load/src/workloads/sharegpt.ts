// The workload `sharegpt`: recorded conversations, shuffled, with outputs as long as the recorded replies.
// The file may be larger than memory, so each conversation is drawn from a window that slides over it.
import { basename } from "node:path";
import { type LeftOutRows, MIB, type RowPlace, streamKey, sum } from "@llmkit/core";
import { badFile, type DatasetRow, RowFields, readRows } from "@llmkit/traces/rows";
import { DEFAULT_NUM_PROMPTS, sharegptOptions } from "../option-table.js";
import { indexAt, Stream } from "./draws.js";
import { messagesOf } from "./files/messages.js";
import { pairsOf } from "./files/pairs.js";
import { NONCE_TOKENS, withNonce } from "./nonce.js";
import { type FileWorkloadSettings, workloadParams } from "./options.js";
import { encode, requireTokenizer } from "./prompts.js";
import type { LoadJob, Turn, Workload, WorkloadContext } from "./types.js";

/** The shuffle's window, which is read before the first request leaves. */
const WINDOW_ROWS = 1024;
const WINDOW_CHARS = 16 * MIB;

/** A file that opens with this many unusable conversations is refused, rather than tokenised to its end. */
const MAX_SKIPPED = 5000;

/** SGLang leaves out shorter prompts and replies. */
const MIN_TOKENS = 2;

/** This is near for English and code, and within a factor of two for Chinese. */
const BYTES_PER_TOKEN = 4;

interface Conversation {
  place: RowPlace;
  /** None if the conversation is left out. */
  pairs: { prompt: string; reply: string }[];
}

export async function openSharegpt(
  settings: FileWorkloadSettings,
  context: WorkloadContext,
): Promise<Workload> {
  const { datasetPath, sharegptOutputLen, sharegptContextLen, numTurns } = settings;
  const { tokenizer, signal, leftOut } = context;
  const idTokenizer = settings.tokenizePrompt ? requireTokenizer(context) : undefined;
  const countTokens = async (text: string): Promise<number> =>
    tokenizer ? (await encode(tokenizer, text, signal)).length : estimateTokens(text);

  /** The turns up to the first that is too short or no longer fits. It tokenises only what decides that. */
  async function turnsOf({ place, pairs }: Conversation, nonce: string, cycle: number): Promise<Turn[]> {
    const turns: Turn[] = [];
    let contextTokens = 0;
    const endBecause = (reason: string): Turn[] => {
      if (turns.length === 0) leftOut?.add(place, reason);
      return turns;
    };
    for (const pair of pairs) {
      const maxTokens = sharegptOutputLen ?? (await countTokens(pair.reply));
      if (sharegptOutputLen === undefined && maxTokens < MIN_TOKENS) {
        return endBecause(`its reply is under ${MIN_TOKENS} tokens`);
      }
      let prompt = withNonce({ text: pair.prompt }, turns.length === 0 ? nonce : "", cycle);
      if (sharegptContextLen !== undefined) {
        // The nonce's words are allowed for, not counted, so that every nonce gets the same conversations.
        contextTokens += (await countTokens(pair.prompt)) + context.overheadTokens + maxTokens;
        if (contextTokens + NONCE_TOKENS > sharegptContextLen) {
          return endBecause(`it does not fit the context of ${sharegptContextLen} tokens`);
        }
      }
      if (idTokenizer && "text" in prompt) prompt = { ids: await encode(idTokenizer, prompt.text, signal) };
      turns.push({ prompt, maxTokens });
    }
    return turns;
  }

  const countsTokens = sharegptOutputLen === undefined || sharegptContextLen !== undefined;
  return {
    params: {
      ...workloadParams(sharegptOptions, settings),
      datasetFile: basename(datasetPath),
      ...(countsTokens && { lengths: tokenizer ? "tokenized" : "estimated" }),
    },
    defaultCount: DEFAULT_NUM_PROMPTS,
    timed: false,
    sharesPrefixes: numTurns > 1,
    async *jobs(nonce: string): AsyncGenerator<LoadJob> {
      for (let cycle = 0; ; cycle++) {
        const key = streamKey(context.seed, Stream.order, cycle);
        let sent = 0;
        let skipped = 0;
        const rows = readRows(datasetPath, signal, leftOut);
        for await (const conversation of shuffled(rows, key, numTurns, leftOut)) {
          const turns = await turnsOf(conversation, nonce, cycle);
          if (turns.length > 0) {
            sent++;
            yield { turns };
          } else {
            skipped++;
            if (skipped === MAX_SKIPPED && sent === 0) break;
          }
        }
        if (sent > 0) continue;
        const fits = sharegptContextLen === undefined ? "" : ` that fit ${sharegptContextLen} tokens`;
        throw badFile(datasetPath, `none of ${skipped} conversations has a prompt and a reply${fits}`);
      }
    },
  };
}

/** Reads a row's first prompts and replies. A row with none to send goes to `leftOut`, as many in the real file do. */
export function readSharegptRow(row: DatasetRow, numTurns: number, leftOut?: LeftOutRows): Conversation {
  const fields = new RowFields(row);
  const messages = messagesOf(fields);
  if (!messages) throw fields.missing("messages", "conversations");
  const place = { line: row.line, item: row.item };
  const pairs: Conversation["pairs"] = [];
  let reason = "it has no user's message with a reply";
  for (const { prompt, reply } of pairsOf(messages, numTurns)) {
    if (prompt === undefined) {
      reason = "its prompt is not plain text";
      break;
    }
    if (estimateTokens(prompt) < MIN_TOKENS) {
      reason = `its prompt is under ${MIN_TOKENS} tokens`;
      break;
    }
    pairs.push({ prompt, reply });
  }
  if (pairs.length === 0) leftOut?.add(place, reason);
  return { place, pairs };
}

function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text.trim()) / BYTES_PER_TOKEN);
}

/** Gives each conversation once. */
async function* shuffled(
  rows: AsyncIterable<DatasetRow>,
  key: number,
  numTurns: number,
  leftOut?: LeftOutRows,
): AsyncGenerator<Conversation> {
  const window: { conversation: Conversation; chars: number }[] = [];
  let chars = 0;
  let draws = 0;
  const draw = (): Conversation => {
    const [drawn] = window.splice(indexAt(key, draws++, window.length), 1);
    chars -= drawn.chars;
    return drawn.conversation;
  };
  for await (const row of rows) {
    const conversation = readSharegptRow(row, numTurns, leftOut);
    // The row's own size depends on how the file was saved, and the order of the draws must not.
    const size = sum(conversation.pairs.map(({ prompt, reply }) => prompt.length + reply.length));
    window.push({ conversation, chars: size });
    chars += size;
    while (window.length >= WINDOW_ROWS || chars > WINDOW_CHARS) yield draw();
  }
  while (window.length > 0) yield draw();
}
