// Every option of the storage benchmark, declared once. From these tables come the library's option type and its
// checks, the command's flags and help, the reference in the docs, and each case's `params`.
// --help loads this file, so it imports only light modules.
//
// An option has a `default` where a fixed value serves. It has a `defaultText` where the planner picks the value,
// because the planner must be able to tell that the user left the option open.
import {
  decimal,
  duration,
  formatBytes,
  inGroup,
  integer,
  listOf,
  oneOf,
  option,
  path,
  pathOrName,
  repeatOption,
  seedOption,
  size,
  TIB,
  toggle,
  type ValueType,
} from "@llmkit/core";
import { diskTierNames } from "@llmkit/engines";
import { kvDtypes, revisionOption } from "@llmkit/model/option-table";
import type { StorageWorkload } from "@llmkit/results";
import { traceOptions } from "@llmkit/traces/option-table";
import {
  DEFAULT_ENTRIES,
  DEFAULT_FILE_BYTES,
  DEFAULT_JOBS,
  DEFAULT_PAGE_BYTES,
  DEFAULT_REPLAY_MS,
  DEFAULT_TIMED_ROUNDS,
  DEFAULT_WARMUP_ROUNDS,
  describeRoundLimit,
} from "./defaults.js";
import { ioEngineNames } from "./engines/engine.js";
import { entryCount, fileSize, jobCount, MAX_CASES, pageSize } from "./limits.js";

export const workloads = [
  "rounds",
  "sustained",
  "mixed",
  "store",
  "trace",
] as const satisfies StorageWorkload[];

const MAX_ROUNDS = 1_000_000;
const MAX_FILES = 256;
const percent = integer({ min: 0, max: 100 });

/** A list whose values each make a case, in every combination with the other lists. */
function sweepOf<Value>(item: ValueType<Value>): ValueType<Value[], Value | readonly Value[]> {
  return listOf(item, { isUnique: true, maxLength: MAX_CASES });
}

/** How a file is read and written. The page client and the keyed store take these options too. */
export const ioOptions = {
  engine: option({
    type: oneOf(["auto", ...ioEngineNames]),
    help: "The I/O interface. auto picks one for the mount; any other never falls back",
    default: "auto",
  }),
  direct: option({
    type: toggle,
    help: "Insist on direct I/O; --no-direct uses the page cache",
    defaultText: "direct where the mount allows it",
  }),
  usrbioLibrary: option({
    type: pathOrName,
    help: "3FS's shared library, for the usrbio engine",
    default: "libhf3fs_api_shared.so",
  }),
  timeoutMs: option({
    type: duration(),
    flag: "timeout",
    help: "How long a call to the file system may take before the mount counts as hung",
    default: 30_000,
    defaultText: "30s, or 2m on 3FS",
  }),
};

export const storageOptions = {
  ...inGroup("Storage:", {
    path: option({
      type: path,
      help: "What to measure: a folder for scratch files, a new file, or with --overwrite a file or block device",
      default: ".",
      defaultText: "this folder",
    }),
    overwrite: option({ type: toggle, help: "Allow writing to a file or device that exists" }),
    layout: option({
      type: oneOf(["slots", "files"]),
      help: "Keep the pages in the slots of a large file, or each in a file of its own",
      default: "slots",
      param: true,
    }),
    files: option({
      type: integer({ min: 1, max: MAX_FILES }),
      help: "Spread the slots over this many large files",
      default: 1,
      param: true,
    }),
    sizeBytes: option({
      type: fileSize,
      flag: "file-size",
      help: "The size of the file that holds the pages, or of all the files together",
      defaultText: `${formatBytes(DEFAULT_FILE_BYTES)}, if there is room`,
    }),
    ...ioOptions,
  }),

  ...inGroup("Workload:", {
    preset: option({
      type: oneOf([...diskTierNames, "original"]),
      help: "Use the disk as this engine does, or as SGLang's original hf3fs benchmark; other flags override it",
      param: true,
    }),
    workload: option({
      type: sweepOf(oneOf(workloads)),
      help: "The pattern of reads and writes; a list sweeps",
      default: ["rounds"],
      param: true,
    }),
    pageBytes: option({
      type: sweepOf(pageSize),
      flag: "page-size",
      help: "Bytes in a page; a list such as 64K,1M sweeps",
      defaultText: formatBytes(DEFAULT_PAGE_BYTES),
      param: true,
    }),
    entries: option({
      type: sweepOf(entryCount),
      help: "Pages that each job keeps in flight; a list sweeps",
      defaultText: String(DEFAULT_ENTRIES),
      param: true,
    }),
    numjobs: option({
      type: sweepOf(jobCount),
      help: "Jobs that do I/O side by side, as in fio; a list sweeps",
      defaultText: `1 with --entries, else ${DEFAULT_JOBS}`,
      param: true,
    }),
    warmup: option({
      type: integer({ min: 0, max: MAX_ROUNDS }),
      help: "Untimed rounds before the writes, and again before the reads",
      defaultText: describeRoundLimit(DEFAULT_WARMUP_ROUNDS),
    }),
    iterations: option({
      type: integer({ min: 1, max: MAX_ROUNDS }),
      help: "Timed rounds of writes, and of reads, in the rounds workload",
      defaultText: describeRoundLimit(DEFAULT_TIMED_ROUNDS),
    }),
    durationMs: option({
      type: duration(),
      flag: "duration",
      help: "The length of each timed phase, or of each replay of a trace",
      default: 5000,
      defaultText: `5s, or ${DEFAULT_REPLAY_MS / 1000}s for a trace`,
    }),
    readPercent: option({
      type: percent,
      help: "The percentage of requests that are reads, in the mixed workload",
      default: 70,
      param: true,
    }),
    verifyPercent: option({
      type: percent,
      help: "The percentage of timed reads to compare with what was written",
      default: 100,
    }),
    checksums: option({
      type: toggle,
      help: "Checksum each page in the store workload; --no-checksums turns that off",
      default: true,
    }),
    seed: seedOption("Fixes the order in which pages are written and read"),
    repeat: repeatOption,
  }),

  ...inGroup("Pages from a model:", {
    model: option({
      type: pathOrName,
      help: "The model whose KV cache sets the page size: a config.json, its folder or a Hugging Face name",
      param: true,
    }),
    tokensPerPage: option({
      type: sweepOf(integer({ min: 1, max: 2 ** 24 })),
      help: "Tokens whose KV cache makes one page; a list sweeps",
      default: [64],
      param: true,
    }),
    revision: revisionOption,
    kvDtype: option({
      type: oneOf(kvDtypes),
      help: "The data type of the KV cache",
      defaultText: "the model's",
      param: true,
    }),
    tensorParallel: option({
      type: integer({ min: 1, max: 1024 }),
      flag: "tensor-parallel-size",
      help: "Measure the pages of one of this many tensor-parallel ranks",
      default: 1,
      param: true,
    }),
    promptTokens: option({
      type: integer({ min: 1, max: 2 ** 30 }),
      help: "The length of the prompt whose loading time is estimated",
      default: 8192,
      param: true,
    }),
  }),

  ...inGroup("Replaying a trace:", {
    trace: option({
      type: path,
      help: "A trace that says which prompts share a prefix. It selects the trace workload",
      param: true,
    }),
    ...traceOptions,
    capacityBytes: option({
      type: size({ min: 1, max: 1024 * TIB }),
      flag: "capacity",
      help: "The size of the tier whose hits decide what each request loads",
      defaultText: "room for the whole trace",
      param: true,
    }),
    speedUp: option({
      type: decimal({ min: 0.0001, max: 1_000_000 }),
      help: "Replay once, this many times as fast as the trace",
      defaultText: "search for the highest",
      param: true,
    }),
    maxLoadMs: option({
      type: duration(),
      flag: "max-load-time",
      help: "The longest that a request may wait for its cached pages",
      default: 1000,
      param: true,
    }),
    loadPercentile: option({
      type: integer({ min: 1, max: 100 }),
      help: "The percentage of the loads that must keep to --max-load-time",
      default: 90,
      param: true,
    }),
  }),
};
