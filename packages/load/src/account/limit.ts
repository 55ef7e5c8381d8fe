// Names the limit that made a repeat's requests wait.
//
// The server's queue time, or else the replies' overlap, shows that they waited. The limit is then the first of these
// that fits: the stated running limit was reached; the KV pool was full; the running requests kept to a ceiling while
// the server had time to spare for prompts; or the server was busy with earlier prompts.
import type { Engine, LimitKind, ServerSettings } from "@llmkit/engines";
import type { ServerLimit } from "@llmkit/results";
import type { Tally } from "../metrics/tally.js";
import type { Account } from "./account.js";
import type { Plateau } from "./overlap.js";

/** Every request waits for the step in progress. A wait counts from this share of a request's time in the server. */
const MIN_QUEUE_SHARE = 0.1;
/** Without a queue time, requests must have waited at a ceiling for this share of the repeat... */
const MIN_BLOCKED_SHARE = 0.25;
/** ...and their mean TTFT must be this many times the lowest, since a fixed delay would look like a queue too. */
const MIN_TTFT_RATIO = 2;
/** An engine keeps some of its pool back for the replies' growth, so it stops admitting requests about here. */
const FULL_KV_SHARE = 0.9;
/** Above this share of the time, the server was always busy with some prompt. */
const BUSY_PREFILL_SHARE = 0.7;

const CAUSES: Record<LimitKind, string> = {
  running: "the server's limit",
  kv: "all that the KV pool holds",
  prefill: "and the rest waited for earlier prompts' prefill",
};

export interface LimitEvidence {
  tally: Tally;
  plateau: Plateau;
  durationS: number;
  account?: Account;
  serverSettings: ServerSettings;
  engine?: Engine;
}

/** Gives undefined if the requests did not wait. */
export function findLimit(evidence: LimitEvidence): ServerLimit | undefined {
  const { account, plateau, serverSettings, engine } = evidence;
  const isPreempted = Boolean(account?.values.server_preemptions);
  if (!isPreempted && !hasQueued(evidence)) return undefined;

  const peak = Math.max(plateau.running, account?.values.server_running_peak ?? 0, 1);
  const running = Math.min(peak, serverSettings.maxRunning ?? Infinity);
  const kind = isPreempted ? "kv" : kindOf(evidence, running);
  const setting = engine?.limitSettings?.[kind];
  const outcome = isPreempted ? "requests were preempted" : "requests queued";
  const advice = setting ? `; ${setting} changes it` : "";
  return { kind, running, setting, message: `${outcome}: ${running} ran at once, ${CAUSES[kind]}${advice}` };
}

/** The share of their time in the server that requests spent in its queue, if it says. */
export function queueShareOf(account: Account | undefined): number | undefined {
  const { queueS, runningS } = account?.counted ?? {};
  if (queueS === undefined || !runningS || account?.coverage === "partial") return undefined;
  return queueS / (queueS + runningS);
}

export function isLongQueue(queueShare: number): boolean {
  return queueShare >= MIN_QUEUE_SHARE;
}

function hasQueued({ account, plateau, tally, serverSettings }: LimitEvidence): boolean {
  const queueShare = queueShareOf(account);
  if (queueShare !== undefined) return isLongQueue(queueShare);
  if (plateau.blockedShare < MIN_BLOCKED_SHARE) return false;
  if (plateau.running === serverSettings.maxRunning) return true;
  const { ttft_ms } = tally.distributions;
  return (ttft_ms.mean ?? 0) > MIN_TTFT_RATIO * (ttft_ms.percentile(0) ?? Infinity);
}

function kindOf(evidence: LimitEvidence, running: number): LimitKind {
  const { account, plateau, durationS, serverSettings } = evidence;
  if (running === serverSettings.maxRunning) return "running";
  if (isPoolFull(evidence, running)) return "kv";
  if (serverSettings.maxRunning !== undefined) return "prefill";
  const prefillShare = (account?.counted.prefillS ?? 0) / durationS;
  // Requests that start together are prefilled together, so their times overlap.
  const isBusyPrefilling = prefillShare > BUSY_PREFILL_SHARE && plateau.blockedShare < BUSY_PREFILL_SHARE;
  return plateau.blockedShare >= MIN_BLOCKED_SHARE && !isBusyPrefilling ? "running" : "prefill";
}

/** A short repeat has no sample of the pool, so the requests' lengths decide too. */
function isPoolFull({ account, tally, serverSettings }: LimitEvidence, running: number): boolean {
  if ((account?.values.server_kv_usage_peak ?? 0) >= FULL_KV_SHARE) return true;
  const { input, output, completed } = tally.totals;
  // Requests share the cached part of their prompts.
  const ownTokens = (account?.counted.prefilledTokens ?? input) + output;
  return ((running + 1) * ownTokens) / completed > (serverSettings.kvTokens ?? Infinity);
}
