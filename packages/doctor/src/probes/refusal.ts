import { codeOf, messageOf } from "@llmkit/core";
import type { Finding } from "../types.js";

/** An error with one of `codes` as a finding. llmkit's messages give the cause, then a semicolon and the fix. */
export function refusal(error: unknown, codes: readonly string[]): Finding {
  if (!codes.includes(codeOf(error) ?? "")) throw error;
  const [detail, ...fix] = messageOf(error)
    .replace(/^the \S+ engine cannot run: /, "")
    .split("; ");
  return { status: "unavailable", detail, fix: fix.join("; ") || undefined };
}
