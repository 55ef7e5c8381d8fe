import type { ModelFacts } from "../model/facts.js";
import { GIB } from "../units.js";
import { type Adapter, figureIn, least, most } from "./adapter.js";

const stepsOf = ({ expertBytes }: ModelFacts): number => Math.ceil(expertBytes / GIB);

/** A step is a GiB of experts on each GPU. vLLM gives the pool all that is left, so the pool is the only limit. */
export const vllm: Adapter = {
  flag: "--cpu-offload-gb",
  metric: "cpu_offload_gb",
  port: 8000,
  flags: {
    tensorParallelSize: ["--tensor-parallel-size", "-tp"],
    memFractionStatic: ["--gpu-memory-utilization"],
    chunkedPrefillSize: ["--max-num-batched-tokens"],
    maxRunningRequests: ["--max-num-seqs"],
    attentionBackend: ["--attention-backend"],
  },
  reserved: ["--cpu-offload-gb", "--offload-group-size", "--kv-cache-memory-bytes", "--model"],
  defaults: { memFractionStatic: 0.92, maxTotalTokens: 40_000, trustRemoteCode: false },
  programOption: "program",
  installHint: "install it with `pip install vllm`, or name its vllm command",

  steps: stepsOf,
  valueAt: (step, model) => stepsOf(model) - step,
  shareAt: (step, model) => Math.max(0, 1 - ((stepsOf(model) - step) * GIB) / model.expertBytes),

  args: ({ settings, model }, poolTokens) => [
    ...["--cpu-offload-params", "experts"],
    ...["--max-model-len", String(Math.min(poolTokens, model.maxContext ?? Infinity))],
    ...(settings.trustRemoteCode ? ["--trust-remote-code"] : []),
  ],

  overheads: ({ settings }) => ({ pool: { share: settings.memFractionStatic, reservedBytes: 1.5 * GIB } }),

  longPrompt: ({ chunkedPrefillSize }) => chunkedPrefillSize,

  reader({ model }, { poolTokens }, found) {
    let available: number | undefined;
    return (line) => {
      found.weightBytes = most(found.weightBytes, figureIn(line, /Model loading took ([\d.]+) GiB/, GIB));
      available = least(available, figureIn(line, /Available KV cache memory: (-?[\d.]+) GiB/, GIB));
      const kept = /GPU KV cache size: ([\d,]+) tokens/.exec(line)?.[1];
      if (kept !== undefined) {
        found.poolTokens = least(found.poolTokens, Number(kept.replaceAll(",", "")));
        found.isPoolShort = Number(found.poolTokens) < poolTokens;
      }
      const bytesPerToken =
        available && found.poolTokens ? available / found.poolTokens : model.kvBytesPerToken;
      if (available !== undefined) found.poolSpareBytes = available - poolTokens * bytesPerToken;
    };
  },
};
