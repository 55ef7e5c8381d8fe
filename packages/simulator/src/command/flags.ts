import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { codeOf, messageOf } from "@llmkit/core";
import { invalidOption, shown } from "../checks.js";
import { SimulatorError } from "../error.js";
import { faultKinds } from "../faults.js";
import type { SimulatorOptions } from "../options.js";
import { defaults } from "../settings.js";

const DEFAULT_PORT = 30_000;

const readers = {
  TEXT: (text: string): string => text,
  N(text: string): number {
    if (text.trim() === "" || Number.isNaN(Number(text))) throw new Error(`got ${shown(text)}`);
    return Number(text);
  },
  /** `16M` and `16MiB` are binary; `16MB` is decimal. */
  SIZE(text: string): number {
    const match = /^(\d+(?:\.\d+)?) *(?:([kmgt])(ib|b)?|b)?$/i.exec(text);
    if (!match) throw new Error(`got ${shown(text)}`);
    const power = match[2] ? "kmgt".indexOf(match[2].toLowerCase()) + 1 : 0;
    return Math.round(Number(match[1]) * (match[3]?.length === 1 ? 1000 : 1024) ** power);
  },
  JSON: (text: string): unknown => JSON.parse(text),
  PEM: (path: string): Buffer => readFileSync(path),
};
type Kind = keyof typeof readers;

const expected: Record<Kind, string> = {
  TEXT: "text",
  N: "a number",
  SIZE: "a size such as 24GiB",
  JSON: "JSON",
  PEM: "a readable file",
};

type Name = Exclude<keyof SimulatorOptions, "tls" | "prefixCache"> | "tlsKey" | "tlsCert";

const valueFlags: Record<Name, [Kind, string]> = {
  host: ["TEXT", "Address to listen on"],
  port: ["N", "Port; 0 takes any free one"],
  model: ["TEXT", "Name of the model"],
  apiKey: ["TEXT", "Bearer token to demand"],
  tlsKey: ["PEM", "Key file, to serve HTTPS"],
  tlsCert: ["PEM", "Certificate file, to serve HTTPS"],
  contextLength: ["N", "Most prompt and output tokens in a request"],
  logFile: ["TEXT", "File for one JSON line a request"],
  timing: ["TEXT", "fixed or batching"],
  ttftMs: ["N", "Fixed: time to the first token"],
  tpotMs: ["N", "Fixed: time between tokens"],
  prefillMsPerToken: ["N", "Batching: cost of an uncached prompt token"],
  decodeBaseMs: ["N", "Batching: cost of any decode step"],
  decodeMsPerSequence: ["N", "Batching: added for each running request"],
  decodeMsPerKvToken: ["N", "Batching: added for each token of context"],
  maxRunning: ["N", "Batching: most requests at once"],
  kvTokens: ["N", "Tokens in the KV pool"],
  blockSize: ["N", "Tokens in a block of the prefix cache"],
  gpuMemoryBytes: ["SIZE", "Fail to start if weights and KV pool need more"],
  weightsBytes: ["SIZE", "Size of the weights"],
  kvBytesPerToken: ["SIZE", "Size of a KV token"],
  tokensPerChunk: ["N", "Tokens in each event after the first"],
  faults: ["JSON", 'Such as \'[{"kind":"http-error","status":503,"every":10}]\''],
};

const switches = {
  "no-prefix-cache": "Turn the prefix cache off",
  verbose: "Show stack traces",
  version: "Show the version",
  help: "Show this text",
};

const kebab = (option: string): string => option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

export function helpText(): string {
  const shownDefaults: Record<string, unknown> = { ...defaults, port: DEFAULT_PORT, faults: undefined };
  const rows = [
    ...Object.entries(valueFlags).map(([name, [kind, help]]) => [
      `${kebab(name)} ${kind}`,
      shownDefaults[name] === undefined ? help : `${help} (${shownDefaults[name]})`,
    ]),
    ...Object.entries(switches),
  ];
  return [
    "Usage: llmkit-simulator [flags]\n\nAn OpenAI- and SGLang-compatible server with known timing.\n",
    ...rows.map(([flag, help]) => `  --${flag.padEnd(27)}${help}`),
    `\nFault kinds: ${faultKinds.join(", ")}\n`,
  ].join("\n");
}

/** An error's message, naming the flag in place of the option. */
export function inFlagTerms({ option, message }: SimulatorError): string {
  if (!option || !message.startsWith(`${option} `)) return message;
  return (
    (option === "tls" ? "--tls-key and --tls-cert" : `--${kebab(option)}`) + message.slice(option.length)
  );
}

function valuesOf(args: string[]): Record<string, unknown> {
  const options = Object.fromEntries([
    ...Object.keys(valueFlags).map((name) => [kebab(name), { type: "string" }]),
    ...Object.keys(switches).map((name) => [name, { type: "boolean" }]),
  ]);
  try {
    return parseArgs({ args, options }).values;
  } catch (cause) {
    // A stray word may be part of a key, so it is not repeated.
    const stray = codeOf(cause) === "ERR_PARSE_ARGS_UNEXPECTED_POSITIONAL";
    const problem = stray ? "every value needs a flag before it" : messageOf(cause).split(/\.\s/)[0];
    throw new SimulatorError("invalid-option", `${problem}; see --help`, { cause });
  }
}

export function parseFlags(args: string[]): { options: SimulatorOptions; help: boolean; version: boolean } {
  const values = valuesOf(args);
  const read: Record<string, unknown> = { port: DEFAULT_PORT, prefixCache: !values["no-prefix-cache"] };
  for (const [name, [kind]] of Object.entries(valueFlags)) {
    const text = values[kebab(name)];
    try {
      if (typeof text === "string") read[name] = readers[kind](text);
    } catch (error) {
      // The text may be a key that was given in place of its file.
      const detail = kind === "PEM" ? codeOf(error) : messageOf(error);
      throw invalidOption(name, `must be ${expected[kind]}: ${detail}`);
    }
  }
  const { tlsKey: key, tlsCert: cert, ...options } = read;
  if (key || cert) options.tls = { key, cert };
  return { options, help: values.help === true, version: values.version === true };
}
