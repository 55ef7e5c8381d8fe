// An experiment's server, as the launcher's options.
import { existsSync } from "node:fs";
import { isAbsolute, relative, resolve } from "node:path";
import {
  describeCommand,
  type Engine,
  engineProgram,
  LauncherError,
  type LaunchOptions,
} from "@llmkit/launcher";
import { invalidOption } from "../error.js";
import type { CaptureOptions } from "../options.js";
import type { KeyPath } from "./file.js";
import type { LoadedSuite } from "./load.js";
import { namedSecrets, requestBodies } from "./secrets.js";

const START_TIMEOUT_S = 1800;

export function launchOf(
  { file, suite }: LoadedSuite,
  options: CaptureOptions,
  index: number,
): LaunchOptions {
  const experiment = suite.experiments[index];
  const { engine } = suite;
  if (!engine && !suite.command) {
    if (options.simulate) return { command: ["simulator", "--port", "{port}"], hideHome: true };
    throw file.errorAt(["engine"], "is required, unless the suite has a command or a base-url");
  }
  const model = experiment.model ?? (options.model && nearby(options.model, file.folder)) ?? suite.model;
  const launch: LaunchOptions = {
    engine,
    command: suite.command,
    model: model ?? (options.simulate && engine ? "simulated" : undefined),
    args: [...(suite.flags ?? []), ...(experiment.flags ?? []), ...(options.serverArgs ?? [])],
    env: { ...suite.env, ...experiment.env },
    cwd: file.folder,
    port: options.port ?? suite.port,
    healthPath: suite["health-path"],
    startTimeoutMs: Math.ceil(1000 * (suite["start-timeout-s"] ?? START_TIMEOUT_S)),
    stopTimeoutMs: 60_000,
    secrets: namedSecrets(suite, options),
    secretData: requestBodies(suite),
    hideHome: true,
  };
  try {
    describeCommand(launch);
  } catch (error) {
    if (!(error instanceof LauncherError)) throw error;
    const option = error.option ?? "";
    if (option === "model" && model === undefined)
      throw invalidOption("model", `${file.path} names no model, so give one`);
    if (option in options && options[option as keyof CaptureOptions] !== undefined)
      throw invalidOption(option, error.message);
    const holdsAddress = (flags: readonly string[] = []): boolean =>
      flags.some((flag) => /^--(host|port)(=|$)/.test(flag));
    if (option !== "args")
      throw file.errorAt(
        [option.replace("healthPath", "health-path")],
        error.message.replace(`${option} `, ""),
      );
    const problem = "must not hold --host or --port; the server listens on loopback, at the suite's port";
    if (holdsAddress(options.serverArgs)) throw invalidOption("serverArgs", `the server's flags ${problem}`);
    const keys: KeyPath = holdsAddress(suite.flags) ? ["flags"] : ["experiments", index, "flags"];
    throw file.errorAt(keys, problem);
  }
  const [own, ...rest] = suite.command ?? engineProgram(engine as Engine);
  if (/^\w+=/.test(own))
    throw file.errorAt(
      ["command"],
      "must start with a program, since no shell runs it; put variables under env",
    );
  return { ...launch, command: [options.program ?? own, ...rest] };
}

/** A path inside the server's folder is given relative to it, so that the command is the same in any checkout. */
function nearby(model: string, folder: string): string {
  if (!existsSync(model)) return model;
  const path = relative(folder, model);
  return path.startsWith("..") || isAbsolute(path) ? resolve(model) : `./${path}`;
}
