import { GIB } from "@llmkit/core";
import { type EngineDeployment, flagWords } from "../deployment.js";

const KV_ROLES = { prefill: "kv_producer", decode: "kv_consumer" };

export const vllmDeployment: EngineDeployment<"vllm"> = {
  name: "vllm",
  mixesPrefill: true,
  reservesReply: false,
  hasOneExpertSplit: true,
  oneLatentCopyIn: ["host", "disk"],
  defaultLimits(memoryBytes) {
    if (memoryBytes >= 160 * GIB) return { stepTokens: 16_384, maxRunning: 1024 };
    return memoryBytes >= 70 * GIB
      ? { stepTokens: 8192, maxRunning: 1024 }
      : { stepTokens: 2048, maxRunning: 256 };
  },
  command: (replica) => [
    ...["vllm", "serve", replica.model],
    ...flagWords({
      "--revision": replica.revision,
      "--tensor-parallel-size": replica.gpus / replica.attentionDp,
      "--data-parallel-size": replica.attentionDp > 1 && replica.attentionDp,
      "--enable-expert-parallel": replica.expertParallel > 1,
      "--quantization": replica.quantisesToFp8 && "fp8",
      "--kv-cache-dtype": replica.hasFp8Cache && "fp8",
      "--max-model-len": replica.contextLength,
      "--max-num-seqs": replica.maxRunning,
      "--max-num-batched-tokens": replica.stepTokens,
      "--kv-transfer-config":
        replica.role !== "colocated" &&
        JSON.stringify({ kv_connector: "NixlConnector", kv_role: KV_ROLES[replica.role] }),
    }),
  ],
};
