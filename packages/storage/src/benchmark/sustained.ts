// Every lane starts its next page as soon as its last is done, until the time is up. The steps are callbacks:
// with promises, this loop and not the device sets the rate of 4 KiB pages.
import { streamKey, uniformAt } from "@llmkit/core";
import { Claims } from "./claims.js";
import type { Lane } from "./lane.js";
import type { Settings } from "./settings.js";
import type { Trial } from "./trial.js";

/** Picks the write to read back next, or undefined to write. */
type Picker = (claims: Claims) => number | undefined;

/** Writes, flushes, then reads, the oldest page first, since the device is least likely to have that cached. */
export async function runSustained(trial: Trial, settings: Settings): Promise<void> {
  const { ledger, kept } = trial.medium;
  await runFor(trial, "write", settings, () => undefined);
  await trial.flush();
  let reads = 0;
  await runFor(trial, "read", settings, () => ledger.written - kept + (reads++ % kept));
}

/** Each request is a read of a random page, or else the next write. */
export async function runMixed(trial: Trial, settings: Settings): Promise<void> {
  const { ledger, kept } = trial.medium;
  const [kinds, ages] = [streamKey(settings.seed, 0, 0), streamKey(settings.seed, 0, 1)];
  let [requests, draws] = [0, 0];
  await runFor(trial, "mixed", settings, (claims) => {
    if (100 * uniformAt(kinds, requests++) >= settings.readPercent) return undefined;
    for (;;) {
      const write = ledger.written - 1 - Math.floor(kept * uniformAt(ages, draws++));
      if (!claims.has(write % ledger.pages)) return write;
    }
  });
  if (settings.readPercent < 100) await trial.flush();
}

async function runFor(
  trial: Trial,
  name: "write" | "read" | "mixed",
  settings: Settings,
  pick: Picker,
): Promise<void> {
  const { durationMs, warmup } = settings;
  const claims = new Claims();
  const until = async (phase: typeof name | "warm-up", ms: number, pages: number): Promise<void> => {
    if (trial.stopped || pages === 0) return;
    const startedAt = performance.now();
    let started = 0;
    const share = (): number => Math.max(started / pages, (performance.now() - startedAt) / ms);
    trial.context.announce(phase, share);
    const goesOn = (): boolean => !trial.stopped && (started === 0 || share() < 1) && ++started > 0;
    await Promise.all(trial.lanes.map((lane) => runLane(trial, lane, claims, pick, goesOn)));
  };
  await trial.barrier("warm-up");
  if (warmup === undefined) await until("warm-up", Math.min(1000, durationMs / 10), Infinity);
  else await until("warm-up", Infinity, warmup * trial.medium.client.info.depth);
  await trial.timed(() => until(name, durationMs, Infinity));
}

function runLane(
  trial: Trial,
  lane: Lane,
  claims: Claims,
  pick: Picker,
  goesOn: () => boolean,
): Promise<void> {
  const { ledger } = trial.medium;
  return new Promise((ended) => {
    let place = 0;
    let direction: "read" | "write" = "read";
    const start = (): void => trial.start(lane, direction, moved);
    const begin = (): void => {
      if (!goesOn()) {
        ended();
        return;
      }
      const readBack = pick(claims);
      const write = readBack ?? ledger.written++;
      direction = readBack === undefined ? "write" : "read";
      place = write % ledger.pages;
      const turn = claims.take(place);
      lane.busy = undefined;
      if (direction === "write") trial.fill(lane, ledger.stampOf(write));
      else trial.expect(lane, ledger.stampOf(write));
      if (turn || lane.busy) Promise.all([turn, lane.busy]).then(start);
      else start();
    };
    const moved = (): void => {
      claims.release(place);
      if (lane.busy) lane.busy.then(begin);
      else begin();
    };
    begin();
  });
}
