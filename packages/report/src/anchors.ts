// The names by which a card's flags link to their own lines in the Warnings section.
import { createHash } from "node:crypto";

const HASH_DIGITS = 12;

/** A notice is that of the failures, that of the unmerged ranks, or that of one warning's code. */
export type NoticeKey = "failures" | "unmerged" | `code:${string}`;

/** The name of a run's first line in a notice. It is a hash, since labels and codes may hold any text. */
export function lineAnchor(run: { label: string; runId: string }, notice: NoticeKey): string {
  // The unmerged ranks of one run share a line.
  const label = notice === "unmerged" ? "" : run.label;
  const hash = createHash("sha256").update(JSON.stringify([label, run.runId, notice]));
  return `warning-${hash.digest("hex").slice(0, HASH_DIGITS)}`;
}
