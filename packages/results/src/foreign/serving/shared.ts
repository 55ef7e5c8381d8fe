// What the files of the three serving benchmarks have in common. SGLang's benchmark began as a copy of vLLM's, so
// those two share most of their keys.
import { type LatencyStatistic, latencyStatistics } from "../../serving-metrics.js";
import type { Fields } from "../fields.js";
import type { Params } from "../types.js";
import type { ImportedMetricName, ImportedValues } from "./metrics.js";

/** Such as `ttft` or `chunk_gap`. */
export type ImportedLatency = LatencyOf<ImportedMetricName>;
type LatencyOf<Name> = Name extends `${infer Latency}_std_ms` ? Latency : never;

// A peak is the fullest of a run's whole seconds, which says little unless the run has at least two of them.
const MIN_SECONDS_FOR_PEAK = 2;
const MAX_QUOTED_CHARACTERS = 40;
const NOT_TEXT_GENERATION = /embed|rank|pooling|image|video|audio|speech|transcri/;

/** As bench-serving names its cases. */
export function caseNameOf({ maxConcurrency, requestRate }: Params): string {
  const parts: string[] = [];
  if (maxConcurrency) parts.push(`concurrency=${maxConcurrency}`);
  if (requestRate) parts.push(`rate=${requestRate}`);
  return parts.length > 0 ? parts.join(" ") : "rate=inf";
}

/** Every statistic of one latency, in milliseconds. */
export function latencyValues(
  latency: ImportedLatency,
  read: (statistic: LatencyStatistic) => number | undefined,
): ImportedValues {
  // These programs write 0 for a latency without samples. Older releases of SGLang write only medians.
  const typicalMs = read("mean") ?? read("p50");
  if (!typicalMs) return {};
  const values: ImportedValues = {};
  for (const statistic of latencyStatistics) values[`${latency}_${statistic}_ms`] = read(statistic);
  return values;
}

/** Reads a latency from keys such as `median_ttft_ms`, in which the program calls it `nameInFile`. */
export function latencyOfRow(row: Fields, nameInFile: string, latency: ImportedLatency): ImportedValues {
  return latencyValues(latency, (statistic) => {
    const prefix = statistic === "p50" ? "median" : statistic;
    return row.number(`${prefix}_${nameInFile}_ms`);
  });
}

/** The most output in any one second, in the unit that the program counts: tokens or chunks. */
export function peakOutputOf(row: Fields): number | undefined {
  if (row.requiredNumber("duration") < MIN_SECONDS_FOR_PEAK) return undefined;
  return row.number("max_output_tokens_per_s") || undefined;
}

/** Null where requests went out as fast as they could, or at the times of a trace. */
export function requestRateOf(row: Fields): number | null {
  if (/^(inf|trace)/i.test(row.text("request_rate") ?? "")) return null;
  return row.number("request_rate") ?? null;
}

/** Null where there was no limit, and undefined where the file does not say. */
export function maxConcurrencyOf(row: Fields): number | null | undefined {
  if (!row.has("max_concurrency")) return undefined;
  return row.number("max_concurrency") || null;
}

export function refuseUnlessTextGeneration(document: Fields, route = ""): void {
  if (!NOT_TEXT_GENERATION.test(route)) return;
  const quoted = JSON.stringify(route.slice(0, MAX_QUOTED_CHARACTERS));
  throw document.refused(`measures ${quoted}, and bench-serving only text generation`);
}
