// When to give up on a stream that ignores its length limit. Some servers run over and still end, as when they do not
// count reasoning, and those are measured. One that goes on for too long, or too far, is cut.
import type { Failure } from "./failure.js";
import type { ReplyFacts } from "./reply.js";

/** A gateway that smooths its stream sends about an event a character, and no running count. */
const MAX_EVENTS_PER_TOKEN = 4;
/** Room for reasoning beside a short limit. With the limit, this bounds the memory that a reply takes. */
const SPARE_EVENTS = 4096;

/** A reply with more token events than this is cut at once. */
export function maxEventsFor(maxTokens: number): number {
  return 2 * MAX_EVENTS_PER_TOKEN * maxTokens + SPARE_EVENTS;
}

/** When a reply was seen to have passed its limit, if it has. */
export function overranAt({ times, counts }: ReplyFacts, maxTokens: number): number | undefined {
  const hasRunningCount = counts.length === times.length;
  if (!hasRunningCount) return times[MAX_EVENTS_PER_TOKEN * maxTokens];
  if (counts[counts.length - 1] <= maxTokens) return undefined;
  return times[counts.findIndex((count) => count > maxTokens)];
}

/** `howFar` ends the sentence "the reply had not ended …". */
export function overrunFailure(maxTokens: number, howFar: string): Failure {
  return {
    cause: "overrun",
    message: `the reply passed its limit of ${maxTokens} tokens, and had not ended ${howFar}`,
  };
}
