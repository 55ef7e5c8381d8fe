// Reads a fio job's options, and says which workload of bench-storage they amount to.
import type { Fields } from "../fields.js";
import type { Params } from "../types.js";

/** As fio reports them: every value is text, and a switch in a job file has an empty one. */
export type FioOptions = Record<string, string | undefined>;

// These are fio's own defaults.
const DEFAULT_ENGINE = "psync";
const DEFAULT_PATTERN = "read";
const DEFAULT_BLOCK_SIZE = "4096";
const DEFAULT_WRITE_PERCENT = 50;

const SYNCHRONOUS_ENGINE = /^(sync|psync|pvsync2?|mmap)$/;
const FLUSH_OPTIONS = ["end_fsync", "fsync_on_close", "fsync", "fdatasync", "sync"];

// Under any of these options, a job does something that bench-storage does not.
const FIO_ONLY_OPTION =
  /^(rate|rate_iops|thinktime|latency_target|f(data)?sync|sync|verify|bssplit|bsrange|percentage_random|random_distribution|zonemode|read_iolog|flow)$/;

// These options are in a run's params or settings already, or change only what fio reports.
const ACCOUNTED_OPTION =
  /^(name|rw|rwmix(read|write)|bs|iodepth|numjobs|ioengine|direct|buffered|size|runtime|filename|directory|stonewall|wait_for.*|new_group|startdelay|group_reporting|rand(seed|repeat)|.*percentile.*|.*log.*|unlink)$/;

const WORKLOAD_BY_PATTERN = new Map([
  ["randread", "sustained"],
  ["randwrite", "sustained"],
  ["randrw", "mixed"],
]);

const SIZE_PREFIXES = "kmgtp";
const MS_PER_UNIT: Record<string, number> = {
  us: 0.001,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
};

export function optionsOf(report: Fields, job: Fields): FioOptions {
  const given = {
    ...report.object("global options").raw,
    ...job.object("global options").raw,
    ...job.object("job options").raw,
  };
  return Object.fromEntries(Object.entries(given).map(([key, value]) => [key, String(value).trim()]));
}

/** The options that no param or setting holds, such as `hipri` or a `description`. Jobs that differ in them are not repeats. */
export function otherOptionsOf(options: FioOptions): FioOptions {
  const others = Object.entries(options).filter(([key]) => !ACCOUNTED_OPTION.test(key));
  // A switch without a value means the same as `=1`.
  return Object.fromEntries(others.sort().map(([key, value]) => [key, value || "1"]));
}

/** `none` and `random` are the defaults of options such as `verify` and `random_distribution`. */
function isOn(value: string | undefined): boolean {
  return value !== undefined && !["0", "none", "random"].includes(value);
}

export function isDirect({ direct, buffered }: FioOptions): boolean {
  return direct === undefined ? buffered === "0" : isOn(direct);
}

/** Whether the job's time covers getting its writes to the device. */
export function flushesWrites(options: FioOptions): boolean {
  return isDirect(options) || FLUSH_OPTIONS.some((key) => isOn(options[key]));
}

export function ioEngineOf({ ioengine }: FioOptions): string {
  return ioengine ?? DEFAULT_ENGINE;
}

/** fio lowers the depth of a synchronous engine to 1, but reports the depth that was asked for. */
export function queueDepthOf(options: FioOptions): number {
  const isSynchronous = SYNCHRONOUS_ENGINE.test(ioEngineOf(options)) && options.io_submit_mode !== "offload";
  if (isSynchronous) return 1;
  return parseFioSize(options.iodepth, options) ?? 1;
}

/**
 * This is not core's `parseSize`, because fio gives the suffixes the opposite meaning: `4k` and `4KB` are 4,096, and
 * `4KiB` is 4,000. `kb_base=1000` swaps the two, and then also makes a bare `4k` decimal, which it never is in llmkit.
 */
export function parseFioSize(text: string | undefined, options: FioOptions): number | undefined {
  const match = /^(\d+)(?:([kmgtp])(i)?)?b?$/i.exec(text ?? "");
  if (!match) return undefined;
  const [, digits, prefix, letterI] = match;
  if (!prefix) return Number(digits);
  const isBinary = options.kb_base === "1000" ? letterI !== undefined : letterI === undefined;
  const power = SIZE_PREFIXES.indexOf(prefix.toLowerCase()) + 1;
  return Number(digits) * (isBinary ? 1024 : 1000) ** power;
}

/** Gives milliseconds. A time without a unit is in seconds, and fio also spells units as `sec`, `msec` and `usec`. */
export function parseFioTime(text: string | undefined): number | undefined {
  const match = /^(\d+)(us|ms|s|m|h|d)?(?:ec)?$/i.exec(text ?? "");
  if (!match) return undefined;
  const [, digits, unit = "s"] = match;
  return Number(digits) * MS_PER_UNIT[unit.toLowerCase()];
}

/** Only random I/O at full speed is one of bench-storage's workloads. Any other is named after fio's pattern. */
export function workloadOf(options: FioOptions): Params {
  const pattern = options.rw ?? DEFAULT_PATTERN;
  const fioOnly = Object.entries(options).filter(([key, value]) => FIO_ONLY_OPTION.test(key) && isOn(value));
  const ownWorkload = fioOnly.length === 0 ? WORKLOAD_BY_PATTERN.get(pattern) : undefined;
  const isMixed = /^(randrw|rw|readwrite)/.test(pattern);
  return {
    workload: ownWorkload ?? `fio-${pattern}`,
    readPercent: isMixed ? readPercentOf(options) : undefined,
    fioOptions: fioOnly.length > 0 ? Object.fromEntries(fioOnly.sort()) : undefined,
  };
}

/** Of `rwmixread` and `rwmixwrite`, fio obeys the one that was given last. */
function readPercentOf(options: FioOptions): number {
  const keys = Object.keys(options);
  if (keys.indexOf("rwmixread") > keys.indexOf("rwmixwrite")) return Number(options.rwmixread);
  return 100 - Number(options.rwmixwrite ?? DEFAULT_WRITE_PERCENT);
}

/** The block size in bytes. Where the job has no single size, such as `4k,64k` for reads and writes, it is text. */
export function pageSizeOf(options: FioOptions): number | string {
  const { bs = DEFAULT_BLOCK_SIZE, bssplit, bsrange, rw = DEFAULT_PATTERN } = options;
  if (bssplit ?? bsrange) return "varied";
  const sizes = bs.split(",").map((size) => parseFioSize(size || DEFAULT_BLOCK_SIZE, options));
  const [readBytes, writeBytes = readBytes] = sizes;

  const onlyReads = /^(rand)?read(:|$)/.test(rw);
  const onlyWrites = /^(rand)?write/.test(rw);
  if (onlyReads) return readBytes ?? bs;
  if (onlyWrites || readBytes === writeBytes) return writeBytes ?? bs;
  return bs;
}
