// The course of a serving benchmark: check the options and the dataset, probe the server, and run each case.
import { randomBytes } from "node:crypto";
import { packageVersions, withoutUndefined } from "@llmkit/core";
import { createResult, type ResultDocument, stopReason } from "@llmkit/results";
import { usableCpus } from "@llmkit/system";
import { manifestUrl } from "../assets.js";
import { SenderThreads } from "../sender/threads.js";
import { serverInfo } from "../server/describe.js";
import { checkDataset } from "../workloads/index.js";
import { failedProbeCase } from "./case-result.js";
import type { ServingBenchmarkOptions, ServingSettings } from "./options.js";
import { planCases, type ServingCase, workloadOptionsOf } from "./plan.js";
import { type CaseOutcome, runCase } from "./run-case.js";
import { searchRate } from "./search.js";
import { openSession, type Session } from "./session.js";
import { checkServingOptions } from "./settings.js";

/** The most sending threads that a run adds by itself. */
const MAX_AUTO_THREADS = 16;
const NONCE_HEX_DIGITS = 12;

/**
 * Measures an LLM server. Bad options and datasets throw. Once a request has been sent, a failure or an abort
 * gives the document so far, with its `error` set. Failed requests are counted, not thrown.
 */
export async function runServingBenchmark(options: ServingBenchmarkOptions = {}): Promise<ResultDocument> {
  const settings = checkServingOptions(options);
  const plan = planCases(settings);
  const threads = startThreads(settings);
  try {
    const dataset = await checkDataset(workloadOptionsOf(settings, plan[0]), settings.signal);
    const rankInfo = settings.ranks?.rankInfo;
    const [document, session] = await Promise.all([
      createResult({ tool: "bench-serving", packages: packageVersions(manifestUrl), rankInfo }),
      openSession(settings, threads, nonceOf(settings), dataset),
    ]);
    document.warnings.push(...session.warnings);
    if (session.failedProbe) {
      document.cases.push(failedProbeCase(session, session.failedProbe.failure));
      document.error = stopReason(session.failedProbe.error, settings.signal);
      return document;
    }

    try {
      settings.onProgress?.({ phase: "probed", backend: session.backend, model: session.setup.style.model });
      await runPlan(session, plan, document);
    } catch (error) {
      if (document.cases.length === 0) throw error;
      document.error = stopReason(error, settings.signal);
    }
    const usedDefaultCount = settings.numPrompts === undefined && settings.durationMs === undefined;
    if (dataset) document.warnings.push(...(await dataset.warnings(usedDefaultCount)));
    return document;
  } finally {
    await threads.close();
  }
}

function startThreads({ workers, ranks }: ServingSettings): SenderThreads {
  if (workers !== undefined) return new SenderThreads(workers, workers);
  const ownCpus = Math.floor(usableCpus() / (ranks?.rankInfo.cpuSharers ?? 1));
  // One CPU stays free for the main thread.
  return new SenderThreads(1, Math.min(MAX_AUTO_THREADS, ownCpus - 1));
}

function nonceOf({ nonce, ranks }: ServingSettings): string {
  if (nonce) return nonce;
  // Ranks need the same nonce, or prompts that are meant to share a prefix would not.
  if (ranks) return ranks.rankInfo.runId.slice(-NONCE_HEX_DIGITS);
  return randomBytes(NONCE_HEX_DIGITS / 2).toString("hex");
}

/** Adds each case to `document` as it ends, and throws whatever stopped a case early. */
async function runPlan(session: Session, plan: ServingCase[], document: ResultDocument): Promise<void> {
  const { settings } = session;

  async function measure(planned: ServingCase): Promise<CaseOutcome> {
    const outcome = await runCase(session, planned, document.cases.length);
    document.cases.push(outcome.case);
    document.warnings.push(...outcome.warnings);
    await recordServer(session, document);
    if (outcome.stoppedBy !== undefined) throw outcome.stoppedBy;
    await settings.onCase?.(document);
    return outcome;
  }

  if (settings.searchRate) {
    const answer = await searchRate(settings, plan[0], measure);
    document.cases.push(answer.case);
    document.warnings.push(...answer.warnings);
  } else {
    for (const planned of plan) await measure(planned);
  }
}

/** Runs after each case's load, since a server's account of itself may include figures from that load. */
async function recordServer(
  { settings, target, server, engine, serverSettings }: Session,
  document: ResultDocument,
): Promise<void> {
  const info = await serverInfo(target, engine, settings.signal);
  // A server that has gone away keeps what it said after an earlier case.
  if (!info && document.environment.server) return;
  const version = engine?.describe?.(info ?? {}, {}).version;
  document.environment.server = withoutUndefined({
    engine: server.engine?.name,
    version,
    settings: Object.keys(serverSettings).length > 0 ? serverSettings : undefined,
    info,
  });
}
