// Every lane starts its next page as soon as its last is done, until the time is up.
import { streamKey, uniformAt } from "@llmkit/system";
import type { Settings } from "./settings.js";
import type { Lane, Trial } from "./trial.js";

type Step = (lane: Lane) => Promise<void>;

/** The places that a request is under way on. A write waits its turn; a read looks elsewhere. */
class Claims {
  readonly #waiting = new Map<number, (() => void)[] | undefined>();

  has(place: number): boolean {
    return this.#waiting.has(place);
  }

  take(place: number): Promise<void> | undefined {
    if (!this.#waiting.has(place)) return void this.#waiting.set(place, undefined);
    return new Promise((resolve) => this.#waiting.set(place, [...(this.#waiting.get(place) ?? []), resolve]));
  }

  release(place: number): void {
    const next = this.#waiting.get(place)?.shift();
    if (next) next();
    else this.#waiting.delete(place);
  }
}

/** Writes, flushes, then reads, the oldest page first, since the device is least likely to have that cached. */
export async function runSustained(trial: Trial, settings: Settings): Promise<void> {
  const { ledger, kept, stampOf } = trial.medium;
  await runFor(trial, "write", settings, writeStep(trial, new Claims()));
  await trial.flush();
  let reads = 0;
  await runFor(trial, "read", settings, async (lane) => {
    const { checked } = await trial.read(lane, stampOf(ledger.written - kept + (reads++ % kept)));
    if (checked) await checked;
  });
}

/** Each request is a read of a random page, or else the next write. */
export async function runMixed(trial: Trial, settings: Settings): Promise<void> {
  const { ledger, kept, stampOf } = trial.medium;
  const claims = new Claims();
  const write = writeStep(trial, claims);
  const [kinds, ages] = [streamKey(settings.seed, 0, 0), streamKey(settings.seed, 0, 1)];
  let [requests, draws] = [0, 0];
  await runFor(trial, "mixed", settings, async (lane) => {
    if (100 * uniformAt(kinds, requests++) >= settings.readPercent) return write(lane);
    let number: number;
    do number = ledger.written - 1 - Math.floor(kept * uniformAt(ages, draws++));
    while (claims.has(number % ledger.pages));
    claims.take(number % ledger.pages);
    const { checked } = await trial.read(lane, stampOf(number));
    claims.release(number % ledger.pages);
    if (checked) await checked;
  });
  if (settings.readPercent < 100) await trial.flush();
}

function writeStep(trial: Trial, claims: Claims): Step {
  const { ledger, stampOf } = trial.medium;
  return async (lane) => {
    const number = ledger.written++;
    const turn = claims.take(number % ledger.pages);
    const filling = trial.fill(lane, stampOf(number));
    if (turn || filling instanceof Promise) await Promise.all([turn, filling]);
    await trial.write(lane);
    claims.release(number % ledger.pages);
  };
}

async function runFor(
  trial: Trial,
  name: "write" | "read" | "mixed",
  settings: Settings,
  step: Step,
): Promise<void> {
  const { durationMs, warmup } = settings;
  let started = 0;
  const until = async (phase: typeof name | "warm-up", ms: number, pages: number): Promise<void> => {
    if (trial.stopped || pages === 0) return;
    const startedAt = performance.now();
    started = 0;
    const share = (): number =>
      started === 0 ? 0 : Math.max(started / pages, (performance.now() - startedAt) / ms);
    trial.context.announce(phase, share);
    const lanes = trial.lanes.map(async (lane) => {
      while (!trial.stopped && share() < 1) {
        started++;
        await step(lane);
      }
    });
    await Promise.all(lanes);
  };
  if (warmup === undefined) await until("warm-up", Math.min(1000, durationMs / 10), Infinity);
  else await until("warm-up", Infinity, warmup * trial.medium.client.info.depth);
  await trial.timed(() => until(name, durationMs, Infinity));
}
