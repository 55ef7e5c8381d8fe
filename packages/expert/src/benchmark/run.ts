import { describeModel, describeShape } from "@llmkit/expert-compute";
import { type ResultDocument, stopReason } from "@llmkit/results";
import { Expectations } from "./expectations.js";
import { runLayerCase } from "./layer/run-layer.js";
import type { Infos, LayerSetup } from "./layer/setup.js";
import type { CaseOutcome } from "./measure-case.js";
import { type ExpertBenchmarkOptions, isClientRun } from "./options.js";
import { checkBenchmarkOptions, makePlan, type PlannedCase } from "./plan.js";
import { runExpertCase } from "./run-expert.js";
import { emptyResult } from "./server-result.js";
import { ownShare } from "./share.js";
import { askWorkers, connectWorkers, startWorkers, type Workers } from "./workers.js";

interface Run {
  options: ExpertBenchmarkOptions;
  document: ResultDocument;
  setup?: LayerSetup;
  /** In client mode. */
  remote?: { workers: Workers; infos: Infos };
}

/**
 * Measures one expert, or a routed layer, under a closed loop of requests, checking every answer.
 * Throws if nothing could be measured. Once something is, a failure or an abort gives the document so far,
 * with its `error` set. Failed requests are counted, not thrown.
 */
export async function runExpertBenchmark(given: ExpertBenchmarkOptions = {}): Promise<ResultDocument> {
  const options = ownShare(given);
  checkBenchmarkOptions(options);
  const document = await emptyResult(options.ranks?.rankInfo);
  const workers = isClientRun(options) ? connectWorkers(options) : undefined;
  try {
    const infos = workers ? await askWorkers(workers, options) : [];
    const { cases, setup } = await makePlan(options, infos);
    document.warnings.push(...(workers?.warnings ?? []));
    for (const shape of new Set(cases.map((each) => describeShape(each)))) {
      const alike = cases.filter((each) => describeShape(each) === shape);
      await runOnOneShape(alike, { options, document, setup, remote: workers && { workers, infos } });
    }
  } catch (error) {
    if (document.cases.length === 0) throw error;
    document.error = stopReason(error, options.signal);
  } finally {
    await workers?.close();
  }
  return document;
}

async function runOnOneShape(cases: PlannedCase[], { options, document, setup, remote }: Run): Promise<void> {
  const { hiddenSize, intermediateSize, dtype, layers, experts } = cases[0];
  const shape = { hiddenSize, intermediateSize, dtype };
  const model = setup ? { ...setup.model, ...shape } : await describeModel(shape);
  // v0 and a bare worker take a request for each expert.
  const mostInFlight = experts.length * Math.max(...cases.map(({ numThreads }) => numThreads));
  const workers = remote?.workers ?? (await startWorkers(model, { layers, experts }, mostInFlight, options));
  const infos = remote?.infos ?? workers.own.map(({ info }) => info);

  const layerBench = setup && { ...setup, model, layers, experts, options, workers, infos, known: new Map() };
  const expertBench = { options, workers, expectations: new Expectations() };
  try {
    for (const planned of cases) {
      const outcome = await (layerBench
        ? runLayerCase(planned, layerBench)
        : runExpertCase(planned, expertBench));
      record(outcome, document, remote !== undefined);
      if (outcome.stoppedBy !== undefined) throw outcome.stoppedBy;
      await options.onCase?.(document);
      // Preparing the next case would disturb a rank that is still measuring this one.
      await options.ranks?.barrier({ after: planned.name });
    }
  } catch (error) {
    throw workers.own.find(({ failure }) => failure)?.failure ?? error;
  } finally {
    if (!remote) await workers.close();
  }
}

function record({ cases, warnings, infos }: CaseOutcome, document: ResultDocument, isRemote: boolean): void {
  document.cases.push(...cases);
  for (const warning of infos.flatMap((info) => info?.warnings ?? [])) {
    if (!document.warnings.some(({ code }) => code === warning.code)) document.warnings.push(warning);
  }
  document.warnings.push(...warnings);
  if (!isRemote || !infos.some(Boolean)) return;
  const machines = infos.map((info) =>
    info ? { version: info.version, cpu: info.cpu, usableCpus: info.usableCpus } : {},
  );
  if (machines.length === 1) document.environment.server = machines[0];
  else document.environment.workers = machines;
}
