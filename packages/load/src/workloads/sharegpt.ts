import { basename } from "node:path";
import { type LeftOutRows, type RowPlace, streamKey } from "@llmkit/core";
import { indexAt, Stream } from "./draws.js";
import { exchangesOf } from "./files/exchanges.js";
import { Fields } from "./files/fields.js";
import { messagesOf } from "./files/messages.js";
import { badFile, type Row } from "./files/row.js";
import { readRows } from "./files/rows.js";
import { NONCE_TOKENS, withNonce } from "./nonce.js";
import { DEFAULT_COUNT, type FileSettings, paramsOf } from "./options.js";
import { encode, requireTokenizer } from "./prompts.js";
import type { Job, Turn, Workload, WorkloadContext } from "./types.js";

/** The shuffle's window, which is read before the first request leaves. */
const WINDOW_ROWS = 1024;
const WINDOW_CHARS = 16 * 2 ** 20;

/** Gives up here rather than tokenising a whole file to find nothing. */
const MAX_SKIPPED = 5000;

/** SGLang leaves out shorter prompts and replies. */
const MIN_TOKENS = 2;

interface Conversation {
  place: RowPlace;
  /** None if the conversation is left out. */
  exchanges: { prompt: string; reply: string }[];
}

/** Recorded conversations, shuffled, with outputs as long as the recorded replies. */
export async function openSharegpt(settings: FileSettings, context: WorkloadContext): Promise<Workload> {
  const { datasetPath, sharegptOutputLen, sharegptContextLen, numTurns } = settings;
  const { tokenizer, signal, leftOut } = context;
  const sendIdsOf = settings.tokenizePrompt ? requireTokenizer(context) : undefined;
  const count = async (text: string): Promise<number> =>
    tokenizer ? (await encode(tokenizer, text, signal)).length : estimateTokens(text);

  /** The turns up to the first that is too short or no longer fits. It tokenises only what decides that. */
  async function turnsOf({ place, exchanges }: Conversation, nonce: string, cycle: number): Promise<Turn[]> {
    const turns: Turn[] = [];
    let used = 0;
    const endBecause = (reason: string): Turn[] => {
      if (turns.length === 0) leftOut?.add(place, reason);
      return turns;
    };
    for (const exchange of exchanges) {
      const maxTokens = sharegptOutputLen ?? (await count(exchange.reply));
      if (sharegptOutputLen === undefined && maxTokens < MIN_TOKENS) {
        return endBecause(`its reply is under ${MIN_TOKENS} tokens`);
      }
      let prompt = withNonce({ text: exchange.prompt }, turns.length === 0 ? nonce : "", cycle);
      if (sharegptContextLen !== undefined) {
        // The nonce's words are allowed for, not counted, so that every nonce gets the same conversations.
        used += (await count(exchange.prompt)) + context.overheadTokens + maxTokens;
        if (used + NONCE_TOKENS > sharegptContextLen) {
          return endBecause(`it does not fit the context of ${sharegptContextLen} tokens`);
        }
      }
      if (sendIdsOf && "text" in prompt) prompt = { ids: await encode(sendIdsOf, prompt.text, signal) };
      turns.push({ prompt, maxTokens });
    }
    return turns;
  }

  const countsTokens = sharegptOutputLen === undefined || sharegptContextLen !== undefined;
  return {
    params: {
      ...paramsOf(settings, "sharegptOutputLen", "sharegptContextLen"),
      datasetFile: basename(datasetPath),
      ...(countsTokens && { lengths: tokenizer ? "tokenized" : "estimated" }),
    },
    defaultCount: DEFAULT_COUNT,
    timed: false,
    sharesPrefixes: numTurns > 1,
    async *jobs(nonce: string): AsyncGenerator<Job> {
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
          } else if (++skipped === MAX_SKIPPED && sent === 0) break;
        }
        if (sent > 0) continue;
        const fits = sharegptContextLen === undefined ? "" : ` that fit ${sharegptContextLen} tokens`;
        throw badFile(datasetPath, `none of ${skipped} conversations has a prompt and a reply${fits}`);
      }
    },
  };
}

/** A conversation's first exchanges. One that has none to send goes to `leftOut`, as many in the real file do. */
export function readSharegptRow(row: Row, numTurns: number, leftOut?: LeftOutRows): Conversation {
  const fields = new Fields(row);
  const messages = messagesOf(fields);
  if (!messages) throw fields.missing("messages", "conversations");
  const place = { line: row.line, item: row.item };
  const exchanges: Conversation["exchanges"] = [];
  let reason = "it has no user's message with a reply";
  for (const { prompt, reply } of exchangesOf(messages, numTurns)) {
    if (prompt === undefined || estimateTokens(prompt) < MIN_TOKENS) {
      reason =
        prompt === undefined ? "its prompt is not plain text" : `its prompt is under ${MIN_TOKENS} tokens`;
      break;
    }
    exchanges.push({ prompt, reply });
  }
  if (exchanges.length === 0) leftOut?.add(place, reason);
  return { place, exchanges };
}

/** Four bytes a token is near for English and code, and within a factor of two for Chinese. */
function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text.trim()) / 4);
}

/** Each conversation once, drawn from a window that slides over the file. */
async function* shuffled(
  rows: AsyncIterable<Row>,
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
    // Not the row's own size, which depends on how the file was saved.
    const size = conversation.exchanges.reduce(
      (sum, { prompt, reply }) => sum + prompt.length + reply.length,
      0,
    );
    window.push({ conversation, chars: size });
    chars += size;
    while (window.length >= WINDOW_ROWS || chars > WINDOW_CHARS) yield draw();
  }
  while (window.length > 0) yield draw();
}
