import { homedir } from "node:os";
import { flagValue, Masker } from "@llmkit/core";
import { type LaunchOptions, type Settings, settle } from "./options.js";
import { presets } from "./presets.js";

export interface Command {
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
  return buildCommand(settle(options)).text;
}

/** Masks other text, such as a server's replies, as the log of a server with these options is masked. */
export function createMask(
  options: Pick<LaunchOptions, "command" | "args" | "env" | "secrets" | "secretData" | "hideHome">,
): (text: string) => string {
  const { command = [], args = [], env = {} } = options;
  const masker = maskerOf(options, [...command, ...args], env);
  return (text) => masker.mask(text);
}

/** The key that the server was told to demand. It may take several, with commas between. */
export function apiKeyOf({ command = [], args = [], env }: LaunchOptions): string | undefined {
  const { LLAMA_API_KEY, VLLM_API_KEY } = { ...process.env, ...env };
  return (flagValue([...command, ...args], ["--api-key"]) ?? LLAMA_API_KEY ?? VLLM_API_KEY)?.split(",")[0];
}

function maskerOf(
  { secrets = [], secretData, hideHome }: LaunchOptions,
  argv: string[],
  added: NodeJS.ProcessEnv,
): Masker {
  const sources = { values: secrets, data: secretData, argv, env: added, inherited: process.env };
  return new Masker(sources, { home: hideHome ? homedir() : undefined });
}

export function buildCommand(settings: Settings): Command {
  const { host, port } = settings;
  const fill = (text: string): string =>
    text.replaceAll("{host}", host).replaceAll("{port}", port ? String(port) : "{port}");
  const argv = argumentList(settings).map(fill);
  const extra = Object.entries(settings.env ?? {}).map(
    ([name, value]) => [name, value && fill(value)] as const,
  );
  const added = Object.fromEntries(extra);
  const masker = maskerOf(settings, argv, added);
  const shown = (text: string, masked: string): string => {
    // A shell expands a tilde only outside quotes.
    return /^~\/./.test(masked) && text[0] === "/" ? `~/${quote(masked.slice(2))}` : quote(masked);
  };

  const removals = extra.flatMap(([name, value]) => (value === undefined ? ["-u", quote(name)] : []));
  const assignments = extra.flatMap(([name, value]) =>
    value === undefined ? [] : [`${quote(name)}=${shown(value, masker.maskVariable(name, value))}`],
  );
  const needsEnv = removals.length > 0 || extra.some(([name]) => !/^[A-Za-z_]\w*$/.test(name));
  const words = masker.maskArguments(argv).map((masked, index) => shown(argv[index], masked));
  return {
    argv,
    // Python holds back output to a pipe, which would delay the line that names a failure.
    env: { PYTHONUNBUFFERED: "1", ...process.env, ...added },
    masker,
    text: [...(needsEnv ? ["env"] : []), ...removals, ...assignments, ...words].join(" "),
  };
}

function argumentList({ engine, model, command, args = [] }: Settings): string[] {
  if (!engine) return [...(command ?? []), ...args];
  const preset = presets[engine];
  return [
    ...(command ?? preset.program),
    ...(model ? preset.modelArgs(model, args) : []),
    ...["--host", "{host}", "--port", "{port}"],
    ...args,
  ];
}

function quote(word: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
