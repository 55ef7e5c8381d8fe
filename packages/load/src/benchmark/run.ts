import { randomBytes } from "node:crypto";
import { packageVersions } from "@llmkit/core";
import { createResult, type ResultDocument, stopReason } from "@llmkit/results";
import { usableCpus } from "@llmkit/system";
import { manifestUrl } from "../assets.js";
import { Senders } from "../sender/senders.js";
import { versionOf } from "../server/describe.js";
import { serverInfo } from "../server/discover.js";
import { checkDataset } from "../workloads/index.js";
import type { ServingBenchmarkOptions } from "./options.js";
import { planServingBenchmark, type ServingCase, workloadOptions } from "./plan.js";
import { probeError } from "./probe-report.js";
import { type CaseOutcome, failedProbeCase, runCase } from "./run-case.js";
import { searchRate } from "./search.js";
import { openSession, type Session } from "./session.js";

const MAX_AUTO_THREADS = 16;
const TRIAL_MS = 30_000;

/**
 * Measures an LLM server. Bad options and datasets throw. Once a request has been sent, a failure or an abort
 * gives the document so far, with its `error` set. Failed requests are counted, not thrown.
 */
export async function runServingBenchmark(given: ServingBenchmarkOptions = {}): Promise<ResultDocument> {
  const needsTrialLength =
    given.searchRate && given.numPrompts === undefined && given.durationMs === undefined;
  const options = needsTrialLength ? { ...given, durationMs: TRIAL_MS } : given;
  const plan = planServingBenchmark(options);
  const rankInfo = options.ranks?.rankInfo;
  // Ranks need the same one, or prompts that are meant to share a prefix would not.
  const nonce = rankInfo ? rankInfo.runId.slice(-12) : randomBytes(6).toString("hex");
  // One CPU stays free for the main thread.
  const senders = new Senders(
    options.workers ?? 1,
    options.workers ?? Math.min(MAX_AUTO_THREADS, Math.floor(usableCpus() / (rankInfo?.cpuSharers ?? 1)) - 1),
  );
  try {
    const dataset = await checkDataset(workloadOptions(options, plan[0]), options.signal);
    const [document, session] = await Promise.all([
      createResult({ tool: "bench-serving", packages: packageVersions(manifestUrl), rankInfo }),
      openSession(options, senders, options.nonce || nonce, dataset),
    ]);
    document.warnings.push(...session.warnings);
    if (session.failure) document.cases.push(failedProbeCase(session, session.failure));
    try {
      if (session.failure)
        throw probeError(session.failure, session.setup.style, session.target, session.server, options);
      options.onProgress?.({ phase: "probed", backend: session.backend, model: session.setup.style.model });
      await runPlan(session, plan, document);
    } catch (error) {
      if (document.cases.length === 0) throw error;
      document.error = stopReason(error, options.signal);
    }
    const usedDefaultCount = options.numPrompts === undefined && options.durationMs === undefined;
    if (dataset && !session.failure) document.warnings.push(...(await dataset.warnings(usedDefaultCount)));
    return document;
  } finally {
    await senders.close();
  }
}

async function runPlan(session: Session, plan: ServingCase[], document: ResultDocument): Promise<void> {
  const { options, target, server } = session;
  const describeServer = async (): Promise<void> => {
    const info = await serverInfo(target, server.engine, options.signal);
    const version = versionOf(info);
    if (info || !document.environment.server) {
      document.environment.server = {
        ...(server.engine && { engine: server.engine }),
        ...(version ? { version } : {}),
        info,
      };
    }
  };
  const measure = async (point: ServingCase): Promise<CaseOutcome> => {
    const outcome = await runCase(session, point, document.cases.length);
    document.cases.push(outcome.case);
    document.warnings.push(...outcome.warnings);
    // After the load, since SGLang's includes figures from it.
    await describeServer();
    if (outcome.stoppedBy !== undefined) throw outcome.stoppedBy;
    await options.onCase?.(document);
    return outcome;
  };

  if (!options.searchRate) for (const point of plan) await measure(point);
  else {
    const found = await searchRate(session, plan[0], measure);
    document.cases.push(found.case);
    document.warnings.push(...found.warnings);
  }
}
