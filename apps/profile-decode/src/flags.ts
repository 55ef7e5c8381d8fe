import {
  decimal,
  flag,
  type InferredOptionTypes,
  integer,
  oneOf,
  type Parser,
  path,
  pathOrName,
  program,
  seconds,
  sharedFlags,
  size,
  toggle,
  word,
} from "@llmkit/cli-kit";

const percent: Parser<number> = {
  expects: "a percentage, such as 5 or 5%",
  parse: (text) => decimal.parse(text.replace(/%$/, "")),
};
const share: Parser<number> = {
  expects: "a share, such as 0.6 or 60%",
  parse: (text) => (text.endsWith("%") ? Number(percent.parse(text)) / 100 : decimal.parse(text)),
};
const workDir = flag("work-dir", path, "The profile's folder", "profile");
const running = flag(
  "max-running-requests",
  integer,
  "The most requests that a replica runs at once",
  "the server's, stated or found",
);
const { json, output, verbose } = sharedFlags;

const grid = {
  method: flag(
    "method",
    oneOf("server", "aiconfigurator", "roofline"),
    "server measures; aiconfigurator and roofline estimate",
    "server",
  ),
  sweep: flag(
    "sweep",
    oneOf("decode", "prefill", "both"),
    "decode, prefill, or both in the layout of Dynamo's planner",
    "decode",
  ),
  "work-dir": workDir,
  model: flag(
    "model",
    word,
    "The served name; for an estimate, a folder, a config.json or a name on the hub",
  ),
  "num-gpus": flag("num-gpus", integer, "GPUs in one replica", "SGLang's own, or 1"),
  "attention-dp-size": flag("attention-dp-size", integer, "Ranks that each attend to their own requests", 1),
  "max-kv-tokens": flag(
    "max-kv-tokens",
    integer,
    "The KV capacity over all ranks",
    "the server's, or estimated",
  ),
  "max-context-length": flag(
    "max-context-length",
    integer,
    "The longest context",
    "the server's or the config's",
  ),
  "max-running-requests": running,
  "interpolation-granularity": flag(
    "interpolation-granularity",
    integer,
    "Points along each axis of the decode sweep",
    6,
  ),
  "prefill-granularity": flag("prefill-granularity", integer, "Points along the prefill sweep", 16),
  osl: flag("osl", integer, "Output tokens of a decode request", 500),
  "target-error": flag("target-error", percent, "Sweep adaptively, until this leave-one-out error"),
  "max-points": flag("max-points", integer, "Sweep adaptively, with at most this many decode points"),
};

const server = {
  "base-url": { ...flag("base-url", word, "The server", "http://127.0.0.1:30000"), alias: "url" },
  "api-key": flag(
    "api-key",
    { ...word, secret: true },
    "Sent as a bearer token",
    "$OPENAI_API_KEY, if the server asks",
  ),
  backend: flag(
    "backend",
    word,
    "The route, as in bench-serving; for aiconfigurator, trtllm, vllm or sglang",
  ),
  tokenizer: flag("tokenizer", pathOrName, "For exact prompt lengths", "the server's"),
  simulate: toggle("Measure a built-in simulated server"),
  timeout: flag("timeout", seconds, "For a request that gets no token", "30m"),
  seed: flag("seed", integer, "Fixes the decode prompts", "a new one"),
  repeat: flag("repeat", integer, "Times to measure each point", 1),
};

const estimates = {
  gpu: flag("gpu", word, "The roofline's GPU, such as h200; for a server, its name in the profile"),
  "gpu-memory": flag("gpu-memory", size, "Its memory, such as 141GiB"),
  "gpu-bandwidth": flag("gpu-bandwidth", decimal, "Its memory bandwidth, in GB/s"),
  "gpu-tflops": flag("gpu-tflops", decimal, "Its dense 16-bit TFLOP/s"),
  "weight-dtype": flag(
    "weight-dtype",
    oneOf("bf16", "fp16", "fp8", "int8", "int4", "mxfp4", "nvfp4"),
    "Such as fp8 or int4",
    "the config's",
  ),
  "kv-dtype": flag("kv-dtype", oneOf("fp32", "bf16", "fp16", "fp8"), "Such as bf16 or fp8", "the config's"),
  system: flag("system", word, "aiconfigurator's system, such as h200_sxm"),
  "backend-version": flag(
    "backend-version",
    word,
    "aiconfigurator's version of the backend",
    "its current one",
  ),
  "tensor-parallel-size": flag(
    "tensor-parallel-size",
    integer,
    "For aiconfigurator",
    "what --num-gpus leaves",
  ),
  "pipeline-parallel-size": flag("pipeline-parallel-size", integer, "For aiconfigurator", 1),
  "moe-tp-size": flag("moe-tp-size", integer, "For aiconfigurator", 1),
  "moe-ep-size": flag("moe-ep-size", integer, "For aiconfigurator", "all GPUs"),
  python: flag("python", program, "The interpreter that has aiconfigurator", "python3"),
};

const run = {
  "dry-run": toggle("List the points and their expected time, and measure nothing"),
  fresh: toggle("Do not resume an unfinished sweep"),
  ...{ json, output, strict: sharedFlags.strict, verbose },
};

export const sweepGroups = { "Sweep:": grid, "Server:": server, "Estimates:": estimates, "Run:": run };
export const sweepFlags = { ...grid, ...server, ...estimates, ...run };

export const planFlags = {
  "work-dir": workDir,
  "request-rate": flag("request-rate", decimal, "Requests a second"),
  isl: flag("isl", integer, "Input tokens of a request"),
  osl: flag("osl", integer, "Output tokens of a request"),
  "ttft-ms": flag("ttft-ms", decimal, "The target for the first token"),
  "itl-ms": {
    ...flag("itl-ms", decimal, "The target for a request's time per output token"),
    alias: "tpot-ms",
  },
  percentile: flag("percentile", percent, "The share of requests that must meet each target", 95),
  "prefix-hit-rate": flag("prefix-hit-rate", share, "The share of each prompt that is cached", 0),
  routing: flag("routing", oneOf("round-robin", "random"), "round-robin or random", "round-robin"),
  "prefill-gpus": flag("prefill-gpus", integer, "GPUs in a prefill replica", "the profile's"),
  "decode-gpus": flag("decode-gpus", integer, "GPUs in a decode replica", "the profile's"),
  "max-running-requests": running,
  seed: flag("seed", integer, "Fixes the simulated arrivals", 1),
  ...{ json, output, verbose },
  strict: toggle("Exit 3 when the profile is doubtful, or the load is outside it"),
};

export const flagNames = { gpuMemoryBytes: "gpu-memory", timeoutMs: "timeout" };

/** The default, too, is in the folder that the user typed in. */
export function workDirOf(args: { "work-dir"?: string }): string {
  return args["work-dir"] ?? String(path.parse("profile"));
}

export type SweepFlags = InferredOptionTypes<typeof sweepFlags>;
export type PlanFlags = InferredOptionTypes<typeof planFlags>;
