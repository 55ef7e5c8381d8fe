import {
  referenceForward,
  seededWeights,
  toleranceOf,
  tolerances,
  WEIGHTS_GENERATOR,
} from "@llmkit/expert-compute";
import { type Tensor, toFloat32 } from "@llmkit/tensor";
import type { ServerInfo } from "../rpc/metadata.js";
import type { Expected } from "./checker.js";

/** Computes the right answers for a server's weights, keeping the latest for the next case of a sweep. */
export class Expectations {
  #key?: string;
  #latest?: Expected;

  /**
   * Gives undefined where the weights cannot be known.
   * The cache is not keyed on the values of `tokens`, so those must depend only on their dtype and size.
   */
  async for(
    server: ServerInfo | undefined,
    tokens: Tensor,
    onCompute: () => void,
    signal?: AbortSignal,
  ): Promise<Expected | undefined> {
    if (server?.weights?.generator !== WEIGHTS_GENERATOR) return undefined;
    const { hiddenSize, intermediateSize, dtype } = server;
    const recipe = { hiddenSize, intermediateSize, dtype, seed: server.weights.seed };
    const key = JSON.stringify([recipe, tokens.dtype]);
    if (key !== this.#key) {
      onCompute();
      const { outputs, scale } = await referenceForward(seededWeights(recipe), toFloat32(tokens), signal);
      this.#latest = {
        outputs,
        scaleOf: () => scale,
        tolerance: Math.max(toleranceOf(dtype), tolerances[tokens.dtype]),
      };
      this.#key = key;
    }
    return this.#latest;
  }
}
