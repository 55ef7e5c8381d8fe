// The course of a benchmark: plan the cases, start or find the servers, and measure each case.
import { groupBy, maxOf } from "@llmkit/core";
import { checkBackendOptions, type MoeModel } from "@llmkit/expert-compute";
import { type ResultDocument, stopReason } from "@llmkit/results";
import type { WorkerInfos } from "../rpc/metadata.js";
import { Expectations } from "./expectations.js";
import { startInProcess } from "./in-process.js";
import type { References } from "./layer/expected-sums.js";
import { layerCaseRunner } from "./layer/run-layer.js";
import type { LayerSetup } from "./layer/setup.js";
import type { CaseOutcome } from "./measure-case.js";
import { makePlan, type PlannedCase } from "./plan.js";
import { expertCaseRunner } from "./run-expert.js";
import { saturationsOf } from "./saturation.js";
import { emptyResult } from "./server-result.js";
import { type BenchmarkSettings, benchmarkSettingsOf, type ExpertBenchmarkOptions } from "./settings.js";
import { connectWorkers, describeWorkers, startWorkers, type Workers } from "./workers.js";

interface BenchmarkRun {
  settings: BenchmarkSettings;
  document: ResultDocument;
  /** Absent where each request is one expert. */
  layer?: LayerSetup;
  /** The servers of client mode, which serve every case. */
  remote?: { workers: Workers; infos: WorkerInfos };
}

/** What the cases with the same weights share. */
interface SharedWeights {
  model: MoeModel;
  /** The reference answers of a layer's experts. */
  references: References;
  /** The reference answers of one expert. */
  expectations: Expectations;
}

/**
 * Measures one expert, or a routed layer, under a closed loop of requests, checking every answer.
 * Throws if nothing could be measured. Once something is, a failure or an abort gives the document so far,
 * with its `error` set. Failed requests are counted, not thrown.
 */
export async function runExpertBenchmark(options: ExpertBenchmarkOptions = {}): Promise<ResultDocument> {
  const settings = benchmarkSettingsOf(options);
  const document = await emptyResult(settings.ranks?.rankInfo);
  const workers = settings.isClient ? connectWorkers(settings) : undefined;
  try {
    const infos = workers ? await describeWorkers(workers, settings) : [];
    const { models, layer } = await makePlan(settings, infos);
    document.warnings.push(...(workers?.warnings ?? []));
    const run = { settings, document, layer, remote: workers && { workers, infos } };
    for (const { model, cases } of models) {
      const weights: SharedWeights = { model, references: new Map(), expectations: new Expectations() };
      for (const casesOfServer of groupBy(cases, ({ computeThreads }) => computeThreads)) {
        await runCasesOfServer(casesOfServer, weights, run);
      }
    }
    if (settings.computeThreadSweep && !settings.ranks) {
      const { cases, warnings } = saturationsOf(document, checkBackendOptions(settings).cpus);
      document.cases.push(...cases);
      document.warnings.push(...warnings);
    }
  } catch (error) {
    if (document.cases.length === 0) throw error;
    document.error = stopReason(error, settings.signal);
  } finally {
    await workers?.close();
  }
  return document;
}

/** Cases with the same weights and compute threads share their servers. */
async function runCasesOfServer(
  cases: PlannedCase[],
  weights: SharedWeights,
  run: BenchmarkRun,
): Promise<void> {
  const { document, layer, remote } = run;
  const { model, references, expectations } = weights;
  const { layers, experts, computeThreads = run.settings.computeThreads } = cases[0];
  const settings = { ...run.settings, computeThreads };
  const holding = { layers, experts };
  // With v0 or a bare worker, each request of the benchmark becomes a call for each expert.
  const maxCallsInFlight = experts.length * maxOf(cases.map(({ numThreads }) => numThreads));
  const start = (): Promise<Workers> =>
    settings.inProcess
      ? startInProcess(model, holding, settings)
      : startWorkers(model, holding, maxCallsInFlight, settings);
  const workers = remote?.workers ?? (await start());
  const infos = remote?.infos ?? workers.ownServers.map(({ info }) => info);
  const runCase = layer
    ? layerCaseRunner({ ...layer, ...holding, model, settings, workers, infos, references })
    : expertCaseRunner(settings, workers, expectations);

  try {
    for (const planned of cases) {
      const outcome = await runCase(planned);
      addOutcome(document, outcome);
      if (remote) addServerMachines(document, outcome.infos);
      if (outcome.stoppedBy !== undefined) throw outcome.stoppedBy;
      await settings.onCase?.(document);
      // Preparing the next case would disturb a rank that is still measuring this one.
      await settings.ranks?.barrier({ after: planned.name });
    }
  } catch (error) {
    // A broken backend closes its server, and is the real cause of what the client then sees.
    const brokenServer = workers.ownServers.find(({ failure }) => failure);
    throw brokenServer?.failure ?? error;
  } finally {
    if (!remote) await workers.close();
  }
}

function addOutcome(document: ResultDocument, { cases, warnings, infos }: CaseOutcome): void {
  document.cases.push(...cases);
  // A server repeats its warnings for every case, and the document keeps one of each.
  for (const warning of infos.flatMap((info) => info?.warnings ?? [])) {
    if (!document.warnings.some(({ message }) => message === warning.message))
      document.warnings.push(warning);
  }
  document.warnings.push(...warnings);
}

function addServerMachines({ environment }: ResultDocument, infos: WorkerInfos): void {
  if (!infos.some(Boolean)) return;
  const machines = infos.map((info) =>
    info ? { version: info.version, cpu: info.cpu, usableCpus: info.usableCpus } : {},
  );
  if (machines.length === 1) environment.server = machines[0];
  else environment.workers = machines;
}
