// What the three serving benchmarks have in common. SGLang's began as a copy of vLLM's, and shares most keys.
import { groupBy } from "@llmkit/core";
import { Distribution } from "../../distribution.js";
import type { Case } from "../../document.js";
import { type LatencyStatistic, latencyStatistics } from "../../serving-metrics.js";
import type { Fields } from "../fields.js";
import type { Run } from "../run.js";

type Values = Run["values"];

// Seeds of one dataset differ by less than this in their mean lengths, unless the runs are short.
const LENGTH_RATIO = 1.1;

/** As bench-serving names its cases. */
export function nameOf({ maxConcurrency, requestRate }: Case["params"]): string {
  const parts = [maxConcurrency && `concurrency=${maxConcurrency}`, requestRate && `rate=${requestRate}`];
  return parts.filter(Boolean).join(" ") || "rate=inf";
}

/** None where the mean is 0, which is what these programs write for no samples. Older SGLang has only medians. */
export function timesOf(name: string, read: (statistic: LatencyStatistic) => number | undefined): Values {
  if (!(read("mean") ?? read("p50"))) return {};
  return Object.fromEntries(latencyStatistics.map((each) => [`${name}_${each}_ms`, read(each)]));
}

/** From keys such as `median_ttft_ms`. */
export function rowTimes(row: Fields, theirs: string, ours = theirs): Values {
  return timesOf(ours, (statistic) =>
    row.number(`${statistic === "p50" ? "median" : statistic}_${theirs}_ms`),
  );
}

/** Null where requests went as fast as they could. */
export function requestRateOf(row: Fields): number | null {
  return /^(inf|trace)/i.test(row.text("request_rate") ?? "") ? null : (row.number("request_rate") ?? null);
}

export function refuseUnlessText(document: Fields, route = ""): void {
  if (/embed|rank|pooling|image|video|audio|speech|transcri/.test(route))
    throw document.refused(
      `measures ${JSON.stringify(route.slice(0, 40))}, and bench-serving only text generation`,
    );
}

/** One request of `--output-details` or `--save-detailed`. Times are in seconds. */
export interface Detail {
  error: string;
  inputTokens: unknown;
  outputTokens: unknown;
  ttft: unknown;
  gaps: unknown[];
}

export function detailsOf(row: Fields): Detail[] | undefined {
  const [inputs, outputs, ttfts, gaps] = ["input_lens", "output_lens", "ttfts", "itls"].map((key) =>
    row.list(key),
  );
  return row.list("errors")?.map((error, at) => ({
    error: typeof error === "string" ? error : "",
    inputTokens: inputs?.[at],
    outputTokens: outputs?.[at],
    ttft: ttfts?.[at],
    gaps: [gaps?.[at] ?? []].flat(),
  }));
}

export const succeeded = ({ error, outputTokens }: Detail): boolean => error === "" && outputTokens !== 0;

/** The samples behind those of the figures that `values` has. */
export function distributionsOf(details: readonly Detail[] = [], values: Values): Run["distributions"] {
  const good = details.filter(succeeded);
  const gaps = good.flatMap((each) => each.gaps);
  const samples = { ttft: good.map(({ ttft }) => ttft), itl: gaps, chunk_gap: gaps };
  const distributions: Record<string, Distribution> = {};
  for (const [name, seconds] of Object.entries(samples)) {
    if (values[`${name}_mean_ms`] === undefined) continue;
    const distribution = new Distribution();
    for (const each of seconds)
      if (typeof each === "number" && each >= 0 && each < 1e9) distribution.record(each * 1000);
    distributions[`${name}_ms`] = distribution;
  }
  return distributions;
}

/** These files give a failure's text but not its cause. A Python traceback ends with the point. */
export function failuresOf(count: number | undefined, details: readonly Detail[] = []): Run["failures"] {
  const messages = details.flatMap(({ error }) => error.trim().split("\n").at(-1) || []);
  return count ? [{ cause: "unknown", count, messages }] : [];
}

/** Runs of one workload and setup are repeats, unless their tokens show that the workloads differed after all. */
export function repeatsOf(runs: readonly Run[]): Run[][] {
  return groupBy(runs, ({ params, settings, server }) => [params, settings, server]).flatMap((alike) => {
    const { dataset, randomInputLen, gspQuestionLen } = alike[0].params;
    if (dataset === "sharegpt" || randomInputLen !== undefined || gspQuestionLen !== undefined)
      return [alike];
    const groups: Run[][] = [];
    for (const run of alike) {
      const group = groups.find(([first]) => lengthsAgree(first.values, run.values));
      if (!group?.push(run)) groups.push([run]);
    }
    if (groups.length === 1) return groups;
    return groups.map((group) => {
      const [input, output] = meanLengths(group[0].values).map((mean) => Math.round(mean) || "?");
      return group.map((run) => ({ ...run, name: `input=${input} output=${output} ${run.name}` }));
    });
  });
}

function meanLengths({ completed, input_tokens, planned_input_tokens, output_tokens }: Values): number[] {
  return [input_tokens ?? planned_input_tokens, output_tokens].map(
    (total) => (total ?? NaN) / (completed || NaN),
  );
}

/** Whether the mean prompt and the mean reply are about as long in both, as far as both tell. */
function lengthsAgree(a: Values, b: Values): boolean {
  const others = meanLengths(b);
  return !meanLengths(a).some((mean, at) => {
    const [shorter, longer] = [Math.min(mean, others[at]), Math.max(mean, others[at])];
    // A start token may be counted on one side alone.
    return longer > shorter * LENGTH_RATIO && longer > shorter + 2;
  });
}
