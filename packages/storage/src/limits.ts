import { formatBytes } from "@llmkit/core";
import { availableMemory } from "@llmkit/system";
import { StorageError } from "./error.js";

export const KIB = 2 ** 10;
export const MIB = 2 ** 20;
export const GIB = 2 ** 30;

/** The most requests in flight. The `threads` engine takes a thread for each. */
const MAX_DEPTH = 4096;
/** Node itself, the histograms and the spare buffers. */
export const OVERHEAD_BYTES = 150 * MIB;
export const DEFAULT_TIMEOUT_MS = 30_000;

const bounds = {
  sizeBytes: [1, 2 ** 50],
  pageBytes: [16, GIB],
  entries: [1, MAX_DEPTH],
  numjobs: [1, 256],
  timeoutMs: [1, 86_400_000],
  durationMs: [1, 86_400_000],
  count: [0, 2 ** 24],
  warmup: [0, 1e6],
  iterations: [1, 1e6],
  readPercent: [0, 100],
  verifyPercent: [0, 100],
  tokensPerPage: [1, 2 ** 24],
  promptTokens: [1, 2 ** 30],
  tensorParallel: [1, 1024],
  repeat: [1, 1000],
  seed: [0, Number.MAX_SAFE_INTEGER],
};

export function whole(option: keyof typeof bounds, value: number): number {
  const [least, most] = bounds[option];
  if (Number.isInteger(value) && least <= value && value <= most) return value;
  const range = option.endsWith("Bytes")
    ? `of bytes from ${formatBytes(least)} to ${formatBytes(most)}`
    : `from ${least} to ${most}`;
  throw badOption(option, `must be a whole number ${range}, got ${value}`);
}

export function among<Choice extends string>(
  option: string,
  value: Choice,
  choices: readonly Choice[],
): Choice {
  if (choices.includes(value)) return value;
  throw badOption(option, `must be one of ${choices.join(", ")}, got ${JSON.stringify(value)}`);
}

export function checkDepth(entries: number, numjobs: number): void {
  if (whole("entries", entries) * whole("numjobs", numjobs) <= MAX_DEPTH) return;
  throw badOption("entries", `must be at most ${Math.floor(MAX_DEPTH / numjobs)} with ${numjobs} jobs`);
}

export function badOption(option: string, problem: string): StorageError {
  return new StorageError("invalid-option", `${option} ${problem}`, { option });
}

/** Linux grants any allocation and kills the process that uses it, so this refuses first. */
export function checkMemory(bytes: number, what: string, option?: string): void {
  const free = availableMemory();
  if (bytes <= free) return;
  const message = `${what} need ${formatBytes(bytes)} of memory, and ${formatBytes(free)} is available`;
  throw new StorageError("insufficient-memory", message, { option });
}

export function roundUp(value: number, step: number): number {
  return Math.ceil(value / step) * step;
}
