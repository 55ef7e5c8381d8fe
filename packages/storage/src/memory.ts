import { formatBytes } from "@llmkit/core";
import { availableMemory } from "@llmkit/system";
import { StorageError } from "./error.js";

/** Linux grants any allocation and then kills the process that uses it, so this refuses one that cannot fit. */
export function checkMemory(bytes: number, what: string, option?: string): void {
  const free = availableMemory();
  if (bytes <= free) return;
  const message = `${what} need ${formatBytes(bytes)} of memory, and ${formatBytes(free)} is available`;
  throw new StorageError("insufficient-memory", message, { option });
}
