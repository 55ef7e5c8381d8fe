// Measures one point on a server, and gives its latency and throughput or the reason why it has none.
//
// A decode point counts only if all its requests decoded together. Where they did not, a second pass with longer
// replies tells a limit of the server's from requests that only missed each other in time.
import { sum } from "@llmkit/core";
import type { RequestRecord } from "@llmkit/load";
import { type Case, serverAccountMetrics } from "@llmkit/results";
import { PREFILL_WAVES, type SweepPoint } from "../sweep/grid.js";
import {
  caseOf,
  failedOutcome,
  type PointFailure,
  type PointOutcome,
  type PointSample,
  type Shortfall,
  throughputPerGpu,
} from "./method.js";
import { type Overlap, overlapOf, sharedStepsOf } from "./overlap.js";
import {
  BUFFERED,
  findFailure,
  isBuffered,
  pointWarnings,
  promptTolerance,
  timesPerToken,
} from "./server-checks.js";
import { type PointLoad, type ServerConnection, sendLoad } from "./server-load.js";

/** A pause of this client can bunch a reply's tokens or keep requests apart, so such a point gets a second try. */
const MAX_TRIES = 2;
/** The longest reply that is asked for to confirm a limit: a minute at 30 ms a token. */
const MAX_CONFIRMING_OSL = 2000;
/** A reply too long for a busy client to read in one piece. It fits the smallest context of a prefill sweep. */
const STREAMING_TRIAL: SweepPoint = { kind: "decode", isl: 100, osl: 64, concurrency: 1 };
/** With less of the replies' time shared than this, their mean time per token is not that of the whole batch. */
const MIN_SHARED_TIME = 0.9;
/** The load's metrics that a point's case also shows. */
const LOAD_METRICS = [
  "completed",
  "input_tokens",
  "output_tokens",
  "cached_share",
  "ttft_mean_ms",
  ...Object.keys(serverAccountMetrics),
];

export async function measurePoint(connection: ServerConnection, point: SweepPoint): Promise<PointOutcome> {
  const { deployment } = connection;
  const startedAt = new Date();
  const isDecode = point.kind === "decode";
  for (let tries = 1; ; tries++) {
    const canRetry = tries < MAX_TRIES;
    const load = await sendLoad(connection, point, { stopWhenQueued: isDecode });
    const failure = findFailure(point, load.cases, load.repeats) ?? (await findBuffering(connection, load));
    if (failure === BUFFERED && canRetry) continue;
    if (failure) {
      return { ...failedOutcome(point, deployment, failure, startedAt), records: load.repeats.flat() };
    }
    const overlaps = isDecode ? load.repeats.map(overlapOf) : [];
    const partialOverlap = overlaps.find(({ sustained }) => sustained < point.concurrency);
    if (!partialOverlap) return passedOutcome(connection, point, load, startedAt);

    const limit = await confirmLimit(connection, point, partialOverlap);
    if (limit === undefined && canRetry) continue;
    const shortfall: Shortfall = {
      requests: limit ?? partialOverlap.sustained,
      isLimit: limit !== undefined,
    };
    const message = `only ${shortfall.requests} of ${point.concurrency} requests decoded together`;
    return { ...failedOutcome(point, deployment, { cause: "not-together", message }, startedAt), shortfall };
  }
}

/** A prefill point's few tokens may come in one read with no proxy to hold them, so a longer reply decides. */
async function findBuffering(
  connection: ServerConnection,
  load: PointLoad,
): Promise<PointFailure | undefined> {
  if (!load.repeats.some(isBuffered)) return undefined;
  const { repeats } = await sendLoad({ ...connection, repeat: 1 }, STREAMING_TRIAL);
  return repeats.some(isBuffered) ? BUFFERED : undefined;
}

/**
 * Sends twice as many requests as ran, with replies long enough for all to be admitted. A server that still makes
 * some wait has a limit, which this gives. On any other, the requests only missed each other.
 */
async function confirmLimit(
  connection: ServerConnection,
  { isl, osl, concurrency }: SweepPoint,
  { running, stretchToSettle }: Overlap,
): Promise<number | undefined> {
  if (running >= concurrency) return undefined;
  const requests = Math.min(concurrency, 2 * running);
  const maxRequestTokens = Math.min(connection.maxContextLength, connection.maxKvTokens / requests);
  const maxOsl = Math.floor(maxRequestTokens - isl - promptTolerance(isl));
  const longerOsl = Math.min(Math.ceil(osl * stretchToSettle), MAX_CONFIRMING_OSL, maxOsl);
  const trial: SweepPoint = { kind: "decode", isl, osl: Math.max(osl, longerOsl), concurrency: requests };
  const { cases, repeats } = await sendLoad({ ...connection, repeat: 1 }, trial);
  if (findFailure(trial, cases, repeats)) return undefined;
  const overlap = overlapOf(repeats[0]);
  // Fewer of the longer requests may fit in the KV pool than of the point's own.
  return overlap.isFull ? Math.max(running, overlap.running) : undefined;
}

function passedOutcome(
  connection: ServerConnection,
  point: SweepPoint,
  load: PointLoad,
  startedAt: Date,
): PointOutcome {
  const sampleOf = point.kind === "decode" ? decodeSample : prefillSample;
  const samples = load.repeats.map((records) => sampleOf(connection, point, records));
  const pointCase = caseOf(point, connection.deployment, samples, startedAt);
  const timedCase = load.cases[load.cases.length - 1];
  const metrics: Case["metrics"] = { ...pointCase.metrics };
  for (const name of LOAD_METRICS) {
    if (timedCase.metrics[name]) metrics[name] = { ...timedCase.metrics[name], primary: undefined };
  }
  return {
    case: { ...pointCase, metrics, repeats: timedCase.repeats },
    warnings: pointWarnings(point, load).map((warning) => ({ ...warning, case: pointCase.name })),
    records: load.repeats.flat(),
  };
}

/** ITL is the mean time per output token, and throughput is the output tokens over the whole pass. */
function decodeSample(
  { deployment: { numGpus, attentionDpSize } }: ServerConnection,
  point: SweepPoint,
  records: RequestRecord[],
): PointSample {
  const { share, itlMs } = sharedStepsOf(records);
  if (share < MIN_SHARED_TIME && itlMs !== undefined) {
    return { latencyMs: itlMs, perGpu: throughputPerGpu(point, itlMs, attentionDpSize, numGpus) };
  }
  const startMs = Math.min(...records.map(({ sentAtMs }) => sentAtMs));
  const endMs = Math.max(...records.map(({ endedAtMs }) => endedAtMs));
  const tokensPerS = (1000 * records.length * point.osl) / (endMs - startMs);
  return { latencyMs: meanTpotMs(records), perGpu: tokensPerS / numGpus };
}

/** With attention DP the prompts run in waves, and a prefill's time is the last wave's TTFT over their number. */
function prefillSample(
  { deployment: { numGpus, attentionDpSize } }: ServerConnection,
  point: SweepPoint,
  records: RequestRecord[],
): PointSample {
  const waves = attentionDpSize > 1 ? PREFILL_WAVES : 1;
  const lastTtftMs = Math.max(...records.map(({ ttftMs }) => Number(ttftMs)));
  // The last wave also waits for a few steps of decoding after each earlier wave. An estimate of those steps
  // that comes to half its wait or more is not believed.
  const decodingMs = (waves - 1) * (point.osl - 1) * meanTpotMs(records);
  const allPrefillsMs = decodingMs < lastTtftMs / 2 ? lastTtftMs - decodingMs : lastTtftMs;
  const latencyMs = allPrefillsMs / waves;
  return { latencyMs, perGpu: throughputPerGpu(point, latencyMs, attentionDpSize, numGpus) };
}

/** Gives 0 if no reply has a time per token, which only a prefill point's short replies may lack. */
function meanTpotMs(records: RequestRecord[]): number {
  const times = timesPerToken(records);
  return sum(times) / Math.max(1, times.length);
}
