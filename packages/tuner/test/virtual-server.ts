// Serves a load with the simulator's batching scheduler in virtual time, and gives what a trial's load would.
import { streamKey, sum, uniformAt } from "@llmkit/core";
import type { ServerLimit } from "@llmkit/results";
import { percentile } from "@llmkit/stats";
import { BatchingScheduler, type BatchingSettings } from "../../simulator/src/model/batching.js";
import { KvPool } from "../../simulator/src/model/kv-pool.js";
import { Timeline } from "../../simulator/src/model/timeline.js";
import type { LoadReading } from "../src/serving/trial/measure.js";

/** As in `bench-serving`, a limit is named where requests spend this share of their time in the queue. */
const MIN_QUEUE_SHARE = 0.1;

export interface VirtualServer extends BatchingSettings {
  kvTokens: number;
}

export interface VirtualLoad {
  seed: number;
  requests: number;
  /** Each length is drawn from half of this up to it. */
  inputTokens: number;
  outputTokens: number;
  /** A load has one of these two. */
  concurrency?: number;
  requestRate?: number;
  ttftMs: number;
  tpotMs: number;
}

interface Reply {
  queueMs: number;
  ttftMs: number;
  tpotMs: number;
  totalMs: number;
}

export function serve(
  server: VirtualServer,
  load: VirtualLoad,
): Required<Pick<LoadReading, "score" | "figures">> & LoadReading {
  const timeline = new Timeline();
  const pool = new KvPool({ kvTokens: server.kvTokens, blockSize: 16, prefixCache: false });
  const scheduler = new BatchingScheduler(server, pool, timeline);
  const draw = (stream: number, index: number): number => uniformAt(streamKey(load.seed, stream), index);
  const replies: Reply[] = [];
  let sent = 0;
  let endMs = 0;
  let peakRunning = 0;
  let peakTokens = 0;

  function send(arrivedAtMs: number): void {
    const index = sent++;
    const outputTokens = Math.ceil((load.outputTokens * (1 + draw(0, index))) / 2);
    const prompt = new Array<number>(Math.ceil((load.inputTokens * (1 + draw(1, index))) / 2));
    let queueMs = 0;
    let firstMs = 0;
    let tokens = 0;
    scheduler.submit({
      arrivedAtMs,
      prompt,
      outputTokens,
      onStart(_cachedTokens, startMs) {
        queueMs = startMs - arrivedAtMs;
        peakRunning = Math.max(peakRunning, scheduler.running);
        peakTokens = Math.max(peakTokens, pool.usedTokens);
      },
      onToken(dueMs) {
        tokens++;
        if (tokens === 1) firstMs = dueMs;
        if (tokens < outputTokens) return;
        endMs = dueMs;
        const tpotMs = (dueMs - firstMs) / (tokens - 1);
        replies.push({ queueMs, ttftMs: firstMs - arrivedAtMs, tpotMs, totalMs: dueMs - arrivedAtMs });
        if (load.concurrency && sent < load.requests) send(dueMs);
      },
    });
  }

  let arrivalMs = 0;
  for (let index = 0; index < Math.min(load.concurrency ?? Infinity, load.requests); index++) {
    const atMs = arrivalMs;
    timeline.at(atMs, () => send(atMs));
    if (load.requestRate) arrivalMs -= (1000 * Math.log(draw(2, index))) / load.requestRate;
  }
  timeline.runUntil(Infinity);

  const good = replies.filter(({ ttftMs, tpotMs }) => ttftMs <= load.ttftMs && tpotMs <= load.tpotMs).length;
  const tailOf = (name: keyof Reply): number =>
    percentile(
      replies.map((reply) => reply[name]),
      99,
    );
  const queueShare = sum(replies.map(({ queueMs }) => queueMs)) / sum(replies.map(({ totalMs }) => totalMs));
  let kind: ServerLimit["kind"] = "prefill";
  if (peakTokens + load.inputTokens + load.outputTokens > server.kvTokens) kind = "kv";
  if (peakRunning === server.maxRunning) kind = "running";
  return {
    score: (1000 * good) / endMs,
    figures: {
      completed: replies.length,
      failedRequests: 0,
      requestsPerS: (1000 * replies.length) / endMs,
      goodputShare: good / replies.length,
      ttftP99Ms: tailOf("ttftMs"),
      tpotP99Ms: tailOf("tpotMs"),
    },
    limit: queueShare < MIN_QUEUE_SHARE ? undefined : { kind, running: peakRunning, message: kind },
  };
}
