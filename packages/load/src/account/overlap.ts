// Measures, from the replies' own times, how many of them were generated at once while other requests waited.
// It needs nothing from the server, so it also works on one that has no metrics.
import { sum } from "@llmkit/core";
import type { RequestRecord } from "../metrics/record.js";

/** Only so many requests are kept, so that memory stays bounded. The first ones show a limit as well as any. */
const MAX_REQUESTS = 20_000;
/** One reply's last token and the next one's first can be read out of order, so a level must last this share of the time. */
const MIN_LEVEL_SHARE = 0.03;

export interface Plateau {
  /** The most replies that were being generated at once. */
  running: number;
  /** The share of the time in which that many were generated while another request had no token yet. */
  blockedShare: number;
}

interface Change {
  atMs: number;
  waiting: number;
  running: number;
}

export class Overlap {
  readonly #changes: Change[] = [];
  #requests = 0;

  add({ sentAtMs, ttftMs, e2eMs }: RequestRecord): void {
    if (ttftMs === undefined || e2eMs === undefined || this.#requests === MAX_REQUESTS) return;
    this.#requests++;
    this.#changes.push(
      { atMs: sentAtMs, waiting: 1, running: 0 },
      { atMs: sentAtMs + ttftMs, waiting: -1, running: 1 },
      { atMs: sentAtMs + e2eMs, waiting: 0, running: -1 },
    );
  }

  get plateau(): Plateau {
    const levels = this.#timeByLevel();
    const totalMs = sum(levels.map(({ ms }) => ms));
    let ms = 0;
    let blockedMs = 0;
    for (let running = levels.length - 1; running > 0; running--) {
      ms += levels[running].ms;
      blockedMs += levels[running].blockedMs;
      if (ms > MIN_LEVEL_SHARE * totalMs) return { running, blockedShare: blockedMs / totalMs };
    }
    return { running: 0, blockedShare: 0 };
  }

  /** For each number of replies, how long that many were generated, and how much of that a request waited. */
  #timeByLevel(): { ms: number; blockedMs: number }[] {
    const changes = this.#changes.toSorted((a, b) => a.atMs - b.atMs);
    const levels: { ms: number; blockedMs: number }[] = [];
    let waiting = 0;
    let running = 0;
    for (const [index, change] of changes.entries()) {
      waiting += change.waiting;
      running += change.running;
      const ms = (changes[index + 1] ?? change).atMs - change.atMs;
      levels[running] ??= { ms: 0, blockedMs: 0 };
      levels[running].ms += ms;
      if (waiting > 0) levels[running].blockedMs += ms;
    }
    return levels;
  }
}
