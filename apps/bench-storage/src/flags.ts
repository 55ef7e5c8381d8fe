import {
  flag,
  type InferredOptionTypes,
  integer,
  listOf,
  oneOf,
  path,
  pathOrName,
  rankFlags,
  seconds,
  sharedFlags,
  size,
} from "@llmkit/cli-kit";

const counts = listOf(integer);
const workloads = listOf(oneOf("rounds", "sustained", "mixed", "store"));
const engines = oneOf("auto", "io_uring", "threads", "node", "usrbio");

export const flags = {
  path: flag("path", path, "A folder for scratch files, or a file or block device", "this folder"),
  overwrite: { type: "boolean", describe: "Allow writing to a file or device that exists" },
  preset: flag("preset", oneOf("original"), "original: 1 TiB, 16 MiB pages, 16 jobs of 8, 50 + 100 rounds"),
  workload: flag("workload", workloads, "rounds, sustained, mixed or store, or a list", "rounds"),
  "file-size": flag("file-size", size, "The file's size", "4 GiB, if there is room"),
  "page-size": flag("page-size", listOf(size), "Bytes in a page; a list such as 64K,1M sweeps", "16 MiB"),
  entries: flag("entries", counts, "Pages that each job keeps in flight, or a list", 8),
  numjobs: flag("numjobs", counts, "Jobs, or a list", "1 with --entries, else 4"),
  warmup: flag("warmup", integer, "Untimed rounds in each direction", "50, for at most 2 s"),
  iterations: flag("iterations", integer, "Timed rounds in each direction", "100, for 2 to 10 s"),
  duration: flag("duration", seconds, "Seconds in each direction, for sustained, mixed and store", 5),
  "read-percent": flag("read-percent", integer, "The share of reads in mixed", 70),
  "verify-percent": flag("verify-percent", integer, "The share of timed reads to verify", 100),
  engine: flag("engine", engines, "auto, io_uring, threads, node or usrbio", "auto"),
  direct: {
    type: "boolean",
    describe: "Insist on direct I/O; --no-direct uses the page cache",
    defaultDescription: "where the mount has it",
  },
  checksums: {
    type: "boolean",
    describe: "Checksum the store's pages; --no-checksums turns it off",
    defaultDescription: "on",
  },
  "usrbio-library": flag("usrbio-library", pathOrName, "3FS's shared library", "libhf3fs_api_shared.so"),
  timeout: flag("timeout", seconds, "Seconds before a mount that does not answer counts as hung", 30),
  model: flag("model", pathOrName, "A config.json, its folder or a Hugging Face name; sets the page size"),
  "tokens-per-page": flag("tokens-per-page", counts, "Tokens in a page, or a list", 64),
  "kv-dtype": flag(
    "kv-dtype",
    oneOf("fp32", "bf16", "fp16", "fp8"),
    "fp32, bf16, fp16 or fp8",
    "the model's",
  ),
  "tensor-parallel-size": flag("tensor-parallel-size", integer, "Use the pages of one of this many ranks", 1),
  "prompt-tokens": flag("prompt-tokens", integer, "The prompt whose loading time is given", 8192),
  ...sharedFlags,
  ...rankFlags,
  seed: flag("seed", integer, "Fixes the order of the pages", 1),
} as const;

export const flagNames = {
  sizeBytes: "file-size",
  pageBytes: "page-size",
  durationMs: "duration",
  timeoutMs: "timeout",
  tensorParallel: "tensor-parallel-size",
};

export type Flags = InferredOptionTypes<typeof flags>;
