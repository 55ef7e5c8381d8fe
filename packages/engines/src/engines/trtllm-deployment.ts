// TensorRT-LLM is known to sizing alone. These facts were read from its source, and llmkit has never started it.
import { type EngineDeployment, flagWords } from "../deployment.js";

const SERVER_ROLES = { prefill: "CONTEXT", decode: "GENERATION" };

export const trtllmDeployment: EngineDeployment<"trtllm"> = {
  name: "trtllm",
  mixesPrefill: true,
  reservesReply: true,
  hasOneExpertSplit: false,
  hasOneAttentionSplit: true,
  needsQuantisedCheckpoint: true,
  needsNvidia: true,
  defaultLimits: () => ({ stepTokens: 8192, maxRunning: 2048 }),
  command: (replica) => [
    ...["trtllm-serve", replica.model],
    ...flagWords({
      "--hf_revision": replica.revision,
      "--tp_size": replica.gpus,
      "--enable_attention_dp": replica.attentionDp > 1,
      "--ep_size": replica.expertParallel > 1 && replica.expertParallel,
      "--kv_cache_dtype": replica.hasFp8Cache && "fp8",
      "--max_seq_len": replica.contextLength,
      "--max_batch_size": replica.maxRunning,
      "--max_num_tokens": replica.stepTokens,
      "--enable_chunked_prefill": true,
      "--server_role": replica.role !== "colocated" && SERVER_ROLES[replica.role],
    }),
  ],
};
