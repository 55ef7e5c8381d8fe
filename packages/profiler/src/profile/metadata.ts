// Reads and writes profile.json. It holds a hash of its npz, so that it is never taken for another npz's.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readTextFile, writeFileAtomic } from "@llmkit/core";
import { ProfilerError } from "../error.js";
import { MAX_FILE_BYTES, METADATA_FILE, type ProfileMetadata } from "./tables.js";

const FORMAT_FAMILY = "llmkit-profile/";
const FORMAT = `${FORMAT_FAMILY}1`;

export function sha256Of(npz: Uint8Array): string {
  return createHash("sha256").update(npz).digest("hex");
}

export function writeMetadata(folder: string, metadata: ProfileMetadata, npz: Uint8Array): Promise<void> {
  const content = { format: FORMAT, ...metadata, sha256: sha256Of(npz) };
  return writeFileAtomic(join(folder, METADATA_FILE), `${JSON.stringify(content, null, 2)}\n`);
}

/** Gives undefined if the folder has no such file, or if the file is about another npz than this one. */
export async function readMetadata(folder: string, npz: Uint8Array): Promise<ProfileMetadata | undefined> {
  const path = join(folder, METADATA_FILE);
  if (!existsSync(path)) return undefined;
  const refusal = (problem: string): ProfilerError => new ProfilerError("bad-profile", `${path} ${problem}`);
  const content = await readTextFile(path, MAX_FILE_BYTES)
    .then(JSON.parse)
    .catch(() => {
      throw refusal("is not readable JSON; restore it, or delete it");
    });
  if (!String(content?.format).startsWith(FORMAT_FAMILY)) return undefined;
  if (content.format !== FORMAT) {
    throw refusal(`has the format ${content.format}, which needs a newer llmkit`);
  }
  const field = findInvalidField(content);
  if (field) throw refusal(`has a value of ${field} that is not valid; restore the file, or delete it`);
  return content.sha256 === sha256Of(npz) ? content : undefined;
}

function findInvalidField(metadata: ProfileMetadata): string | undefined {
  const validity = {
    numGpus: isCount(metadata.numGpus),
    attentionDpSize: isCount(metadata.attentionDpSize),
    maxRunningRequests: isCount(metadata.maxRunningRequests ?? 1),
    doubts: Array.isArray(metadata.doubts ?? []),
    warnings: isOptionalList(metadata.warnings, ({ code, message }) => Boolean(code && message)),
    kvLimits: isOptionalList(
      metadata.kvLimits,
      ({ requestTokens, kvTokens }) => isCount(requestTokens) && isCount(kvTokens),
    ),
    model: typeof (metadata.model ?? "") === "string",
    source: ["measured", "simulated", "estimated"].includes(metadata.source),
  };
  return Object.entries(validity).find(([, isValid]) => !isValid)?.[0];
}

function isCount(value: number): boolean {
  return Number.isInteger(value) && value > 0;
}

function isOptionalList<Item>(list: Item[] | undefined, isValid: (item: Item) => boolean): boolean {
  return list === undefined || (Array.isArray(list) && list.every((item) => item && isValid(item)));
}
