import { codeOf, messageOf } from "@llmkit/core";
import type { Finding } from "../types.js";

/**
 * Turns an error that has one of `codes` into an `unavailable` finding, and throws any other.
 * llmkit's messages give the cause, and then a semicolon and the fix.
 */
export function findingOfRefusal(error: unknown, codes: readonly string[]): Finding {
  if (!codes.includes(codeOf(error) ?? "")) throw error;
  const message = messageOf(error).replace(/^the \S+ engine cannot run: /, "");
  const [detail, ...fix] = message.split("; ");
  return { status: "unavailable", detail, fix: fix.join("; ") || undefined };
}
