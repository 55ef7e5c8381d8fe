// Tells a reply that was held back and let go in bursts, as by a buffering gateway, from one that came as it was
// generated. The gaps in a burst time the gateway's writes, not the model.
//
// A reply counts as buffered if it came in one read, if all of it came faster than a model can generate after a far
// longer wait, or if most of it came in a few brief blocks. docs/serving-metrics.md gives examples of each.

/** A forward pass takes longer than this, so events that come closer together were not generated in between. */
const MIN_STEP_MS = 0.5;
/** A burst takes a small share of the wait before it. A server that is merely fast has a short wait too. */
const MAX_BURST_SHARE = 0.1;
/** Speculative decoding usually gives up to this many tokens at once. */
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

  const waitMs = eventAtMs[0];
  const spanMs = lastMs - waitMs;
  const isBrief = spanMs < MAX_BURST_SHARE * waitMs;
  if (isBrief && spanMs < MIN_STEP_MS * (eventAtMs.length - 1)) return true;

  const blocks = findBlocks(eventAtMs);
  const isMostlyBlocks = blocks.events > eventAtMs.length / 2;
  const areBlocksBrief = blocks.spanMs < MAX_BURST_SHARE * (lastMs - blocks.spanMs);
  // A proxy that writes each time its buffer fills opens with a block. Speculative decoding with long drafts gives
  // blocks too, but only after a first token that comes alone. A gateway that lets the first token through gives all
  // the rest in one block.
  const isRestOneBlock = blocks.longest >= eventAtMs.length - 1;
  return isMostlyBlocks && areBlocksBrief && (isBrief || blocks.opensReply || isRestOneBlock);
}

interface Blocks {
  /** The events in all blocks, and the time that the blocks took. */
  events: number;
  spanMs: number;
  /** Whether the reply's first event is in a block. */
  opensReply: boolean;
  /** The events in the longest block. */
  longest: number;
}

/** A block is a burst of more events than a decoding step usually gives. */
function findBlocks(eventAtMs: readonly number[]): Blocks {
  const blocks = { events: 0, spanMs: 0, opensReply: false, longest: 0 };
  let first = 0;
  for (let next = 1; next <= eventAtMs.length; next++) {
    const continues = next < eventAtMs.length && eventAtMs[next] - eventAtMs[next - 1] < MIN_STEP_MS;
    if (continues) continue;
    if (next - first > MAX_STEP_TOKENS) {
      blocks.events += next - first;
      blocks.spanMs += eventAtMs[next - 1] - eventAtMs[first];
      blocks.opensReply ||= first === 0;
      blocks.longest = Math.max(blocks.longest, next - first);
    }
    first = next;
  }
  return blocks;
}
