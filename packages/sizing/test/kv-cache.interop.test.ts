// size-kv-cache on public traces, and on a real disk. apps/llmkit/test/sglang.interop.test.ts sets it beside an engine.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { GIB, MIB, sum, TIB } from "@llmkit/core";
import { formatResult } from "@llmkit/results";
import { runStorageBenchmark } from "@llmkit/storage";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { sizeKvCache } from "../src/index.js";
import { cyclicRows, sizeRows, TOKEN_BYTES } from "./kv-cache.js";
import { qwen32b } from "./models.js";
import { plainLruHits } from "./plain-lru.js";

const traces = fileURLToPath(new URL("../../../../shared/data/traces/", import.meta.url));

function sizeTrace(name: string, options = {}) {
  const model = scratchFolder({ "config.json": JSON.stringify(qwen32b) });
  return sizeKvCache({ model, trace: traces + name, ...options });
}

function rowsOf(name: string) {
  const lines = readFileSync(traces + name, "utf8")
    .trim()
    .split("\n");
  return lines.map((line) => JSON.parse(line));
}

describe.skipIf(!existsSync(traces))("on public traces", () => {
  test("Mooncake's conversations give exactly the hits of a plain LRU simulation", async () => {
    const rows = rowsOf("mooncake_conversation.jsonl");
    const promptTokens = sum(rows.map((row) => row.input_length));
    const capacityBytes = [10 * GIB, 300 * GIB, 2 * TIB, 7 * TIB, 100 * TIB];
    const { cases } = await sizeTrace("mooncake_conversation.jsonl", { capacityBytes });
    expect(cases.map(({ metrics }) => metrics.hit_rate.value)).toEqual(
      capacityBytes.map((bytes) => sum(plainLruHits(rows, 512, bytes / TOKEN_BYTES)) / promptTokens),
    );
  });

  test("an agent's trace hits on nearly all its tokens", async () => {
    const { kvCache } = await sizeTrace("weka_agent_traces.jsonl");
    expect(kvCache.trace.blockTokens).toBe(64);
    expect(kvCache.ceiling.hitRate).toBeGreaterThan(0.8);
  });

  test("sessions that have no start times give a tier no rates, until a request rate is given", async () => {
    const tiers = { gpu: "h200", hostMemoryBytes: TIB };
    await expect(sizeTrace("weka_agent_traces.jsonl", tiers)).rejects.toMatchObject({
      option: "requestRate",
    });
    const { kvCache } = await sizeTrace("weka_agent_traces.jsonl", { ...tiers, requestRate: 2 });
    expect(kvCache.deployment.requestRate).toBeCloseTo(2);
  });

  test("Azure's trace is refused", async () => {
    await expect(sizeTrace("azure_2023_conv.csv")).rejects.toThrow(
      "does not say which prompts share a prefix",
    );
  });
});

test.skipIf(!existsSync("/dev/shm"))("a folder in memory is not taken for a disk", async () => {
  const path = mkdtempSync("/dev/shm/llmkit-test-");
  onTestFinished(() => rmSync(path, { recursive: true }));
  await expect(sizeRows(cyclicRows(), { gpu: "h200", path })).rejects.toThrow("keeps its files in memory");
});

test("a measurement of the disk that is stopped leaves no file behind", async () => {
  const path = scratchFolder();
  const stop = new AbortController();
  const onProgress = ({ step }) => step === "disk" && stop.abort();
  const sizing = sizeRows(cyclicRows(), { gpu: "h200", path, onProgress, signal: stop.signal });
  await expect(sizing).rejects.toMatchObject({ name: "AbortError" });
  expect(readdirSync(path)).toEqual([]);
});

test.each(["sglang-file", "vllm"])(
  "the disk's speed is read from a real run of the preset %s",
  async (preset) => {
    const path = scratchFolder();
    const measured = await runStorageBenchmark({
      path,
      preset,
      pageBytes: MIB,
      sizeBytes: 128 * MIB,
      durationMs: 300,
    });
    const [{ metrics, settings }] = measured.cases;
    const sizing = sizeRows(cyclicRows(), { gpu: "h200", storage: formatResult(measured) });
    // The temporary folder may be in memory, or on a file system that counts no reads.
    if (settings.pageCacheBypassed || (settings.direct && settings.pageCacheChecked === false)) {
      expect((await sizing).kvCache.deployment.disk.readBytesPerS).toBe(metrics.read_gib_per_s.value * GIB);
    } else {
      await expect(sizing).rejects.toThrow("may have come from memory");
    }
  },
);
