// Keeps each point as a result document of its own. A sweep saves into `points/ID-unfinished`, and moves its
// points to `points/ID` when it has finished. Only the first is resumed from, so two sweeps' points never mix.
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { hashOfJson, writeFileAtomic } from "@llmkit/core";
import type { RequestRecord } from "@llmkit/load";
import { loadResult, type ResultDocument, saveResult } from "@llmkit/results";
import type { PointOutcome } from "../methods/method.js";
import { POINTS_FOLDER } from "../profile/tables.js";
import { writingTo } from "../profile/write.js";
import { pointName, type SweepPoint } from "./grid.js";
import type { Sweep } from "./open.js";

/** On a server that reports no cached tokens every point has this warning, so measuring again would gain nothing. */
const STANDING_WARNING = "cache-unverified";
const ID_HASH_LENGTH = 12;

export class PointStore {
  /** The method, and a hash of all that decides the points' figures. */
  readonly id: string;
  readonly #finishedFolder: string;
  readonly #unfinishedFolder: string;
  readonly #kinds: SweepPoint["kind"][];
  /** The roofline's points cost nothing, and would go stale when the config changes. */
  readonly #keepsPoints: boolean;
  #resumes: boolean;
  #hasSaved = false;

  constructor({ settings, method: { deployment }, points }: Sweep) {
    const { source, model, numGpus, attentionDpSize } = deployment;
    const setUp = [source, model, numGpus, attentionDpSize, deployment.settings];
    this.id = `${settings.method}-${hashOfJson(setUp, ID_HASH_LENGTH)}`;
    this.#finishedFolder = resolve(settings.workDir, POINTS_FOLDER, this.id);
    this.#unfinishedFolder = `${this.#finishedFolder}-unfinished`;
    this.#kinds = [...new Set(points.map(({ kind }) => kind))];
    this.#keepsPoints = settings.method !== "roofline";
    this.#resumes = this.#keepsPoints && !settings.fresh;
  }

  /** The point as an unfinished sweep left it, unless it failed or had a warning. */
  async read(point: SweepPoint): Promise<PointOutcome | undefined> {
    if (!this.#resumes) return undefined;
    const saved = await loadResult(join(this.#unfinishedFolder, `${pointName(point)}.json`)).catch(
      () => undefined,
    );
    if (!saved?.cases[0]?.complete) return undefined;
    if (saved.warnings.some(({ code }) => code !== STANDING_WARNING)) return undefined;
    return { case: saved.cases[0], warnings: saved.warnings };
  }

  /** The unfinished sweep's points are read no more, and are removed once a new one is saved. */
  startAfresh(): void {
    this.#resumes = false;
  }

  /** Touches nothing until a point has passed, so that a run that measures nothing leaves every file alone. */
  async save(
    point: SweepPoint,
    { case: result, warnings, records }: PointOutcome,
    header: ResultDocument,
  ): Promise<void> {
    if (!this.#keepsPoints || !(result.complete || this.#hasSaved)) return;
    const path = join(this.#unfinishedFolder, pointName(point));
    await writingTo(this.#unfinishedFolder, async () => {
      await mkdir(this.#unfinishedFolder, { recursive: true });
      if (!this.#hasSaved && !this.#resumes) await this.#removePoints(this.#unfinishedFolder);
      this.#hasSaved = true;
      if (records) await writeFileAtomic(`${path}.jsonl`, records.map(recordLine).join(""));
      await saveResult(`${path}.json`, { ...header, cases: [result], warnings });
    });
  }

  /** Puts these points in the place of the last finished sweep's, and leaves nothing to resume. */
  async finish(points: SweepPoint[]): Promise<void> {
    if (!this.#keepsPoints) return;
    const files = points.flatMap((point) => [`${pointName(point)}.json`, `${pointName(point)}.jsonl`]);
    await writingTo(this.#finishedFolder, async () => {
      await mkdir(this.#finishedFolder, { recursive: true });
      await this.#removePoints(this.#finishedFolder);
      for (const name of await readdir(this.#unfinishedFolder)) {
        if (files.includes(name)) {
          await rename(join(this.#unfinishedFolder, name), join(this.#finishedFolder, name));
        }
      }
      await this.#removePoints(this.#unfinishedFolder);
      if ((await readdir(this.#unfinishedFolder)).length === 0) {
        await rm(this.#unfinishedFolder, { recursive: true });
      }
    });
  }

  /** Removes only the points of this run's sweeps, since the other sweep may have been run on its own. */
  async #removePoints(folder: string): Promise<void> {
    for (const name of await readdir(folder)) {
      if (this.#kinds.some((kind) => name.startsWith(`${kind}_isl`))) await rm(join(folder, name));
    }
  }
}

/** Leaves out each token's time, which would make a large point hundreds of megabytes. */
function recordLine(record: RequestRecord): string {
  return `${JSON.stringify({ ...record, eventAtMs: undefined, eventTokens: undefined })}\n`;
}
