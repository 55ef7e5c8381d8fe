// Picks the case of a storage result that says how fast a disk would serve KV pages.
import { formatBytes, GIB } from "@llmkit/core";
import {
  type Case,
  type MeasuredDisk,
  type ResultDocument,
  type Warning,
  warningsFrom,
} from "@llmkit/results";
import { SizingError } from "../../error.js";

/** A disk's speed changes little within this ratio of page sizes. */
const MAX_PAGE_RATIO = 4;
/** In these workloads, reads and writes share the disk or keep to a schedule, so neither rate is the most that it gives. */
const SHARED_WORKLOADS = ["mixed", "trace"];

export interface SpeedQuestion {
  /** Names the result in messages. */
  origin: string;
  /** The option to blame. */
  option: string;
  /** The size of the pages that an engine would store. */
  pageBytes: number;
}

export function diskSpeedIn(
  document: ResultDocument,
  { origin, option, pageBytes }: SpeedQuestion,
): { measured: MeasuredDisk; warnings: Warning[] } {
  const refusal = (reason: string): SizingError =>
    new SizingError("bad-storage", `${origin} does not give a disk's speed: ${reason}`, { option });
  if (document.tool !== "bench-storage")
    throw refusal(`it is a result of ${document.tool}, not of bench-storage`);
  if (document.error?.code === "corrupt-page") throw refusal(document.error.message);
  const usable = document.cases.filter((each) => whyUnusable(each) === undefined);
  if (usable.length === 0) {
    const [first] = document.cases;
    throw refusal(first ? `in "${first.name}", ${whyUnusable(first)}` : "it has no cases");
  }

  const [chosen] = usable.toSorted(
    (a, b) =>
      Number(isFromDevice(b)) - Number(isFromDevice(a)) ||
      pageRatio(a, pageBytes) - pageRatio(b, pageBytes) ||
      b.metrics.read_gib_per_s.value - a.metrics.read_gib_per_s.value,
  );
  const { name, metrics } = chosen;
  const measured: MeasuredDisk = {
    origin,
    case: name,
    readBytesPerS: metrics.read_gib_per_s.value * GIB,
    writeBytesPerS: metrics.write_gib_per_s.value * GIB,
    readLatencyMs: metrics.read_latency_p50_ms?.value,
  };
  return { measured, warnings: doubtsOf(chosen, document, pageBytes) };
}

function whyUnusable(each: Case): string | undefined {
  const { complete, failures, params, settings, metrics } = each;
  if (!complete || failures?.length) return "the run failed or was cut short";
  if (SHARED_WORKLOADS.includes(String(params.workload))) {
    return "reads and writes were not timed apart at full speed; measure with --workload sustained";
  }
  // Where I/O was direct and nothing could check it, as on FUSE, the figures are the best that there can be.
  const isUnchecked = settings.pageCacheBypassed === undefined || settings.pageCacheChecked === false;
  if (!isFromDevice(each) && !(settings.direct && isUnchecked)) {
    return "the reads may have come from memory; measure a disk that takes direct I/O, with bench-storage --direct";
  }
  if (!(metrics.read_gib_per_s?.value > 0)) return "no reads were timed";
  if (!(metrics.write_gib_per_s?.value > 0)) return "no writes were timed";
  return undefined;
}

function isFromDevice({ settings }: Case): boolean {
  return settings.pageCacheBypassed === true;
}

/** How many times larger or smaller the case's pages are. A case that does not state one size counts as the furthest. */
function pageRatio({ params }: Case, pageBytes: number): number {
  if (typeof params.pageBytes !== "number") return Number.MAX_VALUE;
  return Math.max(params.pageBytes / pageBytes, pageBytes / params.pageBytes);
}

function doubtsOf(chosen: Case, { warnings }: ResultDocument, pageBytes: number): Warning[] {
  const isClientBound = warnings.some((each) => each.code === "client-bound" && each.case === chosen.name);
  return warningsFrom(
    {
      "disk-cache-unchecked":
        !isFromDevice(chosen) &&
        "the disk was measured with direct I/O, but nothing shows that the file system honoured it, so it may be slower",
      "disk-client-bound":
        isClientBound && "a CPU limited the measurement of the disk, so the disk may be faster",
      "disk-page-size":
        pageRatio(chosen, pageBytes) > MAX_PAGE_RATIO &&
        `an engine would store pages of about ${formatBytes(pageBytes)}, unlike "${chosen.name}"; measure with that --page-size`,
    },
    "inconclusive",
  );
}
