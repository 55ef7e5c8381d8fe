// Refuses work that would not fit in memory before it starts. On Linux a large allocation succeeds, and the process
// is killed only once it uses the memory.
import { formatBytes, MIB } from "@llmkit/core";
import { availableMemory, describeNumaNode } from "@llmkit/system";
import type { BackendName } from "./backends/names.js";
import type { BackendOptions } from "./backends/types.js";
import { ExpertError } from "./error.js";
import { type ExpertShape, weightBytes } from "./shape.js";
import { floatFormats } from "./weight-format.js";

/** Room for scratch buffers and garbage that awaits collection. */
const HEADROOM_BYTES = 96 * MIB;

/** Room on a GPU for a pass's tokens and sums, and for the kernels that cuBLAS loads when it first needs them. */
const GPU_HEADROOM_BYTES = 512 * MIB;

/** Throws `insufficient-memory`, blaming `option`, unless `bytes` are free. `what` is the message's subject. */
export function requireMemory(bytes: number, what: string, option: string, numaNode?: number): void {
  const needed = bytes + HEADROOM_BYTES;
  const availableOnNode = numaNode === undefined ? undefined : describeNumaNode(numaNode)?.availableBytes;
  const available = Math.min(availableMemory(), availableOnNode ?? Infinity);
  if (needed <= available) return;

  const where = available === availableOnNode ? ` on NUMA node ${numaNode}` : "";
  throw shortageError(what, needed, available, where, option);
}

/** Throws `insufficient-memory` unless `count` more experts of this shape fit in the cuda backend's free memory. */
export function requireGpuRoom(shape: ExpertShape, count: number, freeBytes: number, device: string): void {
  const needed = count * storedBytes(shape, "cuda") + GPU_HEADROOM_BYTES;
  if (needed <= freeBytes) return;
  throw shortageError(
    describeShape(shape, count),
    needed,
    freeBytes,
    ` on ${device}`,
    optionToShrink(shape, count),
  );
}

function shortageError(
  what: string,
  needed: number,
  available: number,
  where: string,
  option: string,
): ExpertError {
  const advice = option === "layers" ? "; hold fewer layers or experts" : "";
  const shortage = `${formatBytes(needed)} of memory, but ${formatBytes(available)} is available`;
  return new ExpertError("insufficient-memory", `${what} needs ${shortage}${where}${advice}`, { option });
}

/** Checks room for `count` experts without opening a backend, as a plan must. Returns the bytes that they take. */
export function requireWeightRoom(shape: ExpertShape, count: number, options: BackendOptions): number {
  const bytes = count * storedBytes(shape, expectedBackend(options));
  if (!asksForGpu(options)) {
    requireMemory(bytes, describeShape(shape, count), optionToShrink(shape, count), options.numaNode);
  }
  return bytes;
}

export function asksForGpu({ backend, device }: BackendOptions): boolean {
  return backend === "cuda" || device?.startsWith("cuda") === true;
}

/** The backend that these options open, unless it fails to load. */
export function expectedBackend(options: BackendOptions): BackendName {
  const { backend = "auto" } = options;
  if (backend !== "auto") return backend;
  return asksForGpu(options) ? "cuda" : "native";
}

/** Whether a backend holds these weights as fp32 in place of their own format. */
function widensWeights(
  { dtype, weightFormat = dtype }: ExpertShape,
  backend: BackendOptions["backend"],
): boolean {
  if (backend === "cuda") return !floatFormats.some((format) => format === weightFormat);
  return backend === "wasm" || backend === "tfjs";
}

/** One expert's size in a backend. */
export function storedBytes(shape: ExpertShape, backend: BackendOptions["backend"]): number {
  return weightBytes(shape, widensWeights(shape, backend) ? "fp32" : undefined);
}

/** The option to blame when experts do not fit. */
export function optionToShrink({ hiddenSize, intermediateSize }: ExpertShape, count: number): string {
  if (count > 1) return "layers";
  return hiddenSize > intermediateSize ? "hiddenSize" : "intermediateSize";
}

/** The subject of a sentence about memory, such as "a 4096 x 11008 fp32 expert". */
export function describeShape(given: ExpertShape, count = 1): string {
  const shape = `${given.hiddenSize} x ${given.intermediateSize} ${given.weightFormat ?? given.dtype}`;
  return count === 1 ? `a ${shape} expert` : `holding ${count} experts of ${shape}`;
}
