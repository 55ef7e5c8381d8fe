// Every option of the serving benchmark, declared once. bench-serving's --help loads this file, so it stays light.
// The flags keep the names and meanings of SGLang's serving benchmark.
import {
  assignments,
  type CheckedOptions,
  decimal,
  duration,
  inGroup,
  integer,
  jsonObject,
  listOf,
  type Option,
  type OptionWithDefault,
  oneOf,
  option,
  path,
  pathOrName,
  repeatOption,
  secret,
  seedOption,
  toggle,
  type ValueType,
  word,
} from "@llmkit/core";
import { findLaunchableEngine } from "@llmkit/engines";
import { DEFAULT_BLOCK_TOKENS, MAX_TOKENS, traceOptions } from "@llmkit/traces/option-table";
import { backendNames } from "./backends.js";
import { DEFAULT_OVERRUN_MS, DEFAULT_STALL_MS } from "./wire/timeouts.js";

export { MAX_TOKENS };

export const DEFAULT_HOST = "127.0.0.1";
export const DEFAULT_PORT: number = findLaunchableEngine("sglang").defaultPort;

/** The default of SGLang's `--num-prompts`. */
export const DEFAULT_NUM_PROMPTS = 1000;
/** The turns of the `multi-turn` workload. Every other workload has one unless it is given more. */
export const DEFAULT_MULTI_TURNS = 4;
/** How long each trial of a search sends, unless `durationMs` or `numPrompts` says otherwise. */
export const DEFAULT_TRIAL_MS = 30_000;
export const MAX_SEARCH_TRIALS = 24;

/** One address has about 28,000 ports to connect from. */
export const MAX_IN_FLIGHT = 25_000;
export const MAX_REQUEST_RATE = 1e6;
/** A round of shared-prefix requests is shuffled in memory, at four bytes each. */
export const MAX_ROUND_REQUESTS = 10_000_000;
const MAX_DURATION_MS = 7 * 24 * 3_600_000;

export const datasetNames = [
  "random",
  "random-ids",
  "generated-shared-prefix",
  "sharegpt",
  "custom",
  "trace",
  "mooncake",
  "multi-turn",
] as const;

export type DatasetName = (typeof datasetNames)[number];

const tokens = integer({ min: 1, max: MAX_TOKENS });
const ratio = decimal({ min: 0, max: 1 });
const latencyLimitMs = decimal({ min: 0.001, max: 1e9 });

/** A header may also be typed as curl takes it, with a colon. */
const headers: typeof assignments = {
  ...assignments,
  parse(text) {
    const match = /^([^=:\s]+)\s*[=:](.*)$/.exec(text);
    return match ? { [match[1]]: match[2] } : undefined;
  },
};

const nonce: ValueType<string | false> = {
  placeholder: word.placeholder,
  expects: word.expects,
  parse: word.parse,
  findProblem(given) {
    const isValid = given === false || (typeof given === "string" && /^[\w.-]{1,64}$/.test(given));
    return isValid ? undefined : "must be 1 to 64 letters, digits, dots or dashes";
  },
};

/** Accepts Infinity, which means no limit, beside the type's own range. */
export function orUnlimited(type: ValueType<number>): ValueType<number> {
  return { ...type, findProblem: (given) => (given === Infinity ? undefined : type.findProblem(given)) };
}

/** Makes a workload's option take a list, of which each value gives a case. The workload fills in the default. */
function swept(entry: OptionWithDefault<number>): Option<number[], number | readonly number[]> {
  return {
    ...entry,
    type: listOf(entry.type, { isUnique: true }),
    help: `${entry.help}; a list sweeps`,
    default: undefined,
    defaultText: String(entry.default),
  };
}

/** Where the server is, and what it needs in order to let a request in. */
export const targetOptions = {
  /** A whole route's URL also picks the backend, and a query is sent with every request. */
  baseUrl: option({
    type: { ...word, placeholder: "url" },
    help: "The server's URL, as for OpenAI's SDK or without /v1",
    defaultText: `http://${DEFAULT_HOST}:${DEFAULT_PORT}`,
  }),
  /** Sent with every request, and kept out of results and errors. */
  apiKey: option({
    type: secret,
    help: "A key to send as a bearer token",
    defaultText: "$OPENAI_API_KEY, if the server asks",
  }),
  /** It is sent only after a 401 or 403 to a request without a key, and never over plain HTTP beyond loopback. */
  inheritedApiKey: option({
    type: secret,
    flag: false,
    help: "A key from the environment, which may be meant for another server",
  }),
  headers: option({ type: headers, flag: "header", help: "Headers to add to every request" }),
  insecure: option({ type: toggle, help: "Accept any TLS certificate" }),
};

const serverOptions = {
  ...targetOptions,
  /** By default, the first route that answers: chat for a file of messages, and otherwise the server's own. */
  backend: option({ type: oneOf(backendNames), help: "The API to measure", defaultText: "detected" }),
  model: option({ type: word, help: "The model to ask for", defaultText: "the first listed" }),
  servedModelName: option({ type: word, help: "The model name to send, in place of --model" }),
  tokenizer: option({
    type: pathOrName,
    help: "A tokenizer: a Hugging Face name, a folder or a tokenizer.json",
    defaultText: "the server's /tokenize",
  }),
  /** Without it, only a server that says that it is loading is waited for, up to a minute. */
  readyTimeoutMs: option({
    type: duration({ min: 0 }),
    flag: "ready-check-timeout-sec",
    help: "How long to wait for a server that does not answer yet",
    defaultText: "0",
  }),
  timeoutMs: option({
    type: duration(),
    flag: "timeout",
    help: "How long a request may go without a token, or go on past its length limit",
    defaultText: `${DEFAULT_STALL_MS / 1000}; ${DEFAULT_OVERRUN_MS / 1000} past the limit`,
  }),
};

/** How many requests go, and when. */
export const pacingOptions = {
  maxConcurrency: option({
    type: listOf(orUnlimited(integer({ min: 1, max: MAX_IN_FLIGHT })), { isUnique: true }),
    help: "The most requests or conversations in progress at once; a list sweeps",
    defaultText: "no limit",
    param: true,
  }),
  requestRate: option({
    type: listOf(orUnlimited(decimal({ min: 0.001, max: MAX_REQUEST_RATE })), { isUnique: true }),
    help: "Requests a second, or inf for as fast as the concurrency allows; a list sweeps",
    defaultText: "inf",
    param: true,
  }),
  arrival: option({
    type: oneOf(["poisson", "constant", "gamma"]),
    help: "The distribution of the gaps between requests at a request rate",
    defaultText: "poisson, or gamma with --burstiness",
    param: true,
  }),
  burstiness: option({
    type: decimal({ min: 0.01, max: 1e6 }),
    help: "The shape of gamma gaps between requests: 1 is Poisson, and less is burstier",
    param: true,
  }),
  numPrompts: option({
    type: integer({ min: 1, max: 1e9 }),
    help: "Requests or conversations to send",
    defaultText: `the workload's, usually ${DEFAULT_NUM_PROMPTS}; no limit with --duration`,
    param: true,
  }),
  durationMs: option({
    type: duration({ max: MAX_DURATION_MS }),
    flag: "duration",
    help: "Stop sending after this long, such as 60 or 10m; requests in flight finish",
    param: "durationS",
  }),
};

const loadOptions = {
  ...pacingOptions,
  ttftMs: option({
    type: latencyLimitMs,
    help: "The limit on time to first token, for goodput and the search",
    default: 1000,
  }),
  tpotMs: option({
    type: latencyLimitMs,
    help: "The limit on time per output token, for goodput and the search",
    default: 100,
  }),
  searchRate: option({
    type: toggle,
    help: "Find the highest request rate that meets --ttft-ms and --tpot-ms",
  }),
  searchPercentile: option({
    type: decimal({ min: 1, max: 100 }),
    help: "The percentile of TTFT and of TPOT that the search holds to their limits",
    default: 99,
  }),
  warmupRequests: option({
    type: integer({ min: 0, max: 1e6 }),
    help: "Untimed requests to send first, counting the probe, which always goes",
    default: 1,
  }),
  flushCache: option({
    type: toggle,
    help: "Empty the server's prefix cache before each repeat",
    default: false,
  }),
  workers: option({
    type: integer({ min: 1, max: 64 }),
    help: "Threads that send requests",
    defaultText: "one, and more while they are busy",
  }),
};

// Lengths are in tokens, and a prompt's length includes what the server adds around it.

/** For `random`, `random-ids` and `multi-turn`. */
export const randomOptions = {
  randomInputLen: option({
    type: tokens,
    help: "Tokens in the longest random prompt",
    default: 1024,
    param: true,
  }),
  randomOutputLen: option({
    type: tokens,
    help: "Tokens in the longest reply to a random prompt",
    default: 1024,
    param: true,
  }),
  randomRangeRatio: option({
    type: ratio,
    help: "The shortest random length as a share of the longest; 1 fixes the lengths",
    default: 0,
    param: true,
  }),
};

/** For `generated-shared-prefix`. */
export const sharedPrefixOptions = {
  gspNumGroups: option({
    type: integer({ min: 1, max: MAX_ROUND_REQUESTS }),
    help: "Distinct shared prefixes",
    default: 64,
    param: true,
  }),
  gspPromptsPerGroup: option({
    type: integer({ min: 1, max: MAX_ROUND_REQUESTS }),
    help: "Requests that share each prefix",
    default: 16,
    param: true,
  }),
  gspSystemPromptLen: option({
    type: integer({ min: 0, max: MAX_TOKENS }),
    help: "Tokens in a shared prefix, counting the chat template",
    default: 2048,
    param: true,
  }),
  gspQuestionLen: option({
    type: tokens,
    help: "Tokens in a prompt after its shared prefix",
    default: 128,
    param: true,
  }),
  gspOutputLen: option({
    type: tokens,
    help: "Tokens in the reply to a shared-prefix prompt",
    default: 256,
    param: true,
  }),
  gspRangeRatio: option({
    type: ratio,
    help: "The shortest of each --gsp length as a share of the longest",
    default: 1,
    param: true,
  }),
};

export const sharegptOptions = {
  sharegptOutputLen: option({
    type: tokens,
    help: "Tokens in the reply to every ShareGPT prompt",
    defaultText: "the recorded reply's",
    param: true,
  }),
  sharegptContextLen: option({
    type: tokens,
    help: "Leave out a ShareGPT turn that takes its conversation past this many tokens",
    defaultText: "no limit",
    param: true,
  }),
};

/** How a trace is read, and how fast it goes. `llmkit size` has these too. */
export const traceLoadOptions = {
  ...traceOptions,
  traceBlockSize: { ...traceOptions.traceBlockSize, aliases: ["mooncake-block-size"] },
  /** Its default is part of the name of a folder of tune-serving's trials. */
  mooncakeBlockSize: option({
    type: tokens,
    flag: false,
    help: "Another name for traceBlockSize",
    default: DEFAULT_BLOCK_TOKENS,
  }),
  mooncakeSlowdownFactor: option({
    type: decimal({ min: 0, max: 1e6 }),
    flag: "trace-slowdown-factor",
    aliases: ["mooncake-slowdown-factor"],
    help: "Multiplies a trace's times: 2 replays it at half speed",
    default: 1,
  }),
};

/** The block size that was asked for under either name, if any. */
export function givenBlockSize({
  traceBlockSize,
  mooncakeBlockSize,
}: CheckedOptions<typeof traceLoadOptions>): number | undefined {
  return traceBlockSize ?? (mooncakeBlockSize === DEFAULT_BLOCK_TOKENS ? undefined : mooncakeBlockSize);
}

/** For `trace`. */
export const replayOptions = {
  ...traceLoadOptions,
  traceBlockSize: { ...traceLoadOptions.traceBlockSize, param: "mooncakeBlockSize" },
  mooncakeSlowdownFactor: { ...traceLoadOptions.mooncakeSlowdownFactor, param: true as const },
  traceMaxThinkMs: option({
    type: duration({ min: 0 }),
    flag: "trace-max-think",
    help: "The longest that an agent waits between a reply and its next request",
    defaultText: "as recorded",
    param: "traceMaxThinkS",
  }),
};

export const customOptions = {
  outputLen: option({
    type: tokens,
    help: "Tokens in the reply to a custom row that gives no length",
    default: 256,
    param: true,
  }),
};

/** For every workload. */
export const promptOptions = {
  numTurns: option({
    type: integer({ min: 1, max: 1000 }),
    help: "Turns in a conversation; from a file, at most this many",
    defaultText: `1; ${DEFAULT_MULTI_TURNS} for multi-turn`,
    param: true,
  }),
  tokenizePrompt: option({
    type: toggle,
    help: "Send token ids in place of text; needs a tokenizer",
    default: false,
    param: true,
  }),
};

/** What one case sends. */
export const workloadOptions = {
  datasetName: option({
    type: oneOf(datasetNames),
    help: "The workload",
    defaultText: "random, or recognised from --dataset-path",
  }),
  datasetPath: option({ type: path, help: "The file of a sharegpt, custom or trace workload" }),
  ...randomOptions,
  ...sharedPrefixOptions,
  ...sharegptOptions,
  ...replayOptions,
  ...customOptions,
  ...promptOptions,
};

/** What each request says beside its prompt. */
export const requestOptions = {
  /** `false` sends the same prompts every time. */
  nonce: option({
    type: nonce,
    help: "Replay the prompts of the run that recorded this nonce",
    defaultText: "random, so that no run measures another's cache",
  }),
  temperature: option({ type: decimal({ min: 0, max: 100 }), help: "The sampling temperature", default: 0 }),
  extraRequestBody: option({ type: jsonObject, help: "JSON to merge into each request" }),
  /** An engine that cannot pin a request to a rank routes it as usual. */
  pinnedDpRanks: option({
    type: integer({ min: 1, max: MAX_IN_FLIGHT }),
    flag: false,
    help: "Send the prompts to this many data-parallel ranks in turn, in place of the server's own routing",
  }),
  stream: option({
    type: toggle,
    flag: "disable-stream",
    isInverted: true,
    help: "Ask for whole replies, which have no TTFT, TPOT or ITL",
    default: true,
    param: true,
  }),
  ignoreEos: option({
    type: toggle,
    flag: "disable-ignore-eos",
    isInverted: true,
    help: "Let a reply stop before its length limit",
    default: true,
    param: true,
  }),
};

const resultOptions = {
  /** It does not fix the prompts' words: `nonce` does. */
  seed: seedOption("Fixes lengths, order and arrivals", 42),
  repeat: repeatOption,
  tag: option({ type: word, help: "A label to save in each case's settings" }),
  sample: option({
    type: toggle,
    help: "Read the server's /metrics and this machine's GPUs each second; --no-sample turns it off",
    default: true,
  }),
  keepText: option({
    type: toggle,
    flag: false,
    help: "Keep each reply's text for its record, and count its tokens again if there is a tokenizer",
    default: false,
  }),
};

export const servingOptions = {
  ...inGroup("Server:", serverOptions),
  ...inGroup("Load:", loadOptions),
  ...inGroup("Workload:", {
    ...workloadOptions,
    randomInputLen: swept(randomOptions.randomInputLen),
    randomOutputLen: swept(randomOptions.randomOutputLen),
    ...requestOptions,
  }),
  ...inGroup("Output:", resultOptions),
};
