// Reads a trace once, and keeps its stack distances.
import { basename } from "node:path";
import { LlmkitError } from "@llmkit/core";
import { type Warning, warningsFrom } from "@llmkit/results";
import { SizingError } from "../error.js";
import type { Reuse } from "./reuse/reuse.js";
import { LruStack } from "./reuse/stack.js";
import type { KvCacheSettings } from "./settings.js";

const REQUESTS_BETWEEN_PROGRESS = 10_000;

export interface ReadOptions {
  stateTokens: number;
  signal?: AbortSignal;
  onProgress(requests: number): void;
}

export async function readReuse(
  settings: KvCacheSettings,
  options: ReadOptions,
): Promise<{ reuse: Reuse; warnings: Warning[] }> {
  try {
    return await readAll(settings, options);
  } catch (cause) {
    if (cause instanceof SizingError || !(cause instanceof LlmkitError)) throw cause;
    const { message, option = "trace", problem } = cause;
    throw new SizingError("bad-trace", message, { option, problem, cause });
  }
}

async function readAll(
  settings: KvCacheSettings,
  { stateTokens, signal, onProgress }: ReadOptions,
): Promise<{ reuse: Reuse; warnings: Warning[] }> {
  // The package is loaded only here, so that an estimate does not wait for it.
  const { openTrace } = await import("@llmkit/traces");
  const trace = await openTrace(settings.trace, { ...settings, spreadsSessions: true, signal });
  const { blockTokens } = trace;
  if (blockTokens === undefined) throw noPrefixes(settings.trace);
  if (trace.sessions?.hasStartTimes === false && settings.gpu !== undefined && !settings.requestRate) {
    const problem = `is needed: ${basename(settings.trace)} does not say when its sessions began, so it has no rate of its own`;
    throw SizingError.invalidOption("requestRate", problem);
  }
  const stack = new LruStack({ blockTokens, stateTokens });
  let requests = 0;
  let withoutHashes = 0;
  for await (const request of trace.requests()) {
    stack.add(request);
    requests++;
    // A prompt that is shorter than a block may have no hash in any trace.
    if (request.hashIds.length === 0 && request.inputLength >= blockTokens) withoutHashes++;
    if (requests % REQUESTS_BETWEEN_PROGRESS === 0) onProgress(requests);
  }
  const reuse = stack.finish();
  if (!stack.hasBlocks) throw noPrefixes(settings.trace);
  const doubts = {
    "missing-hashes":
      withoutHashes > 0 &&
      `${withoutHashes} of the ${requests} requests have no hash_ids, so they count as misses and the hit rates may be too low`,
  };
  return { reuse, warnings: [...trace.warnings(), ...warningsFrom(doubts, "inconclusive")] };
}

function noPrefixes(path: string): SizingError {
  const message =
    `${basename(path)} does not say which prompts share a prefix, so it has no hit rate; ` +
    "give a trace with hash_ids, such as Mooncake's, Qwen-Bailian's or an agent's";
  return new SizingError("bad-trace", message, { option: "trace" });
}
