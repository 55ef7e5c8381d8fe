import type { LaunchOptions } from "@llmkit/launcher";
import { standInFile } from "../assets.js";
import type { Subject } from "../engines/adapter.js";
import { GIB } from "../units.js";
import type { World } from "./world.js";

/** The model on a GPU of this size, with overheads that the estimate is not told. */
export function worldOf({ settings: { engine }, model }: Subject, gpuBytes: number): World {
  const { experts, moeLayerIndices, expertBytes, kvBytesPerToken } = model;
  const layerBytes = engine === "ktransformers" ? expertBytes / moeLayerIndices.length : 0;
  return {
    ...{ engine, experts, moeLayerIndices, gpuBytes, kvBytesPerToken },
    contextBytes: 0.9 * GIB,
    otherBytes: model.otherBytes + 0.7 * GIB,
    expertBytes: 1.02 * expertBytes,
    startBytes: 1.1 * GIB,
    requestBytes: layerBytes + 0.6 * GIB,
  };
}

/** The stand-in, with the flags that the engine would get. */
export function standInFor(launch: LaunchOptions, world: World): LaunchOptions {
  return {
    ...launch,
    command: [process.execPath, standInFile],
    env: { ...launch.env, LLMKIT_SIMULATED_WORLD: JSON.stringify(world) },
  };
}
