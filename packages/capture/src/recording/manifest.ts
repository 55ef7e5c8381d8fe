// recording.json, which lists a recording's experiments and files with the rules that a comparison applies.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { MIB, messageOf, readTextFile, writeFileAtomic } from "@llmkit/core";
import { z } from "zod";
import { type KindName, kinds } from "../clients/index.js";
import { parseJson } from "../clients/parse.js";
import { CaptureError } from "../error.js";
import { NAME } from "../suite/schema.js";
import { MANIFEST } from "./names.js";

export const RECORDING_FORMAT = "llmkit-recording/1";
const MAX_BYTES = 64 * MIB;

const ruleSchema = z
  .object({
    fact: z.string(),
    timing: z.string(),
    tolerance: z.string(),
    min: z.number(),
    max: z.number(),
    equals: z.string(),
    ignore: z.boolean(),
  })
  .partial();

const fileEntrySchema = z.looseObject({
  name: z.string().regex(/^\w[\w.-]*$/),
  kind: z.enum(Object.keys(kinds) as KindName[]),
  /** A hash of the client's settings. Timings compare only where it is the same. */
  workload: z.string(),
  rules: z.array(ruleSchema),
  /** A tolerated crash came before the client's end. */
  cut: z.boolean().optional(),
});

const experimentEntrySchema = z.looseObject({
  name: z.string().regex(NAME),
  status: z.enum(["pending", "passed", "failed"]),
  error: z.string().optional(),
  /** A hash of all that decides the outcome, so that a resumed run keeps nothing stale. */
  fingerprint: z.string(),
  /** The server was running already, and llmkit did not start it. */
  attached: z.boolean(),
  /** The server crashed, and the suite tolerates it. */
  crashed: z.boolean().optional(),
  command: z.string().optional(),
  /** The engine's name and version. */
  engine: z.string().optional(),
  startupS: z.number().optional(),
  durationS: z.number().optional(),
  files: z.array(fileEntrySchema),
});

const manifestSchema = z.looseObject({
  format: z.literal(RECORDING_FORMAT),
  suite: z.string(),
  profile: z.string().optional(),
  source: z.enum(["measured", "simulated"]),
  /** The run left out some of the suite's experiments. */
  partial: z.boolean(),
  experiments: z.array(experimentEntrySchema),
});

export type Rule = z.output<typeof ruleSchema>;
export type FileEntry = z.output<typeof fileEntrySchema>;
export type ExperimentEntry = z.output<typeof experimentEntrySchema>;
export type Manifest = z.output<typeof manifestSchema>;

/** Gives undefined for a folder without a manifest, such as the Python kit's. */
export async function readManifest(folder: string): Promise<Manifest | undefined> {
  const path = join(folder, MANIFEST);
  if (!existsSync(path)) return undefined;
  try {
    const text = await readTextFile(path, MAX_BYTES);
    const { format } = parseJson(text, z.object({ format: z.string() }), path);
    if (format === RECORDING_FORMAT) return parseJson(text, manifestSchema, path);
    throw new CaptureError("bad-recording", `${path} has the format ${format}, which needs a newer llmkit`);
  } catch (cause) {
    throw cause instanceof CaptureError ? cause : damagedFileError(cause);
  }
}

export function damagedFileError(cause: unknown): CaptureError {
  const message = `${messageOf(cause)}; restore the file, or delete its folder and record again`;
  return new CaptureError("bad-recording", message, { cause });
}

export function writeManifest(folder: string, content: Manifest): Promise<void> {
  return writeJson(join(folder, MANIFEST), content);
}

export function writeJson(path: string, content: object): Promise<void> {
  return writeFileAtomic(path, `${JSON.stringify(content, null, 2)}\n`).catch((cause) => {
    throw CaptureError.wrap("unwritable", cause);
  });
}
