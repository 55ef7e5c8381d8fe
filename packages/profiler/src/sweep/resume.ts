// Checks that a server is still as fast as when an unfinished sweep measured it.
import type { Warning } from "@llmkit/results";
import { latencyOf } from "../methods/method.js";
import type { Job } from "./job.js";
import type { Store } from "./store.js";

/** A gross change, as `compare` means it. */
const MAX_DRIFT = 1.25;
/** Less than this is the noise of timers and of the network: in one token's time, and in a single TTFT. */
const NOISE_MS = { decode: 0.5, prefill: 10 };
/** One slow measurement does not cost the saved points. */
const TRIES = 2;

/** Measures one saved point again. If its time has changed, the saved points are not used. */
export async function checkSavedPoints({ settings, method, points }: Job, store: Store): Promise<Warning[]> {
  if (settings.method !== "server") return [];
  // A row's first point costs least. The last of the saved ones is a decode point, or else the longest prefill.
  const rowStarts = points.filter(
    ({ kind, concurrency }) => kind === "prefill" || concurrency === settings.attentionDpSize,
  );
  for (const point of rowStarts.reverse()) {
    const saved = await store.read(point);
    if (!saved) continue;
    const savedMs = Number(latencyOf(point, saved));
    let nowMs: number | undefined;
    for (let tries = 0; tries < TRIES; tries++) {
      nowMs = latencyOf(point, await method.measure(point));
      if (nowMs !== undefined && isClose(savedMs, nowMs, NOISE_MS[point.kind])) return [];
    }
    store.startAfresh();
    const now = nowMs === undefined ? "fails" : `takes ${nowMs.toFixed(1)} ms`;
    const message = `${saved.case.name} took ${savedMs.toFixed(1)} ms in the unfinished sweep and ${now} now, so every point is measured again`;
    return [{ code: "not-resumed", message }];
  }
  return [];
}

function isClose(aMs: number, bMs: number, noiseMs: number): boolean {
  return Math.max(aMs, bMs) <= MAX_DRIFT * Math.min(aMs, bMs) + noiseMs;
}
