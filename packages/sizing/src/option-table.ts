// The options of an estimate and of a search for a deployment. --help loads this file, so it imports nothing heavy.
import {
  type DecimalBounds,
  decimal,
  inGroup,
  integer,
  listOf,
  type Option,
  oneOf,
  option,
  path,
  pathOrName,
  type ValueType,
  word,
  wordsOf,
} from "@llmkit/core";
import { sizedEngineNames } from "@llmkit/engines";
import { traceLoadOptions } from "@llmkit/load/option-table";
import { kvDtypes, revisionOption, weightDtypes } from "@llmkit/model/option-table";

/** `fp4` is the checkpoint's own 4-bit float, or else NVFP4. */
export const weightChoices = [...weightDtypes, "fp4"] as const;
const ROUTINGS = ["round-robin", "random", "prefix"] as const;
const MAX_PRICE = 1e9;

export const gpuCount: ValueType<number> = integer({ min: 1, max: 4096 });
export const requestCount: ValueType<number> = integer({ min: 1, max: 1e6 });
const targetMs = decimal({ min: 0.001, max: 1e9 });
const inputTokens = integer({ min: 1, max: 1e8 });
const outputTokens = integer({ min: 2, max: 1e6 });

/** A number of percent, typed with or without its sign. */
export function percentage(bounds: DecimalBounds): ValueType<number> {
  const number = decimal(bounds);
  return {
    ...number,
    placeholder: "percent",
    expects: "a percentage, such as 5 or 5%",
    parse: (text) => number.parse(text.replace(/%$/, "")),
  };
}

/** A number from 0 to 1, which may also be typed as a percentage. */
const share: ValueType<number> = {
  ...decimal({ min: 0, max: 1 }),
  placeholder: "share",
  expects: "a share, such as 0.6 or 60%",
  parse(text) {
    const number = decimal().parse(text.replace(/%$/, ""));
    return number !== undefined && text.endsWith("%") ? number / 100 : number;
  },
};

const prices: ValueType<Readonly<Record<string, number>>> = {
  placeholder: "gpu=price,…",
  expects: "GPUs with their prices, such as h100=2.5,h200=3.2",
  parse(text) {
    const pairs = text
      .replace(/,\s*$/, "")
      .split(",")
      .map((pair) => pair.split("="));
    const entries = pairs.map(([gpu, price = ""]) => [gpu.trim(), decimal().parse(price)] as const);
    const isWellFormed =
      pairs.every(({ length }) => length === 2) &&
      entries.every(([gpu, price]) => gpu && price !== undefined);
    const isEachOnce = new Set(entries.map(([gpu]) => gpu)).size === entries.length;
    return isWellFormed && isEachOnce ? (Object.fromEntries(entries) as Record<string, number>) : undefined;
  },
  combine: (records) => Object.assign({}, ...records),
  findProblem(given) {
    const values = Object.values(given ?? {});
    const isValid =
      values.length > 0 &&
      values.every((price) => typeof price === "number" && price > 0 && price <= MAX_PRICE);
    return isValid ? undefined : "must give each GPU a price above 0";
  },
};

const modelOptions = inGroup("Model:", {
  model: option({
    type: pathOrName,
    help: "A name on the hub, a folder or a config.json",
    isRequired: true,
    param: true,
  }),
  revision: revisionOption,
  weightDtype: option({
    type: oneOf(weightChoices),
    help: "The weights' format",
    defaultText: "the checkpoint's",
    param: true,
  }),
  kvDtype: option({
    type: oneOf(kvDtypes),
    help: "The KV cache's dtype",
    defaultText: "the checkpoint's; fp8 for a model that is turned to nvfp4",
    param: true,
  }),
});

export const stepTokensOption: Option<number> = option({
  type: integer({ min: 16, max: 1e7 }),
  help: "The most tokens in one step; longer prompts are cut into chunks",
  defaultText: "the engine's",
  param: true,
});

const engineOptions = inGroup("Engine:", {
  engine: option({
    type: oneOf(sizedEngineNames),
    help: "The engine that serves the model",
    default: sizedEngineNames[0],
    param: true,
  }),
  stepTokens: stepTokensOption,
  maxRunningRequests: option({
    type: requestCount,
    help: "The most requests that a replica runs at once",
    defaultText: "the engine's",
    param: true,
  }),
});

export const estimateOptions = {
  ...modelOptions,
  ...inGroup("Hardware:", {
    gpu: option({ type: word, help: "The GPU, such as h200, or the driver's name for it", isRequired: true }),
    numGpus: option({
      type: gpuCount,
      help: "GPUs in the replica",
      defaultText: "one for each attention group",
    }),
    attentionDpSize: option({
      type: gpuCount,
      help: "Groups of GPUs that each attend to their own requests",
      default: 1,
      param: true,
    }),
    expertParallelSize: option({
      type: gpuCount,
      help: "Groups of GPUs that each hold whole experts",
      default: 1,
      param: true,
    }),
  }),
  ...engineOptions,
  ...inGroup("Load:", {
    isl: option({ type: inputTokens, help: "Mean input tokens of a request", isRequired: true, param: true }),
    osl: option({
      type: outputTokens,
      help: "Mean output tokens of a request",
      isRequired: true,
      param: true,
    }),
    concurrency: option({
      type: listOf(requestCount, { isUnique: true }),
      aliases: ["max-concurrency"],
      help: "Clients that each send a request when their last one ends; a list sweeps",
      isRequired: true,
    }),
    calibrate: option({
      type: wordsOf(path),
      help: "bench-serving's results for this set-up, as files or folders, which correct the estimate",
    }),
  }),
};

/** A load and its targets. `profile-decode plan` takes these too. */
export const demandOptions = {
  requestRate: option({
    type: decimal({ min: 0.0001, max: 1e7 }),
    help: "Requests a second, arriving at random; a trace is sped up or slowed down to it",
    defaultText: "the trace's",
    param: true,
  }),
  isl: option({ type: inputTokens, help: "Mean input tokens of a request", param: true }),
  osl: option({ type: outputTokens, help: "Mean output tokens of a request", param: true }),
  lengthSpread: option({
    type: share,
    help: "Lengths are drawn evenly from this share below their mean to this share above",
    defaultText: "0",
    param: true,
  }),
  burstiness: option({
    type: decimal({ min: 0.01, max: 1e6 }),
    help: "The shape of gamma gaps between requests: 1 is Poisson, and less is burstier",
    defaultText: "1",
    param: true,
  }),
  prefixHitRate: option({
    type: share,
    help: "The share of each prompt that is in the prefix cache",
    default: 0,
    param: true,
  }),
  trace: option({
    type: path,
    help: "A trace with each request's time and lengths, in place of --isl and --osl",
  }),
  ...traceLoadOptions,
  routing: option({
    type: oneOf(ROUTINGS),
    help: "How requests are spread over the replicas",
    default: "round-robin",
    param: true,
  }),
  ttftMs: option({
    type: targetMs,
    help: "The target for the time to the first token",
    isRequired: true,
    param: true,
  }),
  itlMs: option({
    type: targetMs,
    aliases: ["tpot-ms"],
    help: "The target for a request's time per output token",
    isRequired: true,
    param: true,
  }),
  percentile: option({
    type: percentage({ min: 50, max: 99.9 }),
    help: "The share of requests that must meet each target",
    default: 95,
    param: true,
  }),
  seed: option({ type: integer({ min: 0, max: 2 ** 32 }), help: "Fixes the simulated requests", default: 1 }),
};

export const searchOptions = {
  ...modelOptions,
  ...inGroup("Load:", demandOptions),
  ...inGroup("Hardware:", {
    gpu: option({
      type: listOf(word, { isUnique: true, isRepeatable: true }),
      help: "The GPUs to choose from",
      defaultText: "those with a price, or else all",
    }),
    price: option({
      type: prices,
      help: "The price of a GPU-hour",
      defaultText: "none, and the fewest GPUs win",
    }),
    maxReplicaGpus: option({
      type: integer({ min: 1, max: 256 }),
      help: "The most GPUs in one replica",
      defaultText: "16; 32 in an NVL72 rack; one machine's on PCIe",
    }),
    networkGbps: option({
      type: decimal({ min: 1, max: 1e5 }),
      help: "Each GPU's network bandwidth for moving the KV cache between pools, in Gbit/s",
      defaultText: "400, or 100 on PCIe; NVLink's in an NVL72 rack",
    }),
    top: option({ type: integer({ min: 1, max: 30 }), help: "How many plans to show", default: 5 }),
  }),
  ...engineOptions,
};
