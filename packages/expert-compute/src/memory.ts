import { formatBytes } from "@llmkit/core";
import { availableMemory, describeNumaNode } from "@llmkit/system";
import type { BackendOptions } from "./backends/types.js";
import { ExpertError } from "./error.js";
import { type ExpertShape, weightBytes } from "./weights.js";

// Room for scratch buffers and garbage that awaits collection.
const HEADROOM = 96 * 2 ** 20;

/** Refuses beforehand: on Linux a large allocation succeeds, and the process is killed when it is used. */
export function requireMemory(bytes: number, what: string, option: string, numaNode?: number): void {
  const onNode = numaNode === undefined ? undefined : describeNumaNode(numaNode)?.availableBytes;
  const available = Math.min(availableMemory(), onNode ?? Infinity);
  if (bytes + HEADROOM <= available) return;
  const sizes = `${formatBytes(bytes + HEADROOM)} of memory, but ${formatBytes(available)} is available${available === onNode ? ` on NUMA node ${numaNode}` : ""}`;
  throw new ExpertError(
    "insufficient-memory",
    `${what} needs ${sizes}${option === "layers" ? "; hold fewer layers or experts" : ""}`,
    { option },
  );
}

/** For plans, which open no backend. Returns what that many experts take. */
export function requireWeightRoom(
  shape: ExpertShape,
  count: number,
  { backend, device, numaNode }: BackendOptions,
): number {
  const bytes = count * storedBytes(shape, backend);
  if (!device?.startsWith("cuda"))
    requireMemory(bytes, describeShape(shape, count), optionToShrink(shape, count), numaNode);
  return bytes;
}

export function storedBytes(shape: ExpertShape, backend: BackendOptions["backend"]): number {
  return weightBytes(shape, backend === "wasm" || backend === "tfjs" ? "fp32" : shape.dtype);
}

/** The option to blame when experts do not fit. */
export function optionToShrink({ hiddenSize, intermediateSize }: ExpertShape, count: number): string {
  if (count > 1) return "layers";
  return hiddenSize > intermediateSize ? "hiddenSize" : "intermediateSize";
}

export function describeShape({ hiddenSize, intermediateSize, dtype }: ExpertShape, count = 1): string {
  const shape = `${hiddenSize} x ${intermediateSize} ${dtype}`;
  return count === 1 ? `a ${shape} expert` : `holding ${count} experts of ${shape}`;
}
