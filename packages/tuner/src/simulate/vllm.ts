// What vLLM would allocate and log. It sets a request's memory aside before it sizes the pool, so no request fails.
import { GIB } from "@llmkit/core";
import {
  BARE_OOM,
  type EngineSimulation,
  inGib,
  type SimulatedWorld,
  torchOomWhileLoading,
} from "./world.js";

const NO_ROOM = "ValueError: No available memory for the cache blocks.";

/** A layer's experts are two tensors: the gate and up projections together, and the down projection. */
const TENSOR_SHARES = [2 / 3, 1 / 3];

export const simulatedVllm: EngineSimulation = {
  start({ world, launch, flag, log }) {
    const gpuExpertBytes = world.expertBytes - offloadedBytes(world, flag("--cpu-offload-gb") * GIB);
    launch.expertShare = gpuExpertBytes / world.expertBytes;
    const weightBytes = world.otherBytes + gpuExpertBytes;
    if (weightBytes > world.gpuBytes - world.contextBytes) return log(torchOomWhileLoading(world), BARE_OOM);
    log(`Model loading took ${inGib(weightBytes)} GiB memory and 1.0 seconds`);

    const overheadBytes = world.contextBytes + world.startBytes + world.requestBytes;
    const poolBytes = world.gpuBytes * (flag("--gpu-memory-utilization") || 1) - weightBytes - overheadBytes;
    log(`Available KV cache memory: ${inGib(poolBytes)} GiB`);
    launch.poolTokens = Math.floor(poolBytes / world.kvBytesPerToken);
    if (launch.poolTokens < flag("--max-model-len")) return log(NO_ROOM, NO_ROOM);

    const poolLine = `GPU KV cache size: ${launch.poolTokens.toLocaleString("en-US")} tokens`;
    log(poolLine, poolLine);
    launch.starts = true;
  },
};

/** vLLM moves whole tensors until their total has reached the budget. */
function offloadedBytes({ expertBytes, moeLayerIndices }: SimulatedWorld, budgetBytes: number): number {
  const layerBytes = expertBytes / moeLayerIndices.length;
  let movedBytes = 0;
  for (const share of moeLayerIndices.flatMap(() => TENSOR_SHARES)) {
    if (movedBytes >= budgetBytes) return movedBytes;
    movedBytes += share * layerBytes;
  }
  return expertBytes;
}
