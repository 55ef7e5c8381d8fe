// Each point as a result document of its own. A sweep saves into `points/SET-UP-unfinished`, and moves its points to
// `points/SET-UP` when it has finished. Only the first is resumed from, so two sweeps' points never mix.
import { createHash } from "node:crypto";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { writeFileAtomic } from "@llmkit/core";
import { loadResult, type ResultDocument, saveResult } from "@llmkit/results";
import type { Outcome } from "../methods/method.js";
import { isDoubt } from "../profile/doubts.js";
import { POINTS_FOLDER } from "../profile/tables.js";
import { writing } from "../profile/write.js";
import { type Point, pointName } from "./grid.js";
import type { Job } from "./job.js";

/** Every point has it on a server that reports no cached tokens, so measuring again would gain nothing. */
const STANDING_DOUBT = "cache-unverified";

export class Store {
  /** Names the set-up. */
  readonly id: string;
  readonly #finished: string;
  readonly #unfinished: string;
  readonly #kinds: Point["kind"][];
  /** The roofline's points cost nothing, and would go stale when the config changes. */
  readonly #keepsPoints: boolean;
  #resumes: boolean;
  #hasSaved = false;

  constructor({ settings, method: { deployment }, points }: Job) {
    const { source, model, numGpus } = deployment;
    const setUp = [source, model, numGpus, settings.attentionDpSize, deployment.settings];
    const hash = createHash("sha256").update(JSON.stringify(setUp)).digest("hex");
    this.id = `${settings.method}-${hash.slice(0, 12)}`;
    this.#finished = resolve(settings.workDir, POINTS_FOLDER, this.id);
    this.#unfinished = `${this.#finished}-unfinished`;
    this.#kinds = [...new Set(points.map(({ kind }) => kind))];
    this.#keepsPoints = settings.method !== "roofline";
    this.#resumes = this.#keepsPoints && !settings.fresh;
  }

  /** The point as an unfinished sweep left it, unless it failed or was doubted. */
  async read(point: Point): Promise<Outcome | undefined> {
    if (!this.#resumes) return undefined;
    const saved = await loadResult(join(this.#unfinished, `${pointName(point)}.json`)).catch(() => undefined);
    if (!saved?.cases[0]?.complete) return undefined;
    const isDoubted = saved.warnings.some((warning) => isDoubt(warning) && warning.code !== STANDING_DOUBT);
    return isDoubted ? undefined : { case: saved.cases[0], warnings: saved.warnings };
  }

  /** The unfinished sweep's points are read no more, and are removed once a new one is saved. */
  startAfresh(): void {
    this.#resumes = false;
  }

  /** Touches nothing until a point has passed, so that a run that measures nothing leaves every file alone. */
  async save(
    point: Point,
    { case: result, warnings, records }: Outcome,
    header: ResultDocument,
  ): Promise<void> {
    if (!this.#keepsPoints || !(result.complete || this.#hasSaved)) return;
    const path = join(this.#unfinished, pointName(point));
    await writing(this.#unfinished, async () => {
      await mkdir(this.#unfinished, { recursive: true });
      if (!this.#hasSaved && !this.#resumes) await this.#removePoints(this.#unfinished);
      this.#hasSaved = true;
      // Without each token's time, which would make a large point hundreds of megabytes.
      const lines = records?.map(
        ({ eventAtMs: _, eventTokens: __, ...record }) => `${JSON.stringify(record)}\n`,
      );
      if (lines) await writeFileAtomic(`${path}.jsonl`, lines.join(""));
      await saveResult(`${path}.json`, { ...header, cases: [result], warnings });
    });
  }

  /** Puts these points in the place of the last finished sweep's, and leaves nothing to resume. */
  async finish(points: Point[]): Promise<void> {
    if (!this.#keepsPoints) return;
    const files = points.flatMap((point) => [`${pointName(point)}.json`, `${pointName(point)}.jsonl`]);
    await writing(this.#finished, async () => {
      await mkdir(this.#finished, { recursive: true });
      await this.#removePoints(this.#finished);
      for (const name of await readdir(this.#unfinished)) {
        if (files.includes(name)) await rename(join(this.#unfinished, name), join(this.#finished, name));
      }
      await this.#removePoints(this.#unfinished);
      if ((await readdir(this.#unfinished)).length === 0) await rm(this.#unfinished, { recursive: true });
    });
  }

  /** Only those of this run's sweeps, since the other sweep may have been run on its own. */
  async #removePoints(folder: string): Promise<void> {
    for (const name of await readdir(folder)) {
      if (this.#kinds.some((kind) => name.startsWith(`${kind}_isl`))) await rm(join(folder, name));
    }
  }
}
