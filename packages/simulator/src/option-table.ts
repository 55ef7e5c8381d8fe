// The options of `startSimulator` and `spawnSimulator`, and the flags of `llmkit-simulator`.
import { isIPv6 } from "node:net";
import {
  GIB,
  isObject,
  KIB,
  MAX_PORT,
  type OptionsOf,
  oneOf,
  option,
  path,
  secret,
  showGiven,
  size,
  TIB,
  text,
  toggle,
  type ValueType,
} from "@llmkit/core";
import { faultList } from "./faults.js";
import { count, delayMs, MAX_TOKENS, nonEmptyText } from "./value-types.js";

const MAX_MEMORY_BYTES = 1024 * TIB;

/** SGLang's default port, which launchers and clients try first. */
const COMMAND_PORT = 30_000;

const hostName: ValueType<string> = {
  ...text,
  placeholder: "host",
  findProblem(given) {
    if (typeof given === "string" && (isIPv6(given) || /^[\w.-]+$/.test(given))) return undefined;
    return `must be a name or an address, with no scheme or port, got ${showGiven(given)}`;
  },
};

const bearerToken: ValueType<string> = {
  ...secret,
  findProblem(given) {
    const isToken = typeof given === "string" && /^[!-~]+$/.test(given);
    return isToken ? undefined : "must be printable ASCII without spaces";
  },
};

function hasContent(pem: unknown): boolean {
  return (typeof pem === "string" || pem instanceof Uint8Array) && pem.length > 0;
}

const pemPair: ValueType<{ key: string | Uint8Array; cert: string | Uint8Array }> = {
  expects: "a PEM key and cert",
  // The command reads the pair from the files that --tls-key and --tls-cert name.
  parse: () => undefined,
  findProblem(given) {
    const isPair = isObject(given) && hasContent(given.key) && hasContent(given.cert);
    return isPair ? undefined : "must be a PEM key and cert";
  },
};

/** The options that only `timing: "fixed"` reads. */
export const fixedTimingOptions = {
  ttftMs: option({
    type: delayMs,
    help: "Fixed timing: the time from reading a request to its first token",
    default: 20,
  }),
  tpotMs: option({ type: delayMs, help: "Fixed timing: the time from one token to the next", default: 5 }),
};

/** The options that only `timing: "batching"` reads. */
export const batchingOptions = {
  prefillMsPerToken: option({
    type: delayMs,
    help: "Batching: the cost of each uncached prompt token",
    default: 0.05,
  }),
  decodeBaseMs: option({ type: delayMs, help: "Batching: the fixed cost of a decode step", default: 5 }),
  decodeMsPerSequence: option({
    type: delayMs,
    help: "Batching: what each running request adds to a decode step",
    default: 0.05,
  }),
  decodeMsPerKvToken: option({
    type: delayMs,
    help: "Batching: what each token of running context adds to a decode step",
    default: 0.00002,
  }),
  maxRunning: option({
    type: count({ min: 1, max: 1_000_000 }),
    help: "Batching: the most requests that run at once",
    default: 256,
  }),
};

export const simulatorOptions = {
  host: option({ type: hostName, help: "The address to listen on", default: "127.0.0.1" }),
  port: option({
    type: count({ min: 0, max: MAX_PORT }),
    help: "The port to listen on; 0 takes any free one",
    default: 0,
  }),
  model: option({ type: nonEmptyText, help: "The model name to serve", default: "simulated" }),
  apiKey: option({
    type: bearerToken,
    help: "Demand this bearer token on all routes but /health, /health_generate and /metrics",
  }),
  tls: option({ type: pemPair, flag: false, help: "Serve HTTPS with this PEM key and certificate" }),
  contextLength: option({
    type: count({ min: 2, max: MAX_TOKENS }),
    help: "The most prompt and output tokens in one request",
    default: 131_072,
  }),
  logFile: option({
    type: { ...path, findProblem: nonEmptyText.findProblem },
    help: "Replace this file with one JSON line for each generation request",
  }),
  timing: option({
    type: oneOf(["fixed", "batching"]),
    help: "The model that decides when tokens are due",
    default: "fixed",
  }),
  ...fixedTimingOptions,
  ...batchingOptions,
  kvTokens: option({
    type: count({ min: 2, max: 2 ** 30 }),
    help: "Tokens in the KV pool, which also holds the prefix cache",
    default: 1_048_576,
  }),
  hostKvTokens: option({
    type: count({ min: 0, max: 2 ** 30 }),
    help: "Tokens in a second cache tier, which restores blocks that the KV pool has evicted",
    default: 0,
  }),
  prefixCache: option({
    type: toggle,
    flag: "no-prefix-cache",
    isInverted: true,
    help: "Turn the prefix cache off",
    default: true,
  }),
  blockSize: option({
    type: count({ min: 1, max: 65_536 }),
    help: "Tokens in a block of the prefix cache",
    default: 16,
  }),
  gpuMemoryBytes: option({
    type: size({ min: 1, max: MAX_MEMORY_BYTES }),
    help: "Fail to start if the weights and the KV pool need more memory than this",
    defaultText: "no limit",
  }),
  weightsBytes: option({
    type: size({ min: 0, max: MAX_MEMORY_BYTES }),
    help: "The memory that the weights take",
    default: 0,
  }),
  kvBytesPerToken: option({
    type: size({ min: 1, max: GIB }),
    help: "The memory that each token of the KV pool takes",
    default: 128 * KIB,
  }),
  tokensPerChunk: option({
    type: count({ min: 1, max: 65_536 }),
    help: "Tokens in each streamed event after the first",
    default: 1,
  }),
  faults: option({
    type: faultList,
    help: `Ways to misbehave, such as '[{"kind":"http-error","status":503,"every":10}]'`,
    default: [],
    defaultText: "none",
  }),
};

export interface SimulatorOptions extends OptionsOf<typeof simulatorOptions> {}

/** The flags of `llmkit-simulator`. */
export const commandOptions = {
  ...simulatorOptions,
  port: { ...simulatorOptions.port, default: COMMAND_PORT },
  tlsKey: option({ type: path, help: "Serve HTTPS with this PEM key file, and --tls-cert" }),
  tlsCert: option({ type: path, help: "Serve HTTPS with this PEM certificate file, and --tls-key" }),
  verbose: option({ type: toggle, help: "Show stack traces with errors" }),
  version: option({ type: toggle, help: "Show the version" }),
  help: option({ type: toggle, help: "Show the help" }),
};
