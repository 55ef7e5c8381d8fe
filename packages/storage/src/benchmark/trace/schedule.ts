// Plays a trace through an LRU cache without any I/O, to learn what each request loads and stores. The hits depend
// on the order of the requests alone, so one pass serves every speed-up.
import { basename } from "node:path";
import { LlmkitError, maxOf } from "@llmkit/core";
import type { KvCache } from "@llmkit/model";
import type { Warning } from "@llmkit/results";
import { StorageError } from "../../error.js";
import type { PageSpec } from "../case-spec.js";
import type { ModelKv } from "../model-pages.js";
import type { StorageSettings } from "../settings.js";
import { cachedReplyTokens, PrefixCache } from "./prefix-cache.js";
import { spreadOverTicks } from "./spread-times.js";

/** These bound the memory, at about 300 MiB. The rest of a longer trace is not read. */
const MAX_REQUESTS = 1_000_000;
const MAX_CACHE_ENTRIES = 3_000_000;

export interface ScheduledRequest {
  /** The time since the trace's start. */
  atMs: number;
  /** The leading tokens of the prompt that the tier holds. */
  hitTokens: number;
  /** The tokens that the tier holds for this request afterwards, those of the reply included. */
  cachedTokens: number;
}

export interface TraceSchedule {
  requests: ScheduledRequest[];
  /** The share of all prompt tokens that are hits. */
  hitRate: number;
  /** The cache of the one rank that is replayed. */
  rankCache: KvCache;
  warnings: Warning[];
}

/** What one request does to the disk. */
export interface PagedRequest {
  atMs: number;
  loadPages: number;
  storePages: number;
}

/** Gives undefined for a run without a trace. */
export async function readSchedule(
  settings: StorageSettings,
  kv: ModelKv | undefined,
  signal?: AbortSignal,
): Promise<TraceSchedule | undefined> {
  const { trace: path, capacityBytes = Infinity, tokensPerPage } = settings;
  if (path === undefined || !kv) return undefined;
  try {
    // The capacity is the whole tier's, so it holds the pages of all the ranks.
    const played = await playTrace(path, settings, capacityBytes / kv.wholeBytesPerToken, signal);
    const schedule = { ...played, rankCache: kv.rankCache };
    checkHasLoads(path, schedule, maxOf(tokensPerPage));
    return schedule;
  } catch (cause) {
    if (cause instanceof StorageError || !(cause instanceof LlmkitError)) throw cause;
    const { message, option = "trace", problem } = cause;
    throw new StorageError("invalid-trace", message, { cause, option, problem });
  }
}

async function playTrace(
  path: string,
  { traceFormat, traceTimeUnit, traceBlockSize }: StorageSettings,
  capacityTokens: number,
  signal?: AbortSignal,
): Promise<Omit<TraceSchedule, "rankCache">> {
  // The package is loaded only for a run that names a trace.
  const { openTrace } = await import("@llmkit/traces");
  const trace = await openTrace(path, {
    traceFormat,
    traceTimeUnit,
    traceBlockSize,
    spreadsSessions: true,
    signal,
  });
  if (trace.blockTokens === undefined) {
    throw traceError(path, "does not say which prompts share a prefix; give a trace with hash_ids");
  }
  const cache = new PrefixCache(trace.blockTokens, capacityTokens);
  const requests: ScheduledRequest[] = [];
  const notes: Warning[] = [];
  let promptTokens = 0;
  let allHitTokens = 0;
  for await (const request of trace.requests()) {
    if (requests.length === MAX_REQUESTS || cache.entryCount > MAX_CACHE_ENTRIES) {
      const message = `only the first ${requests.length} requests of ${basename(path)} were read, to bound the memory`;
      notes.push({ code: "trace-cut", severity: "note", message });
      break;
    }
    const { sinceStartMs, inputLength, outputLength } = request;
    const hitTokens = cache.serve(request);
    requests.push({
      atMs: sinceStartMs,
      hitTokens,
      cachedTokens: inputLength + cachedReplyTokens(outputLength),
    });
    promptTokens += inputLength;
    allHitTokens += hitTokens;
  }
  if (!requests.at(-1)?.atMs) {
    throw traceError(path, "has all its requests at one time, so it has no rate to replay");
  }
  return {
    requests: spreadOverTicks(requests),
    hitRate: allHitTokens / promptTokens,
    warnings: [...trace.warnings(), ...notes],
  };
}

/**
 * Only whole pages are kept. A load needs no more of a sliding layer than its window, and a linear layer's state is
 * loaded and stored once for each request.
 */
export async function toPages(
  { requests, rankCache }: TraceSchedule,
  { perPage, parts, kvBytes }: NonNullable<PageSpec["tokens"]>,
): Promise<PagedRequest[]> {
  // The package is loaded only for a run that names a model.
  const { kvBytesFor } = await import("@llmkit/model");
  const statePages = Math.ceil(rankCache.stateBytes / kvBytes);
  return requests.map(({ atMs, hitTokens, cachedTokens }) => {
    const hitPages = Math.floor(hitTokens / perPage);
    const newPages = Math.floor(cachedTokens / perPage) - hitPages;
    const loadPages = Math.ceil(kvBytesFor(rankCache, hitPages * perPage) / kvBytes);
    const storePages = newPages > 0 ? newPages * parts + statePages : 0;
    return { atMs, loadPages, storePages };
  });
}

/** Without a load there is no load time, and any speed-up would pass. */
function checkHasLoads(path: string, { requests }: TraceSchedule, tokensPerPage: number): void {
  if (requests.some(({ hitTokens }) => hitTokens >= tokensPerPage)) return;
  throw traceError(
    path,
    `has no request that finds a page of ${tokensPerPage} tokens in a tier of this capacity`,
  );
}

function traceError(path: string, problem: string): StorageError {
  return new StorageError("invalid-trace", `${basename(path)} ${problem}`, { option: "trace" });
}
