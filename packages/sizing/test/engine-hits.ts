// Replays a small trace on a real server, and sets the hits that it reports beside those of size-kv-cache.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { tinyFolder } from "../../../test/peers.js";
import { uniformAt } from "../../core/dist/index.js";
import { runServingBenchmark } from "../../load/dist/index.js";
import { sizeKvCache } from "../dist/index.js";
import { type TraceRow, traceText } from "./plain-lru.js";

const BLOCK_TOKENS = 16;
const SYSTEM_PROMPTS = 3;
const MAX_BLOCKS = 14;
const STREAMS = { conversation: 1, growth: 2, lastBlock: 3, reply: 4 };

export interface HitRates {
  reported: number;
  predicted: number;
  ceiling: number;
}

/** Conversations that share a few system prompts, grow with each turn, and start again when they are long. */
function conversationRows(requests: number, conversationCount: number): TraceRow[] {
  const draw = (stream: number, index: number, count: number) => Math.floor(count * uniformAt(stream, index));
  const conversations = new Map<number, number[]>();
  let nextHash = SYSTEM_PROMPTS;
  return Array.from({ length: requests }, (_, index) => {
    // Squaring makes some conversations much busier than others.
    const id = Math.floor(conversationCount * uniformAt(STREAMS.conversation, index) ** 2);
    const earlier = conversations.get(id);
    const history =
      earlier && earlier.length < MAX_BLOCKS ? earlier : [id % SYSTEM_PROMPTS, id % SYSTEM_PROMPTS];
    const added = Array.from({ length: 1 + draw(STREAMS.growth, index, 3) }, () => nextHash++);
    const wholeBlocks = [...history, ...added];
    conversations.set(id, wholeBlocks);
    return {
      timestamp: index,
      input_length: wholeBlocks.length * BLOCK_TOKENS + 1 + draw(STREAMS.lastBlock, index, BLOCK_TOKENS),
      output_length: 1 + draw(STREAMS.reply, index, 6),
      hash_ids: [...wholeBlocks, nextHash++],
    };
  });
}

/** The server has the tiny model, and a KV pool of `poolTokens`. The requests go one at a time. */
export async function compareHits(
  baseUrl: string,
  {
    folder,
    poolTokens,
    requests,
    conversations,
  }: { folder: string; poolTokens: number; requests: number; conversations: number },
): Promise<HitRates> {
  const trace = join(folder, "trace.jsonl");
  writeFileSync(trace, traceText(conversationRows(requests, conversations)));
  const served = await runServingBenchmark({
    baseUrl,
    datasetPath: trace,
    traceBlockSize: BLOCK_TOKENS,
    traceTimeUnit: "ms",
    maxConcurrency: 1,
  });
  const { completed, server_cached_share } = served.cases[0].metrics;
  if (completed.value !== requests)
    throw new Error(`only ${completed.value} of ${requests} requests were answered`);

  const question = { trace, model: tinyFolder, traceBlockSize: BLOCK_TOKENS, traceTimeUnit: "ms" as const };
  const { bytesPerToken, ceiling } = (await sizeKvCache(question)).kvCache;
  const { cases } = await sizeKvCache({ ...question, capacityBytes: poolTokens * bytesPerToken });
  return {
    reported: server_cached_share.value,
    predicted: cases[0].metrics.hit_rate.value,
    ceiling: Number(ceiling?.hitRate),
  };
}
