import {
  decimal,
  flag,
  type InferredOptionTypes,
  integer,
  jsonObject,
  listOf,
  oneOf,
  type Parser,
  path,
  pathOrName,
  rankFlags,
  repeatedFlag,
  seconds,
  sharedFlags,
  toggle,
  word,
} from "@llmkit/cli-kit";

const header: Parser<[string, string]> = {
  expects: "NAME=VALUE",
  secret: true,
  parse: (text) => /^([^=:\s]+)\s*[=:](.*)$/.exec(text)?.slice(1) as [string, string] | undefined,
};

/** 0 means no wait, as in SGLang. */
const wait: Parser<number> = { ...seconds, parse: (text) => (text.trim() === "0" ? 0 : seconds.parse(text)) };
const backends = oneOf(
  "sglang",
  "sglang-native",
  "sglang-oai",
  "sglang-oai-chat",
  "vllm",
  "vllm-chat",
  "openai",
  "openai-chat",
  "llama-server",
);
const datasets = oneOf(
  "random",
  "random-ids",
  "generated-shared-prefix",
  "sharegpt",
  "custom",
  "mooncake",
  "multi-turn",
);

const server = {
  "base-url": flag("base-url", word, "The server, as for OpenAI's SDK or without /v1", "http://HOST:PORT"),
  host: flag("host", word, "The server's host, without --base-url", "127.0.0.1"),
  port: flag("port", integer, "Its port", "30000; vllm 8000; llama-server 8080"),
  simulate: toggle("Measure a built-in simulated server"),
  backend: flag("backend", backends, `The API: ${backends.expects}`, "detected"),
  model: flag("model", word, "The model to ask for", "the first listed"),
  "served-model-name": flag("served-model-name", word, "The name to send, in place of --model"),
  tokenizer: flag("tokenizer", pathOrName, "A Hugging Face name, folder or tokenizer.json", "the server's"),
  "api-key": flag(
    "api-key",
    { ...word, secret: true },
    "Sent as a bearer token",
    "$OPENAI_API_KEY, if the server asks",
  ),
  header: repeatedFlag("header", header, "Extra headers, each NAME=VALUE"),
  insecure: toggle("Accept any TLS certificate"),
  "ready-check-timeout-sec": flag("ready-check-timeout-sec", wait, "Seconds to wait for an absent server", 0),
  timeout: flag(
    "timeout",
    seconds,
    "Seconds without a token, or past its length limit, before a request fails",
    "600; 60 past the limit",
  ),
} as const;

const load = {
  "num-prompts": flag("num-prompts", integer, "Requests, or conversations, to send", 1000),
  duration: flag("duration", seconds, "Stop sending after this long, such as 60 or 10m"),
  "max-concurrency": flag(
    "max-concurrency",
    listOf(integer),
    "Most requests in flight; a list sweeps",
    "no limit",
  ),
  "request-rate": flag("request-rate", listOf(decimal), "Requests a second; a list sweeps", "inf"),
  arrival: flag(
    "arrival",
    oneOf("poisson", "constant", "gamma"),
    "poisson, constant or gamma gaps",
    "poisson",
  ),
  burstiness: flag("burstiness", decimal, "Shape of gamma gaps; under 1 is burstier than Poisson"),
  "ttft-ms": flag("ttft-ms", decimal, "TTFT limit for goodput and the search", 1000),
  "tpot-ms": flag("tpot-ms", decimal, "TPOT limit for goodput and the search", 100),
  "search-rate": toggle("Find the highest rate that meets both limits"),
  "search-percentile": flag("search-percentile", decimal, "The percentile that must meet them", 99),
  "warmup-requests": flag("warmup-requests", integer, "Untimed requests first, counting the probe", 1),
  "flush-cache": toggle("Empty the prefix cache before each repeat"),
  workers: flag("workers", integer, "Sending threads", "as needed"),
} as const;

const workload = {
  "dataset-name": flag(
    "dataset-name",
    datasets,
    `The workload: ${datasets.expects}`,
    "random, or the file's kind",
  ),
  "dataset-path": flag("dataset-path", path, "A ShareGPT, JSONL, CSV or Mooncake file"),
  "random-input-len": flag(
    "random-input-len",
    listOf(integer),
    "Longest prompt in tokens; a list sweeps",
    1024,
  ),
  "random-output-len": flag("random-output-len", listOf(integer), "Longest output; a list sweeps", 1024),
  "random-range-ratio": flag("random-range-ratio", decimal, "Shortest length over longest; 1 fixes them", 0),
  "gsp-num-groups": flag("gsp-num-groups", integer, "Distinct shared prefixes", 64),
  "gsp-prompts-per-group": flag("gsp-prompts-per-group", integer, "Requests that share each", 16),
  "gsp-system-prompt-len": flag("gsp-system-prompt-len", integer, "Tokens in the shared prefix", 2048),
  "gsp-question-len": flag("gsp-question-len", integer, "Tokens after it", 128),
  "gsp-output-len": flag("gsp-output-len", integer, "Output tokens", 256),
  "gsp-range-ratio": flag("gsp-range-ratio", decimal, "Shortest length over longest", 1),
  "sharegpt-output-len": flag("sharegpt-output-len", integer, "Output tokens", "the recorded reply's"),
  "sharegpt-context-len": flag("sharegpt-context-len", integer, "Leave out longer conversations"),
  "mooncake-slowdown-factor": flag("mooncake-slowdown-factor", decimal, "Multiplies a trace's times", 1),
  "mooncake-block-size": flag("mooncake-block-size", integer, "Tokens for each hash id", 512),
  "num-turns": flag("num-turns", integer, "Turns in a conversation", "1; multi-turn 4"),
  "output-len": flag("output-len", integer, "Output tokens for rows that give none", 256),
  "tokenize-prompt": toggle("Send token ids in place of text"),
  nonce: flag("nonce", word, "Replay the prompts of the run that recorded this nonce", "random"),
  "reuse-prompts": toggle("Use no nonce: the same prompts in every run and repeat"),
  temperature: flag("temperature", decimal, "Sampling temperature", 0),
  "extra-request-body": flag("extra-request-body", jsonObject, "JSON to merge into each request"),
  "disable-stream": toggle("Ask for whole replies"),
  "disable-ignore-eos": toggle("Let replies stop early"),
} as const;

const output = {
  ...sharedFlags,
  seed: flag("seed", integer, "Fixes lengths, order and arrivals", 42),
  records: flag("records", path, "Save one JSON line for each request"),
  "sglang-table": toggle("Print SGLang's table in place of ours"),
  "output-file": flag("output-file", path, "Append SGLang's JSONL line for each repeat"),
  "output-details": toggle("Add each request's lengths, times and text to that line"),
  tag: flag("tag", word, "A label to save with the results"),
  sample: toggle("Read the server's /metrics and local GPUs each second; --no-sample turns it off"),
  // SGLang's flags for what is always so here.
  "cache-report": { type: "boolean", hidden: true },
  "disable-tqdm": { type: "boolean", hidden: true },
} as const;

export const flagGroups = {
  "Server:": server,
  "Load:": load,
  "Workload:": workload,
  "Output:": output,
  "Several ranks:": rankFlags,
};
export const flags = { ...server, ...load, ...workload, ...output, ...rankFlags };
export type Flags = InferredOptionTypes<typeof flags>;

export const flagNames = {
  timeoutMs: "timeout",
  durationMs: "duration",
  readyTimeoutMs: "ready-check-timeout-sec",
  headers: "header",
};
