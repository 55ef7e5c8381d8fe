// Writes one sweep of a profile, and keeps an earlier one that would be a loss.
import { copyFile, mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, writeFileAtomic } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import { encodeNpz } from "@llmkit/tensor";
import { ProfilerError } from "../error.js";
import { readMetadata, sha256Of, writeMetadata } from "./metadata.js";
import {
  DATA_FILE,
  type DecodeTable,
  METADATA_FILE,
  type PrefillTable,
  type ProfileMetadata,
} from "./tables.js";

const INTEGER_COLUMNS = ["max_kv_tokens", "prefill_isl"];
/** The digits of its hash in the name of a profile that is kept. */
const BACKUP_TAG_LENGTH = 8;

interface ExistingProfile {
  npz: Uint8Array;
  metadata?: ProfileMetadata;
}

/** Runs `work`, and reports its failure as a folder that cannot be written. */
export async function writingTo<Result>(folder: string, work: () => Promise<Result>): Promise<Result> {
  return work().catch((cause) => {
    if (cause instanceof ProfilerError) throw cause;
    const message = `cannot write ${folder}: ${messageOf(cause)}`;
    throw new ProfilerError("unwritable", message, { option: "workDir", cause });
  });
}

export function writeTable(
  folder: string,
  table: DecodeTable | PrefillTable,
  metadata: ProfileMetadata,
): Promise<{ path: string; warnings: Warning[] }> {
  const path = join(folder, DATA_FILE);
  return writingTo(folder, async () => {
    await mkdir(folder, { recursive: true });
    const warnings = await backUpExisting(folder, metadata);
    const arrays = Object.entries(table).map(([name, values]) => [
      name,
      { dtype: INTEGER_COLUMNS.includes(name) ? "int64" : "float64", shape: [values.length], values },
    ]);
    const npz = encodeNpz(Object.fromEntries(arrays));
    await writeFileAtomic(path, npz);
    await writeMetadata(folder, metadata, npz);
    return { path, warnings };
  });
}

/** A profile that does not say whether it is whole, such as Dynamo's own, counts as whole. */
export async function holdsWholeProfile(folder: string): Promise<boolean> {
  const existing = await readExisting(folder);
  return existing !== undefined && !existing.metadata?.partial;
}

async function readExisting(folder: string): Promise<ExistingProfile | undefined> {
  const npz = await readFile(join(folder, DATA_FILE)).catch(() => undefined);
  if (!npz) return undefined;
  return { npz, metadata: await readMetadata(folder, npz).catch(() => undefined) };
}

/** Keeps the folder's profile under another name if it is another set-up's, or if the next one has a new doubt. */
async function backUpExisting(folder: string, next: ProfileMetadata): Promise<Warning[]> {
  const existing = await readExisting(folder);
  if (!existing) return [];
  const { npz, metadata } = existing;
  const isOtherSetup = metadata?.id !== next.id;
  const wasSounder = !metadata?.partial && next.doubts?.some((code) => !metadata?.doubts?.includes(code));
  if (!isOtherSetup && !wasSounder) return [];

  const tag = sha256Of(npz).slice(0, BACKUP_TAG_LENGTH);
  const backup = join(folder, `raw_data.${tag}.npz`);
  await copyFile(join(folder, DATA_FILE), backup);
  if (metadata) await copyFile(join(folder, METADATA_FILE), join(folder, `profile.${tag}.json`));
  const what = isOtherSetup ? "another set-up's profile" : "a sounder profile";
  return [{ code: "replaced", severity: "note", message: `${what} was here, and is now ${backup}` }];
}
