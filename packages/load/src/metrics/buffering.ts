// Tells a reply that was held back and let go in bursts, as by a buffering gateway, from one that came as it was
// generated. The gaps in a burst time the gateway's writes, not the model.

/** A forward pass takes longer than this, so events that come closer together were not generated in between. */
const MIN_STEP_MS = 0.5;
/** A burst takes a small share of the wait before it. A server that is merely fast has a short wait too. */
const MAX_BURST_SHARE = 0.1;
/** Speculative decoding gives up to about this many tokens at once. */
const MAX_STEP_TOKENS = 8;
/** A busy machine delays a thread this long, which bunches the events of a quick reply with no gateway at work. */
const MAX_JITTER_MS = 25;

/** `eventAtMs` is the time from the send to each token event, and `tokens` counts those that they carried. */
export function isBuffered(eventAtMs: readonly number[], tokens: number): boolean {
  if (eventAtMs.length === 1) return tokens > MAX_STEP_TOKENS;
  const lastMs = eventAtMs[eventAtMs.length - 1];
  const cameInOneRead = eventAtMs.length > 2 && lastMs === eventAtMs[0];
  if (cameInOneRead) return true;
  // A thread's delay bunches no more events than the model could have generated in it.
  if (lastMs < MAX_JITTER_MS && eventAtMs.length < MAX_JITTER_MS / MIN_STEP_MS) return false;
  return cameAtOnce(eventAtMs) || cameInBlocks(eventAtMs);
}

/** The whole reply was held until it was complete. */
function cameAtOnce(eventAtMs: readonly number[]): boolean {
  const waitMs = eventAtMs[0];
  const spanMs = eventAtMs[eventAtMs.length - 1] - waitMs;
  return spanMs < MIN_STEP_MS * (eventAtMs.length - 1) && spanMs < MAX_BURST_SHARE * waitMs;
}

/** Most events came in bursts that no decoding step could give, as when a proxy writes each time its buffer fills. */
function cameInBlocks(eventAtMs: readonly number[]): boolean {
  let blockEvents = 0;
  let blockMs = 0;
  let first = 0;
  for (let next = 1; next <= eventAtMs.length; next++) {
    const continues = next < eventAtMs.length && eventAtMs[next] - eventAtMs[next - 1] < MIN_STEP_MS;
    if (continues) continue;
    if (next - first > MAX_STEP_TOKENS) {
      blockEvents += next - first;
      blockMs += eventAtMs[next - 1] - eventAtMs[first];
    }
    first = next;
  }
  const waitMs = eventAtMs[eventAtMs.length - 1] - blockMs;
  return blockEvents > eventAtMs.length / 2 && blockMs < MAX_BURST_SHARE * waitMs;
}
