import { sum } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import type { ServerInfo } from "../rpc/metadata.js";
import type { AnswerTally } from "./tally.js";

/** Above this utilization, requests spend much of their latency waiting for the event loop, not for the server. */
const BUSY_EVENT_LOOP = 0.85;

/** With fewer requests for each one in flight, most of the run is its ramp-up and its ramp-down. */
const MIN_REQUESTS_PER_THREAD = 3;

const LISTED_CAUSES = 3;

export interface CaseFacts {
  /** One for each repeat. */
  tallies: readonly AnswerTally[];
  verified: boolean;
  /** The event loop's utilization in the busiest repeat. */
  utilization: number;
  /** The server runs in the client's process. */
  sharesProcess: boolean;
  server?: ServerInfo;
  /** The user turned verification off. */
  skipsChecks: boolean;
  numThreads: number;
  numRequests: number;
}

/** What a reader must know before trusting a case's figures. */
export function caseWarnings(facts: CaseFacts): Warning[] {
  const { tallies, utilization, numThreads, numRequests } = facts;
  const completed = sum(tallies.map((tally) => tally.completed));
  const failed = sum(tallies.map((tally) => tally.failed));
  const unsent = sum(tallies.map((tally) => tally.unsent));
  const retries = sum(tallies.map((tally) => tally.retries));
  const warnings: Warning[] = [];

  if (failed > 0) {
    const message = `${failed} of ${completed + failed} requests failed: ${commonestCauses(tallies)}`;
    warnings.push({ code: "failed-requests", severity: "note", message });
  }
  if (completed === 0) return warnings;

  if (numThreads > 1 && numRequests < MIN_REQUESTS_PER_THREAD * numThreads) {
    const message = `${numRequests} requests are too few to keep ${numThreads} in flight, so this measures a burst`;
    warnings.push({ code: "low-concurrency", severity: "note", message });
  }
  if (retries > 0) {
    const message = `a busy worker refused ${retries} calls, which were sent again; the latencies include those waits`;
    warnings.push({ code: "retried-requests", severity: "note", message });
  }
  if (unsent > 0) {
    const message = `${unsent} of ${completed} requests were routed to none of the experts that ran, and count with almost no latency`;
    warnings.push({ code: "unsent-requests", severity: "note", message });
  }
  if (!facts.verified) {
    const message = `answers were not verified, since ${whyUnverified(facts)}; only their shape, dtype and finiteness were checked`;
    warnings.push({ code: "unverified", severity: "inconclusive", message });
  }
  if (utilization > BUSY_EVENT_LOOP) {
    const fix = facts.sharesProcess ? "run the server in a process of its own" : "run several clients";
    const symptom = `the client's event loop was busy ${Math.round(utilization * 100)}% of the time`;
    const message = `${symptom}, so the server can do more than this shows; use larger batches or ${fix}`;
    warnings.push({ code: "client-bound", severity: "inconclusive", message });
  }
  return warnings;
}

function commonestCauses(tallies: readonly AnswerTally[]): string {
  const counts = new Map<string, number>();
  for (const tally of tallies) {
    for (const [cause, count] of tally.causes) counts.set(cause, (counts.get(cause) ?? 0) + count);
  }
  const commonest = [...counts].sort(([, a], [, b]) => b - a).slice(0, LISTED_CAUSES);
  return commonest.map(([cause, count]) => `${cause} (${count})`).join("; ");
}

function whyUnverified({ skipsChecks, server }: CaseFacts): string {
  if (skipsChecks) return "the check was turned off";
  if (!server) return "the server does not announce its weights";
  if (!server.weights) return "the client was not given the server's checkpoint";
  return "this version cannot make every server's weights";
}
