// Checks that a server is still as fast as when an unfinished sweep measured it.
import type { Warning } from "@llmkit/results";
import { latencyOf } from "../methods/method.js";
import type { Sweep } from "./open.js";
import type { PointStore } from "./store.js";

/** The ratio of two times beyond which `llmkit compare` calls a change gross. */
const MAX_DRIFT = 1.25;
/** Less than this is the noise of timers and of the network: in one token's time, and in a single TTFT. */
const NOISE_MS = { decode: 0.5, prefill: 10 };
/** With a second try, one slow measurement does not cost the saved points. */
const MAX_TRIES = 2;

/** Measures one saved point again. If its time has changed, the saved points are not used. */
export async function checkSavedPoints(
  { settings, method, limits, points }: Sweep,
  store: PointStore,
): Promise<Warning[]> {
  if (settings.method !== "server") return [];
  // A row's first point costs least. The last of the saved ones is a decode point, or else the longest prefill.
  const rowStarts = points.filter(
    ({ kind, concurrency }) => kind === "prefill" || concurrency === limits.attentionDpSize,
  );
  for (const point of rowStarts.reverse()) {
    const saved = await store.read(point);
    if (!saved) continue;
    const savedMs = Number(latencyOf(point, saved));
    let nowMs: number | undefined;
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      nowMs = latencyOf(point, await method.measure(point));
      if (nowMs !== undefined && isClose(savedMs, nowMs, NOISE_MS[point.kind])) return [];
    }
    store.startAfresh();
    const now = nowMs === undefined ? "fails" : `takes ${nowMs.toFixed(1)} ms`;
    const message = `${saved.case.name} took ${savedMs.toFixed(1)} ms in the unfinished sweep and ${now} now, so every point is measured again`;
    return [{ code: "not-resumed", severity: "note", message }];
  }
  return [];
}

function isClose(aMs: number, bMs: number, noiseMs: number): boolean {
  return Math.max(aMs, bMs) <= MAX_DRIFT * Math.min(aMs, bMs) + noiseMs;
}
