// An earlier profile.json has only some codes of its sweep's warnings, and no hardware. Its saved points have both.
import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { loadResult, type Warning } from "@llmkit/results";
import { doubtsAmong } from "./doubts.js";
import { type About, type Hardware, POINTS_FOLDER } from "./tables.js";

/** Adds what `workDir` still knows. A profile that was copied without its points keeps its codes. */
export async function completeAbout(about: About, workDir: string, kind: string): Promise<About> {
  if (about.warnings) return about;
  const folder = join(workDir, POINTS_FOLDER, basename(String(about.id)));
  const names = await readdir(folder).catch(() => []);
  const pointWarnings: Warning[] = [];
  let hardware: Hardware | undefined;
  for (const name of names.filter((each) => each.startsWith(`${kind}_`) && each.endsWith(".json"))) {
    const point = await loadResult(join(folder, name)).catch(() => undefined);
    if (!point?.cases[0]) continue;
    pointWarnings.push(...point.warnings);
    hardware ??= hardwareIn(point.cases[0].settings);
  }
  const recovered = doubtsAmong(pointWarnings);
  const codesOnly = (about.doubts ?? [])
    .filter((code) => !recovered.some((warning) => warning.code === code))
    .map((code) => ({ code, message: "its message was not saved" }));
  return { ...about, isEarlierFormat: true, hardware, warnings: [...recovered, ...codesOnly] };
}

/** The part that is safe to show: an earlier server's URL may hold a password. */
function hardwareIn({ system, engine, backend }: Record<string, unknown>): Hardware {
  const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
  return { gpu: text(system), engine: text(system ? backend : engine) };
}
