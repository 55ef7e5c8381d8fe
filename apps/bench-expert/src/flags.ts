import {
  flag,
  type InferredOptionTypes,
  integer,
  listOf,
  oneOf,
  seconds,
  sharedFlags,
  word,
} from "@llmkit/cli-kit";

const sizes = listOf(integer);

export const flags = {
  mode: flag("mode", oneOf("server", "client", "both"), "server, client or both", "both"),
  host: flag("host", word, "Address to listen on, or of the server to measure", "localhost"),
  port: flag("port", integer, "Server port; 0 lets the server pick a free one", 50051),
  "batch-size": flag("batch-size", sizes, "Tokens in a request; a list such as 1,32,128 sweeps", 32),
  "hidden-size": flag("hidden-size", sizes, "Hidden size, or a list", 4096),
  "intermediate-size": flag("intermediate-size", sizes, "Intermediate size, or a list", 11008),
  dtype: flag("dtype", listOf(oneOf("fp32", "bf16", "fp16")), "fp32, bf16 or fp16, or a list", "fp32"),
  "num-requests": flag("num-requests", integer, "Timed requests in each repeat", 100),
  "num-threads": flag("num-threads", sizes, "Requests in flight at once, or a list", 4),
  warmup: flag("warmup", integer, "Untimed requests before each case", 5),
  timeout: flag("timeout", seconds, "Seconds to wait for each reply", 60),
  backend: flag("backend", oneOf("auto", "native", "tfjs", "wasm"), "auto, native, tfjs or wasm", "auto"),
  device: flag("device", word, "auto, cpu, cuda or cuda:N", "auto"),
  "compute-threads": flag("compute-threads", integer, "Threads that compute", "the CPU quota"),
  kernel: flag(
    "kernel",
    oneOf("avx512-bf16", "avx512", "avx2", "neon", "portable"),
    "avx512-bf16, avx512, avx2, neon or portable",
    "the fastest",
  ),
  merge: {
    type: "boolean",
    describe: "Run waiting requests in one pass; --no-merge turns it off",
    defaultDescription: "on",
  },
  "max-queue": flag("max-queue", integer, "Requests the server holds before it refuses more", 1024),
  ...sharedFlags,
} as const;

export const flagNames = { timeoutMs: "timeout" };

export type Flags = InferredOptionTypes<typeof flags>;

/** The flags given that `mode` has no use for. They are accepted, so that one command line serves both sides. */
export function unusedFlags(args: Flags): string[] {
  const unused: Record<string, (keyof Flags)[]> = {
    server: ["batch-size", "num-requests", "num-threads", "warmup", "timeout", "repeat"],
    client: ["backend", "device", "compute-threads", "kernel", "merge", "max-queue"],
  };
  return (unused[args.mode ?? "both"] ?? [])
    .filter((name) => args[name] !== undefined)
    .map((name) => `--${name}`);
}

/** The options that the server and the benchmark share. */
export function commonOptions(args: Flags) {
  const { host, port, seed, backend, device, kernel, merge } = args;
  const computeThreads = args["compute-threads"];
  return { host, port, seed, backend, device, kernel, merge, computeThreads, maxQueue: args["max-queue"] };
}
