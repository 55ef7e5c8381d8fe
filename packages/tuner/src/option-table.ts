// Every option of the tuner. --help loads this file, so it and the adapters import nothing heavy.
import {
  GIB,
  inGroup,
  integer,
  listOf,
  type Option,
  oneOf,
  option,
  repeatOption,
  seedOption,
  showGiven,
  size,
  text,
  toggle,
  type ValueType,
  word,
  wordsOf,
} from "@llmkit/core";
import { adapters, adaptersTaking, type TunerEngine, tunerEngines } from "./engines/list.js";
import { poolSize, type ServerOptionName, serverOptions } from "./server-options.js";
import {
  envOption,
  freshOption,
  MINUTE_MS,
  modelPath,
  startTimeoutOption,
  timeout,
  workDirOption,
} from "./shared-options.js";

const MAX_GPU_GIB = 4096;

const engineNames = oneOf(tunerEngines);
const engineName: ValueType<TunerEngine> = {
  ...engineNames,
  parse: (typed) => adapters.find(({ alias }) => alias?.test(typed))?.engine ?? engineNames.parse(typed),
};

/** Its error shows a unit, because a bare `24` is 24 bytes. */
function gpuMemory(minGib: number): ValueType<number> {
  const type = size({ min: minGib * GIB, max: MAX_GPU_GIB * GIB });
  return {
    ...type,
    findProblem(given) {
      if (type.findProblem(given) === undefined) return undefined;
      return `must be a size from ${minGib} to ${MAX_GPU_GIB} GiB, such as 24GiB, got ${showGiven(given)}`;
    },
  };
}

/** Adds to a server option's help which engines take it, and their defaults. */
function withEngineNotes(name: ServerOptionName, entry: Option): Option {
  const takers = adaptersTaking(name);
  const takerNames = takers.map(({ engine }) => engine).join(" and ");
  const help = takers.length < adapters.length ? `${entry.help} (only ${takerNames})` : entry.help;

  const defaults = takers.map((adapter) => {
    const value = adapter.defaults[name] ?? entry.default;
    const valueText = value === undefined ? undefined : (entry.type.format?.(value) ?? String(value));
    return { engine: adapter.engine, valueText };
  });
  const isShared = defaults.every(({ valueText }) => valueText === defaults[0].valueText);
  if (isShared) return { ...entry, help, defaultText: defaults[0].valueText ?? entry.defaultText };
  const texts = defaults.map(({ engine, valueText = "its own" }) => `${engine} ${valueText}`);
  return { ...entry, help, defaultText: texts.join("; ") };
}

const describedServerOptions = Object.fromEntries(
  Object.entries(serverOptions).map(([name, entry]) => [
    name,
    withEngineNotes(name as ServerOptionName, entry),
  ]),
) as typeof serverOptions;

export const tunerOptions = {
  ...inGroup("Server:", {
    engine: option<TunerEngine>({
      type: engineName,
      help: "The engine to tune",
      default: "ktransformers",
      param: true,
    }),
    model: option({
      type: modelPath,
      help: "The model's folder or its name on the hub; for llama-server, a GGUF file or its first shard",
      param: true,
    }),
    ...describedServerOptions,
    env: envOption,
    serverArgs: option({
      type: wordsOf(text),
      flag: "--",
      help: "Arguments to add to the server's command",
      default: [],
    }),
  }),

  ...inGroup("Search:", {
    marginBytes: option({
      type: gpuMemory(0),
      flag: "margin",
      help: "The memory that the recommended count leaves free on each GPU",
      default: GIB,
    }),
    gpu: option({
      type: word,
      help: "A GPU for the estimate, such as h200 or rtx-4090",
      defaultText: "the one found here",
    }),
    gpuMemoryBytes: option({
      type: gpuMemory(1),
      flag: "gpu-memory",
      help: "The memory of one GPU for the estimate, such as 24GiB",
    }),
    allowUsedBytes: option({
      type: gpuMemory(0),
      flag: "allow-used",
      help: "The memory that other processes may hold on a GPU before a launch",
      default: 2 * GIB,
    }),
    probeTokens: option({
      type: integer({ min: 1, max: 10_000_000 }),
      help: "Lengthens the long prompt that each trial must answer to this many tokens",
      defaultText: "a full prefill step",
    }),
    startTimeoutMs: startTimeoutOption,
    probeTimeoutMs: option({
      type: timeout,
      flag: "probe-timeout",
      help: "How long a request may go without a token",
      default: 10 * MINUTE_MS,
    }),
    speedPoints: option({
      type: integer({ min: 0, max: 32 }),
      help: "Measure tokens/s at this many counts, from 0 to the recommended one",
      default: 0,
    }),
    contextSweep: option({
      type: listOf(poolSize, { minLength: 0, maxLength: 32 }),
      help: "More sizes of the KV pool, in tokens, to find the most experts for",
      default: [],
    }),
    seed: seedOption("Fixes the prompts with which speed is measured"),
    repeat: repeatOption,
  }),

  ...inGroup("Run:", {
    workDir: workDirOption,
    fresh: freshOption,
    simulate: option({ type: toggle, help: "Show the whole flow with a stand-in server on a made-up GPU" }),
  }),
};
