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
    "--dllm-fdfo",
    "--enable-tf32-matmul",
    "--experts-shared-outer-loras",
    "--lora-strict-loading",
    "--mm-enable-dp-encoder",
    "--ple-offload-embedding",
  ]),
};

export const ktransformersTuning: EngineTuning = {
  flags: [{ spellings: ["--kt-cpuinfer"], offers: threadCounts }, ...sharedFlags],
};
