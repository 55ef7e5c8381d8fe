import { buildCase, type Case, type Measurement, type Warning } from "@llmkit/results";

import type { ExpertClient } from "../client/client.js";

import { integerOption } from "../options.js";
import type { ServerInfo } from "../rpc/metadata.js";
import { statsBetween } from "../server/counters.js";
import type { ExpertServer } from "../server/server.js";
import { caseWarnings } from "./case-warnings.js";
import { Checker } from "./checker.js";
import { runClosedLoop } from "./closed-loop.js";
import type { Expectations } from "./expectations.js";
import { benchmarkMetrics, serverValues } from "./metrics.js";
import type { ExpertBenchmarkOptions } from "./options.js";
import type { PlannedCase } from "./plan.js";
import { serverSettings } from "./server-result.js";
import { Tally } from "./tally.js";
import { warmUp } from "./warm-up.js";
import { distinctTokens, makeBatches } from "./workload.js";

export interface Bench {
  options: ExpertBenchmarkOptions;
  client: ExpertClient;
  /** In `both` mode. */
  ownServer?: ExpertServer;
  expectations: Expectations;
}

export interface CaseOutcome {
  case: Case;
  warnings: Warning[];
  server?: ServerInfo;
  /** Why the case, and so the run, ended early. */
  stoppedBy?: unknown;
}

export async function runCase(planned: PlannedCase, bench: Bench): Promise<CaseOutcome> {
  const { options, client, ownServer } = bench;
  const { name, batchSize, hiddenSize, dtype, numThreads } = planned;
  const { signal, onProgress } = options;
  const [seed, warmup, numRequests, repeats] = (["seed", "warmup", "numRequests", "repeat"] as const).map(
    (option) => integerOption(options, option),
  );
  const tokens = distinctTokens(seed, hiddenSize, dtype);
  const batches = makeBatches(seed, tokens, batchSize);
  const expect = (server?: ServerInfo) =>
    bench.expectations.for(server, tokens, () => onProgress?.({ phase: "reference", case: name }), signal);

  // The first warm-up request finds out what the server is. The rest follow the slow reference, to leave all warm.
  onProgress?.({ phase: "warm-up", case: name });
  await expect(ownServer?.info);
  const server = await warmUp(client, batches, warmup, expect, signal);
  const expected = await expect(server);

  const measurements: Measurement[] = [];
  const tallies: Tally[] = [];
  let utilization = 0;
  let stoppedBy: unknown;
  let done = 0;
  const report = (): void =>
    onProgress?.({ phase: "measuring", case: name, done: done++, total: repeats * numRequests });
  report();
  while (measurements.length < repeats && stoppedBy === undefined) {
    const [tally, checker] = [new Tally(batchSize), new Checker(expected)];
    const before = ownServer?.stats();
    const startedAt = new Date();
    const loop = {
      client,
      server,
      batches,
      checker,
      tally,
      requests: numRequests,
      lanes: numThreads,
      signal,
    };
    const outcome = await runClosedLoop({ ...loop, onRequestDone: report });
    const figures = tally.figures(outcome.durationS, server);
    const values = {
      ...figures.values,
      // Without a reference, no wrong answer seen is not the same as none.
      wrong_answers: checker.verifies || tally.wrong > 0 ? tally.wrong : undefined,
      verified_requests: checker.verifies ? tally.completed : 0,
      max_error: checker.maxError,
      peak_concurrency: Math.min(numThreads, numRequests),
      ...(ownServer && before ? serverValues(statsBetween(before, ownServer.stats())) : {}),
    };
    stoppedBy = outcome.stoppedBy;
    if (tally.completed + tally.failed === 0) break;
    utilization = Math.max(utilization, outcome.utilization);
    tallies.push(tally);
    measurements.push({
      ...figures,
      values,
      startedAt,
      durationS: outcome.durationS,
      complete: stoppedBy === undefined,
    });
  }

  if (measurements.length === 0) throw stoppedBy;

  const askedIntermediateSize = options.intermediateSize === undefined ? undefined : planned.intermediateSize;
  const intermediateSize = server?.intermediateSize ?? askedIntermediateSize;
  const built = buildCase({
    name,
    source: "measured",
    params: {
      batchSize,
      hiddenSize,
      ...(intermediateSize === undefined ? {} : { intermediateSize }),
      dtype,
      ...(server && server.dtype !== dtype ? { weightsDtype: server.dtype } : {}),
      numThreads,
      numRequests,
    },
    settings: {
      mode: ownServer ? "both" : "client",
      ...(ownServer ? {} : { server: client.address }),
      ...(server && serverSettings(server)),
      seed,
      warmup,
      verified: expected !== undefined,
    },
    metrics: benchmarkMetrics,
    measurements,
    plannedRepeats: repeats,
  });
  const facts = { tallies, utilization, server, askedIntermediateSize, numThreads, numRequests };
  const own = caseWarnings({
    ...facts,
    verified: expected !== undefined,
    sharesProcess: ownServer !== undefined,
  });
  const warnings = [...own.map((warning) => ({ ...warning, case: name })), ...built.warnings];
  return { case: built.case, warnings, server, stoppedBy };
}
