// The server's command for one flag set.
import { Masker } from "@llmkit/core";
import { findLaunchableEngine } from "@llmkit/engines";
import type { LaunchOptions } from "@llmkit/launcher";
import type { FlagSet } from "@llmkit/results";
import type { ServingTunerSettings } from "../options.js";
import { findFlag, valueAt } from "./arguments.js";
import type { Axis } from "./axes.js";
import type { Space } from "./space.js";

/** For the command to serve with, where neither the user nor an engine names a port. */
const USUAL_PORT = 8000;

export interface TunedServer {
  settings: ServingTunerSettings;
  axes: Axis[];
  space: Space;
}

/** Null stands for the defaults. A trial's command and the one to serve with differ only in the port. */
export function launchOf(
  { settings, axes, space }: TunedServer,
  set: number | null,
  purpose: "trial" | "serve",
): LaunchOptions {
  const { engine: engineName, model, program, healthPath } = settings;
  const engine = findLaunchableEngine(engineName);
  const args = [...settings.serverArgs];
  const env = { ...settings.env };
  for (const [axisIndex, valueIndex] of (set === null ? [] : space.positions[set]).entries()) {
    const axis = axes[axisIndex];
    if (axis.kind === "variable") env[axis.flag] = axis.values[valueIndex];
    else setFlag(args, axis, axis.values[valueIndex]);
  }

  const [usualProgram, ...programArgs] = engine?.launch.program ?? [];
  const command = [program ?? usualProgram ?? args.shift(), ...programArgs];
  const port = settings.port ?? (purpose === "trial" ? 0 : (engine?.defaultPort ?? USUAL_PORT));
  // The server may log what a request carries.
  const secrets = settings.apiKey === undefined ? [] : [settings.apiKey];
  const secretData = [settings.extraRequestBody, { headers: settings.headers }];
  return { engine: engineName, command, model, args, env, port, healthPath, secrets, secretData };
}

/** A flag that the user's own arguments have is replaced where it stands, since its place may matter. */
function setFlag(args: string[], axis: Axis, value: string): void {
  const words = wordsOf(axis, value);
  const at = findFlag(args, axis.spellings);
  if (at < 0) {
    args.push(...words);
    return;
  }
  // Some programs take a value only after `=`, so that form is kept.
  if (axis.kind === "value" && args[at].includes("=")) {
    args[at] = `${args[at].split("=")[0]}=${value}`;
    return;
  }
  const hasSeparateValue = axis.kind === "value" && valueAt(args, at) !== undefined;
  args.splice(at, hasSeparateValue ? 2 : 1, ...words);
}

function wordsOf({ kind, flag, offFlag }: Axis, value: string): string[] {
  if (kind === "value") return [flag, value];
  if (value === "true") return [flag];
  return offFlag === undefined ? [] : [offFlag];
}

export function flagsOf({ axes, space }: TunedServer, set: number): FlagSet {
  return Object.fromEntries(axes.map(({ name, labels }, axis) => [name, labels[space.positions[set][axis]]]));
}

/** Such as `max-num-seqs=64 enforce-eager=off`. */
export function describeFlags(flags: FlagSet | null): string {
  if (flags === null) return "the defaults";
  return Object.entries(flags)
    .map(([name, value]) => `${name}=${describeValue(value)}`)
    .join(" ");
}

export function describeValue(value: FlagSet[string]): string {
  if (typeof value === "boolean") return value ? "on" : "off";
  return String(value);
}

/** Knows the secrets of the defaults' command and of the requests. */
export function maskerOf(server: TunedServer): Masker {
  const { command = [], args = [], env, secrets, secretData } = launchOf(server, null, "trial");
  const sources = {
    values: secrets,
    data: secretData,
    argv: [...command, ...args],
    env,
    inherited: process.env,
  };
  return new Masker(sources, { ownText: true });
}
