// The figures of fio jobs that ran together, under bench-storage's names where they mean the same.
import { sum } from "@llmkit/core";
import { totalMetric, typicalMetric } from "../../definitions.js";
import { Distribution } from "../../distribution.js";
import type { MetricDefinition } from "../../document.js";
import { type Fields, largest } from "../fields.js";
import type { Run } from "../run.js";

export const directions = ["write", "read"] as const;
export type Direction = (typeof directions)[number];

const GIB = 2 ** 30;
const PERCENTILES = [50, 90, 99];

const rate = (unit: string): MetricDefinition => ({ ...typicalMetric(unit), better: "higher" });
const time: MetricDefinition = { ...typicalMetric("ms"), better: "lower" };

export const storageMetrics: Record<string, MetricDefinition> = {
  ...Object.fromEntries(
    directions.flatMap((way) => [
      [`${way}_gib_per_s`, { ...rate("GiB/s"), primary: true }],
      [`${way}_iops`, rate("pages/s")],
      [`${way}_latency_mean_ms`, time],
      ...["latency", "clat"].flatMap((name) => PERCENTILES.map((p) => [`${way}_${name}_p${p}_ms`, time])),
      [`${way}_bytes`, totalMetric("bytes")],
      [`${way}_achieved_depth`, { unit: "requests", overRepeats: "median", overRanks: "sum" }],
    ]),
  ),
  unflushed_write_gib_per_s: { ...rate("GiB/s"), primary: true },
  unflushed_write_iops: rate("pages/s"),
  completed: totalMetric("pages"),
  failed_pages: { ...totalMetric("pages"), better: "lower" },
};

export interface Flow extends Required<Pick<Run, "values" | "distributions">> {
  seconds: number;
  pages: number;
}

/** Undefined if the jobs moved nothing that way. `flushed`: the time covers getting writes to the device. */
export function flowOf(jobs: readonly Fields[], way: Direction, flushed: boolean): Flow | undefined {
  const parts = jobs.map((job) => job.object(way)).filter((part) => part.required("io_bytes") > 0);
  if (parts.length === 0) return undefined;
  const total = (key: string): number => sum(parts.map((part) => part.number(key)));
  // As fio's own group line has it. A sum of the jobs' rates is too high when they end at different times.
  const seconds = largest(parts.map((part) => part.required("runtime"))) / 1000;
  const pages = total("total_ios") - total("short_ios") - total("drop_ios");
  const busyMs =
    sum(parts.map((part) => (part.object("lat_ns").number("mean") ?? NaN) * part.required("total_ios"))) /
    1e6;
  const speed = way === "write" && !flushed ? "unflushed_write" : way;
  const { name, percentile, distribution } = latencyOf(parts);
  return {
    seconds,
    pages,
    values: {
      [`${speed}_gib_per_s`]: total("io_bytes") / GIB / seconds,
      [`${speed}_iops`]: pages / seconds,
      [`${way}_bytes`]: total("io_bytes"),
      // With gtod_reduce, fio times nothing and writes zeros.
      [`${way}_latency_mean_ms`]: busyMs / total("total_ios") || undefined,
      [`${way}_achieved_depth`]: busyMs / 1000 / seconds || undefined,
      ...Object.fromEntries(PERCENTILES.map((p) => [`${way}_${name}_p${p}_ms`, percentile(p) || undefined])),
    },
    distributions: distribution ? { [`${way}_${name}_ms`]: distribution } : {},
  };
}

interface Latency {
  name: "latency" | "clat";
  percentile(p: number): number | undefined;
  distribution?: Distribution;
}

/** By default fio's percentiles leave out the time to submit, which only a synchronous engine does not have. */
function latencyOf(parts: readonly Fields[]): Latency {
  const whole = parts.every((part) => part.object("lat_ns").has("percentile"));
  const name = whole || parts.every((part) => !part.object("slat_ns").number("mean")) ? "latency" : "clat";
  const sections = parts.map((part) => part.object(whole ? "lat_ns" : "clat_ns"));
  const distribution = sections.every((section) => section.has("bins")) ? binsOf(sections) : undefined;
  // The percentiles of several jobs cannot be combined without their bins.
  if (sections.length > 1) return { name, distribution, percentile: (p) => distribution?.percentile(p) };
  const own = sections[0].object("percentile");
  const percentile = (p: number): number | undefined =>
    (own.number(p.toFixed(6)) ?? NaN) / 1e6 || distribution?.percentile(p);
  return { name, distribution, percentile };
}

function binsOf(sections: readonly Fields[]): Distribution {
  const distribution = new Distribution();
  for (const bins of sections.map((section) => section.object("bins"))) {
    for (const nanoseconds of Object.keys(bins.raw)) {
      const count = bins.required(nanoseconds);
      if (!/^\d{1,15}$/.test(nanoseconds) || !Number.isSafeInteger(count))
        throw bins.damaged(nanoseconds, "is not a bin");
      if (count > 0) distribution.record(Number(nanoseconds) / 1e6, count);
    }
  }
  return distribution;
}
