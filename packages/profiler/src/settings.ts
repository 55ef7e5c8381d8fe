import { checkRanges, invalidOption, type Ranges, withoutUndefined } from "./error.js";
import { methods, type ProfileOptions, sweeps } from "./options.js";

const defaults = {
  method: "server" as (typeof methods)[number],
  sweep: "decode" as (typeof sweeps)[number],
  workDir: "profile",
  attentionDpSize: 1,
  interpolationGranularity: 6,
  prefillGranularity: 16,
  osl: 500,
};

export type Settings = ProfileOptions & typeof defaults;

const SIZE = [1, 4096] as const;
const ranges: Ranges<ProfileOptions> = {
  ...{
    numGpus: SIZE,
    attentionDpSize: SIZE,
    tensorParallelSize: SIZE,
    pipelineParallelSize: SIZE,
    moeTpSize: SIZE,
    moeEpSize: SIZE,
  },
  maxKvTokens: [1, 1e12],
  maxContextLength: [1, 1e8],
  maxRunningRequests: [1, 1e6],
  interpolationGranularity: [2, 64],
  prefillGranularity: [3, 256],
  osl: [2, 100_000],
  targetError: [0, 100, "fraction"],
  maxPoints: [6, 150],
  seed: [0, 2 ** 32],
  repeat: [1, 100],
  timeoutMs: [1, 86_400_000],
  gpuMemoryBytes: [2 ** 30, 2 ** 42],
  gpuBandwidth: [1, 1e6, "fraction"],
  gpuTflops: [0.1, 1e6, "fraction"],
};

const ownOptions: Record<Settings["method"], (keyof ProfileOptions)[]> = {
  server: ["baseUrl", "gpu", "backend", "tokenizer", "simulate", "repeat", "timeoutMs"],
  roofline: ["gpu", "gpuMemoryBytes", "gpuBandwidth", "gpuTflops", "weightDtype", "kvDtype"],
  aiconfigurator: [
    ...(["system", "backend", "backendVersion", "python", "weightDtype", "kvDtype"] as const),
    ...(["tensorParallelSize", "pipelineParallelSize", "moeTpSize", "moeEpSize"] as const),
  ],
};

export function settle(options: ProfileOptions): Settings {
  const settings = { ...defaults, ...withoutUndefined(options) };
  const { method, sweep, numGpus, attentionDpSize } = settings;
  if (!methods.includes(method)) throw invalidOption("method", `method must be one of ${methods.join(", ")}`);
  if (!sweeps.includes(sweep)) throw invalidOption("sweep", `sweep must be one of ${sweeps.join(", ")}`);
  checkRanges(settings, ranges);
  for (const option of Object.keys(settings) as (keyof ProfileOptions)[]) {
    const takers = methods.filter((each) => ownOptions[each].includes(option));
    if (takers.length > 0 && !takers.includes(method))
      throw invalidOption(option, `${option} applies only to the method ${takers.join(" or ")}`);
  }
  if (method !== "server" && !settings.model)
    throw invalidOption("model", `model is required for the method ${method}`);
  if (method !== "aiconfigurator" && (numGpus ?? 1) % attentionDpSize !== 0)
    throw invalidOption("numGpus", `numGpus must be a multiple of the attention DP size, ${attentionDpSize}`);
  return settings;
}
