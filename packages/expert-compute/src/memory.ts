// Refuses work that would not fit in memory before it starts. On Linux a large allocation succeeds, and the process
// is killed only once it uses the memory.
import { formatBytes, MIB } from "@llmkit/core";
import { availableMemory, describeNumaNode } from "@llmkit/system";
import type { BackendOptions } from "./backends/types.js";
import { ExpertError } from "./error.js";
import { type ExpertShape, weightBytes } from "./shape.js";

/** Room for scratch buffers and garbage that awaits collection. */
const HEADROOM_BYTES = 96 * MIB;

/** Throws `insufficient-memory`, blaming `option`, unless `bytes` are free. `what` is the message's subject. */
export function requireMemory(bytes: number, what: string, option: string, numaNode?: number): void {
  const needed = bytes + HEADROOM_BYTES;
  const availableOnNode = numaNode === undefined ? undefined : describeNumaNode(numaNode)?.availableBytes;
  const available = Math.min(availableMemory(), availableOnNode ?? Infinity);
  if (needed <= available) return;

  const where = available === availableOnNode ? ` on NUMA node ${numaNode}` : "";
  const advice = option === "layers" ? "; hold fewer layers or experts" : "";
  const shortage = `${formatBytes(needed)} of memory, but ${formatBytes(available)} is available`;
  throw new ExpertError("insufficient-memory", `${what} needs ${shortage}${where}${advice}`, { option });
}

/** Checks room for `count` experts without opening a backend, as a plan must. Returns the bytes that they take. */
export function requireWeightRoom(shape: ExpertShape, count: number, options: BackendOptions): number {
  const bytes = count * storedBytes(shape, options.backend);
  const isOnGpu = options.device?.startsWith("cuda");
  if (!isOnGpu) {
    requireMemory(bytes, describeShape(shape, count), optionToShrink(shape, count), options.numaNode);
  }
  return bytes;
}

/** One expert's size in a backend. wasm and tfjs hold every weight format as fp32. */
export function storedBytes(shape: ExpertShape, backend: BackendOptions["backend"]): number {
  const widensWeights = backend === "wasm" || backend === "tfjs";
  return weightBytes(shape, widensWeights ? "fp32" : undefined);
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
