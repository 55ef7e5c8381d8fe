// vLLM. A step is a GiB of experts on each GPU. vLLM gives the KV pool all that is left, so the pool is the only limit.
import { GIB } from "@llmkit/core";
import type { ModelFacts } from "../model/facts.js";
import { simulatedVllm } from "../simulate/vllm.js";
import type { Adapter, AdapterSubject, LogFindings, TrialPoint } from "./adapter.js";
import { figureIn, maxDefined, minDefined } from "./figures.js";

/** A guess at the activations and graphs that vLLM measures and sets aside before it sizes the pool. */
const RESERVED_BYTES = 1.5 * GIB;

/** From 0.36 on, vLLM fills the whole GPU unless told otherwise. Trials correct the estimate for an older one. */
const DEFAULT_MEM_FRACTION = 1;

const POOL_TOKENS_LINE = /(\w+)(?: \+ host)? KV cache size: ([\d,]+) tokens/;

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
  otherArgs({ settings, model }, { poolTokens }) {
    const contextTokens = Math.min(poolTokens, model.maxContext ?? Infinity);
    const args = ["--cpu-offload-params", "experts", "--max-model-len", String(contextTokens)];
    if (settings.trustRemoteCode) args.push("--trust-remote-code");
    return args;
  },
  defaults: {},
  reservedFlags: ["--cpu-offload-gb", "--offload-group-size", "--kv-cache-memory-bytes", "--model"],

  overheads: ({ settings }) => ({
    pool: { share: settings.memFractionStatic ?? DEFAULT_MEM_FRACTION, reservedBytes: RESERVED_BYTES },
  }),
  // vLLM moves whole tensors of several GiB, so neighbouring values of its flag can place the experts alike.
  marginFigure: () => "poolSpareBytes",
  longPromptTokens: ({ chunkedPrefillSize }) => chunkedPrefillSize,

  logReader,
  adviceFor(outcome) {
    if (outcome !== "count-ignored") return undefined;
    return { fix: "take a checkpoint that is already quantised, or leave out --quantization" };
  },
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
  let bytesBeforeWarmUp: number | undefined;
  let bytesAfterWarmUp: number | undefined;
  return (line) => {
    if (line.includes("CPU offloading skips weights")) {
      const message = "vLLM cannot offload the experts that it quantises as it loads them";
      found.failure = { outcome: "count-ignored", message };
    }
    found.weightBytes = maxDefined(found.weightBytes, figureIn(line, /Model loading took ([\d.]+) GiB/, GIB));
    const [, device, keptTokens] = POOL_TOKENS_LINE.exec(line) ?? [];
    if (keptTokens !== undefined) {
      found.hasNoGpu = device === "CPU";
      found.poolTokens = minDefined(found.poolTokens, Number(keptTokens.replaceAll(",", "")));
      found.isPoolShort = Number(found.poolTokens) < poolTokens;
    }

    // From 0.36 on, vLLM sizes the pool a second time after its warm-up, and the tokens are those of that size.
    const firstSize = figureIn(line, /Available KV cache memory: (-?[\d.]+) GiB/, GIB);
    const secondSize = figureIn(line, /Memory after warmup: .* KV cache blocks \((-?[\d.]+) GiB\)/, GIB);
    bytesBeforeWarmUp = minDefined(bytesBeforeWarmUp, firstSize);
    bytesAfterWarmUp = minDefined(bytesAfterWarmUp, secondSize);
    const poolBytes = bytesAfterWarmUp ?? bytesBeforeWarmUp;
    if (poolBytes === undefined) return;
    // Once the log has the pool in both bytes and tokens, it gives a token's size better than the model's config.
    const bytesPerToken =
      poolBytes && found.poolTokens ? poolBytes / found.poolTokens : model.kvBytesPerToken;
    found.poolSpareBytes = poolBytes - poolTokens * bytesPerToken;
  };
}
