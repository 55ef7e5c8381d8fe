// Says what it means where the server's account of a case differs from the client's.
import type { Case, ServingMetricName, Warning } from "@llmkit/results";
import type { Account } from "./account.js";
import { isLongQueue, queueShareOf } from "./limit.js";

// The server stops its clock before it encodes and writes a token, and starts it after it has read the request. So
// the client's TTFT is always a little higher. A gap counts once it is above all three of these.
const MIN_DELAY_MS = 20;
const MIN_DELAY_SHARE = 0.1;
const MIN_DELAY_IN_TOKENS = 2;

export interface AccountFacts {
  result: Case;
  /** One for each repeat that has one. */
  accounts: readonly Account[];
  isClientBound: boolean;
}

export function accountWarnings(facts: AccountFacts): Warning[] {
  const warnings = [coverage, queueing, preemptions, delay].flatMap((check) => check(facts) ?? []);
  return warnings.map((warning) => ({ ...warning, case: facts.result.name }));
}

function coverage(facts: AccountFacts): Warning | undefined {
  const has = (wanted: Account["coverage"]): boolean =>
    facts.accounts.some((each) => each.coverage === wanted);
  if (has("partial")) {
    const message =
      "the server's /metrics count fewer tokens than this run got, so its own figures are left out; it may be one of several replicas, or have restarted";
    return { code: "server-partial", severity: "note", message };
  }
  if (!has("shared")) return undefined;
  const counts = (["input", "output"] as const).flatMap((kind) => {
    const served = metricValue(facts, `server_${kind}_tokens`);
    return served === undefined
      ? []
      : `${served} ${kind} tokens against this run's ${metricValue(facts, `${kind}_tokens`)}`;
  });
  const message = `someone else is using the server: it counted ${counts.join(", and ")}. The times include that load`;
  return { code: "server-shared", severity: "inconclusive", message };
}

function queueing(facts: AccountFacts): Warning | undefined {
  const queueMs = metricValue(facts, "server_queue_mean_ms");
  const isLong = facts.accounts.some((account) => isLongQueue(queueShareOf(account) ?? 0));
  if (queueMs === undefined || !isLong) return undefined;
  const message = `requests waited ${queueMs.toFixed(1)} ms on average in the server's queue; that wait is in TTFT, and TPOT is that of a smaller batch than the concurrency`;
  return { code: "server-queued", severity: "note", message };
}

function preemptions(facts: AccountFacts): Warning | undefined {
  const count = metricValue(facts, "server_preemptions");
  if (!count) return undefined;
  const message = `the KV pool was full, so the server put a running request back into its queue ${count} times; those pauses are in TPOT and ITL`;
  return { code: "server-preempted", severity: "note", message };
}

function delay(facts: AccountFacts): Warning | undefined {
  const serverMs = metricValue(facts, "server_ttft_mean_ms");
  const clientMs = metricValue(facts, "ttft_mean_ms");
  const isComparable = !facts.isClientBound && facts.accounts.every((each) => each.coverage === "ours");
  if (serverMs === undefined || clientMs === undefined || !isComparable) return undefined;
  const tokenMs = metricValue(facts, "tpot_mean_ms") ?? 0;
  const usualMs = Math.max(MIN_DELAY_MS, MIN_DELAY_SHARE * clientMs, MIN_DELAY_IN_TOKENS * tokenMs);
  if (clientMs - serverMs <= usualMs) return undefined;
  const message = `the mean TTFT is ${clientMs.toFixed(1)} ms here and ${serverMs.toFixed(1)} ms in the server, so a proxy, the network or the server's own HTTP process adds the rest`;
  return { code: "proxy-delay", severity: "note", message };
}

function metricValue({ result }: AccountFacts, name: ServingMetricName): number | undefined {
  return result.metrics[name]?.value;
}
