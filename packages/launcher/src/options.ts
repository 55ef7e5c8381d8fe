import { isIP } from "node:net";
import { MAX_PORT, MAX_TIMER_MS, withoutUndefined } from "@llmkit/core";
import {
  findLaunchableEngine,
  hasFlag,
  type LaunchableEngineName,
  type LogLineClass,
  launchableEngineNames,
} from "@llmkit/engines";
import { LauncherError } from "./error.js";

export interface LaunchOptions {
  /** Supplies the program, and passes it `model`, `host` and `port`. */
  engine?: LaunchableEngineName;
  /** The engine's model: a path or a hub name. */
  model?: string;
  /** The program and its first arguments. With an `engine`, it replaces that engine's program. */
  command?: readonly string[];
  /** Added at the end. `{host}` and `{port}` are filled in here, in `command` and in `env`. */
  args?: readonly string[];
  /** Added to the inherited environment. `undefined` removes a variable. */
  env?: Readonly<Record<string, string | undefined>>;
  cwd?: string;
  /** Default 127.0.0.1. */
  host?: string;
  /** Default 0, which picks a free one. */
  port?: number;
  /** The server is ready when a GET of this answers 2xx. Default `/health`, or the engine's own. */
  healthPath?: string;
  /** Receives stdout and stderr. An existing file is replaced. */
  logFile?: string;
  /** Called with each line of the log that is not blank, until the server has ended. */
  onLine?: (line: string, lineClass: LogLineClass) => void;
  /** Values to mask, besides the keys and tokens found in the arguments and the environment. */
  secrets?: readonly string[];
  /** JSON that the server will be sent and may log. The values of its credential-like fields are masked too. */
  secretData?: unknown;
  /** Shows the home folder as `~` wherever secrets are masked. */
  hideHome?: boolean;
  /** How long the server has to become healthy. Default 30 minutes. */
  startTimeoutMs?: number;
  /** The time between SIGTERM and SIGKILL. Default 30 s. */
  stopTimeoutMs?: number;
  /** How long the port and GPU memory then have to come free. Default 60 s. */
  releaseTimeoutMs?: number;
  /** How many of the visible GPUs the server takes, from the first. A stop waits only for those. Default: all. */
  gpuCount?: number;
  /** Stops the server, whether it is starting or running. */
  signal?: AbortSignal;
}

const MAX_GPUS = 1024;

const defaults = {
  host: "127.0.0.1",
  port: 0,
  healthPath: "/health",
  startTimeoutMs: 1_800_000,
  stopTimeoutMs: 30_000,
  releaseTimeoutMs: 60_000,
  gpuCount: MAX_GPUS,
};

export type LaunchSettings = LaunchOptions & typeof defaults;

const WHOLE_NUMBERS = [
  { name: "port", min: 0, max: MAX_PORT },
  { name: "startTimeoutMs", min: 1, max: MAX_TIMER_MS },
  { name: "stopTimeoutMs", min: 0, max: MAX_TIMER_MS },
  { name: "releaseTimeoutMs", min: 0, max: MAX_TIMER_MS },
  { name: "gpuCount", min: 1, max: MAX_GPUS },
] as const;

/** Checks the options and fills in the defaults. Unlike core's checks, no message quotes text, which could be a key. */
export function resolveOptions(options: LaunchOptions = {}): LaunchSettings {
  const healthPath = findLaunchableEngine(options.engine)?.launch.healthPath ?? defaults.healthPath;
  const settings: LaunchSettings = { ...defaults, healthPath, ...withoutUndefined({ ...options }) };
  checkTypes(settings);
  checkNumbers(settings);
  if (!isIP(settings.host) && !/^[\w.-]+$/.test(settings.host)) {
    throw LauncherError.invalidOption("host", "must be a host name or an IP address, with no scheme or port");
  }
  if (!/^\/[!-~]*$/.test(settings.healthPath)) {
    throw LauncherError.invalidOption("healthPath", "must start with / and be URL-encoded");
  }
  if (settings.command && !settings.command[0]) {
    throw LauncherError.invalidOption("command", "must start with a program");
  }
  if (settings.engine === undefined) checkCommand(settings);
  else checkEngine(settings);
  return settings;
}

function checkNumbers(settings: LaunchSettings): void {
  for (const { name, min, max } of WHOLE_NUMBERS) {
    const value = settings[name];
    if (Number.isInteger(value) && value >= min && value <= max) continue;
    const got = typeof value === "number" ? value : typeof value;
    throw LauncherError.invalidOption(name, `must be a whole number from ${min} to ${max}, got ${got}`);
  }
}

function isText(value: unknown): value is string {
  return typeof value === "string" && !value.includes("\0");
}

function checkTypes(settings: LaunchSettings): void {
  for (const name of ["model", "cwd", "host", "healthPath", "logFile"] as const) {
    const value = settings[name];
    if (value !== undefined && !(isText(value) && value)) {
      throw LauncherError.invalidOption(name, "must be a string that is not empty and has no NUL");
    }
  }
  for (const name of ["command", "args", "secrets"] as const) {
    const list = settings[name];
    if (list === undefined) continue;
    if (!Array.isArray(list)) {
      throw LauncherError.invalidOption(name, "must be a list of strings; no shell splits it");
    }
    const bad = list.findIndex((item) => !isText(item));
    if (bad >= 0) throw LauncherError.invalidOption(name, `item ${bad} must be a string with no NUL`);
  }
  const { env = {}, onLine, signal } = settings;
  if (typeof env !== "object" || env === null || Array.isArray(env)) {
    throw LauncherError.invalidOption("env", "must be an object of names and values");
  }
  for (const [name, value] of Object.entries(env)) {
    if (!/^[^=\0]+$/.test(name)) {
      throw LauncherError.invalidOption("env", "has a name that is empty or holds = or NUL");
    }
    if (value !== undefined && !isText(value)) {
      throw LauncherError.invalidOption("env", `value of ${name} must be a string with no NUL`);
    }
  }
  if (onLine !== undefined && typeof onLine !== "function") {
    throw LauncherError.invalidOption("onLine", "must be a function");
  }
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw LauncherError.invalidOption("signal", "must be an AbortSignal");
  }
}

function checkCommand({ command, model, args = [], env = {}, port }: LaunchSettings): void {
  if (!command) throw LauncherError.invalidOption("command", "or engine is required");
  if (model) {
    throw LauncherError.invalidOption("model", "needs an engine; without one, put the model in command");
  }
  const passesPortOn = [...command, ...args, ...Object.values(env)].some((text) => text?.includes("{port}"));
  if (port === 0 && !passesPortOn) {
    throw LauncherError.invalidOption(
      "port",
      "is required, unless {port} in command, args or env passes on a free one",
    );
  }
}

function checkEngine({ engine: engineName, model, args = [] }: LaunchSettings): void {
  const engine = findLaunchableEngine(engineName);
  if (!engine) {
    throw LauncherError.invalidOption("engine", `must be one of ${launchableEngineNames.join(", ")}`);
  }
  const argsNameModel = engine.launch.modelFlags.some((flag) => hasFlag(args, flag));
  const needsModel = engine.launch.modelArgs !== undefined && !argsNameModel;
  if (needsModel && !model) throw LauncherError.invalidOption("model", `is required for ${engineName}`);
  for (const name of ["host", "port"]) {
    // The later flag would win, and the health check would wait at the wrong address.
    if (hasFlag(args, `--${name}`)) {
      throw LauncherError.invalidOption("args", `must not hold --${name}; use the ${name} option`);
    }
  }
}
