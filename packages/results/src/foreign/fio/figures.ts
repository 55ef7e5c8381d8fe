// The figures of fio jobs that ran together, under bench-storage's names where they mean the same.
import { GIB, sum } from "@llmkit/core";
import { totalMetric, typicalMetric } from "../../definitions.js";
import { Distribution } from "../../distribution.js";
import type { MetricDefinition } from "../../document.js";
import { type Fields, maxOrZero } from "../fields.js";
import type { ImportedRun } from "../types.js";

export const directions = ["write", "read"] as const;
type Direction = (typeof directions)[number];

/** `latency` includes the time to submit a request. `clat`, fio's completion latency, leaves it out. */
const latencyKinds = ["latency", "clat"] as const;

const PERCENTILES = [50, 90, 99];
const NS_PER_MS = 1e6;

const throughputMetric: MetricDefinition = { ...typicalMetric("GiB/s"), better: "higher", primary: true };
const iopsMetric: MetricDefinition = { ...typicalMetric("pages/s"), better: "higher" };
const latencyMetric: MetricDefinition = { ...typicalMetric("ms"), better: "lower" };

export const importedStorageMetrics: Record<string, MetricDefinition> = {
  ...metricsOfDirection("write"),
  ...metricsOfDirection("read"),
  unflushed_write_gib_per_s: throughputMetric,
  unflushed_write_iops: iopsMetric,
  completed: totalMetric("pages"),
  failed_pages: { ...totalMetric("pages"), better: "lower" },
};

function metricsOfDirection(direction: Direction): Record<string, MetricDefinition> {
  const metrics: Record<string, MetricDefinition> = {
    [`${direction}_gib_per_s`]: throughputMetric,
    [`${direction}_iops`]: iopsMetric,
    [`${direction}_latency_mean_ms`]: latencyMetric,
  };
  for (const kind of latencyKinds) {
    for (const p of PERCENTILES) metrics[`${direction}_${kind}_p${p}_ms`] = latencyMetric;
  }
  metrics[`${direction}_bytes`] = totalMetric("bytes");
  metrics[`${direction}_achieved_depth`] = { unit: "requests", overRepeats: "median", overRanks: "sum" };
  return metrics;
}

/** What a group of jobs read, or what it wrote. */
export interface Transfer extends Required<Pick<ImportedRun, "values" | "distributions">> {
  seconds: number;
  pages: number;
}

/** Gives undefined if the jobs moved nothing in that direction. `isFlushed` says that writes reached the device. */
export function transferOf(
  jobs: readonly Fields[],
  direction: Direction,
  isFlushed: boolean,
): Transfer | undefined {
  const sections = jobs
    .map((job) => job.object(direction))
    .filter((section) => section.requiredNumber("io_bytes") > 0);
  if (sections.length === 0) return undefined;
  const total = (key: string): number => sum(sections.map((section) => section.number(key)));

  // The time is the longest job's, as in fio's own line for a group. The sum of the jobs' rates would be too high
  // when they end at different times.
  const seconds = maxOrZero(sections.map((section) => section.requiredNumber("runtime"))) / 1000;
  const pages = total("total_ios") - total("short_ios") - total("drop_ios");
  const totalLatencyMs = sum(sections.map(totalLatencyNsOf)) / NS_PER_MS;
  const latency = latencyOf(sections);
  const ratePrefix = direction === "write" && !isFlushed ? "unflushed_write" : direction;

  // Under gtod_reduce, fio times nothing and writes zeros, so a latency of 0 is left out.
  const values: Transfer["values"] = {
    [`${ratePrefix}_gib_per_s`]: total("io_bytes") / GIB / seconds,
    [`${ratePrefix}_iops`]: pages / seconds,
    [`${direction}_bytes`]: total("io_bytes"),
    [`${direction}_latency_mean_ms`]: totalLatencyMs / total("total_ios") || undefined,
    // By Little's law, the mean number of requests in flight is their total time over the elapsed time.
    [`${direction}_achieved_depth`]: totalLatencyMs / 1000 / seconds || undefined,
  };
  for (const p of PERCENTILES) {
    values[`${direction}_${latency.kind}_p${p}_ms`] = latency.percentileMs(p) || undefined;
  }

  const distributions: Transfer["distributions"] = {};
  if (latency.distribution) distributions[`${direction}_${latency.kind}_ms`] = latency.distribution;
  return { seconds, pages, values, distributions };
}

/** NaN where the mean is missing, so that the total of several jobs is unknown too. */
function totalLatencyNsOf(section: Fields): number {
  return (section.object("lat_ns").number("mean") ?? Number.NaN) * section.requiredNumber("total_ios");
}

interface Latency {
  kind: (typeof latencyKinds)[number];
  percentileMs(p: number): number | undefined;
  /** Present under `--output-format=json+`. */
  distribution?: Distribution;
}

function latencyOf(sections: readonly Fields[]): Latency {
  // fio gives percentiles of the whole latency only under lat_percentiles=1. A synchronous engine takes no time to
  // submit, so its completion latency is the whole latency too.
  const hasWholeLatency = sections.every((section) => section.object("lat_ns").has("percentile"));
  const kind = hasWholeLatency || !sections.some(hasSubmitTime) ? "latency" : "clat";
  const latencies = sections.map((section) => section.object(hasWholeLatency ? "lat_ns" : "clat_ns"));
  const distribution = latencies.every((each) => each.has("bins")) ? distributionOf(latencies) : undefined;

  const percentileMs = (p: number): number | undefined => {
    // The percentiles of several jobs can be combined only through their bins.
    const reportedNs =
      latencies.length === 1 ? latencies[0].object("percentile").number(p.toFixed(6)) : undefined;
    return reportedNs ? reportedNs / NS_PER_MS : distribution?.percentile(p);
  };
  return { kind, percentileMs, distribution };
}

function hasSubmitTime(section: Fields): boolean {
  return Boolean(section.object("slat_ns").number("mean"));
}

/** fio's bins map a latency in nanoseconds to the number of requests that took it. */
function distributionOf(latencies: readonly Fields[]): Distribution {
  const distribution = new Distribution();
  for (const latency of latencies) {
    const bins = latency.object("bins");
    for (const nanoseconds of Object.keys(bins.raw)) {
      const count = bins.requiredNumber(nanoseconds);
      if (!/^\d{1,15}$/.test(nanoseconds) || !Number.isSafeInteger(count)) {
        throw bins.damaged(nanoseconds, "is not a bin");
      }
      if (count > 0) distribution.record(Number(nanoseconds) / NS_PER_MS, count);
    }
  }
  return distribution;
}
