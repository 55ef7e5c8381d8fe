// The mean latencies of a closed loop, in which each of a number of clients sends a request when its last one ends.
//
// The method is mean-value analysis. In the steady state, every request that ends brings a new prompt, so a decoding
// request sees each of the others prefill once in its life. Its time per token is a decode step, plus its share of
// those prefills. Requests that the KV pool cannot hold wait for a whole request to end.
import { kvBytesFor, type Placement, type StepWork } from "@llmkit/model";
import type { EngineReplica } from "../replica.js";

/** The batch and the latencies depend on each other, and settle in this many rounds. */
const SETTLING_ROUNDS = 3;
/** When prompts pile up, a request waits for half of them before its first token, and for the rest while it decodes. */
const BACKLOG_DECODING_SHARE = 0.5;
/** Benchmarks usually send this many requests from each client. */
const USUAL_REQUESTS_PER_CLIENT = 10;

export interface ClosedLoad {
  isl: number;
  osl: number;
  concurrency: number;
  /** All clients start at once, so their first requests queue. That weighs less the more requests follow. */
  requestsPerClient?: number;
}

export interface ClosedLoop {
  tpotMs: number;
  ttftMs: number;
  /** The requests that run at once, and the most that could. */
  running: number;
  maxRunning: number;
  /** The mean decode step. The rest of `tpotMs` is other requests' prefills. */
  decodeWork: StepWork;
  /** The parts of `ttftMs`. */
  ttftParts: { frontEnd: number; prefill: number; firstWave: number; queue: number };
}

/** The requests of this length that the KV pools of all the groups hold at once. */
export function requestsInPool({ placement, engine }: EngineReplica, { isl, osl }: ClosedLoad): number {
  const { cache, memory, attentionDp } = placement;
  if (kvBytesFor(cache, Math.ceil(isl + osl)) > memory.kvBytes) return 0;
  // Without a reservation, the running requests are half way through their replies on average.
  const heldTokens = Math.ceil(isl + (engine.reservesReply ? osl : osl / 2));
  return attentionDp * Math.floor(memory.kvBytes / kvBytesFor(cache, heldTokens));
}

/** The pool must hold at least one request. */
export function closedLoop(replica: EngineReplica, load: ClosedLoad): ClosedLoop {
  const { isl, osl, concurrency, requestsPerClient = USUAL_REQUESTS_PER_CLIENT } = load;
  const { timer, placement, limits, constants } = replica;
  const maxRunning = Math.min(requestsInPool(replica, load), limits.maxRunning * placement.attentionDp);
  const running = Math.min(concurrency, maxRunning);
  const frontEnd = timer.frontEndMs(isl);
  const packedMs = packedPrefillMs(replica, isl);
  // The first requests wait for half of the others' prompts on average, which go through in full steps.
  const firstWave = ((running - 1) * packedMs) / 2 / requestsPerClient;

  let decodes = running;
  for (let round = 1; ; round++) {
    const decodeWork = decodeWorkOf(placement, decodes, isl + osl / 2);
    const stepMs = timer.stepMs(decodeWork);
    const prefill = prefillAmongDecodes(replica, load, decodes - 1);
    // The prompts that a request waited for at the start do not hold up its decoding as well.
    const delayMs = Math.max(0, prefill.delayMs - firstWave);
    const prefillMs = prefill.ownMs + (running > 1 ? constants.loop.waitSteps * stepMs : 0);
    const steadyTpotMs = stepMs + delayMs / osl;
    // Between a request's start and its end, every running request is prefilled once, so it cannot end sooner than
    // that. With long prompts and short replies, this bound is longer than its own prefill and decoding together.
    const minLifeMs = running * packedMs - firstWave;
    const backlogMs = Math.max(0, minLifeMs - prefillMs - (osl - 1) * steadyTpotMs);
    const backloggedTpotMs = steadyTpotMs + (BACKLOG_DECODING_SHARE * backlogMs) / (osl - 1);
    const tpotMs = Math.min(backloggedTpotMs, longestTokenMs(replica, decodeWork, isl));
    const decodingMs = (osl - 1) * tpotMs;
    const lifeMs = Math.max(minLifeMs, prefillMs + decodingMs);
    if (round < SETTLING_ROUNDS) {
      decodes = 1 + ((running - 1) * decodingMs) / lifeMs;
      continue;
    }
    const queue = (concurrency / running) * lifeMs - (prefillMs + decodingMs);
    return {
      tpotMs,
      ttftMs: frontEnd + prefillMs + firstWave + queue,
      running,
      maxRunning,
      decodeWork,
      ttftParts: { frontEnd, prefill: prefillMs, firstWave, queue },
    };
  }
}

/** Where prompts share their steps with decoding, a token never waits longer than one full step. */
function longestTokenMs({ engine, timer, limits }: EngineReplica, decodeWork: StepWork, isl: number): number {
  if (!engine.mixesPrefill) return Infinity;
  const prefillTokens = Math.max(0, limits.stepTokens - decodeWork.decodes);
  return timer.stepMs({ ...decodeWork, prefillTokens, prefillContext: isl / 2, allTokens: undefined });
}

function decodeWorkOf({ attentionDp }: Placement, requests: number, context: number): StepWork {
  return {
    decodes: Math.max(Math.min(1, requests), requests / attentionDp),
    decodeContext: context,
    prefillTokens: 0,
    prefillContext: 0,
    allTokens: requests,
  };
}

/** A prompt's share of steps that hold nothing but prompts. */
function packedPrefillMs({ timer, limits, placement }: EngineReplica, isl: number): number {
  const { stepTokens } = limits;
  const stepMs = timer.stepMs({
    decodes: 0,
    decodeContext: 0,
    prefillTokens: stepTokens,
    prefillContext: isl / 2,
  });
  return (stepMs * isl) / stepTokens / placement.attentionDp;
}

/** How long a prompt takes while `others` decode, and by how much their next prompts delay it. */
function prefillAmongDecodes(
  { timer, limits, placement, engine, constants }: EngineReplica,
  { isl, osl }: ClosedLoad,
  others: number,
): { ownMs: number; delayMs: number } {
  const { attentionDp } = placement;
  const chunks = Math.ceil(isl / limits.stepTokens);
  const maxPrompts = attentionDp * Math.max(1, limits.stepTokens / isl);
  const prompts = Math.min(maxPrompts, 1 + others * Math.min(1, constants.loop.clumpSteps / osl));
  const decodeWork = decodeWorkOf(placement, engine.mixesPrefill ? others : 0, isl + osl / 2);
  const stepMs = timer.stepMs({
    ...decodeWork,
    prefillTokens: (Math.max(1, prompts / attentionDp) * isl) / chunks,
    prefillContext: isl / 2,
    allTokens: Number(decodeWork.allTokens) + (prompts * isl) / chunks,
  });
  // A mixed step gives the others a token, and so takes the place of one of their own steps.
  const replacedMs = engine.mixesPrefill && others > 0 ? timer.stepMs(decodeWork) : 0;
  // The prompts that share a request's own steps do not delay its decoding.
  return {
    ownMs: chunks * stepMs,
    delayMs: (chunks * (stepMs - replacedMs) * (others + 1 - prompts)) / prompts,
  };
}
