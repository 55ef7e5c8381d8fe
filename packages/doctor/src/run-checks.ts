// Runs the chosen checks a few at a time, in the catalog's order. A check waits for the one that it needs.
import type { DoctorCheck } from "@llmkit/results";
import { usableCpus } from "@llmkit/system";
import type { CatalogEntry } from "./catalog.js";
import { DoctorError } from "./error.js";
import type { DoctorOptions, Finding } from "./types.js";

/** So few run at once that no check misses its deadline because of the others. */
const MAX_CONCURRENT_CHECKS = 4;
const MAX_DETAIL_LENGTH = 300;
/** Starts the `detail` of a check that was not tried, and is followed by the name of the check that it needs. */
const NOT_TRIED_PREFIX = "needs ";

/** Gives undefined once the run is aborted. */
type RunProbe = (entry: CatalogEntry) => Promise<Finding | undefined>;

/** Leaves out the checks that an abort cut short. */
export async function runChecks(
  entries: readonly CatalogEntry[],
  runProbe: RunProbe,
  { onProgress, path }: DoctorOptions,
): Promise<DoctorCheck[]> {
  const started = new Map<string, Promise<DoctorCheck | undefined>>();

  async function runCheck(entry: CatalogEntry): Promise<DoctorCheck | undefined> {
    const needed = entry.needs === undefined ? undefined : await started.get(entry.needs);
    if (needed && needed.status !== "ok") {
      return toCheck(entry, {
        status: "unavailable",
        detail: NOT_TRIED_PREFIX + needed.name,
        fix: needed.fix,
      });
    }
    const finding = await runProbe(entry);
    if (finding?.isNotFolder) {
      throw DoctorError.invalidOption("path", `must be a folder, but ${path ?? "."} ${finding.detail}`);
    }
    return finding && toCheck(entry, finding);
  }

  function runOnce(entry: CatalogEntry): Promise<DoctorCheck | undefined> {
    const check = started.get(entry.name) ?? runCheck(entry);
    started.set(entry.name, check);
    return check;
  }

  // The path is checked before all else, so that a mistyped one is refused without a wait.
  const pathEntry = entries.find(({ name }) => name === "path");
  if (pathEntry) await runOnce(pathEntry);

  const total = entries.length;
  let done = 0;
  onProgress?.({ done, total });
  // The workers share one iterator, so each takes the next check that has not started.
  const queue = entries.values();
  async function work(): Promise<void> {
    for (const entry of queue) {
      await runOnce(entry);
      done++;
      onProgress?.({ done, total });
    }
  }
  const workers = Math.min(MAX_CONCURRENT_CHECKS, usableCpus() + 1);
  await Promise.all(Array.from({ length: workers }, work));

  const checks = await Promise.all(entries.map(({ name }) => started.get(name)));
  return checks.filter((check) => check !== undefined);
}

/** False for a check that was skipped because one that it needs is not `ok`. It then has that check's fix. */
export function wasTried({ detail }: DoctorCheck): boolean {
  return !detail.startsWith(NOT_TRIED_PREFIX);
}

function toCheck(entry: CatalogEntry, { status, detail, fix }: Finding): DoctorCheck {
  const check: DoctorCheck = {
    name: entry.name,
    group: entry.group,
    status,
    detail: detail.length > MAX_DETAIL_LENGTH ? `${detail.slice(0, MAX_DETAIL_LENGTH)}...` : detail,
    usedBy: entry.usedBy,
  };
  if (status === "broken") check.fix = fix ?? entry.repair;
  if (status === "unavailable") check.fix = fix ?? entry.install;
  return check;
}
