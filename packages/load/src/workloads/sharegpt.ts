import { basename } from "node:path";
import { streamKey } from "@llmkit/system";
import { indexAt, Stream } from "./draws.js";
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

interface Exchange {
  prompt: string;
  reply: string;
}

/** Recorded conversations, shuffled, with outputs as long as the recorded replies. */
export async function openSharegpt(settings: FileSettings, context: WorkloadContext): Promise<Workload> {
  const { datasetPath, sharegptOutputLen, sharegptContextLen, numTurns } = settings;
  const { tokenizer, signal } = context;
  const sendIdsOf = settings.tokenizePrompt ? requireTokenizer(context) : undefined;
  const count = async (text: string): Promise<number> =>
    tokenizer ? (await encode(tokenizer, text, signal)).length : estimateTokens(text);

  /** The turns up to the first that is too short or no longer fits. It tokenises only what decides that. */
  async function turnsOf(exchanges: Exchange[], nonce: string, cycle: number): Promise<Turn[]> {
    const turns: Turn[] = [];
    let used = 0;
    for (const exchange of exchanges) {
      if (estimateTokens(exchange.prompt) < MIN_TOKENS) break;
      const maxTokens = sharegptOutputLen ?? (await count(exchange.reply));
      if (sharegptOutputLen === undefined && maxTokens < MIN_TOKENS) break;
      let prompt = withNonce({ text: exchange.prompt }, turns.length === 0 ? nonce : "", cycle);
      if (sharegptContextLen !== undefined) {
        // The nonce's words are allowed for, not counted, so that every nonce gets the same conversations.
        used += (await count(exchange.prompt)) + context.overheadTokens + maxTokens;
        if (used + NONCE_TOKENS > sharegptContextLen) break;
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
        for await (const exchanges of shuffled(readRows(datasetPath, signal), key, numTurns)) {
          const turns = await turnsOf(exchanges, nonce, cycle);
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

/** A conversation's first user messages that were answered. The real file has many with none. */
export function readSharegptRow(row: Row, numTurns: number): Exchange[] {
  const fields = new Fields(row);
  const messages = messagesOf(fields);
  if (!messages) throw fields.missing("messages", "conversations");
  const exchanges: Exchange[] = [];
  for (let i = 1; i < messages.length && exchanges.length < numTurns; i++) {
    const [{ role: asker, content: prompt }, { role: replier, content: reply }] = [
      messages[i - 1],
      messages[i],
    ];
    if (
      asker === "user" &&
      replier === "assistant" &&
      typeof prompt === "string" &&
      typeof reply === "string"
    ) {
      exchanges.push({ prompt, reply });
    }
  }
  return exchanges;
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
): AsyncGenerator<Exchange[]> {
  const window: { exchanges: Exchange[]; chars: number }[] = [];
  let chars = 0;
  let draws = 0;
  const draw = (): Exchange[] => {
    const [drawn] = window.splice(indexAt(key, draws++, window.length), 1);
    chars -= drawn.chars;
    return drawn.exchanges;
  };
  for await (const row of rows) {
    const exchanges = readSharegptRow(row, numTurns);
    // Not the row's own size, which depends on how the file was saved.
    const size = exchanges.reduce((sum, { prompt, reply }) => sum + prompt.length + reply.length, 0);
    window.push({ exchanges, chars: size });
    chars += size;
    while (window.length >= WINDOW_ROWS || chars > WINDOW_CHARS) yield draw();
  }
  while (window.length > 0) yield draw();
}
