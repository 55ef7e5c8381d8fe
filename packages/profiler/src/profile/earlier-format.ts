// The first release's profile.json has only some codes of its sweep's warnings, and no hardware. This recovers both
// from the points that the sweep saved.
import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { loadResult, type Warning } from "@llmkit/results";
import { onePerCode } from "./doubts.js";
import { type Hardware, POINTS_FOLDER, type ProfileMetadata } from "./tables.js";

/** Adds what `workDir` still knows. A profile that was copied without its points keeps its codes. */
export async function completeMetadata(
  metadata: ProfileMetadata,
  workDir: string,
  kind: string,
): Promise<ProfileMetadata> {
  if (metadata.warnings) return metadata;
  const folder = join(workDir, POINTS_FOLDER, basename(String(metadata.id)));
  const names = await readdir(folder).catch(() => []);
  const pointWarnings: Warning[] = [];
  let hardware: Hardware | undefined;
  for (const name of names.filter((each) => each.startsWith(`${kind}_`) && each.endsWith(".json"))) {
    const point = await loadResult(join(folder, name)).catch(() => undefined);
    if (!point?.cases[0]) continue;
    pointWarnings.push(...point.warnings);
    hardware ??= hardwareIn(point.cases[0].settings);
  }
  const recovered = onePerCode(pointWarnings);
  const codesOnly = (metadata.doubts ?? [])
    .filter((code) => !recovered.some((warning) => warning.code === code))
    .map((code) => ({ code, message: "its message was not saved" }));
  return { ...metadata, isEarlierFormat: true, hardware, warnings: [...recovered, ...codesOnly] };
}

/** Leaves out the server's URL, in which the first release may have saved a password. */
function hardwareIn({ system, engine, backend }: Record<string, unknown>): Hardware {
  const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
  return { gpu: text(system), engine: text(system ? backend : engine) };
}
