import type { Warning } from "@llmkit/results";

/** One for each code that has a message. */
export function warningsOf(messages: Record<string, string | false | undefined>): Warning[] {
  return Object.entries(messages).flatMap(([code, message]) => (message ? { code, message } : []));
}
