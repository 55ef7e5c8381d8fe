// Times a case's repeats, and turns them into its result.
import { buildCase, type Case, type Measurement, type Warning } from "@llmkit/results";
import type { Answer } from "../client/spread.js";
import { integerOption } from "../options.js";
import { statsBetween } from "../server/counters.js";
import { caseWarnings } from "./case-warnings.js";
import { Checker, type Expected } from "./checker.js";
import { runClosedLoop, type Send } from "./closed-loop.js";
import type { Infos } from "./layer/setup.js";
import { benchmarkMetrics, serverValues } from "./metrics.js";
import type { ExpertBenchmarkOptions } from "./options.js";
import type { PlannedCase } from "./plan.js";
import { serverSettings } from "./server-result.js";
import { allRequests, ownRequests } from "./share.js";
import { Tally } from "./tally.js";
import type { Workers } from "./workers.js";
import type { Batch } from "./workload.js";

/** A case that is warm and ready. */
export interface Prepared<Request extends Batch> {
  workers: Workers;
  infos: Infos;
  batches: readonly Request[];
  send: Send<Request>;
  expected?: Expected;
  /** Where it is known. */
  intermediateSize?: number;
  /** Beyond those of every case. */
  params?: Case["params"];
  settings?: Case["settings"];
  warnings: Warning[];
  /** Called for each repeat, to gather further metrics from its right answers. */
  observe?(): { add(request: Request, answer: Answer): void; values(): Measurement["values"] };
}

export interface CaseOutcome {
  /** The measured one first. */
  cases: Case[];
  warnings: Warning[];
  infos: Infos;
  /** Why the case, and so the run, ended early. */
  stoppedBy?: unknown;
}

interface Repeats {
  measurements: Measurement[];
  tallies: Tally[];
  /** The busiest one's. */
  utilization: number;
  stoppedBy?: unknown;
}

export async function measureCase<Request extends Batch>(
  planned: PlannedCase,
  options: ExpertBenchmarkOptions,
  prepared: Prepared<Request>,
): Promise<CaseOutcome & Pick<Repeats, "measurements">> {
  const { name, batchSize, hiddenSize, dtype, numThreads } = planned;
  const { workers, infos, intermediateSize } = prepared;
  const [seed, warmup, plannedRepeats] = (["seed", "warmup", "repeat"] as const).map((option) =>
    integerOption(options, option),
  );
  const ranks = options.ranks?.rankInfo.size;
  const server = infos.find(Boolean);
  const params = {
    batchSize,
    hiddenSize,
    ...(intermediateSize === undefined ? {} : { intermediateSize }),
    dtype,
    ...(server && server.dtype !== dtype ? { weightsDtype: server.dtype } : {}),
    ...prepared.params,
    numThreads: numThreads * (ranks ?? 1),
    numRequests: allRequests(options),
  };
  const { measurements, tallies, utilization, stoppedBy } = await runRepeats(
    planned,
    options,
    prepared,
    params,
  );
  if (measurements.length === 0) throw stoppedBy;

  const [sharesProcess, verified] = [workers.own.length > 0, prepared.expected !== undefined];
  const built = buildCase({
    name,
    source: "measured",
    params,
    settings: {
      mode: sharesProcess ? "both" : "client",
      ...(sharesProcess ? {} : { server: workers.clients.map(({ address }) => address).join() }),
      ...serverSettings(infos),
      ...prepared.settings,
      ...(workers.isSecure && { tls: true }),
      ...{ seed, warmup, verified },
      ...(ranks && { ranks, split: "even" }),
    },
    metrics: benchmarkMetrics,
    ...{ measurements, plannedRepeats },
  });
  const facts = {
    tallies,
    utilization,
    server,
    numThreads,
    numRequests: ownRequests(options),
    verified,
    sharesProcess,
    skipsChecks: options.verify === false,
  };
  const own = [...caseWarnings(facts), ...(built.case.metrics.completed.value > 0 ? prepared.warnings : [])];
  const warnings = [...own.map((warning) => ({ ...warning, case: name })), ...built.warnings];
  return { cases: [built.case], warnings, infos, stoppedBy, measurements };
}

async function runRepeats<Request extends Batch>(
  { name, batchSize, numThreads: lanes }: PlannedCase,
  options: ExpertBenchmarkOptions,
  { workers, infos, batches, send, expected, observe }: Prepared<Request>,
  params: Case["params"],
): Promise<Repeats> {
  const { signal, onProgress, ranks } = options;
  const [requests, count] = [ownRequests(options), integerOption(options, "repeat")];
  // Several servers each see a part of every token, so their counts would not add up to the client's.
  const ownServer = workers.own.length === 1 ? workers.own[0] : undefined;
  const repeats: Repeats = { measurements: [], tallies: [], utilization: 0 };
  let done = 0;
  const onRequestDone = (): void =>
    onProgress?.({ phase: "measuring", case: name, done: done++, total: count * requests });
  onRequestDone();
  while (repeats.measurements.length < count && repeats.stoppedBy === undefined) {
    const [tally, checker, observer] = [
      new Tally(batchSize, Boolean(ranks)),
      new Checker(expected),
      observe?.(),
    ];
    try {
      await ranks?.barrier({ ...params, repeat: `${repeats.measurements.length + 1} of ${count}` });
    } catch (stoppedBy) {
      return { ...repeats, stoppedBy };
    }
    const before = ownServer?.stats();
    const startedAt = new Date();
    const { durationS, utilization, stoppedBy } = await runClosedLoop({
      ...{ workers, infos, batches, send, checker, tally, requests, lanes, signal, onRequestDone },
      onAnswer: observer?.add,
    });
    repeats.stoppedBy = stoppedBy;
    if (tally.completed + tally.failed === 0) break;
    const figures = tally.figures(durationS);
    const served = ownServer && before && statsBetween(before, ownServer.stats());
    if (figures.forMerge && served) figures.forMerge.weights.server_request_mean_ms = served.requests;
    const values = {
      ...figures.values,
      ...observer?.values(),
      // Without a reference, no wrong answer seen is not the same as none.
      wrong_answers: checker.verifies || tally.wrong > 0 ? tally.wrong : undefined,
      verified_requests: checker.verifies ? tally.completed - tally.unsent : 0,
      max_error: checker.maxError,
      peak_concurrency: Math.min(lanes, requests),
      ...(served && serverValues(served)),
    };
    repeats.utilization = Math.max(repeats.utilization, utilization);
    repeats.tallies.push(tally);
    repeats.measurements.push({
      ...figures,
      values,
      startedAt,
      durationS,
      complete: stoppedBy === undefined,
    });
  }
  return repeats;
}
