import { isIPv6 } from "node:net";
import { isObject } from "@llmkit/core";
import { type Check, delayMs, integerIn, invalidOption, oneOf, shown, someText } from "./checks.js";
import { checkFaults } from "./faults.js";
import type { SimulatorOptions } from "./options.js";

type Optional = "apiKey" | "tls" | "logFile" | "gpuMemoryBytes";

/** Checked options, with the defaults filled in. */
export type Settings = Required<Omit<SimulatorOptions, Optional>> & Pick<SimulatorOptions, Optional>;

export const defaults: Settings = {
  host: "127.0.0.1",
  port: 0,
  model: "simulated",
  contextLength: 131_072,
  timing: "fixed",
  ttftMs: 20,
  tpotMs: 5,
  prefillMsPerToken: 0.05,
  decodeBaseMs: 5,
  decodeMsPerSequence: 0.05,
  decodeMsPerKvToken: 0.00002,
  maxRunning: 256,
  kvTokens: 1_048_576,
  prefixCache: true,
  blockSize: 16,
  weightsBytes: 0,
  kvBytesPerToken: 131_072,
  tokensPerChunk: 1,
  faults: [],
};

// A full cache of this size takes about 256 MiB.
const MAX_CACHE_BLOCKS = 2 ** 23;

const isPem = (value: unknown): boolean =>
  (typeof value === "string" || value instanceof Uint8Array) && value.length > 0;

const checks: Record<keyof SimulatorOptions, Check> = {
  host: {
    expected: "a name or an address, with no scheme or port",
    accepts: (value) => typeof value === "string" && (isIPv6(value) || /^[\w.-]+$/.test(value)),
  },
  port: integerIn(0, 65_535),
  model: someText,
  apiKey: {
    expected: "printable ASCII without spaces",
    accepts: (value) => typeof value === "string" && /^[!-~]+$/.test(value),
  },
  tls: {
    expected: "a PEM key and cert",
    accepts: (value) => isObject(value) && isPem(value.key) && isPem(value.cert),
  },
  contextLength: integerIn(2, 2 ** 24),
  logFile: someText,
  timing: oneOf("fixed", "batching"),
  ttftMs: delayMs,
  tpotMs: delayMs,
  prefillMsPerToken: delayMs,
  decodeBaseMs: delayMs,
  decodeMsPerSequence: delayMs,
  decodeMsPerKvToken: delayMs,
  maxRunning: integerIn(1, 1e6),
  kvTokens: integerIn(2, 2 ** 30),
  prefixCache: oneOf(true, false),
  blockSize: integerIn(1, 65_536),
  gpuMemoryBytes: integerIn(1, 2 ** 50),
  weightsBytes: integerIn(0, 2 ** 50),
  kvBytesPerToken: integerIn(1, 2 ** 30),
  tokensPerChunk: integerIn(1, 65_536),
  faults: { expected: "a list", accepts: Array.isArray },
};

const secrets = new Set(["apiKey", "tls"]);

// Under the other timing these would be ignored, and the caller would calibrate against the wrong times.
const timingOf: Record<string, Settings["timing"]> = {
  ttftMs: "fixed",
  tpotMs: "fixed",
  prefillMsPerToken: "batching",
  decodeBaseMs: "batching",
  decodeMsPerSequence: "batching",
  decodeMsPerKvToken: "batching",
  maxRunning: "batching",
};

export function settingsOf(options: SimulatorOptions): Settings {
  if (!isObject(options)) throw invalidOption("options", "must be an object");
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    if (!Object.hasOwn(checks, name)) throw invalidOption(name, "is not an option of the simulator");
    const { accepts, expected } = checks[name as keyof SimulatorOptions];
    if (accepts(value)) continue;
    throw invalidOption(name, `must be ${expected}${secrets.has(name) ? "" : `, got ${shown(value)}`}`);
  }

  const settings: Settings = { ...defaults, ...Object.fromEntries(given) };
  for (const [name] of given) {
    if (timingOf[name] && timingOf[name] !== settings.timing)
      throw invalidOption(name, `applies to ${timingOf[name]} timing, but timing is ${settings.timing}`);
  }
  if (settings.prefixCache && settings.kvTokens / settings.blockSize > MAX_CACHE_BLOCKS)
    throw invalidOption("kvTokens", `must be at most ${MAX_CACHE_BLOCKS} blocks; raise the block size`);
  checkFaults(settings.faults);
  return settings;
}
