// The options of `llmkit size-kv-cache`. --help loads this file, so it imports nothing heavy.
import { decimal, inGroup, integer, listOf, MIB, option, path, size, TIB, word } from "@llmkit/core";
import { traceOptions } from "@llmkit/traces/option-table";
import { demandOptions, estimateOptions, gpuCount } from "../option-table.js";

/** The rating of a mixed-use data-centre SSD. A read-intensive one is rated for 1. */
export const DEFAULT_DRIVE_WRITES_PER_DAY = 3;

const capacity = size({ min: 1, max: 1024 * TIB });
const { model, revision, kvDtype, weightDtype } = estimateOptions;
const { numGpus, attentionDpSize, expertParallelSize, engine, stepTokens } = estimateOptions;

export const kvCacheOptions = {
  ...inGroup("Trace:", {
    trace: option({
      type: path,
      help: "A trace that says which prompts share a prefix",
      isRequired: true,
      param: true,
    }),
    ...traceOptions,
  }),
  model,
  revision,
  kvDtype,
  ...inGroup("Curve:", {
    capacityBytes: option({
      type: listOf(capacity, { isUnique: true, isRepeatable: true }),
      flag: "capacity",
      help: "The cache sizes to give the hit rate of, such as 64G,1T",
      defaultText: "the whole curve",
      param: true,
    }),
  }),
  ...inGroup("Deployment:", {
    gpu: option({ type: word, help: "The GPU, such as h200. With it, each tier is judged", param: true }),
    numGpus: { ...numGpus, help: "GPUs in one replica", param: true as const },
    attentionDpSize,
    expertParallelSize,
    weightDtype,
    engine,
    stepTokens,
    replicas: option({
      type: gpuCount,
      help: "The replicas that serve the trace",
      defaultText: "the fewest that keep up with its prefill and decode",
      param: true,
    }),
    requestRate: {
      ...demandOptions.requestRate,
      help: "Requests a second; the trace is sped up or slowed down to it",
    },
  }),
  ...inGroup("Tiers:", {
    hostMemoryBytes: option({
      type: capacity,
      flag: "host-memory",
      help: "Host memory for KV pages, over all the replicas",
      defaultText: "no such tier",
      param: true,
    }),
    hostBytesPerS: option({
      type: size({ min: MIB, max: 16 * TIB }),
      flag: "host-bandwidth",
      help: "What each GPU copies from host memory in a second",
      defaultText: "that of its PCIe link",
      param: true,
    }),
    storageResult: option({ type: path, help: "bench-storage's result for the disk tier" }),
    path: option({ type: path, help: "A folder on the disk to measure now, in place of --storage-result" }),
    disks: option({
      type: integer({ min: 1, max: 1e6 }),
      help: "How many disks like the measured one the replicas share",
      defaultText: "1",
      param: true,
    }),
    diskCapacityBytes: option({
      type: capacity,
      flag: "disk-capacity",
      help: "The room for KV pages on each disk",
      defaultText: "the size of the file system at --path, or else enough to give every hit and to last",
      param: true,
    }),
    driveWritesPerDay: option({
      type: decimal({ above: 0, max: 1e6 }),
      aliases: ["dwpd"],
      help: "The endurance that the disk is rated for",
      defaultText: String(DEFAULT_DRIVE_WRITES_PER_DAY),
    }),
  }),
};
