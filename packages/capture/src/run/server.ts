// How an experiment's server is started, shown and reached.
import { basename } from "node:path";
import { describeCommand, type LaunchOptions } from "@llmkit/launcher";
import { standInFile } from "../assets.js";
import type { PlannedExperiment } from "../suite/plan.js";

/** Without the program's folder, which is how two builds of one engine are told apart. */
export function recordedCommand(launch: LaunchOptions): string {
  const [program, ...rest] = launch.command ?? [];
  return describeCommand({ ...launch, command: [basename(program), ...rest] });
}

/** The simulator with the same flags, on a free port. It cannot know why a start fails, so it is told. */
export function standInFor(launch: LaunchOptions, { expect, startError }: PlannedExperiment): LaunchOptions {
  const { engine: _, model, healthPath: __, ...rest } = launch;
  return {
    ...rest,
    command: [process.execPath, standInFile],
    args: [...(launch.command ?? []), ...(launch.args ?? [])],
    port: 0,
    env: {
      ...launch.env,
      LLMKIT_SIMULATED_PORT: "{port}",
      LLMKIT_SIMULATED_MODEL: model,
      LLMKIT_SIMULATED_FAILURE:
        expect === "start-failure" ? (startError ?? "this start is expected to fail") : undefined,
    },
  };
}
