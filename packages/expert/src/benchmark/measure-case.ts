// Times a case's repeats, and turns them into its result.
import { maxOf, paramsOf, withoutUndefined } from "@llmkit/core";
import { runRepeats } from "@llmkit/ranks";
import { buildCase, type Case, type Measurement, type Warning } from "@llmkit/results";
import type { Answer } from "../client/spread.js";
import { benchmarkOptions } from "../option-table.js";
import type { WorkerInfos } from "../rpc/metadata.js";
import { statsBetween } from "../server/counters.js";
import { caseWarnings } from "./case-warnings.js";
import { Checker, type Expected } from "./checker.js";
import { runClosedLoop, type Send } from "./closed-loop.js";
import { benchmarkMetrics, serverValues } from "./metrics.js";
import type { PlannedCase } from "./plan.js";
import { recordedServerSettings } from "./server-result.js";
import type { BenchmarkSettings } from "./settings.js";
import { AnswerTally } from "./tally.js";
import type { Workers } from "./workers.js";
import type { Batch } from "./workload.js";

/** Gathers further metrics from the right answers of one repeat. */
export interface RepeatObserver<Request> {
  add(request: Request, answer: Answer): void;
  values(): Measurement["values"];
}

/** A case that is warmed up and ready to be timed. */
export interface PreparedCase<Request extends Batch> {
  workers: Workers;
  infos: WorkerInfos;
  /** The requests to send, in a cycle. */
  batches: readonly Request[];
  send: Send<Request>;
  /** Absent where the answers cannot be verified. */
  expected?: Expected;
  /** Absent for another program's server, unless the user gave it. */
  intermediateSize?: number;
  /** The params that only a layer has. They take the place of the options of the same name. */
  params?: Case["params"];
  /** The settings that only a layer has. */
  settings?: Case["settings"];
  warnings: Warning[];
  /** Called at the start of each repeat. */
  observeRepeat?(): RepeatObserver<Request>;
}

export interface CaseOutcome {
  /** The measured case, and then any estimate that follows from it. */
  cases: Case[];
  measurements: Measurement[];
  warnings: Warning[];
  infos: WorkerInfos;
  /** Why the case, and so the run, ended early. */
  stoppedBy?: unknown;
}

export type CaseRunner = (planned: PlannedCase) => Promise<CaseOutcome>;

interface RepeatOutcome {
  /** Absent if the repeat was stopped before any request ended. */
  result?: { measurement: Measurement; tally: AnswerTally; utilization: number };
  stoppedBy?: unknown;
}

export async function measureCase<Request extends Batch>(
  planned: PlannedCase,
  settings: BenchmarkSettings,
  prepared: PreparedCase<Request>,
): Promise<CaseOutcome> {
  const { name } = planned;
  const { repeat, numRequests, ranks, onProgress } = settings;
  const { workers, infos } = prepared;
  const params = caseParams(planned, settings, prepared);

  let done = 0;
  const reportProgress = (): void =>
    onProgress?.({ phase: "measuring", case: name, done, total: repeat * numRequests });
  const onRequestDone = (): void => {
    done++;
    reportProgress();
  };
  reportProgress();
  const { outcomes, stoppedBy } = await runRepeats({ count: repeat, terms: params, ranks }, ({ barrier }) =>
    measureRepeat(planned, settings, prepared, { barrier, onRequestDone }),
  );
  const results = outcomes.flatMap(({ result }) => result ?? []);
  if (results.length === 0) throw stoppedBy;

  const measurements = results.map(({ measurement }) => measurement);
  const built = buildCase({
    name,
    source: "measured",
    params,
    settings: caseSettings(settings, prepared),
    metrics: benchmarkMetrics,
    measurements,
    plannedRepeats: repeat,
  });
  const warnings = caseWarnings({
    tallies: results.map(({ tally }) => tally),
    utilization: maxOf(results.map(({ utilization }) => utilization)),
    server: infos.find(Boolean),
    numThreads: planned.numThreads,
    numRequests,
    verified: prepared.expected !== undefined,
    sharesProcess: workers.ownServers.length > 0,
    skipsChecks: !settings.verify,
  });
  // The remaining warnings qualify a speed, and a case without an answer has none.
  if (built.case.metrics.completed.value > 0) warnings.push(...prepared.warnings);
  return {
    cases: [built.case],
    measurements,
    warnings: [...warnings.map((warning) => ({ ...warning, case: name })), ...built.warnings],
    infos,
    stoppedBy,
  };
}

/** Params describe the whole run, so they give the threads and the requests of all ranks together. */
function caseParams<Request extends Batch>(
  { batchSize, hiddenSize, dtype, numThreads, computeThreads }: PlannedCase,
  settings: BenchmarkSettings,
  prepared: PreparedCase<Request>,
): Case["params"] {
  const server = prepared.infos.find(Boolean);
  // The dtype of a separate server's weights describes the workload too, although it is no option.
  const serverDtype = server?.weightFormat ? undefined : server?.dtype;
  const caseValues = {
    batchSize,
    hiddenSize,
    intermediateSize: prepared.intermediateSize,
    dtype,
    weightsDtype: serverDtype === dtype ? undefined : serverDtype,
    // Another program's server does not say, so the user's word is taken.
    weightFormat: server ? server.weightFormat : settings.weightFormat?.[0],
    groupSize: server?.groupSize,
    computeThreads,
    ...prepared.params,
    numThreads: numThreads * (settings.ranks?.rankInfo.size ?? 1),
    numRequests: settings.totalRequests,
  };
  const optionParams = paramsOf(benchmarkOptions, { ...settings, ...caseValues });
  return withoutUndefined({ ...caseValues, ...optionParams });
}

function caseSettings<Request extends Batch>(
  { isClient, inProcess, seed, warmup, warmupMs, ranks }: BenchmarkSettings,
  { workers, infos, settings: layerSettings, expected }: PreparedCase<Request>,
): Case["settings"] {
  return withoutUndefined({
    mode: isClient ? "client" : "both",
    inProcess: inProcess ? true : undefined,
    server: isClient ? workers.clients.map(({ address }) => address).join() : undefined,
    ...recordedServerSettings(infos),
    ...layerSettings,
    tls: workers.isSecure ? true : undefined,
    seed,
    warmup,
    warmupMs: warmupMs || undefined,
    verified: expected !== undefined,
    ranks: ranks?.rankInfo.size,
    split: ranks ? "even" : undefined,
  });
}

async function measureRepeat<Request extends Batch>(
  { batchSize, numThreads }: PlannedCase,
  { numRequests, inProcess, signal, ranks }: BenchmarkSettings,
  { workers, infos, batches, send, expected, observeRepeat }: PreparedCase<Request>,
  { barrier, onRequestDone }: { barrier?(): Promise<void>; onRequestDone(): void },
): Promise<RepeatOutcome> {
  const tally = new AnswerTally(batchSize, ranks !== undefined);
  const checker = new Checker(expected);
  const observer = observeRepeat?.();
  // Several servers each see a part of every token, so their counts would not add up to the client's.
  const ownServer = workers.ownServers.length === 1 ? workers.ownServers[0] : undefined;

  await barrier?.();
  const statsBefore = ownServer?.stats?.();
  const startedAt = new Date();
  const { durationS, utilization, stoppedBy } = await runClosedLoop({
    workers,
    infos,
    batches,
    send,
    checker,
    tally,
    requests: numRequests,
    concurrency: numThreads,
    signal,
    onAnswer: observer?.add,
    onRequestDone,
  });
  if (tally.completed + tally.failed === 0) return { stoppedBy };

  const figures = tally.figures(durationS);
  const statsAfter = ownServer?.stats?.();
  const serverStats = statsBefore && statsAfter && statsBetween(statsBefore, statsAfter);
  if (figures.forMerge && serverStats) figures.forMerge.weights.server_request_mean_ms = serverStats.requests;
  const values = {
    ...figures.values,
    ...observer?.values(),
    // Without a reference, seeing no wrong answer does not show that there was none.
    wrong_answers: checker.verifies || tally.wrong > 0 ? tally.wrong : undefined,
    verified_requests: checker.verifies ? tally.completed - tally.unsent : 0,
    max_error: checker.maxError,
    rms_error: checker.rmsError,
    wire_gb_per_s: inProcess ? undefined : figures.values.wire_gb_per_s,
    peak_concurrency: Math.min(numThreads, numRequests),
    ...(serverStats && serverValues(serverStats)),
  };
  const measurement = { ...figures, values, startedAt, durationS, complete: stoppedBy === undefined };
  return { result: { measurement, tally, utilization }, stoppedBy };
}
