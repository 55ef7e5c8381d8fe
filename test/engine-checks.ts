// What every real engine is held to. Each engine's test file starts its server, and calls these.
import { expect } from "vitest";
import { runServingBenchmark, type ServingBenchmarkOptions } from "../packages/load/dist/index.js";
import type { Case, ResultDocument } from "../packages/results/dist/index.js";

export interface Measured {
  document: ResultDocument;
  result: Case;
  values: Record<string, number>;
  codes: string[];
}

/** Twelve requests of 300 tokens in and 48 out, six at a time, unless `options` say otherwise. */
export async function measure(baseUrl: string, options: ServingBenchmarkOptions = {}): Promise<Measured> {
  const lengths = { randomInputLen: 300, randomOutputLen: 48, randomRangeRatio: 1 };
  const document = await runServingBenchmark({
    baseUrl,
    numPrompts: 12,
    maxConcurrency: 6,
    ...lengths,
    ...options,
  });
  expect(document.error).toBeUndefined();
  const [result] = document.cases;
  const values = Object.fromEntries(Object.entries(result.metrics).map(([name, { value }]) => [name, value]));
  return { document, result, values, codes: document.warnings.map(({ code }) => code) };
}

/** For an engine that counts its requests and all its tokens. */
export function expectEqualCounts({ values, codes }: Measured): void {
  expect(values).toMatchObject({ completed: 12, input_tokens: 3600, output_tokens: 576 });
  expect(values).toMatchObject({ server_requests: 12, server_input_tokens: 3600, server_output_tokens: 576 });
  expect(codes).not.toContain("server-shared");
  expect(values.server_ttft_mean_ms).toBeLessThan(values.ttft_mean_ms);
}

/** For a server that runs two requests at a time. */
export function expectTwoAtOnce({ result }: Measured, setting: string): void {
  expect(result.limit?.message).toBe(
    `requests queued: 2 ran at once, the server's limit; ${setting} changes it`,
  );
}
