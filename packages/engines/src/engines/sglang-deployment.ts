import { GIB } from "@llmkit/core";
import { type EngineDeployment, flagWords } from "../deployment.js";

/** SGLang works its running limit out from the KV pool, and takes at most this. */
const MAX_RUNNING = 4096;

export const sglangDeployment: EngineDeployment<"sglang"> = {
  name: "sglang",
  mixesPrefill: false,
  reservesReply: false,
  hasOneExpertSplit: false,
  oneLatentCopyIn: ["disk"],
  // SGLang divides both of its limits between the attention groups.
  defaultLimits: (memoryBytes, attentionDp) => ({
    stepTokens: Math.ceil(chunkTokens(memoryBytes) / attentionDp),
    maxRunning: Math.ceil(MAX_RUNNING / attentionDp),
  }),
  command: (replica) => [
    ...["sglang", "serve", "--model-path", replica.model],
    ...flagWords({
      "--revision": replica.revision,
      "--tp-size": replica.gpus,
      "--attn-dp-size": replica.attentionDp > 1 && replica.attentionDp,
      "--ep-size": replica.expertParallel > 1 && replica.expertParallel,
      "--quantization": replica.quantisesToFp8 && "fp8",
      "--kv-cache-dtype": replica.hasFp8Cache && "fp8_e4m3",
      "--context-length": replica.contextLength,
      "--max-running-requests": replica.maxRunning * replica.attentionDp,
      "--chunked-prefill-size": replica.stepTokens * replica.attentionDp,
      "--disaggregation-mode": replica.role !== "colocated" && replica.role,
    }),
  ],
};

function chunkTokens(memoryBytes: number): number {
  if (memoryBytes < 20 * GIB) return 2048;
  if (memoryBytes < 60 * GIB) return 4096;
  return memoryBytes < 160 * GIB ? 8192 : 16_384;
}
