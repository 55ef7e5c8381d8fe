import { GIB } from "../units.js";
import { type Adapter, figureIn, least, most } from "./adapter.js";

/**
 * The KTransformers fork of SGLang. A step is one expert in each layer.
 * Its flags are those of `kt run`, except that a model's own code runs only on request.
 */
export const ktransformers: Adapter = {
  flag: "--kt-num-gpu-experts",
  port: 30_000,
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
  reserved: ["--kt-num-gpu-experts", "--kt-gpu-experts-ratio", "--model", "--model-path"],
  degraded: /layerwise prefill disabled;.*allocation failed/,
  defaults: {
    ...{ cpuThreads: 64, numaNodes: 2, ktMethod: "AMXINT4", ktGpuPrefillThreshold: 4096 },
    ...{ attentionBackend: "flashinfer", memFractionStatic: 0.98, watchdogTimeout: 3000 },
    ...{ disableSharedExpertsFusion: true, ktEnableDynamicExpertUpdate: true },
    trustRemoteCode: false,
  },
  programOption: "python",
  installHint: "install the fork with `pip install sglang-kt kt-kernel`, or name the Python that has it",

  steps: ({ experts }) => experts,
  valueAt: (step) => step,

  args: ({ settings }) => [
    ...(settings.trustRemoteCode ? ["--trust-remote-code"] : []),
    ...["--enable-mixed-chunk", "--enable-p2p-check"],
    ...(settings.ktEnableDynamicExpertUpdate ? ["--kt-enable-dynamic-expert-update"] : []),
    ...(settings.disableSharedExpertsFusion ? ["--disable-shared-experts-fusion"] : []),
    ...(/FP8/i.test(settings.ktMethod ?? "") ? ["--fp8-gemm-backend", "triton"] : []),
  ],

  overheads({ settings, model }) {
    const { ktGpuPrefillThreshold: threshold = 0, chunkedPrefillSize, memFractionStatic } = settings;
    const loadsLayer = threshold > 0 && threshold <= chunkedPrefillSize;
    const layerBytes = loadsLayer ? model.expertBytes / model.moeLayerIndices.length : 0;
    return {
      pool: { share: memFractionStatic, reservedBytes: 0 },
      working: { startBytes: 0.7 * GIB, requestBytes: layerBytes + GIB },
    };
  },

  longPrompt: ({ ktGpuPrefillThreshold = 0, chunkedPrefillSize }) =>
    Math.max(ktGpuPrefillThreshold, chunkedPrefillSize),

  reader({ settings, model }, { step, poolTokens }, found) {
    // The pool is rounded down to whole pages.
    let pageTokens = 1;
    const spareOf = (free: number | undefined): number | undefined =>
      free === undefined || found.freeAtStartBytes === undefined
        ? undefined
        : free - found.freeAtStartBytes * (1 - settings.memFractionStatic);

    return (line) => {
      // SGLang's GB are GiB.
      const free = figureIn(line, /avail(?: mem|able_gpu_mem)=([\d.]+) GB/, GIB);
      const shrunk = figureIn(line, /is larger than the profiled value (-?\d+)/);
      const used = figureIn(line, /Using kt_num_gpu_experts=(\d+)/);
      const kept = figureIn(line, /\bmax_total_num_tokens=(\d+)/);
      if (line.includes("server_args=")) pageTokens = figureIn(line, /\bpage_size=(\d+)/) || 1;
      else if (used !== undefined) {
        found.hasOffloaded = true;
        if (used !== step)
          found.ruling = {
            outcome: "count-ignored",
            message: `the server was given ${step} GPU experts, and used ${used}`,
          };
      } else if (line.includes("Load weight begin")) {
        found.hasOffloaded ??= false;
        // A later one is a draft model's.
        if (found.weightBytes === undefined) found.freeAtStartBytes = least(found.freeAtStartBytes, free);
      } else if (line.includes("Load weight end")) {
        found.weightBytes = most(found.weightBytes, figureIn(line, /mem usage=([\d.]+) GB/, GIB));
      } else if (line.includes("Memory pool end") && !found.isPoolShort) {
        found.poolSpareBytes = least(found.poolSpareBytes, spareOf(free));
      } else if (shrunk !== undefined) {
        Object.assign(found, { isPoolShort: true, poolTokens: Math.max(0, shrunk) });
        found.poolSpareBytes = (shrunk - poolTokens) * model.kvBytesPerToken;
      } else if (kept !== undefined) {
        found.poolTokens = least(found.poolTokens, kept);
        found.isPoolShort ||= kept < poolTokens - (poolTokens % pageTokens);
        found.freeWhenReadyBytes = least(found.freeWhenReadyBytes, free);
      }
    };
  },
};
