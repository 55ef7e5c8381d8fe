// Replays whole vLLM runs through the model of a scheduler. docs/benchmarks.md describes their files.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { maxOf, sum } from "@llmkit/core";
import { findGpuSheet, type GpuSheet, parseModelConfig, placeModel } from "@llmkit/model";
import { fittedConstants } from "../src/estimate/fitted.js";
import { type EngineReplica, replicaOf, schedulerModelOf } from "../src/replica.js";
import type { Outcome, Requests } from "../src/scheduler/model.js";
import { simulate } from "../src/scheduler/simulate.js";
import { llama8b, qwen30b, qwen32b } from "./models.js";

const CONFIGS: Record<string, object> = {
  "meta-llama/Llama-3.1-8B": llama8b,
  "Qwen/Qwen3-30B-A3B-Instruct-2507": qwen30b,
  "Qwen/Qwen3-32B": qwen32b,
};
const META_ENDING = "_meta.json";
/** The one calibration is a factor on every step. It makes the mean TPOT of this many first requests come out right. */
const CALIBRATION_REQUESTS = 30;
const BISECTIONS = 14;

export interface Figures {
  ttftMs: number;
  tpotMs: number;
  totalMs: number;
}

export interface Replay {
  name: string;
  factor: number;
  preemptions: number;
  measured: Figures;
  calibrated: Figures;
  uncalibrated: Figures;
}

interface Meta {
  model: string;
  engine_kwargs: Record<string, number>;
  kv_cache?: { num_kv_tokens: number };
}

export function replayAll(folder: string): Replay[] {
  const names = readdirSync(folder).filter((file) => file.endsWith(META_ENDING));
  return names.map((file) => replay(folder, file.slice(0, -META_ENDING.length)));
}

function replay(folder: string, name: string): Replay {
  const lines = readFileSync(join(folder, `${name}_requests.jsonl`), "utf8")
    .trim()
    .split("\n");
  const rows: Record<string, number>[] = lines
    .map((line) => JSON.parse(line))
    .sort((a, b) => a.queued_ts - b.queued_ts);
  const timesOf = (field: string): Float64Array =>
    Float64Array.from(rows, (row) => 1000 * (row[field] - rows[0].queued_ts));
  const requests: Requests = {
    arrivalMs: timesOf("queued_ts"),
    inputTokens: Float64Array.from(rows, (row) => row.input_toks),
    outputTokens: Float64Array.from(rows, (row) => row.output_toks),
    cachedTokens: new Float64Array(rows.length),
  };
  const real = { firstTokenMs: timesOf("first_token_ts"), lastTokenMs: timesOf("last_token_ts") };
  const meta = JSON.parse(readFileSync(join(folder, name + META_ENDING), "utf8"));
  const replica = replicaFor(name.split("_")[0], meta);
  const runAt = (factor: number): Outcome =>
    simulate(schedulerModelOf(replica, factor), "colocated", requests);

  const wantedMs = figuresOf(requests, real, CALIBRATION_REQUESTS).tpotMs;
  let low = 0.25;
  let high = 4;
  for (let round = 0; round < BISECTIONS; round++) {
    const middle = Math.sqrt(low * high);
    if (figuresOf(requests, runAt(middle), CALIBRATION_REQUESTS).tpotMs < wantedMs) low = middle;
    else high = middle;
  }
  const outcome = runAt(low);
  return {
    name,
    factor: low,
    preemptions: outcome.preemptions,
    measured: figuresOf(requests, real, rows.length),
    calibrated: figuresOf(requests, outcome, rows.length),
    uncalibrated: figuresOf(requests, runAt(1), rows.length),
  };
}

function replicaFor(gpuName: string, { model, engine_kwargs: flags, kv_cache: pool }: Meta): EngineReplica {
  const gpus = flags.tensor_parallel_size * flags.data_parallel_size;
  const placement = placeModel(parseModelConfig(CONFIGS[model]), {
    gpu: findGpuSheet(gpuName) as GpuSheet,
    gpus,
    attentionDp: flags.data_parallel_size,
    expertParallel: flags.enable_expert_parallel ? gpus : 1,
  });
  if (pool) placement.memory.kvBytes = pool.num_kv_tokens * placement.cache.bytesPerToken;
  const limits = {
    stepTokens: flags.max_num_batched_tokens,
    maxRunningRequests: flags.max_num_seqs * flags.data_parallel_size,
  };
  return replicaOf(placement, { engine: "vllm", ...limits }, fittedConstants);
}

/** Of the first `count` requests. */
function figuresOf(
  { arrivalMs, outputTokens }: Requests,
  { firstTokenMs, lastTokenMs }: Pick<Outcome, "firstTokenMs" | "lastTokenMs">,
  count: number,
): Figures {
  const indices = [...Array(count).keys()];
  return {
    ttftMs: sum(indices.map((at) => firstTokenMs[at] - arrivalMs[at])) / count,
    tpotMs: sum(indices.map((at) => (lastTokenMs[at] - firstTokenMs[at]) / (outputTokens[at] - 1))) / count,
    totalMs: maxOf(indices.map((at) => lastTokenMs[at])),
  };
}
