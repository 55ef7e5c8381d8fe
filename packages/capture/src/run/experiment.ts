// One experiment, from starting its server to its saved files.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, writeFileAtomic } from "@llmkit/core";
import { apiKeyOf, LauncherError, type LaunchOptions, launchServer, type Server } from "@llmkit/launcher";
import { openClient, type ServerDescription } from "@llmkit/load";
import { buildCase, type ResultDocument, saveResult, typicalMetric } from "@llmkit/results";
import type { CaptureOptions } from "../options.js";
import type { ExperimentEntry } from "../recording/manifest.js";
import { allFilesOf, logFile, resultFile } from "../recording/names.js";
import type { Plan, PlannedExperiment } from "../suite/plan.js";
import { runClients } from "./clients.js";
import { standInFor } from "./server.js";

// A start that fails for one of these says nothing of the flags under test.
const incidentalFailures = [
  "port-in-use",
  "engine-missing",
  "timeout",
  "gpu-busy",
  "log-unwritable",
  "invalid-option",
];

export interface RunContext {
  plan: Plan;
  options: CaptureOptions;
  folder: string;
  /** Added to each server's environment, but no part of its recorded command. */
  quietEnv: Record<string, string>;
  /** The run's document, whose header each experiment's own shares. */
  result: ResultDocument;
}

interface Attempt {
  run: RunContext;
  experiment: PlannedExperiment;
  entry: ExperimentEntry;
  result: ResultDocument;
  server?: ServerDescription;
}

/** Fills in `entry`. Whatever goes wrong is the experiment's failure; only an abort throws. */
export async function runExperiment(
  run: RunContext,
  experiment: PlannedExperiment,
  entry: ExperimentEntry,
): Promise<ServerDescription | undefined> {
  const { folder, options } = run;
  const began = performance.now();
  const explain = (error: unknown): string => experiment.masker.mask(messageOf(error));
  const result = { ...run.result, environment: { ...run.result.environment }, cases: [], warnings: [] };
  const attempt: Attempt = { run, experiment, entry, result };
  try {
    for (const name of allFilesOf(entry.name, entry.files)) await rm(join(folder, name), { force: true });
    const commandFile = experiment.files.find(({ kind }) => kind === "command");
    if (commandFile) await writeFileAtomic(join(folder, commandFile.name), `${entry.command}\n`);
    await (experiment.launch ? launchAndServe(attempt, experiment.launch) : serve(attempt, run.plan.baseUrl));
    entry.status = "passed";
  } catch (error) {
    options.signal?.throwIfAborted();
    Object.assign(entry, { status: "failed", error: explain(error) });
    attempt.result.error = { code: "experiment-failed", message: explain(error) };
  } finally {
    await saveResult(join(folder, resultFile(entry.name)), result).catch((error) => {
      Object.assign(entry, { status: "failed", error: entry.error ?? explain(error) });
    });
  }
  entry.durationS = secondsSince(began);
  return attempt.server;
}

function secondsSince(began: number): number {
  return Math.round(performance.now() - began) / 1000;
}

async function launchAndServe(attempt: Attempt, launch: LaunchOptions): Promise<void> {
  const { run, experiment, entry, result } = attempt;
  const { expect, startError } = experiment;
  const [startedAt, began] = [new Date(), performance.now()];
  let sawStartError = startError === undefined;
  const options = run.options.simulate ? standInFor(launch, experiment) : launch;
  const server = await launchServer({
    ...options,
    env: { ...run.quietEnv, ...options.env },
    logFile: join(run.folder, logFile(experiment.name)),
    signal: run.options.signal,
    onLine(line) {
      sawStartError ||= line.includes(startError ?? "");
    },
  }).catch((error) => {
    if (
      !(error instanceof LauncherError) ||
      expect !== "start-failure" ||
      incidentalFailures.includes(error.code)
    )
      throw error;
    if (!sawStartError)
      throw new Error(`the start failed, but without "${startError}" in the log: ${error.message}`);
  });
  if (!server) return;

  entry.startupS = secondsSince(began);
  const source = run.options.simulate ? "simulated" : "measured";
  const measurement = {
    startedAt,
    durationS: entry.startupS,
    complete: true,
    values: { startup_s: entry.startupS },
  };
  const start = {
    name: `${entry.name} start`,
    source,
    params: { experiment: entry.name, client: "log" },
    settings: { command: entry.command },
  } as const;
  result.cases.push(
    buildCase({
      ...start,
      metrics: { startup_s: { ...typicalMetric("s"), better: "lower" } },
      measurements: [measurement],
    }).case,
  );
  try {
    if (expect === "start-failure")
      throw new Error("the server started, but it is expected to fail at its start");
    await serve(attempt, server.baseUrl, server);
  } finally {
    await server.stop();
  }
}

async function serve(attempt: Attempt, baseUrl: string | undefined, server?: Server): Promise<void> {
  const { run, experiment, entry, result } = attempt;
  const { launch } = experiment;
  const signal = server?.signal ?? run.options.signal ?? new AbortController().signal;
  const { apiKey, inheritedApiKey, model } = run.options;
  const target = launch
    ? { baseUrl, apiKey: apiKey ?? apiKeyOf(launch) }
    : { baseUrl, apiKey, inheritedApiKey, model };
  const client = await openClient({ ...target, signal });
  attempt.server = experiment.masker.maskData(client.server);
  const { engine = run.plan.suite.engine ?? "unknown engine", version = "of unknown version" } =
    attempt.server;
  entry.engine = `${engine} ${version}`;
  result.environment.server = attempt.server;

  const { errors, lostAt } = await runClients(run, experiment, { client, target, signal }, result);
  // The cause of a death is known only once the server has been stopped.
  await server?.stop();
  run.options.signal?.throwIfAborted();
  const hasCrashed = lostAt !== undefined || signal.aborted;
  if (hasCrashed && experiment.expect === "may-crash") {
    // What a client had done by then is a matter of chance, so only the crash is a fact.
    for (const file of entry.files) if (file.name === lostAt?.name) file.cut = true;
    entry.crashed = true;
  } else if (hasCrashed) {
    const cause = signal.aborted ? messageOf(signal.reason) : "the server no longer answers";
    errors.push(lostAt ? `${lostAt.client}: ${cause}` : cause);
  }
  if (errors.length > 0) throw new Error(errors.join("; "));
}
