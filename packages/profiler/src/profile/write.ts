import { createHash } from "node:crypto";
import { copyFile, mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, writeFileAtomic } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import { encodeNpz } from "@llmkit/tensor";
import { ProfilerError } from "../error.js";
import { readAbout } from "./read.js";
import {
  ABOUT_FILE,
  ABOUT_FORMAT,
  type About,
  DATA_FILE,
  type DecodeTable,
  type PrefillTable,
} from "./tables.js";

const WHOLE_NUMBERS = ["max_kv_tokens", "prefill_isl"];

export async function writing<Result>(folder: string, work: () => Promise<Result>): Promise<Result> {
  return work().catch((cause) => {
    if (cause instanceof ProfilerError) throw cause;
    throw new ProfilerError("unwritable", `cannot write ${folder}: ${messageOf(cause)}`, {
      option: "workDir",
      cause,
    });
  });
}

interface Earlier {
  bytes: Uint8Array;
  about?: About;
}

async function readEarlier(folder: string): Promise<Earlier | undefined> {
  const bytes = await readFile(join(folder, DATA_FILE)).catch(() => undefined);
  return bytes && { bytes, about: await readAbout(folder, bytes).catch(() => undefined) };
}

/** A profile that does not say, such as Dynamo's own, counts as whole. */
export async function holdsWholeProfile(folder: string): Promise<boolean> {
  const earlier = await readEarlier(folder);
  return earlier !== undefined && !earlier.about?.partial;
}

/** Another set-up's profile is kept under another name, and so is one with fewer doubts. */
async function keepEarlier(folder: string, next: About): Promise<Warning[]> {
  const earlier = await readEarlier(folder);
  if (!earlier) return [];
  const { bytes, about } = earlier;
  const isOthers = about?.id !== next.id;
  const wasBetter = !about?.partial && next.doubts?.some((code) => !about?.doubts?.includes(code));
  if (!isOthers && !wasBetter) return [];
  const tag = hashOf(bytes).slice(0, 8);
  const kept = join(folder, `raw_data.${tag}.npz`);
  await copyFile(join(folder, DATA_FILE), kept);
  if (about) await copyFile(join(folder, ABOUT_FILE), join(folder, `profile.${tag}.json`));
  const what = isOthers ? "another set-up's profile" : "a sounder profile";
  return [{ code: "replaced", message: `${what} was here, and is now ${kept}` }];
}

export function writeTable(
  folder: string,
  table: DecodeTable | PrefillTable,
  about: About,
): Promise<{ written: string; warnings: Warning[] }> {
  const path = join(folder, DATA_FILE);
  return writing(folder, async () => {
    await mkdir(folder, { recursive: true });
    const warnings = await keepEarlier(folder, about);
    const arrays = Object.entries(table).map(([key, values]) => [
      key,
      { dtype: WHOLE_NUMBERS.includes(key) ? "int64" : "float64", shape: [values.length], values },
    ]);
    const bytes = encodeNpz(Object.fromEntries(arrays));
    await writeFileAtomic(path, bytes);
    const content = { format: ABOUT_FORMAT, ...about, sha256: hashOf(bytes) };
    await writeFileAtomic(join(folder, ABOUT_FILE), `${JSON.stringify(content, null, 2)}\n`);
    return { written: path, warnings };
  });
}

function hashOf(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}
