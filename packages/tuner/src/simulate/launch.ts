// Sets up the world of a simulated run, and plays a launch in it.
import { flagValue, GIB } from "@llmkit/core";
import type { LaunchOptions } from "@llmkit/launcher";
import { standInFile } from "../assets.js";
import { adapterOf } from "../engines/list.js";
import { layerExpertBytes } from "../model/facts.js";
import type { TuningSubject } from "../options.js";
import type { SimulatedLaunch, SimulatedWorld } from "./world.js";

/**
 * The model on a GPU of this size. The overheads are made up, and differ from the adapters' guesses on purpose, so that
 * the search has an estimate to correct. They and the order of the keys are part of a saved tuning's folder name.
 */
export function worldOf({ settings: { engine }, model }: TuningSubject, gpuBytes: number): SimulatedWorld {
  const layerBytes = adapterOf(engine).simulation.prefillLoadsLayer ? layerExpertBytes(model) : 0;
  return {
    engine,
    experts: model.experts,
    moeLayerIndices: model.moeLayerIndices,
    gpuBytes,
    kvBytesPerToken: model.kvBytesPerToken,
    contextBytes: 0.9 * GIB,
    otherBytes: model.otherBytes + 0.7 * GIB,
    expertBytes: 1.02 * model.expertBytes,
    startBytes: 1.1 * GIB,
    requestBytes: layerBytes + 0.6 * GIB,
  };
}

/** The stand-in, with the flags that the engine would get. */
export function standInFor(launch: LaunchOptions, world: SimulatedWorld): LaunchOptions {
  return {
    ...launch,
    command: [process.execPath, standInFile],
    env: { ...launch.env, LLMKIT_SIMULATED_WORLD: JSON.stringify(world) },
  };
}

/** How the world's engine would start with these arguments. */
export function launchIn(world: SimulatedWorld, args: readonly string[]): SimulatedLaunch {
  const launch: SimulatedLaunch = {
    lines: [],
    starts: false,
    expertShare: 0,
    poolTokens: 0,
    longPromptTokens: Infinity,
    freeAfterRequestBytes: 0,
  };
  adapterOf(world.engine).simulation.start({
    world,
    launch,
    flag: (name) => Number(flagValue(args, [name])),
    log(line, quietLine) {
      const logged = world.isQuiet ? quietLine : line;
      if (logged) launch.lines.push(logged);
    },
  });
  return launch;
}
