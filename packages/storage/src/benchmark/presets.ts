// A preset fills in the options that the user left open.
import { KIB, MIB, TIB, withoutUndefined } from "@llmkit/core";
import { type DiskTier, diskTierNames, diskTiers } from "@llmkit/engines";

import { DEFAULT_REPLAY_MS } from "../defaults.js";
import type { StorageBenchmarkOptions } from "./types.js";

/** The run of SGLang's benchmark/hf3fs/bench_client.py. */
const ORIGINAL_PRESET = {
  sizeBytes: TIB,
  pageBytes: 16 * MIB,
  entries: 8,
  numjobs: 16,
  warmup: 50,
  iterations: 100,
};

/** Without a model, an engine's page is sized for Qwen3-32B in bf16 on one GPU. */
const TYPICAL_KV_BYTES_PER_TOKEN = 256 * KIB;

/** The engine's disk tier that the run imitates, if any. */
export function tierOf({ preset }: Pick<StorageBenchmarkOptions, "preset">): DiskTier | undefined {
  // A program may pass any text, which the option table refuses later.
  const name = diskTierNames.find((each) => each === preset);
  return name && diskTiers[name];
}

/** A trace has defaults of its own, which come before a preset's. */
export function withPresets(given: StorageBenchmarkOptions): StorageBenchmarkOptions {
  if (given.trace === undefined) return withPreset(given);
  return withPreset({ workload: "trace", durationMs: DEFAULT_REPLAY_MS, ...withoutUndefined(given) });
}

function withPreset(given: StorageBenchmarkOptions): StorageBenchmarkOptions {
  const tier = tierOf(given);
  if (!tier && given.preset !== "original") return given;
  const preset = tier ? optionsOfTier(tier) : ORIGINAL_PRESET;
  // A model decides the page size.
  const pageBytes = given.model === undefined ? preset.pageBytes : undefined;
  return { ...preset, pageBytes, ...withoutUndefined(given) };
}

function optionsOfTier(tier: DiskTier): StorageBenchmarkOptions {
  const partsPerPage = tier.splitsKeysAndValues ? 2 : 1;
  return {
    layout: tier.files ? "files" : "slots",
    // A server's tier is full and its threads never wait for each other, which rounds do not show.
    workload: "sustained",
    direct: tier.isBuffered ? false : undefined,
    entries: tier.entries,
    numjobs: tier.jobs,
    tokensPerPage: tier.tokensPerPage,
    pageBytes: (tier.tokensPerPage * TYPICAL_KV_BYTES_PER_TOKEN) / partsPerPage,
  };
}
