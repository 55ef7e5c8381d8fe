// What KTransformers would allocate and log: the weights, then the KV pool, then the CUDA graphs.
import {
  BARE_OOM,
  becomeReady,
  type EngineSimulation,
  inGib,
  torchOom,
  torchOomWhileLoading,
} from "./world.js";

const NO_ROOM = "RuntimeError: Not enough memory. Please try to increase --mem-fraction-static.";

export const simulatedKtransformers: EngineSimulation = {
  prefillLoadsLayer: true,
  start(start) {
    const { world, launch, flag, log } = start;
    const gpuExperts = flag("--kt-num-gpu-experts");
    launch.expertShare = gpuExperts / world.experts;
    launch.longPromptTokens = flag("--kt-gpu-prefill-token-threshold") || flag("--chunked-prefill-size");

    const freeAtStart = world.gpuBytes - world.contextBytes;
    const weightBytes = world.otherBytes + launch.expertShare * world.expertBytes;
    const totalExperts = gpuExperts * world.moeLayerIndices.length;
    log(`Load weight begin. avail mem=${inGib(freeAtStart)} GB`);
    log(`Using kt_num_gpu_experts=${gpuExperts} per layer, total GPU experts: ${totalExperts}`);
    if (weightBytes > freeAtStart) return log(torchOomWhileLoading(world), BARE_OOM);
    log(
      `Load weight end. avail mem=${inGib(freeAtStart - weightBytes)} GB, mem usage=${inGib(weightBytes)} GB.`,
    );

    const askedTokens = flag("--max-total-tokens");
    const roomForPool = freeAtStart * flag("--mem-fraction-static") - weightBytes;
    const profiledTokens = Math.floor(roomForPool / world.kvBytesPerToken);
    if (profiledTokens < askedTokens) {
      const shrunk = `max_total_tokens=${askedTokens} is larger than the profiled value ${profiledTokens}. Use the profiled value instead.`;
      log(shrunk, NO_ROOM);
      if (profiledTokens <= 0 || world.isQuiet) return log(NO_ROOM);
    }
    launch.poolTokens = Math.min(askedTokens, profiledTokens);
    const freeAfterPool = freeAtStart - weightBytes - launch.poolTokens * world.kvBytesPerToken;
    log(`Memory pool end. avail mem=${inGib(freeAfterPool)} GB`);

    const freeWhenReady = freeAfterPool - world.startBytes;
    if (freeWhenReady < 0) return log("Exception: Capture cuda graph failed: CUDA out of memory.", BARE_OOM);
    log(`max_total_num_tokens=${launch.poolTokens}, available_gpu_mem=${inGib(freeWhenReady)} GB`);
    becomeReady(start, freeWhenReady, (askedBytes, leftBytes) => torchOom(world, askedBytes, leftBytes));
  },
};
