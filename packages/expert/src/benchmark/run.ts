import { type ResultDocument, stopReason, type Warning } from "@llmkit/results";
import { createExpertClient } from "../client/client.js";
import { describeShape } from "../memory.js";
import { expertDefaults } from "../options.js";
import { type ExpertServer, startExpertServer } from "../server/server.js";
import { Expectations } from "./expectations.js";
import type { ExpertBenchmarkOptions } from "./options.js";
import { type PlannedCase, planExpertBenchmark } from "./plan.js";
import { runCase } from "./run-case.js";
import { emptyResult } from "./server-result.js";

/**
 * Measures an expert server under a closed loop of requests, checking every answer.
 * Throws if nothing could be measured. Once something is, a failure or an abort gives the document so far,
 * with its `error` set. Failed requests are counted, not thrown.
 */
export async function runExpertBenchmark(options: ExpertBenchmarkOptions = {}): Promise<ResultDocument> {
  const plan = planExpertBenchmark(options);
  const document = await emptyResult();
  try {
    for (const shape of new Set(plan.map(describeShape))) {
      await runOnOneExpert(
        plan.filter((planned) => describeShape(planned) === shape),
        options,
        document,
      );
    }
  } catch (error) {
    if (document.cases.length === 0) throw error;
    document.error = stopReason(error, options.signal);
  }
  return document;
}

async function runOnOneExpert(
  cases: PlannedCase[],
  options: ExpertBenchmarkOptions,
  document: ResultDocument,
): Promise<void> {
  const ownServer = options.mode === "client" ? undefined : await startOwnServer(cases, options);
  const client = createExpertClient(ownServer ? { ...options, ...loopbackAddress(ownServer) } : options);

  const bench = { options, client, ownServer, expectations: new Expectations() };
  try {
    for (const planned of cases) {
      const { server, warnings, stoppedBy, case: measured } = await runCase(planned, bench);
      document.cases.push(measured);
      addOnce(document.warnings, server?.warnings ?? []);
      document.warnings.push(...warnings);
      if (server && !ownServer)
        document.environment.server = {
          version: server.version,
          cpu: server.cpu,
          usableCpus: server.usableCpus,
        };
      if (stoppedBy !== undefined) throw stoppedBy;
      await options.onCase?.(document);
    }
  } catch (error) {
    throw ownServer?.failure ?? error;
  } finally {
    client.close();
    await ownServer?.close();
  }
}

async function startOwnServer(cases: PlannedCase[], options: ExpertBenchmarkOptions): Promise<ExpertServer> {
  const { hiddenSize, intermediateSize, dtype } = cases[0];
  // Twice the lanes, since a lane's next request can arrive before the server has seen its last one close.
  const maxQueue =
    options.maxQueue ?? Math.max(expertDefaults.maxQueue, ...cases.map((each) => 2 * each.numThreads));
  options.onProgress?.({ phase: "starting-server", port: options.port ?? expertDefaults.port });
  const server = await startExpertServer({ ...options, hiddenSize, intermediateSize, dtype, maxQueue });
  try {
    options.onProgress?.({ phase: "server-started", port: server.port });
    return server;
  } catch (error) {
    await server.close();
    throw error;
  }
}

function loopbackAddress({ host, port }: ExpertServer): { host: string; port: number } {
  return { host: host === "0.0.0.0" ? "127.0.0.1" : host === "::" ? "::1" : host, port };
}

function addOnce(warnings: Warning[], more: readonly Warning[]): void {
  warnings.push(...more.filter(({ code }) => !warnings.some((earlier) => earlier.code === code)));
}
