import type { Warning } from "@llmkit/results";
import type { ServerInfo } from "../rpc/metadata.js";
import type { Tally } from "./tally.js";

// Above this, requests spend much of their latency waiting for the event loop, not for the server.
const BUSY_EVENT_LOOP = 0.85;

export interface CaseFacts {
  tallies: readonly Tally[];
  verified: boolean;
  /** The busiest repeat's. */
  utilization: number;
  sharesProcess: boolean;
  server?: ServerInfo;
  skipsChecks: boolean;
  numThreads: number;
  numRequests: number;
}

/** What a reader must know before trusting a case's figures. */
export function caseWarnings(facts: CaseFacts): Warning[] {
  const { tallies, utilization } = facts;
  const sum = (pick: (tally: Tally) => number): number =>
    tallies.reduce((total, tally) => total + pick(tally), 0);
  const [completed, failed] = [sum((tally) => tally.completed), sum((tally) => tally.failed)];
  const warnings: Warning[] = [];

  if (failed > 0) {
    const causes = new Map<string, number>();
    for (const [cause, count] of tallies.flatMap((tally) => [...tally.causes])) {
      causes.set(cause, (causes.get(cause) ?? 0) + count);
    }
    const commonest = [...causes].sort(([, a], [, b]) => b - a).slice(0, 3);
    const list = commonest.map(([cause, count]) => `${cause} (${count})`).join("; ");
    warnings.push({
      code: "failed-requests",
      message: `${failed} of ${completed + failed} requests failed: ${list}`,
    });
  }
  if (completed === 0) return warnings;

  if (facts.numThreads > 1 && facts.numRequests < 3 * facts.numThreads) {
    const message = `${facts.numRequests} requests are too few to keep ${facts.numThreads} in flight, so this measures a burst`;
    warnings.push({ code: "low-concurrency", message });
  }
  const unsent = sum((tally) => tally.unsent);
  if (unsent > 0) {
    const message = `${unsent} of ${completed} requests were routed to none of the experts that ran, and count with almost no latency`;
    warnings.push({ code: "unsent-requests", message });
  }
  if (!facts.verified) {
    const message = `answers were not verified, since ${whyUnverified(facts)}; only their shape, dtype and finiteness were checked`;
    warnings.push({ code: "unverified", message });
  }
  if (utilization > BUSY_EVENT_LOOP) {
    const fix = facts.sharesProcess ? "run the server in a process of its own" : "run several clients";
    const symptom = `the client's event loop was busy ${Math.round(utilization * 100)}% of the time`;
    const message = `${symptom}, so the server can do more than this shows; use larger batches or ${fix}`;
    warnings.push({ code: "client-bound", message });
  }
  return warnings;
}

function whyUnverified({ skipsChecks, server }: CaseFacts): string {
  if (skipsChecks) return "the check was turned off";
  if (!server) return "the server does not announce its weights";
  return server.weights
    ? "this version cannot make every server's weights"
    : "the client was not given the server's checkpoint";
}
