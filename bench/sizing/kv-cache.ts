// `llmkit size-kv-cache`: its time and memory on ten million block references, and its hits beside a real engine's.
import { createWriteStream, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { formatBytes, GIB, maxOf, uniformAt } from "@llmkit/core";
import { compareHits } from "../../packages/sizing/test/engine-hits.js";
import { qwen32b } from "../../packages/sizing/test/models.js";
import { startSglang } from "../../test/engines.js";
import { inTempFolder } from "../files.js";
import { type Comparison, interleave, median } from "../interleave.js";
import { watchMemory } from "../resident.js";

const bin = fileURLToPath(new URL("../../apps/llmkit/dist/bin.js", import.meta.url));
const REFERENCES = 10_000_000;
const ALLOWED_MS = 30_000;
const ALLOWED_BYTES = GIB;
const ROUNDS = 3;
const BLOCK_TOKENS = 512;
const OPEN_CONVERSATIONS = 20_000;
const ALLOWED_POINTS = 3;
const POOLS = [
  { poolTokens: 2048, conversations: 60 },
  { poolTokens: 8192, conversations: 200 },
];
const REPLAYED_REQUESTS = 600;

interface TraceShape {
  /** A conversation grows by this many blocks a turn, until it has had its turns. */
  blocksPerTurn: number;
  turns: number;
}

const TRACES: Record<string, TraceShape> = {
  "conversations of 8 turns": { blocksPerTurn: 6, turns: 8 },
  "no block comes twice": { blocksPerTurn: 50, turns: 1 },
  "2 million short prompts": { blocksPerTurn: 2, turns: 4 },
};

function* traceLines({ blocksPerTurn, turns }: TraceShape): Generator<string> {
  const open = new Map<number, number[]>();
  let nextHash = 0;
  for (let index = 0, references = 0; references < REFERENCES; index++) {
    const id = Math.floor(OPEN_CONVERSATIONS * uniformAt(1, index));
    const added = Array.from({ length: blocksPerTurn }, () => nextHash++);
    const hashes = [...(open.get(id) ?? []), ...added];
    if (hashes.length < turns * blocksPerTurn) open.set(id, hashes);
    else open.delete(id);
    references += hashes.length;
    const row = { timestamp: 10 * index, input_length: hashes.length * BLOCK_TOKENS, output_length: 200 };
    yield `${JSON.stringify({ ...row, hash_ids: hashes })}\n`;
  }
}

/** From the command's start to its exit, with the whole curve and a verdict on host memory. */
export function checkKvCacheSpeed(): Promise<Comparison[]> {
  return inTempFolder(async (folder) => {
    const model = join(folder, "config.json");
    writeFileSync(model, JSON.stringify(qwen32b));
    const contenders: Record<string, () => Promise<{ ms: number; peak: number }>> = {};
    for (const [name, shape] of Object.entries(TRACES)) {
      const trace = join(folder, `${shape.turns}.jsonl`);
      await pipeline(traceLines(shape), createWriteStream(trace));
      const flags = ["--trace", trace, "--model", model, "--gpu", "h200", "--host-memory", "64T"];
      contenders[name] = async () => {
        const began = performance.now();
        const { peak } = await watchMemory([bin, "size-kv-cache", ...flags]);
        return { ms: performance.now() - began, peak };
      };
    }
    const samples = await interleave(ROUNDS, contenders);
    return Object.entries(samples).map(([name, rounds]) => ({
      name,
      figures: `${(median(rounds.map(({ ms }) => ms)) / 1000).toFixed(1)} s, ${formatBytes(maxOf(rounds.map(({ peak }) => peak)))}`,
      ratios: rounds.map(({ ms, peak }) => Math.min(ALLOWED_MS / ms, ALLOWED_BYTES / peak)),
      target: 1,
    }));
  });
}

export function checkKvCacheHits(): Promise<Comparison[]> {
  return inTempFolder(async (folder) => {
    const comparisons: Comparison[] = [];
    for (const pool of POOLS) {
      const server = await startSglang(["--max-total-tokens", String(pool.poolTokens)]);
      const replay = { ...pool, folder, requests: REPLAYED_REQUESTS };
      const { reported, predicted, ceiling } = await compareHits(server.baseUrl, replay).finally(() =>
        server.stop(),
      );
      const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
      comparisons.push({
        name: `a pool of ${pool.poolTokens} tokens`,
        figures: `${percent(predicted)} against SGLang's ${percent(reported)}; the ceiling is ${percent(ceiling)}`,
        ratios: [ALLOWED_POINTS / (100 * Math.abs(predicted - reported))],
        target: 1,
      });
    }
    return comparisons;
  });
}
