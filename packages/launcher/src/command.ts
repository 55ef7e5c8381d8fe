// Builds a server's command, both to run and to show.
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { flagValue, Masker } from "@llmkit/core";
import { findLaunchableEngine, type LaunchableEngineName, launchableEngines } from "@llmkit/engines";
import { type LaunchOptions, type LaunchSettings, resolveOptions } from "./options.js";
import { shellText } from "./shell-text.js";

export interface ServerCommand {
  argv: string[];
  /** The whole environment. */
  env: NodeJS.ProcessEnv;
  masker: Masker;
  /** For a POSIX shell, with secrets masked. */
  text: string;
}

/**
 * The command that `launchServer` would run, after its extra environment: quoted for a POSIX shell, with
 * secrets masked. Without a `port`, `{port}` stands for the free one.
 */
export function describeCommand(options: LaunchOptions): string {
  return buildCommand(resolveOptions(options)).text;
}

/** The program that starts an engine, with the arguments that belong to it. */
export function engineProgram(engine: LaunchableEngineName): string[] {
  return [...findLaunchableEngine(engine).launch.program];
}

/** Masks other text, such as a server's replies, as the log of a server with these options is masked. */
export function createMask(
  options: Pick<LaunchOptions, "command" | "args" | "env" | "secrets" | "secretData" | "hideHome">,
): (text: string) => string {
  const { command = [], args = [], env = {} } = options;
  const masker = maskerOf(options, [...command, ...args], env);
  return (text) => masker.mask(text);
}

/** The key that the server was told to demand. Of several keys with commas between them, it gives the first. */
export function apiKeyOf({ command = [], args = [], env }: LaunchOptions): string | undefined {
  const wholeEnv = { ...process.env, ...env };
  // A command may be a script around any engine, so every engine's variable counts.
  const keyFromEnv = launchableEngines
    .flatMap(({ launch }) => launch.apiKeyVariable ?? [])
    .map((name) => wholeEnv[name])
    .findLast((value) => value !== undefined);
  const keys = flagValue([...command, ...args], ["--api-key"]) ?? keyFromEnv;
  return keys?.split(",")[0];
}

export function buildCommand(settings: LaunchSettings): ServerCommand {
  const port = settings.port ? String(settings.port) : "{port}";
  const fillAddress = (text: string): string =>
    text.replaceAll("{host}", settings.host).replaceAll("{port}", port);

  const argv = argumentList(settings).map(fillAddress);
  const addedEnv = Object.fromEntries(
    Object.entries({ ...settings.env, ...addressEnv(settings) }).map(([name, value]) => [
      name,
      value && fillAddress(value),
    ]),
  );
  const masker = maskerOf(settings, argv, addedEnv);
  return {
    argv,
    // Python holds back output to a pipe, which would delay the line that names a failure.
    env: { PYTHONUNBUFFERED: "1", ...process.env, ...addedEnv },
    masker,
    text: shellText(argv, addedEnv, masker),
  };
}

function argumentList({ engine, model, command, args = [] }: LaunchSettings): string[] {
  if (!engine) return [...(command ?? []), ...args];
  const { launch } = findLaunchableEngine(engine);
  const program = command ?? launch.program;
  const modelArgs = (model && launch.modelArgs?.(model, args)) || [];
  const addressArgs = launch.addressVariable ? [] : ["--host", "{host}", "--port", "{port}"];
  return [...program, ...modelArgs, ...addressArgs, ...args];
}

function addressEnv({ engine, host }: LaunchSettings): Record<string, string> {
  const variable = findLaunchableEngine(engine)?.launch.addressVariable;
  return variable ? { [variable]: isIPv6(host) ? "[{host}]:{port}" : "{host}:{port}" } : {};
}

function maskerOf(
  { secrets = [], secretData, hideHome }: LaunchOptions,
  argv: string[],
  addedEnv: NodeJS.ProcessEnv,
): Masker {
  const sources = { values: secrets, data: secretData, argv, env: addedEnv, inherited: process.env };
  return new Masker(sources, { home: hideHome ? homedir() : undefined });
}
