// Turns an experiment's server into the launcher's options, and a refusal of the launcher's into the suite's terms.
import { existsSync } from "node:fs";
import { isAbsolute, relative, resolve } from "node:path";
import { errorData, flagOf } from "@llmkit/core";
import { hasFlag } from "@llmkit/engines";
import { describeCommand, LauncherError, type LaunchOptions } from "@llmkit/launcher";
import { CaptureError } from "../error.js";
import type { CaptureSettings } from "../options.js";
import { programOf } from "./program.js";
import { namedSecrets, requestBodies } from "./secrets.js";
import type { LoadedSuite } from "./types.js";

const DEFAULT_START_TIMEOUT_S = 1800;
const STOP_TIMEOUT_MS = 60_000;

export function launchOf(loaded: LoadedSuite, settings: CaptureSettings, index: number): LaunchOptions {
  const { file, suite } = loaded;
  const experiment = suite.experiments[index];
  const { engine } = suite;
  if (!engine && !suite.command) {
    // This command is only recorded. A simulated run starts the stand-in in its place.
    if (settings.simulate) return { command: ["simulator", "--port", "{port}"], hideHome: true };
    throw file.errorAt(["engine"], "is required, unless the suite has a command or a base-url");
  }
  const givenModel = settings.model && portableModelPath(settings.model, file.folder);
  const placeholderModel = settings.simulate && engine ? "simulated" : undefined;
  const launch: LaunchOptions = {
    engine,
    command: suite.command,
    model: experiment.model ?? givenModel ?? suite.model ?? placeholderModel,
    args: [...(suite.flags ?? []), ...(experiment.flags ?? []), ...(settings.serverArgs ?? [])],
    env: { ...suite.env, ...experiment.env },
    cwd: file.folder,
    port: settings.port ?? suite.port,
    healthPath: suite["health-path"],
    startTimeoutMs: Math.ceil(1000 * (suite["start-timeout-s"] ?? DEFAULT_START_TIMEOUT_S)),
    stopTimeoutMs: STOP_TIMEOUT_MS,
    secrets: namedSecrets(suite, settings),
    secretData: requestBodies(suite),
    hideHome: true,
  };
  try {
    // Describing the command checks the options, and starts nothing.
    describeCommand(launch);
  } catch (error) {
    if (!(error instanceof LauncherError)) throw error;
    if (error.option === "model" && launch.model === undefined) {
      throw CaptureError.blameOption("model", `${file.path} names no model, so give one`);
    }
    throw locateRefusal(error, loaded, settings, index);
  }
  const [program, ...programArgs] = programOf(suite);
  if (/^\w+=/.test(program)) {
    const problem = "must start with a program, since no shell runs it; put variables under env";
    throw file.errorAt(["command"], problem);
  }
  return { ...launch, command: [settings.program ?? program, ...programArgs] };
}

/** Blames the option that gave the refused value, or else the suite's key. */
function locateRefusal(
  error: LauncherError,
  { file, suite }: LoadedSuite,
  settings: CaptureSettings,
  index: number,
): CaptureError {
  const { option = "", problem, message } = errorData(error);
  if (settings[option as keyof CaptureSettings] !== undefined) {
    return CaptureError.wrap("invalid-option", error);
  }
  if (option !== "args") return file.errorAt([flagOf(option) ?? option], problem ?? message);

  const holdsAddress = (flags: readonly string[] = []): boolean =>
    hasFlag(flags, "--host") || hasFlag(flags, "--port");
  const addressProblem =
    "must not hold --host or --port; the server listens on loopback, at the suite's port";
  if (holdsAddress(settings.serverArgs)) {
    return CaptureError.blameOption("serverArgs", `the server's flags ${addressProblem}`);
  }
  return file.errorAt(
    holdsAddress(suite.flags) ? ["flags"] : ["experiments", index, "flags"],
    addressProblem,
  );
}

/** A path inside the server's folder is given relative to it, so that the command is the same in any checkout. */
function portableModelPath(model: string, folder: string): string {
  if (!existsSync(model)) return model;
  const path = relative(folder, model);
  const isOutside = path.startsWith("..") || isAbsolute(path);
  return isOutside ? resolve(model) : `./${path}`;
}
