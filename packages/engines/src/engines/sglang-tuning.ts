import { type EngineTuning, negateAmong, runningLimits, type TunableFlag, threadCounts } from "../tuning.js";

const sharedFlags: TunableFlag[] = [
  { spellings: ["--max-running-requests"], raises: "running", offers: runningLimits },
  { spellings: ["--chunked-prefill-size"], raises: "prefill", offers: () => [2048, 4096, 8192, 16_384] },
  { spellings: ["--max-prefill-tokens"], raises: "prefill" },
  { spellings: ["--max-total-tokens"], raises: "kv" },
  // Too low a share leaves no room for the KV pool, which SGLang also reports as a lack of memory.
  { spellings: ["--mem-fraction-static"], raises: "kv", mayFreeMemory: true },
  { spellings: ["--tp-size", "--tensor-parallel-size", "--tp"], mayFreeMemory: true },
  { spellings: ["--pp-size", "--pipeline-parallel-size"], mayFreeMemory: true },
  { spellings: ["--dp-size", "--data-parallel-size"], mayFreeMemory: true },
  { spellings: ["--ep-size", "--expert-parallel-size", "--ep"], mayFreeMemory: true },
  { spellings: ["--cpu-offload-gb"], mayFreeMemory: true },
];

export const sglangTuning: EngineTuning = {
  flags: [...sharedFlags, { spellings: ["--enable-mixed-chunk"], offers: () => [false, true] }],
  // Its other switches are off unless they are given.
  negate: negateAmong([
    "--allow-local-media-files",
    "--allow-private-media-hosts",
    "--dcp-replicate-q-proj",
    "--dllm-fdfo",
    "--enable-decoder-swa-bounded-replay",
    "--enable-dsa-fused-indexer",
    "--enable-flashmla-prefill-token-packing",
    "--enable-fused-qk-norm-rope",
    "--enable-megamoe-for-layernorm-sp",
    "--enable-tf32-matmul",
    "--enable-tp-lm-head-all-to-all",
    "--experts-shared-outer-loras",
    "--lora-strict-loading",
    "--mm-enable-dp-encoder",
    "--ple-offload-embedding",
    "--speculative-enable-w4a4-mxfp4-megamoe",
  ]),
};

export const ktransformersTuning: EngineTuning = {
  flags: [{ spellings: ["--kt-cpuinfer"], offers: threadCounts }, ...sharedFlags],
};
