// aiperf's `input_config` as bench-serving's params. Later releases have `phases`, earlier ones `loadgen`.
import { isObject } from "@llmkit/core";
import { Fields } from "../fields.js";
import type { Run } from "../run.js";

type Params = Run["params"];

// Under any of these, the prompts are not bench-serving's `random`.
const OTHER_SHAPES = ["sequence_distribution", "random_range_ratio"];

export function workloadOf(config: Fields): Params {
  const endpoint = config.object("endpoint");
  const old = config.has("loadgen") || config.has("input");
  const extra = (old ? config.object("input") : endpoint).raw.extra;
  const pairs = isObject(extra) ? Object.entries(extra) : [extra].flat().filter(Array.isArray);
  return {
    ...(old ? earlierDataset(config.object("input")) : dataset(config.objects("datasets"))),
    ...(old ? earlierPacing(config) : pacing(config.objects("phases"))),
    stream: endpoint.raw.streaming === true,
    // Without it, other fields such as min_tokens may have held the lengths.
    ignoreEos: pairs.some(([key, value]) => key === "ignore_eos" && String(value) === "true") || undefined,
  };
}

function dataset([first, ...others]: Fields[]): Params {
  if (!first || others.length > 0) return { dataset: first && "several" };
  if (first.text("type") === "file") return fileDataset(first.text("path"), first.text("format"));
  if (first.text("type") === "public") return { dataset: first.text("dataset") };
  const prompts = first.object("prompts");
  const lengths = (key: string): unknown => prompts.raw[key] ?? first.raw[key];
  const additions = ["prefix_prompts", "images", "audio", "video"].filter((key) => first.has(key));
  return synthetic(lengths("isl"), lengths("osl"), first.raw.turns, [
    ...OTHER_SHAPES.filter((key) => prompts.has(key)).map((key) => [key, prompts.raw[key]]),
    ...additions.filter((key) => isUsed(first.raw[key])).map((key) => [key, first.raw[key]]),
  ]);
}

function earlierDataset(input: Fields): Params {
  if (input.text("file")) return fileDataset(input.text("file"), input.text("custom_dataset_type"));
  if (input.text("public_dataset")) return { dataset: input.text("public_dataset") };
  const prompt = input.object("prompt");
  const { input_tokens, output_tokens, prefix_prompt, sequence_distribution } = prompt.raw;
  const { image, audio, video } = input.raw;
  const additions = Object.entries({ prefix_prompt, sequence_distribution, image, audio, video });
  const turns = input.object("conversation").raw.turn;
  return synthetic(
    input_tokens,
    output_tokens,
    turns,
    additions.filter(([, value]) => isUsed(value)),
  );
}

/** Whether a section has any size: an unused one is absent, empty or all zeros. */
function isUsed(section: unknown): boolean {
  if (!isObject(section)) return Boolean(section);
  return Object.entries(section).some(
    ([key, value]) => /length|width|mean|value|size/.test(key) && key !== "batch_size" && isUsed(value),
  );
}

function fileDataset(path: string | undefined, format: string | undefined): Params {
  return {
    dataset: format === "mooncake_trace" ? "mooncake" : "custom",
    datasetFile: path?.split(/[\\/]/).at(-1),
  };
}

function synthetic(input: unknown, output: unknown, turns: unknown, additions: unknown[][]): Params {
  const [randomInputLen, randomOutputLen, numTurns] = [input, output, turns].map(fixedValue);
  if (additions.length > 0 || [randomInputLen, randomOutputLen, numTurns].includes(null))
    return { dataset: "aiperf-synthetic", shape: { input, output, turns, ...Object.fromEntries(additions) } };
  return { dataset: "random", randomInputLen, randomOutputLen, randomRangeRatio: 1, numTurns: numTurns ?? 1 };
}

/** The one value of a distribution: null if it has several, and undefined if it was left at aiperf's default. */
function fixedValue(distribution: unknown): number | null | undefined {
  if (!isObject(distribution)) return typeof distribution === "number" ? distribution : undefined;
  const { mean, value = mean, stddev, type, delay, ...rest } = distribution;
  if (stddev || Object.keys(rest).length > 0) return null;
  return typeof value === "number" ? value : undefined;
}

function pacing(phases: Fields[]): Params {
  const timed = phases.filter(
    (phase) => (phase.text("kind") ?? phase.text("name")) !== "warmup" && !phase.raw.exclude_from_results,
  );
  if (timed.length > 1) return { requestRate: "phased", phases: timed.map(({ raw }) => raw) };
  const [phase = new Fields({}, "")] = timed;
  const type = phase.text("type");
  const ramps = ["rate_ramp", "rate_series", "concurrency_ramp"].some((key) => phase.has(key));
  return {
    maxConcurrency: phase.number("concurrency") ?? (type === "concurrency" ? 1 : null),
    ...(ramps ? { requestRate: "ramped" } : arrivals(phase.number("rate"), type, phase.number("smoothness"))),
    numPrompts: phase.number("sessions") ?? phase.number("requests"),
    durationS: phase.number("duration"),
  };
}

function earlierPacing(config: Fields): Params {
  const load = config.object("loadgen");
  const rate = load.number("request_rate");
  const type = load.text("arrival_pattern") ?? load.text("request_rate_mode") ?? "poisson";
  const replays = config.object("input").raw.fixed_schedule === true;
  return {
    maxConcurrency: load.number("concurrency") ?? (rate || replays ? null : 1),
    ...arrivals(rate, type, load.number("arrival_smoothness")),
    numPrompts: load.number("request_count"),
    durationS: load.number("benchmark_duration"),
  };
}

function arrivals(
  requestRate: number | undefined,
  arrival: string | undefined,
  shape: number | undefined,
): Params {
  if (requestRate === undefined) return { requestRate: null };
  return { requestRate, arrival, burstiness: arrival === "gamma" ? shape : undefined };
}
