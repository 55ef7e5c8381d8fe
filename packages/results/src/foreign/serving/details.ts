// The record of each request, which SGLang saves under --output-details and vLLM under --save-detailed.
import { Distribution } from "../../distribution.js";
import type { FailureGroup } from "../../document.js";
import type { Fields } from "../fields.js";
import type { ImportedValues } from "./metrics.js";

// About 30 years. A larger time is damage, and a far larger one would not fit in a histogram.
const MAX_SECONDS = 1e9;

/** The values are as the file has them, and are checked where they are used. */
export interface RequestDetail {
  /** Empty if there was none. */
  error: string;
  inputTokens: unknown;
  outputTokens: unknown;
  ttftS: unknown;
  /** The time from each chunk of the reply to the next. */
  gapsS: unknown[];
}

export function detailsOf(row: Fields): RequestDetail[] | undefined {
  const inputLengths = row.list("input_lens");
  const outputLengths = row.list("output_lens");
  const ttfts = row.list("ttfts");
  const gaps = row.list("itls");
  return row.list("errors")?.map((error, index) => ({
    error: typeof error === "string" ? error : "",
    inputTokens: inputLengths?.[index],
    outputTokens: outputLengths?.[index],
    ttftS: ttfts?.[index],
    gapsS: [gaps?.[index] ?? []].flat(),
  }));
}

export function hasSucceeded({ error, outputTokens }: RequestDetail): boolean {
  return error === "" && outputTokens !== 0;
}

/** The samples behind the latencies that `values` has. */
export function distributionsOf(
  details: readonly RequestDetail[] | undefined,
  values: ImportedValues,
): Record<string, Distribution> {
  const succeeded = (details ?? []).filter(hasSucceeded);
  const ttfts = succeeded.map(({ ttftS }) => ttftS);
  const gaps = succeeded.flatMap(({ gapsS }) => gapsS);
  const distributions: Record<string, Distribution> = {};
  if (values.ttft_mean_ms !== undefined) distributions.ttft_ms = distributionInMs(ttfts);
  if (values.itl_mean_ms !== undefined) distributions.itl_ms = distributionInMs(gaps);
  if (values.chunk_gap_mean_ms !== undefined) distributions.chunk_gap_ms = distributionInMs(gaps);
  return distributions;
}

function distributionInMs(samples: readonly unknown[]): Distribution {
  const distribution = new Distribution();
  for (const seconds of samples) {
    if (typeof seconds === "number" && seconds >= 0 && seconds < MAX_SECONDS) {
      distribution.record(seconds * 1000);
    }
  }
  return distribution;
}

/** These files give a failure's text, but not its cause. */
export function failuresOf(count: number, details: readonly RequestDetail[] = []): FailureGroup[] {
  if (count === 0) return [];
  // The text is often a Python traceback, whose last line says what went wrong.
  const lastLines = details.flatMap(({ error }) => error.trim().split("\n").slice(-1));
  return [{ cause: "unknown", count, messages: lastLines.filter((line) => line !== "") }];
}
