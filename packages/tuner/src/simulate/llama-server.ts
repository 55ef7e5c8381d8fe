// What llama-server would allocate and log: one buffer each for the weights, the KV pool and the computation.
import { MIB } from "@llmkit/core";
import { BARE_OOM, becomeReady, type EngineSimulation, inMib } from "./world.js";

export const simulatedLlamaServer: EngineSimulation = {
  start(start) {
    const { world, launch, flag, log } = start;
    const gpuLayers = world.moeLayerIndices.filter((layer) => layer >= flag("--n-cpu-moe"));
    launch.expertShare = gpuLayers.length / world.moeLayerIndices.length;
    launch.poolTokens = flag("--ctx-size");
    launch.longPromptTokens = flag("--ubatch-size");

    const buffers = [
      {
        kind: "model",
        bytes: world.otherBytes + launch.expertShare * world.expertBytes,
        failure: "unable to allocate CUDA0 buffer",
      },
      {
        kind: "KV",
        bytes: launch.poolTokens * world.kvBytesPerToken,
        failure: "failed to allocate buffer for kv cache",
      },
      { kind: "compute", bytes: world.startBytes, failure: "failed to allocate compute pp buffers" },
    ];
    let freeBytes = world.gpuBytes - world.contextBytes;
    log(
      `llama_model_load: using device CUDA0 (simulated) (unknown id) - ${Math.floor(freeBytes / MIB)} MiB free`,
    );
    for (const { kind, bytes, failure } of buffers) {
      if (kind === "KV") log(`llama_context: n_ctx         = ${launch.poolTokens}`);
      freeBytes -= bytes;
      if (freeBytes < 0) {
        log(`alloc_tensor_range: failed to allocate CUDA0 buffer of size ${Math.round(bytes)}`);
        return log(`llama_init: ${failure}`, failure);
      }
      log(`load_tensors:        CUDA0 ${kind} buffer size = ${inMib(bytes)} MiB`);
    }
    becomeReady(start, freeBytes, () => BARE_OOM);
  },
};
