// Shared by this package's tests.
import { openTrace } from "./open.js";
import type { TraceOptions, TraceRequest } from "./types.js";

export function jsonl(...rows: unknown[]): string {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join("");
}

export interface WholeTrace {
  format: string;
  blockTokens: number | undefined;
  requests: TraceRequest[];
  times: number[];
  warnings: string[];
}

export async function readWhole(path: string, options?: TraceOptions): Promise<WholeTrace> {
  const trace = await openTrace(path, options);
  const requests: TraceRequest[] = [];
  for await (const request of trace.requests()) requests.push(request);
  return {
    format: trace.format,
    blockTokens: trace.blockTokens,
    requests,
    times: requests.map(({ sinceStartMs }) => sinceStartMs),
    warnings: trace.warnings().map(({ message }) => message),
  };
}

/** For each request, how many of its blocks have an id that an earlier request had. */
export function reusedBlocks(requests: TraceRequest[]): number[] {
  const seen = new Set<number>();
  return requests.map(({ hashIds }) => {
    const reused = hashIds.filter((id) => seen.has(id)).length;
    for (const id of hashIds) seen.add(id);
    return reused;
  });
}
