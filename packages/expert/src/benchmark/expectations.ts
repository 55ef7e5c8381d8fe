import {
  generatorOf,
  referenceForward,
  seededWeights,
  shapeOf,
  toleranceOf,
  tolerances,
} from "@llmkit/expert-compute";
import { type Tensor, toFloat32 } from "@llmkit/tensor";
import type { ServerInfo } from "../rpc/metadata.js";
import type { Expected } from "./checker.js";

/** Whether this version makes the same weights from the server's seed as the server did. */
export function hasKnownSeed(
  server?: ServerInfo,
): server is ServerInfo & Required<Pick<ServerInfo, "weights">> {
  return server !== undefined && server.weights?.generator === generatorOf(server);
}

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
    if (!hasKnownSeed(server)) return undefined;
    const recipe = { ...shapeOf(server), seed: server.weights.seed };
    const key = JSON.stringify([recipe, tokens.dtype]);
    if (key !== this.#key) {
      onCompute();
      const { outputs, scale } = await referenceForward(seededWeights(recipe), toFloat32(tokens), signal);
      this.#latest = {
        outputs,
        scaleOf: () => scale,
        tolerance: Math.max(toleranceOf(server.weightFormat ?? server.dtype), tolerances[tokens.dtype]),
      };
      this.#key = key;
    }
    return this.#latest;
  }
}
