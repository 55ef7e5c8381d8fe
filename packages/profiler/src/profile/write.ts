import { createHash } from "node:crypto";
import { copyFile, mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Warning } from "@llmkit/results";
import { messageOf, writeFileAtomic } from "@llmkit/system";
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

/** Another set-up's profile is kept under another name, and so is one with fewer doubts. */
export function writeTable(
  folder: string,
  table: DecodeTable | PrefillTable,
  about: About,
): Promise<{ written?: string; warnings: Warning[] }> {
  const path = join(folder, DATA_FILE);
  return writing(folder, async () => {
    await mkdir(folder, { recursive: true });
    const earlier = await readFile(path).catch(() => undefined);
    const earlierAbout = earlier && (await readAbout(folder, earlier).catch(() => undefined));
    if (earlier && about.partial && !earlierAbout?.partial) return { warnings: [] };
    const warnings: Warning[] = [];
    const isOthers = earlierAbout?.id !== about.id;
    const wasBetter =
      !earlierAbout?.partial && about.doubts?.some((code) => !earlierAbout?.doubts?.includes(code));
    if (earlier && (isOthers || wasBetter)) {
      const kept = join(folder, `raw_data.${hashOf(earlier).slice(0, 8)}.npz`);
      await copyFile(path, kept);
      const what = isOthers ? "another set-up's profile" : "a sounder profile";
      warnings.push({ code: "replaced", message: `${what} was here, and is now ${kept}` });
    }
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
