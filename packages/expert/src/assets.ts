import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { packageVersions } from "@llmkit/core";

// This file is one level below the package both as source and bundled, so the path holds for both.
export const manifestUrl: URL = new URL("../package.json", import.meta.url);

/** The versions that a result records. They include the packages that expert-compute uses, such as the model's. */
export function recordedVersions(): Record<string, string> {
  const computeManifest = createRequire(manifestUrl).resolve("@llmkit/expert-compute/package.json");
  return { ...packageVersions(manifestUrl), ...packageVersions(pathToFileURL(computeManifest)) };
}
