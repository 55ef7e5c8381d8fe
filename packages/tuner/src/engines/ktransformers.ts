// The KTransformers fork of SGLang. A step is one expert in each layer.
// The flags and their defaults are those of `kt run`, except that a model's own code runs only on request.
import { existsSync } from "node:fs";
import { flagValue, formatBytes, GIB } from "@llmkit/core";
import { hasFlag } from "@llmkit/engines";
import { layerExpertBytes, type ModelFacts } from "../model/facts.js";
import { simulatedKtransformers } from "../simulate/ktransformers.js";
import type { Adapter, AdapterSubject, LogFindings, TrialPoint } from "./adapter.js";
import { figureIn, maxDefined, minDefined } from "./figures.js";

/** A guess at what the CUDA graphs and the attention workspace take. */
const START_BYTES = 0.7 * GIB;
/** A guess at the activations of a full prefill step. */
const ACTIVATION_BYTES = GIB;

const DEFAULT_MEM_FRACTION = 0.98;
const STATE_SLOTS_FLAG = "--max-mamba-cache-size";
/** The fork keeps this many states of linear attention for each running request, so that prefixes can be cached. */
const STATE_SLOTS_PER_REQUEST = { noPrefixCache: 1, usual: 3, extraBuffer: 5 };

const INSTALL_HINT =
  "install the fork with `pip install sglang-kt kt-kernel`, or name the Python that has it";
const OFFLOAD_LINE = "Using kt_num_gpu_experts=";

export const ktransformers: Adapter<"ktransformers"> = {
  engine: "ktransformers",
  programOption: "python",
  installHint: INSTALL_HINT,
  envPrefixes: ["SGL", "SGLANG", "KT"],

  flag: "--kt-num-gpu-experts",
  steps: ({ experts }) => experts,
  valueAt: (step) => step,

  flags: {
    tensorParallelSize: ["--tensor-parallel-size", "--tp-size", "--tp"],
    maxTotalTokens: ["--max-total-tokens"],
    weightsPath: ["--kt-weight-path"],
    cpuThreads: ["--kt-cpuinfer"],
    numaNodes: ["--kt-threadpool-count"],
    ktMethod: ["--kt-method"],
    ktGpuPrefillThreshold: ["--kt-gpu-prefill-token-threshold"],
    attentionBackend: ["--attention-backend"],
    memFractionStatic: ["--mem-fraction-static"],
    chunkedPrefillSize: ["--chunked-prefill-size"],
    maxRunningRequests: ["--max-running-requests"],
    watchdogTimeout: ["--watchdog-timeout"],
  },
  otherOptions: ["trustRemoteCode", "ktEnableDynamicExpertUpdate", "disableSharedExpertsFusion"],
  otherArgs(subject) {
    const { settings, model } = subject;
    const args: string[] = [];
    if (settings.trustRemoteCode) args.push("--trust-remote-code");
    if (!isGlm5Next(model)) args.push("--enable-mixed-chunk");
    args.push("--enable-p2p-check");
    if (settings.ktEnableDynamicExpertUpdate) args.push("--kt-enable-dynamic-expert-update");
    if (settings.disableSharedExpertsFusion) args.push("--disable-shared-experts-fusion");
    if (/FP8/i.test(settings.ktMethod ?? "")) args.push("--fp8-gemm-backend", "triton");
    // Left to itself, the fork gives the states 47% of the free memory, and silently runs as few requests as fit there.
    if (model.stateBytes > 0 && !hasFlag(settings.serverArgs, STATE_SLOTS_FLAG)) {
      args.push(STATE_SLOTS_FLAG, String(stateSlots(subject)));
    }
    return args;
  },
  defaults: {
    cpuThreads: 64,
    numaNodes: 2,
    ktMethod: "AMXINT4",
    ktGpuPrefillThreshold: 4096,
    attentionBackend: "flashinfer",
    memFractionStatic: DEFAULT_MEM_FRACTION,
    watchdogTimeout: 3000,
    disableSharedExpertsFusion: true,
    ktEnableDynamicExpertUpdate: true,
  },
  defaultsFor(model) {
    // With a GPU prefill threshold, the fork puts none of this model's experts on the GPU.
    if (isGlm5Next(model)) return { attentionBackend: undefined, ktMethod: "FP8", ktGpuPrefillThreshold: 0 };
    // The fork refuses flashinfer for these models, and picks a backend by itself.
    return /gpt_oss|llama4/.test(model.type ?? "") ? { attentionBackend: undefined } : {};
  },
  reservedFlags: ["--kt-num-gpu-experts", "--kt-gpu-experts-ratio", "--model", "--model-path"],

  findLaunchProblem({ settings, model }) {
    const weights = settings.weightsPath ?? model.path;
    if (existsSync(weights)) return undefined;
    return {
      option: "weightsPath",
      message: `KTransformers reads its CPU experts from a folder, and ${weights} is none`,
    };
  },

  findOddSetting({ ktGpuPrefillThreshold: threshold = 0, chunkedPrefillSize }) {
    if (threshold <= chunkedPrefillSize) return undefined;
    return `no batch reaches the GPU prefill threshold of ${threshold}, since a step has at most ${chunkedPrefillSize} tokens`;
  },

  overheads({ settings, model }) {
    const { ktGpuPrefillThreshold: threshold = 0, chunkedPrefillSize } = settings;
    // A batch that reaches the threshold loads all the experts of one layer at a time onto the GPU.
    const loadsLayer = threshold > 0 && threshold <= chunkedPrefillSize;
    const layerBytes = loadsLayer ? layerExpertBytes(model) : 0;
    return {
      pool: { share: settings.memFractionStatic ?? DEFAULT_MEM_FRACTION, reservedBytes: 0 },
      working: { startBytes: START_BYTES, requestBytes: layerBytes + ACTIVATION_BYTES },
    };
  },
  stateSlots,
  longPromptTokens: ({ ktGpuPrefillThreshold = 0, chunkedPrefillSize }) =>
    Math.max(ktGpuPrefillThreshold, chunkedPrefillSize),

  logReader,
  degradedLine: /layerwise prefill disabled;.*allocation failed/,
  offloadLine: OFFLOAD_LINE,
  async readPoolTokens(get) {
    const info = await get("/server_info").catch(() => "");
    return figureIn(info, /"max_total_num_tokens": ?(\d+)/);
  },

  adviceFor(outcome, message) {
    // Stock SGLang has some of the fork's flags, and lacks others.
    if (outcome === "bad-flag" && /unrecognized arguments:.* --kt-/.test(message)) {
      return {
        fix: `this SGLang is not the fork, or an old release of it; ${INSTALL_HINT}`,
        option: "python",
      };
    }
    if (outcome === "offload-inactive") {
      return {
        fix: `it never logged "${OFFLOAD_LINE}", so the fork does not offload this model; upgrade it`,
      };
    }
    if (outcome === "count-ignored") {
      return {
        fix: "with these flags the fork does not take the count; for some models a GPU prefill threshold of 0 mends that",
        option: "ktGpuPrefillThreshold",
      };
    }
    return undefined;
  },

  memoryRemedy({ settings, model }) {
    if (!settings.ktGpuPrefillThreshold) return undefined;
    return `a GPU prefill threshold of 0, which saves ${formatBytes(layerExpertBytes(model))}`;
  },

  simulation: simulatedKtransformers,
};

function isGlm5Next({ type = "" }: ModelFacts): boolean {
  return type.startsWith("glm5_next");
}

function stateSlots({ settings: { maxRunningRequests, serverArgs }, model }: AdapterSubject): number {
  const givenSlots = Number(flagValue(serverArgs, [STATE_SLOTS_FLAG]));
  if (givenSlots > 0) return givenSlots;
  const { noPrefixCache, usual, extraBuffer } = STATE_SLOTS_PER_REQUEST;
  if (isGlm5Next(model) || hasFlag(serverArgs, "--disable-radix-cache"))
    return maxRunningRequests * noPrefixCache;
  const hasExtraBuffer = flagValue(serverArgs, ["--mamba-scheduler-strategy"]) === "extra_buffer";
  return maxRunningRequests * (hasExtraBuffer ? extraBuffer : usual);
}

function logReader(
  { settings, model }: AdapterSubject,
  { step, poolTokens }: TrialPoint,
  found: LogFindings,
): (line: string) => void {
  // The server rounds its pool down to whole pages.
  let pageTokens = 1;
  let dpSize = 1;
  const { memFractionStatic = DEFAULT_MEM_FRACTION, maxRunningRequests } = settings;

  /** The pool could have taken all free memory but the share that `--mem-fraction-static` leaves out. */
  const poolSpareOf = (freeBytes: number | undefined): number | undefined => {
    if (freeBytes === undefined || found.freeAtStartBytes === undefined) return undefined;
    return freeBytes - found.freeAtStartBytes * (1 - memFractionStatic);
  };

  return (line) => {
    // SGLang's GB are GiB.
    const freeBytes = figureIn(line, /avail(?: mem|able_gpu_mem)=([\d.]+) GB/, GIB);
    const usedExperts = figureIn(line, /Using kt_num_gpu_experts=(\d+)/);
    const shrunkTokens = figureIn(line, /is larger than the profiled value (-?\d+)/);
    const keptTokens = figureIn(line, /\bmax_total_num_tokens=(\d+)/);

    if (line.includes("server_args=")) {
      pageTokens = figureIn(line, /\bpage_size=(\d+)/) || 1;
      dpSize = figureIn(line, /\bdp_size=(\d+)/) || 1;
    } else if (usedExperts !== undefined) {
      found.hasOffloaded = true;
      if (usedExperts !== step) {
        const message = `the server was given ${step} GPU experts, and used ${usedExperts}`;
        found.failure = { outcome: "count-ignored", message };
      }
    } else if (line.includes("Load weight begin")) {
      found.hasOffloaded ??= false;
      // Once weights have been loaded, this line is a draft model's.
      if (found.weightBytes === undefined) {
        found.freeAtStartBytes = minDefined(found.freeAtStartBytes, freeBytes);
      }
    } else if (line.includes("Load weight end")) {
      found.weightBytes = maxDefined(found.weightBytes, figureIn(line, /mem usage=([\d.]+) GB/, GIB));
    } else if (line.includes("Memory pool end") && !found.isPoolShort) {
      found.poolSpareBytes = minDefined(found.poolSpareBytes, poolSpareOf(freeBytes));
    } else if (shrunkTokens !== undefined) {
      found.isPoolShort = true;
      found.poolTokens = Math.max(0, shrunkTokens);
      found.poolSpareBytes = (shrunkTokens - poolTokens) * model.kvBytesPerToken;
    } else if (keptTokens !== undefined) {
      found.poolTokens = minDefined(found.poolTokens, keptTokens);
      found.isPoolShort ||= keptTokens < poolTokens - (poolTokens % pageTokens);
      found.freeWhenReadyBytes = minDefined(found.freeWhenReadyBytes, freeBytes);
      // A burst would be answered all the same, from a queue.
      const runningPerRank = figureIn(line, /\bmax_running_requests=(\d+)/) ?? Infinity;
      if (runningPerRank < Math.floor(maxRunningRequests / dpSize)) {
        const message = `the server has room to run only ${runningPerRank * dpSize} of ${maxRunningRequests} requests at once`;
        found.failure = { outcome: "pool-shrunk", message };
      }
    }
  };
}
