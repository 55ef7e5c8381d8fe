// Each point as a result document of its own, in a folder for its set-up, so that none is lost or mixed in.
import { createHash } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { loadResult, type ResultDocument, saveResult } from "@llmkit/results";
import { writeFileAtomic } from "@llmkit/system";
import type { Outcome } from "../methods/method.js";
import { writing } from "../profile/write.js";
import type { Point } from "./grid.js";
import type { Job } from "./job.js";

export interface Store {
  /** Names the set-up. */
  id: string;
  /** Undefined unless it is saved, whole, and did not fail. */
  read(point: Point): Promise<Outcome | undefined>;
  save(point: Point, outcome: Outcome, header: ResultDocument): Promise<void>;
}

export function storeOf({ settings, method: { deployment } }: Job): Store {
  const { source, model, numGpus } = deployment;
  const setUp = [source, model, numGpus, settings.attentionDpSize, deployment.settings];
  const id = `${settings.method}-${createHash("sha256").update(JSON.stringify(setUp)).digest("hex").slice(0, 12)}`;
  const folder = resolve(settings.workDir, "points", id);
  const pathOf = ({ kind, isl, osl, concurrency }: Point): string =>
    join(folder, `${kind}_isl${isl}_osl${osl}_n${concurrency}`);
  // Its points cost nothing, and would go stale when the config changes.
  const isKept = settings.method !== "roofline";
  return {
    id,
    async read(point) {
      const saved =
        isKept && !settings.fresh
          ? await loadResult(`${pathOf(point)}.json`).catch(() => undefined)
          : undefined;
      return saved?.cases[0]?.complete ? { case: saved.cases[0], warnings: saved.warnings } : undefined;
    },
    async save(point, { case: result, warnings, records }, header) {
      if (!isKept) return;
      await writing(folder, async () => {
        await mkdir(folder, { recursive: true });
        // Without each token's time, which would make a large point hundreds of megabytes.
        const lines = records?.map(
          ({ eventAtMs: _, eventTokens: __, ...record }) => `${JSON.stringify(record)}\n`,
        );
        if (lines) await writeFileAtomic(`${pathOf(point)}.jsonl`, lines.join(""));
        await saveResult(`${pathOf(point)}.json`, { ...header, cases: [result], warnings });
      });
    },
  };
}
