// Reads aiperf's `input_config` as bench-serving's params and settings. The config has two layouts. The current one,
// as in 0.13, has `datasets` and `phases`. The legacy one, as in 0.5, has `input` and `loadgen`.
import { isObject } from "@llmkit/core";
import { Fields } from "../fields.js";
import type { ImportedRun, Params } from "../types.js";

// With any of these in use, the prompts are not those of bench-serving's `random` dataset.
const LENGTH_DISTRIBUTION_KEYS = ["sequence_distribution", "random_range_ratio"];
const EXTRA_CONTENT_KEYS = ["prefix_prompts", "images", "audio", "video"];

const RAMP_KEYS = ["rate_ramp", "rate_series", "concurrency_ramp"];

export function paramsOfConfig(config: Fields): Params {
  const endpoint = config.object("endpoint");
  const isLegacy = config.has("loadgen") || config.has("input");
  const dataset = isLegacy ? legacyDatasetOf(config.object("input")) : datasetOf(config.objects("datasets"));
  const pacing = isLegacy ? legacyPacingOf(config) : pacingOf(config.objects("phases"));
  const extraInputs = isLegacy ? config.object("input").raw.extra : endpoint.raw.extra;
  return {
    ...dataset,
    ...pacing,
    stream: endpoint.raw.streaming === true,
    // Without ignore_eos the param is unknown, since other fields such as min_tokens may have fixed the lengths.
    ignoreEos: setsIgnoreEos(extraInputs) ? true : undefined,
  };
}

/** The extra inputs are an object, or a list of pairs. */
function setsIgnoreEos(extraInputs: unknown): boolean {
  const pairs = isObject(extraInputs)
    ? Object.entries(extraInputs)
    : [extraInputs].flat().filter(Array.isArray);
  return pairs.some(([key, value]) => key === "ignore_eos" && String(value) === "true");
}

export function settingsOf(config: Fields): ImportedRun["settings"] {
  const endpoint = config.object("endpoint");
  const type = endpoint.text("type");
  const [firstModel] = config.object("models").objects("items");
  return {
    backend: type === "chat" ? "openai-chat" : type?.replace("completions", "openai"),
    model: firstModel?.text("name") ?? endpoint.list("model_names")?.[0],
    tokenizer: config.object("tokenizer").text("name"),
  };
}

/** What else can set two runs of one workload apart: where they were sent, with what, and in which cell of a sweep. */
export function deploymentOf(summary: Fields): ImportedRun["deployment"] {
  const config = summary.object("input_config");
  const endpoint = config.object("endpoint");
  const urls = [endpoint.raw.urls ?? endpoint.raw.url ?? []].flat().map(String);
  return {
    variation: summary.object("run_info").text("variation_label"),
    url: urls.map(hostAndPathOf).join() || undefined,
    datasetPath: config.objects("datasets")[0]?.text("path") ?? config.object("input").text("file"),
    extraInputs: endpoint.raw.extra ?? config.object("input").raw.extra,
  };
}

/** A URL's password and query may be secrets, and are dropped. */
function hostAndPathOf(text: string): string {
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  return url ? url.host + url.pathname.replace(/\/$/, "") : "";
}

function datasetOf(datasets: Fields[]): Params {
  if (datasets.length === 0) return { dataset: undefined };
  if (datasets.length > 1) return { dataset: "several" };
  const [dataset] = datasets;
  if (dataset.text("type") === "file") return fileDataset(dataset.text("path"), dataset.text("format"));
  if (dataset.text("type") === "public") return { dataset: dataset.text("dataset") };

  const prompts = dataset.object("prompts");
  const extras: Record<string, unknown> = {};
  for (const key of LENGTH_DISTRIBUTION_KEYS) {
    if (prompts.has(key)) extras[key] = prompts.raw[key];
  }
  for (const key of EXTRA_CONTENT_KEYS) {
    if (isInUse(dataset.raw[key])) extras[key] = dataset.raw[key];
  }
  const lengths = {
    input: prompts.raw.isl ?? dataset.raw.isl,
    output: prompts.raw.osl ?? dataset.raw.osl,
    turns: dataset.raw.turns,
  };
  return syntheticDataset(lengths, extras);
}

function legacyDatasetOf(input: Fields): Params {
  if (input.text("file")) return fileDataset(input.text("file"), input.text("custom_dataset_type"));
  if (input.text("public_dataset")) return { dataset: input.text("public_dataset") };

  const prompt = input.object("prompt").raw;
  const sections = {
    prefix_prompt: prompt.prefix_prompt,
    sequence_distribution: prompt.sequence_distribution,
    image: input.raw.image,
    audio: input.raw.audio,
    video: input.raw.video,
  };
  const extras = Object.fromEntries(Object.entries(sections).filter(([, section]) => isInUse(section)));
  const lengths = {
    input: prompt.input_tokens,
    output: prompt.output_tokens,
    turns: input.object("conversation").raw.turn,
  };
  return syntheticDataset(lengths, extras);
}

/** Whether a section of the config gives anything a size. An unused section is absent, empty or all zeros. */
function isInUse(section: unknown): boolean {
  if (!isObject(section)) return Boolean(section);
  return Object.entries(section).some(([key, value]) => {
    // `batch_size` is 1 by default, also in a section that is not used.
    const isSize = /length|width|mean|value|size/.test(key) && key !== "batch_size";
    return isSize && isInUse(value);
  });
}

function fileDataset(path: string | undefined, format: string | undefined): Params {
  return {
    dataset: format === "mooncake_trace" ? "mooncake" : "custom",
    datasetFile: path?.split(/[\\/]/).at(-1),
  };
}

/** Each is a number, or one of aiperf's distributions. */
interface SyntheticLengths {
  input: unknown;
  output: unknown;
  turns: unknown;
}

/** Fixed lengths with no `extras` are bench-serving's `random` dataset. Anything else matches only other aiperf runs. */
function syntheticDataset(lengths: SyntheticLengths, extras: Record<string, unknown>): Params {
  if (Object.keys(extras).length > 0 || Object.values(lengths).some(varies)) {
    return { dataset: "aiperf-synthetic", shape: { ...lengths, ...extras } };
  }
  return {
    dataset: "random",
    randomInputLen: fixedValueOf(lengths.input),
    randomOutputLen: fixedValueOf(lengths.output),
    randomRangeRatio: 1,
    numTurns: fixedValueOf(lengths.turns) ?? 1,
  };
}

// A distribution with any other key, such as a minimum or a list of peaks, has more than one value.
const FIXED_DISTRIBUTION_KEYS = ["mean", "value", "stddev", "type", "delay"];

function varies(distribution: unknown): boolean {
  if (!isObject(distribution)) return false;
  const hasOtherKeys = Object.keys(distribution).some((key) => !FIXED_DISTRIBUTION_KEYS.includes(key));
  return Boolean(distribution.stddev) || hasOtherKeys;
}

/** Gives undefined for a length that was left at aiperf's default. */
function fixedValueOf(distribution: unknown): number | undefined {
  if (!isObject(distribution)) return typeof distribution === "number" ? distribution : undefined;
  const { mean, value = mean } = distribution;
  return typeof value === "number" ? value : undefined;
}

function pacingOf(phases: Fields[]): Params {
  const measured = phases.filter(isMeasuredPhase);
  if (measured.length > 1) return { requestRate: "phased", phases: measured.map(({ raw }) => raw) };

  const phase = measured[0] ?? new Fields({}, "");
  const type = phase.text("type");
  const isRamped = RAMP_KEYS.some((key) => phase.has(key));
  const arrivals = isRamped
    ? { requestRate: "ramped" }
    : arrivalsOf(phase.number("rate"), type, phase.number("smoothness"));
  const defaultConcurrency = type === "concurrency" ? 1 : null;
  return {
    maxConcurrency: phase.number("concurrency") ?? defaultConcurrency,
    ...arrivals,
    numPrompts: phase.number("sessions") ?? phase.number("requests"),
    durationS: phase.number("duration"),
  };
}

function isMeasuredPhase(phase: Fields): boolean {
  const kind = phase.text("kind") ?? phase.text("name");
  return kind !== "warmup" && !phase.raw.exclude_from_results;
}

function legacyPacingOf(config: Fields): Params {
  const load = config.object("loadgen");
  const rate = load.number("request_rate");
  const arrival = load.text("arrival_pattern") ?? load.text("request_rate_mode") ?? "poisson";
  const replaysTrace = config.object("input").raw.fixed_schedule === true;
  // With neither a rate nor a trace, aiperf sends one request at a time.
  const defaultConcurrency = rate || replaysTrace ? null : 1;
  return {
    maxConcurrency: load.number("concurrency") ?? defaultConcurrency,
    ...arrivalsOf(rate, arrival, load.number("arrival_smoothness")),
    numPrompts: load.number("request_count"),
    durationS: load.number("benchmark_duration"),
  };
}

function arrivalsOf(requestRate?: number, arrival?: string, gammaShape?: number): Params {
  if (requestRate === undefined) return { requestRate: null };
  return { requestRate, arrival, burstiness: arrival === "gamma" ? gammaShape : undefined };
}
