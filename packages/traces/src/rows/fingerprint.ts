// A dataset's fingerprint is a SHA-256 of all of its content, so it does not depend on what a run consumed.
import { createHash } from "node:crypto";
import { canonical } from "@llmkit/core";
import { filesOf } from "./folder.js";
import type { DatasetRow } from "./row.js";
import { readText } from "./text.js";

const HEX_DIGITS = 16;

/** Hashes a small file's parsed rows, so the layout of its JSON or CSV does not matter. */
export function fingerprintRows(rows: DatasetRow[]): string {
  const hash = createHash("sha256");
  for (const { value } of rows) hash.update(`${canonical(value)}\n`);
  return hash.digest("hex").slice(0, HEX_DIGITS);
}

/**
 * Hashes the text of a large file or a folder's files, whose rows would take ten times as long to parse.
 * Its encoding, compression, line ends and empty lines do not matter.
 */
export async function fingerprintText(path: string, signal?: AbortSignal): Promise<string> {
  const hash = createHash("sha256");
  for (const file of await filesOf(path)) {
    let atLineStart = true;
    for await (const piece of readText(file, signal)) {
      const text: string = piece.replace(/\n\n+/g, "\n");
      const fresh: string = atLineStart && text.startsWith("\n") ? text.slice(1) : text;
      if (fresh === "") continue;
      hash.update(fresh);
      atLineStart = fresh.endsWith("\n");
    }
    if (!atLineStart) hash.update("\n");
  }
  return hash.digest("hex").slice(0, HEX_DIGITS);
}
