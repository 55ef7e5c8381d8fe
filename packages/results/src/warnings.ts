import type { Warning } from "./document.js";

/** One for each code that has a message. */
export function warningsFrom(messages: Record<string, string | false | undefined>): Warning[] {
  return Object.entries(messages).flatMap(([code, message]) => (message ? { code, message } : []));
}
