// How an engine shows where a prompt's cached tokens came from. Each reply here is a whole one from its own route.

/** Cached tokens by their source. */
export interface TierTokens {
  /** Those that were in the KV pool. */
  first: number;
  /** Those that were restored from host memory, a disk or another machine. */
  lower: number;
}

/** An engine has only the members that apply to it. Each method gives undefined where the server does not say. */
export interface EngineCacheTiers {
  /** The flag without which a reply on the engine's own route has no count of its cached tokens. */
  reportingFlag?: string;
  /** One request's cached tokens. */
  inReply?(reply: Record<string, unknown>): TierTokens | undefined;
  /** All cached tokens since the server started, from the text of /metrics. */
  inMetrics?(text: string): TierTokens | undefined;
  /** For an engine whose first tier is a number of slots that hold one prompt each: the slot that a request took. */
  slotOf?(reply: Record<string, unknown>): number | undefined;
}
