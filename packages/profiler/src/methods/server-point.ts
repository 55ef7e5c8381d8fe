// One point on a server: its two figures, or the reason why it has none.
import type { RequestRecord } from "@llmkit/load";
import type { Case } from "@llmkit/results";
import { type Point, PREFILL_WAVES } from "../sweep/grid.js";
import { caseOf, failedOutcome, type Outcome, perGpu, type Sample, type Shortfall } from "./method.js";
import { type Overlap, overlapOf, sharedStepsOf } from "./overlap.js";
import {
  BUFFERED,
  isBuffered,
  type Problem,
  pointWarnings,
  problemOf,
  promptTolerance,
  timesPerToken,
} from "./server-checks.js";
import { type Connection, type Load, sendLoad } from "./server-load.js";

/** A pause of this client can bunch a reply's tokens or keep requests apart, so such a point gets a second try. */
const TRIES = 2;
/** The longest reply that is asked for to confirm a limit: a minute at 30 ms a token. */
const MAX_CONFIRMING_OSL = 2000;
/** A reply too long for a busy client to read in one piece. It fits the smallest context of a prefill sweep. */
const STREAMING_TRIAL: Point = { kind: "decode", isl: 100, osl: 64, concurrency: 1 };
/** With less of the replies' time shared than this, their mean time per token is not that of the whole batch. */
const MIN_SHARED_TIME = 0.9;

export async function measureOn(connection: Connection, point: Point): Promise<Outcome> {
  const { deployment } = connection;
  const startedAt = new Date();
  const isDecode = point.kind === "decode";
  for (let tries = 1; ; tries++) {
    const load = await sendLoad(connection, point, { stopWhenQueued: isDecode });
    const problem = problemOf(point, load.cases, load.repeats) ?? (await bufferingOf(connection, load));
    if (problem === BUFFERED && tries < TRIES) continue;
    if (problem) {
      const failed = failedOutcome(point, deployment, problem.cause, problem.message, startedAt);
      return { ...failed, records: load.repeats.flat() };
    }
    const overlaps = isDecode ? load.repeats.map(overlapOf) : [];
    const short = overlaps.find(({ sustained }) => sustained < point.concurrency);
    if (!short) return passedOutcome(connection, point, load, startedAt);

    const limit = await confirmLimit(connection, point, short);
    if (limit === undefined && tries < TRIES) continue;
    const shortfall: Shortfall = { requests: limit ?? short.sustained, isLimit: limit !== undefined };
    const message = `only ${shortfall.requests} of ${point.concurrency} requests decoded together`;
    return { ...failedOutcome(point, deployment, "not-together", message, startedAt), shortfall };
  }
}

/** A prefill point's few tokens may come in one read with no proxy to hold them, so a longer reply decides. */
async function bufferingOf(connection: Connection, load: Load): Promise<Problem | undefined> {
  if (!load.repeats.some(isBuffered)) return undefined;
  const { repeats } = await sendLoad({ ...connection, repeat: 1 }, STREAMING_TRIAL);
  return repeats.some(isBuffered) ? BUFFERED : undefined;
}

/**
 * Sends twice as many requests as ran, with replies long enough for all to be admitted. A server that still makes
 * some wait has a limit, which this gives. On any other, the requests only missed each other.
 */
async function confirmLimit(
  connection: Connection,
  { isl, osl, concurrency }: Point,
  { running, stretchToSettle }: Overlap,
): Promise<number | undefined> {
  if (running >= concurrency) return undefined;
  const count = Math.min(concurrency, 2 * running);
  const longestRequest = Math.min(connection.maxContextLength, connection.maxKvTokens / count);
  const room = Math.floor(longestRequest - isl - promptTolerance(isl));
  const wanted = Math.min(Math.ceil(osl * stretchToSettle), MAX_CONFIRMING_OSL, room);
  const trial: Point = { kind: "decode", isl, osl: Math.max(osl, wanted), concurrency: count };
  const { cases, repeats } = await sendLoad({ ...connection, repeat: 1 }, trial);
  if (problemOf(trial, cases, repeats)) return undefined;
  const overlap = overlapOf(repeats[0]);
  // Fewer of the longer requests may fit in the KV pool than of the point's own.
  return overlap.isFull ? Math.max(running, overlap.running) : undefined;
}

function passedOutcome(connection: Connection, point: Point, load: Load, startedAt: Date): Outcome {
  const sampleOf = point.kind === "decode" ? decodeSample : prefillSample;
  const samples = load.repeats.map((records) => sampleOf(connection, point, records));
  const own = caseOf(point, connection.deployment, samples, startedAt);
  const timed = load.cases[load.cases.length - 1];
  const { completed, input_tokens, output_tokens, cached_share, ttft_mean_ms } = timed.metrics;
  return {
    case: {
      ...own,
      metrics: {
        ...own.metrics,
        ...withoutPrimary({ completed, input_tokens, output_tokens, cached_share, ttft_mean_ms }),
      },
      repeats: timed.repeats,
    },
    warnings: pointWarnings(point, load).map((warning) => ({ ...warning, case: own.name })),
    records: load.repeats.flat(),
  };
}

function decodeSample(
  { deployment, attentionDp }: Connection,
  point: Point,
  records: RequestRecord[],
): Sample {
  const { numGpus } = deployment;
  const { share, itlMs } = sharedStepsOf(records);
  if (share < MIN_SHARED_TIME && itlMs !== undefined)
    return { latencyMs: itlMs, perGpu: perGpu(point, itlMs, attentionDp, numGpus) };
  const spanMs =
    Math.max(...records.map(({ endedAtMs }) => endedAtMs)) -
    Math.min(...records.map(({ sentAtMs }) => sentAtMs));
  return { latencyMs: meanTpotMs(records), perGpu: (1000 * records.length * point.osl) / spanMs / numGpus };
}

function prefillSample(
  { deployment, attentionDp }: Connection,
  point: Point,
  records: RequestRecord[],
): Sample {
  // The last wave waits for those before it, and for the few steps of decoding between them.
  const waves = attentionDp > 1 ? PREFILL_WAVES : 1;
  const lastMs = Math.max(...records.map(({ ttftMs }) => Number(ttftMs)));
  const decodingMs = (waves - 1) * (point.osl - 1) * meanTpotMs(records);
  const latencyMs = (decodingMs < lastMs / 2 ? lastMs - decodingMs : lastMs) / waves;
  return { latencyMs, perGpu: perGpu(point, latencyMs, attentionDp, deployment.numGpus) };
}

/** 0 if no reply has one, which only a prefill point's short replies may. */
function meanTpotMs(records: RequestRecord[]): number {
  const times = timesPerToken(records);
  return times.reduce((sum, ms) => sum + ms, 0) / Math.max(1, times.length);
}

function withoutPrimary(metrics: Case["metrics"]): Case["metrics"] {
  return Object.fromEntries(
    Object.entries(metrics).flatMap(([name, metric]) =>
      metric ? [[name, { ...metric, primary: undefined }]] : [],
    ),
  );
}
