import {
  assignment,
  decimal,
  flag,
  type InferredOptionTypes,
  integer,
  listOf,
  oneOf,
  type Parser,
  path,
  pathOrName,
  program,
  repeatedFlag,
  seconds,
  sharedFlags,
  size,
  toggle,
  word,
} from "@llmkit/cli-kit";

const engineNames = oneOf("ktransformers", "llama-server", "vllm");
const engine: typeof engineNames = {
  ...engineNames,
  parse: (text) => engineNames.parse(text.replace(/^llama[.-]?cpp$/i, "llama-server")),
};
/** A mistyped path must not pass for a name on the hub. */
const model: Parser<string> = {
  ...pathOrName,
  parse: (text) =>
    (/^[.~/]|\.(gguf|json)$/i.test(text) ? path : pathOrName).parse(text)?.replace(/(?<=.)\/$/, ""),
};

const server = {
  model: flag("model", model, "The model's folder or name; for llama-server, a GGUF file"),
  engine: flag("engine", engine, `The engine: ${engine.expects}`, "ktransformers"),
  python: flag("python", program, "Runs -m sglang.launch_server for KTransformers", "python3"),
  program: flag("program", program, "The llama-server or vllm executable", "the one on PATH"),
  "max-total-tokens": flag("max-total-tokens", integer, "The KV pool, which a trial must keep whole", 40_000),
  "max-running-requests": flag(
    "max-running-requests",
    integer,
    "Requests served at once",
    "32; llama-server 4",
  ),
  "chunked-prefill-size": flag(
    "chunked-prefill-size",
    integer,
    "Prompt tokens in one step",
    "4096; llama-server 512",
  ),
  "tensor-parallel-size": flag("tensor-parallel-size", integer, "GPUs that the model is split over", 1),
  "mem-fraction-static": flag(
    "mem-fraction-static",
    decimal,
    "The GPU's share for weights and the pool",
    "0.98; vllm 0.92",
  ),
  "cpu-threads": flag("cpu-threads", integer, "Threads for the CPU's experts", "64; llama-server its own"),
  "attention-backend": flag(
    "attention-backend",
    word,
    "The engine's attention backend",
    "flashinfer; vllm its own",
  ),
  "trust-remote-code": toggle("Let the server run the Python code that comes with the model"),
  env: repeatedFlag("env", assignment, "Added to the server's environment, each NAME=VALUE"),
};

const ktransformers = {
  "kt-method": flag("kt-method", word, "The CPU experts' format", "AMXINT4"),
  "weights-path": flag("weights-path", path, "The CPU experts' weights", "the model's folder"),
  "numa-nodes": flag("numa-nodes", integer, "CPU thread pools", 2),
  "kt-gpu-prefill-threshold": flag(
    "kt-gpu-prefill-threshold",
    integer,
    "A batch this long loads a layer onto the GPU",
    4096,
  ),
  "watchdog-timeout": flag("watchdog-timeout", integer, "The server's watchdog, in seconds", 3000),
  "disable-shared-experts-fusion": toggle(
    "On, as in kt run; --no-disable-shared-experts-fusion turns it off",
  ),
  "kt-enable-dynamic-expert-update": toggle(
    "On, as in kt run; --no-kt-enable-dynamic-expert-update turns it off",
  ),
};

const search = {
  margin: flag("margin", size, "What the recommendation leaves free on each GPU", "1GiB"),
  gpu: flag("gpu", word, "A GPU for the estimate, such as h200 or rtx-4090", "the one found here"),
  "gpu-memory": flag("gpu-memory", size, "The memory of one GPU, such as 24GiB, for the estimate"),
  "allow-used": flag("allow-used", size, "What other processes may hold on a GPU", "2GiB"),
  "probe-tokens": flag("probe-tokens", integer, "Lengthens the long prompt to this", "a full step"),
  "start-timeout": flag("start-timeout", seconds, "For the server to become ready", "30m"),
  "probe-timeout": flag("probe-timeout", seconds, "For a request that gets no token", "10m"),
  "speed-points": flag(
    "speed-points",
    integer,
    "Measure tokens/s at this many counts, up to the recommended one",
  ),
  "context-sweep": flag("context-sweep", listOf(integer), "More KV pools to find the most experts for"),
  seed: flag("seed", integer, "Fixes the speed's prompts", 1),
  repeat: flag("repeat", integer, "Times to measure each speed", 1),
};

const run = {
  "work-dir": flag("work-dir", path, "Holds the trials and their logs; a rerun resumes", "tuning"),
  fresh: toggle("Set earlier trials aside"),
  simulate: toggle("Show the whole flow on a made-up GPU"),
  "dry-run": toggle("Print the estimate and the first command, and launch nothing"),
  json: sharedFlags.json,
  output: sharedFlags.output,
  strict: toggle("Exit 3 when a part of the proof is missing"),
  verbose: toggle("Show each command and the server's log, and stack traces with errors"),
};

export const groups = { "Server:": server, "KTransformers:": ktransformers, "Search:": search, "Run:": run };
export const flags = { ...server, ...ktransformers, ...search, ...run };

export const flagNames = {
  serverArgs: "",
  marginBytes: "margin",
  gpuMemoryBytes: "gpu-memory",
  allowUsedBytes: "allow-used",
  startTimeoutMs: "start-timeout",
  probeTimeoutMs: "probe-timeout",
};

export type Flags = InferredOptionTypes<typeof flags> & { "--"?: string[] };
