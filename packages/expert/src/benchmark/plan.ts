import { formatBytes } from "@llmkit/system";
import { bytesPerElement } from "@llmkit/tensor";
import { checkBackendOptions } from "../backends/open.js";
import { describeShape, largerSize, requireMemory } from "../memory.js";
import {
  checkChoice,
  checkDType,
  checkInteger,
  expertDefaults,
  integerOption,
  invalidOption,
} from "../options.js";
import { MAX_TENSOR_BYTES } from "../rpc/limits.js";
import { checkHost } from "../rpc/listen.js";
import { type ExpertShape, flopsPerToken, weightBytes } from "../weights.js";
import type { ExpertBenchmarkOptions } from "./options.js";

const MAX_CASES = 1000;
// A request's bytes are alive this many times over, in one process, between sending and collection.
const COPIES_PER_SIDE = 4;

export interface PlannedCase extends ExpertShape {
  name: string;
  batchSize: number;
  numThreads: number;
  /** Over all repeats, warm-up included; like `flops`. */
  requests: number;
  flops: number;
  /** Of one request's tensor. */
  payloadBytes: number;
  /** Estimated, for this process. */
  memoryBytes: number;
}

/** The cases that `runExpertBenchmark` would run, in order. Throws for bad options and sizes that cannot fit. */
export function planExpertBenchmark(options: ExpertBenchmarkOptions = {}): PlannedCase[] {
  const hostsServer = checkChoice("mode", options.mode ?? "both", ["both", "client"]) === "both";
  checkHost(options.host ?? expertDefaults.host);
  for (const name of ["port", "seed", "timeoutMs", "maxQueue"] as const) integerOption(options, name);
  const storesFp32 = ["wasm", "tfjs"].includes(checkBackendOptions(options).backend);
  const timed = integerOption(options, "numRequests");
  const requests = integerOption(options, "warmup") + integerOption(options, "repeat") * timed;

  const sizes = (name: "hiddenSize" | "intermediateSize" | "batchSize" | "numThreads"): number[] =>
    listOf(name, options[name] ?? expertDefaults[name]).map((value) => checkInteger(name, value));
  // The weights' options vary slowest, so that each set of weights is made once.
  const axes = {
    hiddenSize: sizes("hiddenSize"),
    intermediateSize: sizes("intermediateSize"),
    dtype: listOf("dtype", options.dtype ?? expertDefaults.dtype).map(checkDType),
    batchSize: sizes("batchSize"),
    numThreads: sizes("numThreads"),
  };
  if (!hostsServer && axes.intermediateSize.length > 1) {
    throw invalidOption(
      "intermediateSize",
      "a client cannot sweep the intermediate size: the server fixes it",
    );
  }

  return combinations(axes).map((point) => {
    const { batchSize, hiddenSize, dtype, numThreads } = point;
    const payloadBytes = batchSize * hiddenSize * bytesPerElement(dtype);
    if (payloadBytes > MAX_TENSOR_BYTES) {
      const most = Math.floor(MAX_TENSOR_BYTES / (payloadBytes / batchSize));
      const problem = `a batch of ${batchSize} x ${hiddenSize} ${dtype} values takes ${formatBytes(payloadBytes)}`;
      throw invalidOption("batchSize", `${problem}; a message of 100 MiB holds at most ${most} tokens`);
    }
    if (hostsServer && options.kernel === "avx512-bf16" && dtype !== "bf16") {
      throw invalidOption("kernel", `kernel is avx512-bf16, which cannot run ${dtype}`);
    }
    const weights = hostsServer ? weightBytes(point, storesFp32 ? "fp32" : dtype) : 0;
    if (hostsServer) requireMemory(weights, describeShape(point), largerSize(point));
    const inFlight = Math.min(numThreads, timed);
    const memoryBytes = weights + inFlight * payloadBytes * COPIES_PER_SIDE * (hostsServer ? 2 : 1);
    requireMemory(memoryBytes, `sending ${inFlight} x ${formatBytes(payloadBytes)} at once`, "numThreads");

    const name = (Object.keys(labels) as (keyof typeof labels)[])
      .filter((axis) => axis === "batchSize" || axes[axis].length > 1)
      .map((axis) => `${labels[axis]}=${point[axis]}`)
      .join(" ");
    return {
      name,
      ...point,
      requests,
      flops: requests * batchSize * flopsPerToken(point),
      payloadBytes,
      memoryBytes,
    };
  });
}

const labels = {
  batchSize: "batch",
  numThreads: "threads",
  dtype: "dtype",
  hiddenSize: "hidden",
  intermediateSize: "intermediate",
};

/** Without duplicates: two cases with the same parameters could not be told apart. */
function listOf<Value>(option: string, value: Value | readonly Value[]): Value[] {
  const list = [...new Set([value].flat() as Value[])];
  if (list.length === 0) throw invalidOption(option, `${option} is an empty list`);
  return list;
}

function combinations<Point extends object>(axes: { [Axis in keyof Point]: Point[Axis][] }): Point[] {
  const entries = Object.entries<unknown[]>(axes);
  const count = entries.reduce((product, [, values]) => product * values.length, 1);
  if (count > MAX_CASES) {
    const [longest] = entries.toSorted(([, a], [, b]) => b.length - a.length)[0];
    throw invalidOption(longest, `the lists make ${count} cases; the limit is ${MAX_CASES}`);
  }
  return entries.reduce(
    (points, [axis, values]) =>
      points.flatMap((point) => values.map((value) => ({ ...point, [axis]: value }))),
    [{} as Point],
  );
}
