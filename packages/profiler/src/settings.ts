// Checks a sweep's options, each by the table and then against each other.
import { checkOptions, refuseOptions } from "@llmkit/core";
import { ProfilerError } from "./error.js";
import { profileOptions } from "./option-table.js";
import type { ProfileOptions, ProfileSettings } from "./options.js";

/** The options that only some methods read. An option that is not listed applies to all. */
const METHOD_OPTIONS: Record<ProfileSettings["method"], (keyof ProfileOptions)[]> = {
  server: ["baseUrl", "gpu", "backend", "tokenizer", "simulate", "repeat", "timeoutMs"],
  aiconfigurator: [
    "system",
    "backend",
    "backendVersion",
    "python",
    "weightDtype",
    "kvDtype",
    "tensorParallelSize",
    "pipelineParallelSize",
    "moeTpSize",
    "moeEpSize",
  ],
  roofline: ["gpu", "gpuMemoryBytes", "gpuBandwidth", "gpuTflops", "revision", "weightDtype", "kvDtype"],
};

export function checkProfileOptions(options: ProfileOptions): ProfileSettings {
  const checked = checkOptions(profileOptions, options, ProfilerError);
  const { method, model, attentionDpSize = 1, numGpus = attentionDpSize } = checked;
  refuseOtherMethodsOptions(options, method);
  if (method !== "server" && !model) {
    throw ProfilerError.invalidOption("model", `is required for the method ${method}`);
  }
  // aiconfigurator has more parallel sizes, and checks their product itself.
  if (method !== "aiconfigurator" && numGpus % attentionDpSize !== 0) {
    const problem = `must be a multiple of the attention DP size, ${attentionDpSize}`;
    throw ProfilerError.invalidOption("numGpus", problem);
  }
  return {
    ...checked,
    signal: options.signal,
    onProgress: options.onProgress,
    onEstimate: options.onEstimate,
  };
}

function refuseOtherMethodsOptions(options: ProfileOptions, method: ProfileSettings["method"]): void {
  for (const name of Object.values(METHOD_OPTIONS).flat()) {
    if (METHOD_OPTIONS[method].includes(name)) continue;
    const methods = Object.entries(METHOD_OPTIONS)
      .filter(([, names]) => names.includes(name))
      .map(([otherMethod]) => otherMethod);
    refuseOptions(options, [name], `to the method ${methods.join(" or ")}`, ProfilerError);
  }
}
