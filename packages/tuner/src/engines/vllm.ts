// vLLM. A step is a GiB of experts on each GPU. vLLM gives the KV pool all that is left, so the pool is the only limit.
import { GIB } from "@llmkit/core";
import type { ModelFacts } from "../model/facts.js";
import { simulatedVllm } from "../simulate/vllm.js";
import type { Adapter, AdapterSubject, LogFindings, TrialPoint } from "./adapter.js";
import { figureIn, maxDefined, minDefined } from "./figures.js";

/** A guess at the activations and graphs that vLLM measures and sets aside before it sizes the pool. */
const RESERVED_BYTES = 1.5 * GIB;

export const vllm: Adapter<"vllm"> = {
  engine: "vllm",
  programOption: "program",
  installHint: "install it with `pip install vllm`, or name its vllm command",
  envPrefixes: ["VLLM"],

  flag: "--cpu-offload-gb",
  offloadMetric: { name: "cpu_offload_gb", unit: "GiB" },
  steps: expertGib,
  valueAt: offloadedGib,
  shareAt: (step, model) => Math.max(0, 1 - (offloadedGib(step, model) * GIB) / model.expertBytes),

  flags: {
    tensorParallelSize: ["--tensor-parallel-size", "-tp"],
    memFractionStatic: ["--gpu-memory-utilization"],
    chunkedPrefillSize: ["--max-num-batched-tokens"],
    maxRunningRequests: ["--max-num-seqs"],
    attentionBackend: ["--attention-backend"],
  },
  otherOptions: ["maxTotalTokens", "trustRemoteCode"],
  otherArgs({ settings, model }, poolTokens) {
    const contextTokens = Math.min(poolTokens, model.maxContext ?? Infinity);
    const args = ["--cpu-offload-params", "experts", "--max-model-len", String(contextTokens)];
    if (settings.trustRemoteCode) args.push("--trust-remote-code");
    return args;
  },
  defaults: { memFractionStatic: 0.92 },
  reservedFlags: ["--cpu-offload-gb", "--offload-group-size", "--kv-cache-memory-bytes", "--model"],

  overheads: ({ settings }) => ({
    pool: { share: settings.memFractionStatic, reservedBytes: RESERVED_BYTES },
  }),
  longPromptTokens: ({ chunkedPrefillSize }) => chunkedPrefillSize,

  logReader,
  simulation: simulatedVllm,
};

function expertGib({ expertBytes }: ModelFacts): number {
  return Math.ceil(expertBytes / GIB);
}

function offloadedGib(step: number, model: ModelFacts): number {
  return expertGib(model) - step;
}

function logReader(
  { model }: AdapterSubject,
  { poolTokens }: TrialPoint,
  found: LogFindings,
): (line: string) => void {
  let poolBytes: number | undefined;
  return (line) => {
    found.weightBytes = maxDefined(found.weightBytes, figureIn(line, /Model loading took ([\d.]+) GiB/, GIB));
    poolBytes = minDefined(poolBytes, figureIn(line, /Available KV cache memory: (-?[\d.]+) GiB/, GIB));
    const keptTokens = /GPU KV cache size: ([\d,]+) tokens/.exec(line)?.[1];
    if (keptTokens !== undefined) {
      found.poolTokens = minDefined(found.poolTokens, Number(keptTokens.replaceAll(",", "")));
      found.isPoolShort = Number(found.poolTokens) < poolTokens;
    }
    if (poolBytes === undefined) return;
    // Once the log has the pool in both bytes and tokens, it gives a token's size better than the model's config.
    const bytesPerToken =
      poolBytes && found.poolTokens ? poolBytes / found.poolTokens : model.kvBytesPerToken;
    found.poolSpareBytes = poolBytes - poolTokens * bytesPerToken;
  };
}
