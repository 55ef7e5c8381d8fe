// A fio job's options, and the bench-storage workload that they amount to.
import type { Fields } from "../fields.js";
import type { Run } from "../run.js";

export type Options = Record<string, string | undefined>;

const SYNCHRONOUS = /^(sync|psync|pvsync2?|mmap)$/;
// Under any of these, a job does something that bench-storage does not.
const SHAPING =
  /^(rate|rate_iops|thinktime|latency_target|f(data)?sync|sync|verify|bssplit|bsrange|percentage_random|random_distribution|zonemode|read_iolog|flow)$/;

// These are in a run's params or settings already, or change only what fio reports.
const ACCOUNTED_FOR =
  /^(name|rw|rwmix(read|write)|bs|iodepth|numjobs|ioengine|direct|buffered|size|runtime|filename|directory|stonewall|wait_for.*|new_group|startdelay|group_reporting|rand(seed|repeat)|.*percentile.*|.*log.*|unlink)$/;

/** The other options, such as `hipri` or a `description`. Jobs that differ in them are not repeats. */
export function tuningOf(options: Options): Options {
  const tuning = Object.entries(options).filter(([key]) => !ACCOUNTED_FOR.test(key));
  return Object.fromEntries(tuning.sort().map(([key, value]) => [key, value || "1"]));
}

export function optionsOf(report: Fields, job: Fields): Options {
  const given = {
    ...report.object("global options").raw,
    ...job.object("global options").raw,
    ...job.object("job options").raw,
  };
  return Object.fromEntries(Object.entries(given).map(([key, value]) => [key, String(value).trim()]));
}

/** A switch in a job file has no value. */
export const isOn = (value: string | undefined): boolean =>
  value !== undefined && !/^(0|none|random)$/.test(value);

export function isDirect({ direct, buffered }: Options): boolean {
  return direct === undefined ? buffered === "0" : isOn(direct);
}

export function engineOf({ ioengine = "psync" }: Options): string {
  return ioengine;
}

/** fio lowers the depth of a synchronous engine to 1, but reports the one asked for. */
export function depthOf(options: Options): number {
  const capped = SYNCHRONOUS.test(engineOf(options)) && options.io_submit_mode !== "offload";
  return capped ? 1 : (sizeOf(options.iodepth, options) ?? 1);
}

/** In fio, `4k` and `4KB` are 4,096 and `4KiB` is 4,000, unless `kb_base=1000` swaps them. */
export function sizeOf(text: string | undefined, { kb_base }: Options): number | undefined {
  const [, digits, prefix, i] = /^(\d+)(?:([kmgtp])(i)?)?b?$/i.exec(text ?? "") ?? [];
  if (digits === undefined) return undefined;
  const base = (kb_base === "1000") === Boolean(i) ? 1024 : 1000;
  return Number(digits) * base ** (prefix ? "kmgtp".indexOf(prefix.toLowerCase()) + 1 : 0);
}

export function millisecondsOf(text: string | undefined): number | undefined {
  const [, digits, unit = "s"] = /^(\d+)(us|ms|s|m|h|d)?(?:ec)?$/i.exec(text ?? "") ?? [];
  const scales: Record<string, number> = {
    us: 0.001,
    ms: 1,
    s: 1000,
    m: 60_000,
    h: 3_600_000,
    d: 86_400_000,
  };
  return digits === undefined ? undefined : Number(digits) * scales[unit.toLowerCase()];
}

/** Only random I/O at full speed is one of bench-storage's workloads. Any other is named after fio's pattern. */
export function workloadOf(options: Options): Run["params"] {
  const { rw = "read", rwmixread, rwmixwrite } = options;
  const shaping = Object.entries(options).filter(([key, value]) => SHAPING.test(key) && isOn(value));
  const readsLast = Object.keys(options).indexOf("rwmixread") > Object.keys(options).indexOf("rwmixwrite");
  const readPercent = readsLast ? Number(rwmixread) : 100 - Number(rwmixwrite ?? 50);
  const ours =
    shaping.length > 0
      ? undefined
      : new Map([
          ["randread", "sustained"],
          ["randwrite", "sustained"],
          ["randrw", "mixed"],
        ]).get(rw);
  return {
    workload: ours ?? `fio-${rw}`,
    readPercent: /^(randrw|rw|readwrite)/.test(rw) ? readPercent : undefined,
    fioOptions: shaping.length > 0 ? Object.fromEntries(shaping.sort()) : undefined,
  };
}

/** The text itself where it gives no single size, such as `4k,64k` for reads and writes. */
export function pageOf(options: Options): number | string {
  const { bs = "4096", bssplit, bsrange, rw = "read" } = options;
  if (bssplit ?? bsrange) return "varied";
  const [read, write = read] = bs.split(",").map((each) => sizeOf(each || "4096", options));
  const used = /^(rand)?read(:|$)/.test(rw)
    ? read
    : /^(rand)?write/.test(rw) || read === write
      ? write
      : undefined;
  return used ?? bs;
}
