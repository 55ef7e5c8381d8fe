import { availableMemory, formatBytes } from "@llmkit/system";
import { ExpertError } from "./error.js";
import type { ExpertShape } from "./weights.js";

// Room for scratch buffers and garbage that awaits collection.
const HEADROOM = 96 * 2 ** 20;

/** Refuses beforehand: on Linux a large allocation succeeds, and the process is killed when it is used. */
export function requireMemory(bytes: number, what: string, option: string): void {
  const available = availableMemory();
  if (bytes + HEADROOM <= available) return;
  const sizes = `${formatBytes(bytes + HEADROOM)} of memory, but ${formatBytes(available)} is available`;
  throw new ExpertError("insufficient-memory", `${what} needs ${sizes}`, { option });
}

/** The size to blame when an expert does not fit. */
export function largerSize({ hiddenSize, intermediateSize }: ExpertShape): string {
  return hiddenSize > intermediateSize ? "hiddenSize" : "intermediateSize";
}

export function describeShape({ hiddenSize, intermediateSize, dtype }: ExpertShape): string {
  return `a ${hiddenSize} x ${intermediateSize} ${dtype} expert`;
}
