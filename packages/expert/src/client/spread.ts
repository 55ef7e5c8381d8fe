// Runs one layer on several workers at once, and sums their answers.
import { setMaxListeners } from "node:events";
import { sum } from "@llmkit/core";
import { ExpertError, type Routing } from "@llmkit/expert-compute";
import { elementCount, fromFloat32, type Tensor, toFloat32 } from "@llmkit/tensor";
import type { CallOptions, ExpertClient, ForwardResult } from "./client.js";
import { type SplitOptions, splitRequest, type WorkerRequest } from "./split.js";

/** One request to one worker. */
export interface WorkerCall extends Pick<ForwardResult, "timing" | "server"> {
  worker: number;
  slots: number;
  /** Tensor bytes, both ways. */
  wireBytes: number;
  /** When the call ended, counted from the start of the layer's request. */
  endedMs: number;
}

/** The summed reply to one request of the benchmark. `timing` is that of the call that ended last. */
export interface Answer extends Omit<ForwardResult, "server"> {
  calls: WorkerCall[];
}

export async function spreadLayer(
  clients: readonly ExpertClient[],
  input: Tensor,
  routing: Required<Routing>,
  options: SplitOptions & CallOptions,
): Promise<Answer> {
  const began = performance.now();
  const { layer, warmup, signal } = options;
  if (signal) setMaxListeners(0, signal);
  const requests = splitRequest(input, routing, options);
  const split = performance.now();
  // A failure waits for the other calls, so that they do not run on into the next request.
  const settled = await Promise.allSettled(
    requests.map(async (request) => ({
      ...(await request.send(clients[request.worker], { layer, warmup, signal })),
      endedMs: performance.now() - began,
    })),
  );
  const results = settled.map((each, index) => {
    if (each.status === "fulfilled") return each.value;
    throw clients.length > 1
      ? withAddress(clients[requests[index].worker].address, each.reason)
      : each.reason;
  });
  const answered = performance.now();
  const output = sumOf(input, requests, results);
  const ended = performance.now();
  const last = results.toSorted((a, b) => a.endedMs - b.endedMs).at(-1);
  return {
    output,
    latencyMs: ended - began,
    serializationMs: split - began + (last?.serializationMs ?? 0) + (ended - answered),
    retries: sum(results.map(({ retries }) => retries)),
    timing: last?.timing,
    calls: results.map(({ timing, server, endedMs, output }, index) => {
      const { worker, slots, input } = requests[index];
      return { worker, slots, timing, server, endedMs, wireBytes: input.data.length + output.data.length };
    }),
  };
}

/** Adds the worker's address to an error that does not say which worker failed. */
function withAddress(address: string, error: unknown): unknown {
  if (!(error instanceof ExpertError) || error.message.includes(address)) return error;
  return new ExpertError(error.code, `${address}: ${error.message}`, {
    cause: error.cause,
    option: error.option,
  });
}

function sumOf({ dtype, shape }: Tensor, requests: WorkerRequest[], results: ForwardResult[]): Tensor {
  const [tokenCount, hidden] = shape;
  const isAlreadySummed =
    requests.length === 1 && !requests[0].weights && requests[0].tokens.length === tokenCount;
  if (isAlreadySummed) return results[0].output;
  const total = new Float32Array(tokenCount * hidden);
  for (const [index, { tokens, weights }] of requests.entries()) {
    const { output } = results[index];
    if (
      output.dtype !== dtype ||
      output.shape.at(-1) !== hidden ||
      elementCount(output.shape) !== tokens.length * hidden
    ) {
      const form = `${output.dtype} [${output.shape.join(", ")}]`;
      throw new ExpertError(
        "bad-reply",
        `the reply is ${form} for ${tokens.length} rows of ${hidden} ${dtype} values`,
      );
    }
    const values = toFloat32(output);
    for (const [row, token] of tokens.entries()) {
      const weight = weights?.[row] ?? 1;
      const from = row * hidden;
      const to = token * hidden;
      for (let i = 0; i < hidden; i++) total[to + i] += weight * values[from + i];
    }
  }
  return fromFloat32(total, dtype, shape);
}
