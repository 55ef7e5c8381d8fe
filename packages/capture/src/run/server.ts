// How an experiment's server is shown in a recording, and how the simulator stands in for it.
import { basename } from "node:path";
import { describeCommand, type LaunchOptions } from "@llmkit/launcher";
import { standInFile } from "../assets.js";
import type { PlannedExperiment } from "../suite/types.js";

/** Leaves out the program's folder, so that two builds of one engine have the same command. */
export function recordedCommand(launch: LaunchOptions): string {
  const [program, ...rest] = launch.command ?? [];
  return describeCommand({ ...launch, command: [basename(program), ...rest] });
}

/** The simulator with the same flags, on a free port. It cannot know why a start fails, so it is told. */
export function standInFor(launch: LaunchOptions, experiment: PlannedExperiment): LaunchOptions {
  const { expect, startError, files } = experiment;
  return {
    ...launch,
    engine: undefined,
    model: undefined,
    healthPath: undefined,
    command: [process.execPath, standInFile],
    args: [...(launch.command ?? []), ...(launch.args ?? [])],
    port: 0,
    env: {
      ...launch.env,
      LLMKIT_SIMULATED_PORT: "{port}",
      LLMKIT_SIMULATED_MODEL: launch.model,
      LLMKIT_SIMULATED_HOST_TIER: files.some(({ kind }) => kind === "kv-restore") ? "1" : undefined,
      LLMKIT_SIMULATED_FAILURE:
        expect === "start-failure" ? (startError ?? "this start is expected to fail") : undefined,
    },
  };
}
