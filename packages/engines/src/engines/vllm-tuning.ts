import { type EngineTuning, oppositeFlag, runningLimits } from "../tuning.js";

/** vLLM gives every other switch a `--no-` form, and many of them are on by default. */
const SWITCHES_WITHOUT_OPPOSITE = [
  "--disable-log-stats",
  "--aggregate-engine-logging",
  "--data-parallel-multi-port-external-lb",
  "--headless",
  "--grpc",
];

export const vllmTuning: EngineTuning = {
  flags: [
    { spellings: ["--max-num-seqs"], raises: "running", offers: runningLimits },
    {
      spellings: ["--max-num-batched-tokens"],
      raises: "prefill",
      offers: () => [1024, 2048, 4096, 8192, 16_384],
    },
    // Too low a share leaves no room for the KV pool, which vLLM also reports as a lack of memory.
    {
      spellings: ["--gpu-memory-utilization", "--device-memory-utilization"],
      raises: "kv",
      mayFreeMemory: true,
    },
    { spellings: ["--kv-cache-memory-bytes"], raises: "kv", mayFreeMemory: true },
    { spellings: ["--num-gpu-blocks-override"], raises: "kv", mayFreeMemory: true },
    { spellings: ["VLLM_CPU_KVCACHE_SPACE"], raises: "kv", mayFreeMemory: true },
    { spellings: ["--tensor-parallel-size", "-tp"], mayFreeMemory: true },
    { spellings: ["--pipeline-parallel-size", "-pp"], mayFreeMemory: true },
    { spellings: ["--data-parallel-size", "-dp"], mayFreeMemory: true },
    { spellings: ["--cpu-offload-gb"], mayFreeMemory: true },
  ],
  negate: (flag) =>
    flag.startsWith("--") && !SWITCHES_WITHOUT_OPPOSITE.includes(flag) ? oppositeFlag(flag) : undefined,
};
