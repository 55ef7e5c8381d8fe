// Runs sizeKvCache on a made-up trace and model.
import { join } from "node:path";
import { GIB, MIB } from "@llmkit/core";
import { buildCase, createResult, formatResult, typicalMetric } from "@llmkit/results";
import { scratchFolder } from "../../../test/scratch.js";
import { sizeKvCache } from "../src/index.js";
import { qwen32b } from "./models.js";
import { type TraceRow, traceText } from "./plain-lru.js";

/** Of Qwen3-32B in bf16. */
export const TOKEN_BYTES = 262_144;

export function sizeRows(rows: TraceRow[], { config = qwen32b, storage = undefined, ...options } = {}) {
  const files = { "config.json": JSON.stringify(config), "trace.jsonl": traceText(rows) };
  const folder = scratchFolder(storage ? { ...files, "disk.json": storage } : files);
  const storageResult = storage && join(folder, "disk.json");
  return sizeKvCache({ model: folder, trace: join(folder, "trace.jsonl"), storageResult, ...options });
}

/** `documents` prompts of `blocks` blocks of 512 tokens are each sent `rounds` times, in turn, one a second. */
export function cyclicRows({ documents = 100, blocks = 16, rounds = 4 } = {}): TraceRow[] {
  return Array.from({ length: documents * rounds }, (_, index) => ({
    timestamp: 1000 * index,
    input_length: 512 * blocks,
    output_length: 1,
    hash_ids: Array.from({ length: blocks }, (_, block) => (index % documents) * blocks + block),
  }));
}

/** The text of a bench-storage result with these cases. */
export async function storageResult(...cases): Promise<string> {
  const built = cases.map(({ read = 8, write = 4, latencyMs = 5, params, settings, name = "disk" }) => {
    const values = { read_gib_per_s: read, write_gib_per_s: write, read_latency_p50_ms: latencyMs };
    return buildCase({
      name,
      source: "measured",
      params: { workload: "sustained", pageBytes: 16 * MIB, ...params },
      settings: { direct: true, pageCacheBypassed: true, sizeBytes: GIB, ...settings },
      metrics: Object.fromEntries(Object.keys(values).map((metric) => [metric, typicalMetric("")])),
      measurements: [{ startedAt: new Date(), durationS: 1, complete: true, values }],
    }).case;
  });
  return formatResult({ ...(await createResult({ tool: "bench-storage" })), cases: built });
}

export function valuesOf({ cases }, name: string): Record<string, number> {
  const { metrics } = cases.find((each) => each.name === name);
  return Object.fromEntries(Object.entries(metrics).map(([metric, { value }]) => [metric, value]));
}

export function codesOf({ warnings }): string[] {
  return warnings.map(({ code }) => code);
}
