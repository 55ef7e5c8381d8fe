// A case's setup is what it was run on. Its `params` say which load was sent, and its setup says what received it.
import { canonical, groupBy, isObject } from "@llmkit/core";
import type { Case, ResultDocument } from "@llmkit/results";
import { readExtras } from "@llmkit/results/read-extras";
import { joinPresent } from "./format.js";
import { keyInWords } from "./key-titles.js";
import { unique } from "./lists.js";

/** Each fact as text, by its name. A fact that the result does not record is absent. */
export type Setup = ReadonlyMap<string, string>;

/** The value of a fact whose absence means that the user gave none. Any other absent fact is unknown. */
export const NOT_GIVEN = "none";

/** What was measured. Cases that differ in one of these measured different things, so they share no history or line. */
export const SUBJECT_FACTS = [
  "model",
  "backend",
  "engine",
  "method",
  "flags",
  "profile",
  "metadata",
  "datasetFingerprint",
  "gpu",
  "system",
  "numGpus",
  "weightDtype",
  "kvDtype",
  "device",
  "direct",
  "ranks",
];

/** Where it was measured: the server and the machine. Addresses come last, since they often change in every run. */
export const DEPLOYMENT_FACTS = [
  "tag",
  "model_path",
  "quantization",
  "tp_size",
  "dp_size",
  "gpus",
  "cpu",
  "cpuCount",
  "server cpu",
  "mount",
  "disk",
  "mode",
  "path",
  "server",
  "url",
];

/** The facts that are short and telling enough for a card or a legend. */
export const CAPTION_FACTS = [...SUBJECT_FACTS.filter((name) => name !== "profile"), "tag", "gpus", "cpu"];

/**
 * The facts to take from a server's settings, each with its name there. A fact has SGLang's name, under which results
 * that lack `settings` have it in the server's own JSON.
 */
const SERVER_FACTS = {
  model_path: "weights",
  revision: "revision",
  quantization: "quantization",
  dtype: "dtype",
  kv_cache_dtype: "kvDtype",
  tp_size: "tensorParallelSize",
  pp_size: "pipelineParallelSize",
  dp_size: "dataParallelSize",
  ep_size: "expertParallelSize",
  max_total_num_tokens: "kvTokens",
  max_running_requests: "maxRunning",
  context_length: "contextLength",
  chunked_prefill_size: "prefillTokens",
  prefix_cache: "prefixCache",
  speculative_algorithm: "speculation",
};
/** Metadata under such a key changes from night to night on one deployment, which must keep its history. */
const VERSION_KEY =
  /(^|[_.-])(commit|sha|hash|rev|revision|version|build|image|tag|release|job|pipeline)([_.-]|$)/i;
const FINGERPRINT_DIGITS = 12;
/** A change from or to a longer value is named without the values. */
const MAX_QUOTED_LENGTH = 60;

/** The part of a setup that all the cases of a result share. */
export function machineSetup(document: ResultDocument): Setup {
  const { environment } = document;
  // A plan is about the deployments that were profiled.
  const profiled = readExtras(document).sizing?.profiles?.flatMap(({ model, hardware }) => [model, hardware]);
  const server = fieldsOf(environment.server);
  const mount = fieldsOf(environment.mount);
  return asText({
    profile: joinPresent(unique(profiled), ", ") || undefined,
    engine: server.engine,
    "server version": server.version,
    "server cpu": server.cpu,
    ...serverFacts(server),
    gpus: environment.gpus && (gpusText(environment.gpus) || NOT_GIVEN),
    "gpu driver": environment.gpus?.[0]?.driver,
    cpu: environment.cpu,
    cpuCount: environment.cpuCount,
    cpuQuota: environment.cpuQuota,
    mount: mount.type && `${mount.type} at ${mount.point}`,
    disk: fieldsOf(environment.device).model,
    kernel: environment.kernel,
    node: environment.node,
    packages: environment.packages,
  });
}

function serverFacts({ settings, info }: Record<string, unknown>): Record<string, unknown> {
  const facts = Object.entries(SERVER_FACTS).map(([name, setting]) => {
    return [name, fieldsOf(settings)[setting] ?? fieldsOf(info)[name]];
  });
  return Object.fromEntries(facts);
}

/** Such as "8 x NVIDIA H200". */
export function gpusText(gpus: readonly { name: string }[]): string {
  const byName = groupBy(gpus, ({ name }) => name);
  return byName.map((group) => `${group.length} x ${group[0].name}`).join(", ");
}

/** A case's whole setup: its own settings, over the facts of its machine. */
export function setupOf({ settings }: Pick<Case, "settings">, machine: Setup = new Map()): Setup {
  // A nonce is new in every run, so it explains nothing.
  const { nonce: _, datasetFingerprint, metadata, ...rest } = settings;
  const own = asText({
    tag: NOT_GIVEN,
    extraRequestBody: NOT_GIVEN,
    ...rest,
    ...metadataFacts(fieldsOf(metadata)),
    datasetFingerprint:
      typeof datasetFingerprint === "string" ? datasetFingerprint.slice(0, FINGERPRINT_DIGITS) : undefined,
  });
  return new Map([...machine, ...own]);
}

/** What an imported run's user added to it, as with vLLM's `--metadata`. All but the versions name its deployment. */
function metadataFacts(metadata: Record<string, unknown>): Record<string, unknown> {
  const pairs = [...asText(metadata)];
  const versions = pairs.filter(([key]) => VERSION_KEY.test(key));
  const deployment = pairs.filter(([key]) => !VERSION_KEY.test(key)).map(([key, value]) => `${key}:${value}`);
  return {
    ...Object.fromEntries(versions.map(([key, value]) => [`metadata.${key}`, value])),
    metadata: deployment.join() || undefined,
  };
}

/** Gives a key that is equal for setups that agree on the named facts. */
export function setupKey(setup: Setup, names: readonly string[]): string {
  return JSON.stringify(names.map((name) => setup.get(name)));
}

/** For each setup, the named facts that tell it from the others, such as `model=a`. Empty where all agree. */
export function setupLabels(setups: readonly Setup[], names: readonly string[]): string[] {
  const differing = names.filter((name) => new Set(setups.flatMap((each) => each.get(name) ?? [])).size > 1);
  return setups.map((setup) =>
    differing.flatMap((name) => (setup.has(name) ? `${keyInWords(name)}=${setup.get(name)}` : [])).join(" "),
  );
}

export interface SetupChange {
  name: string;
  /** The name in words. */
  title: string;
  /** Such as "cpu was A and is B". */
  text: string;
}

/** The facts of `now` that some of the `earlier` setups, oldest first, did not share. */
export function setupChangesOf(earlier: readonly Setup[], now: Setup): SetupChange[] {
  return [...now].flatMap(([name, value]) => {
    const before = earlier.findLast((each) => (each.get(name) ?? value) !== value)?.get(name);
    if (before === undefined) return [];
    const isShort = Math.max(before.length, value.length) <= MAX_QUOTED_LENGTH;
    return {
      name,
      title: keyInWords(name),
      text: isShort ? `${name} was ${before} and is ${value}` : `${name} changed`,
    };
  });
}

function fieldsOf(value: unknown): Record<string, unknown> {
  return isObject(value) ? value : {};
}

function asText(facts: Record<string, unknown>): Setup {
  const known = Object.entries(facts).filter(([, value]) => value !== undefined && value !== null);
  return new Map(known.map(([name, value]) => [name, typeof value === "string" ? value : canonical(value)]));
}
