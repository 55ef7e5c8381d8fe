// One experiment, from starting its server to its saved files.

import { rm } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, writeFileAtomic } from "@llmkit/core";
import { findLaunchableEngine } from "@llmkit/engines";
import { apiKeyOf, LauncherError, type LaunchOptions, launchServer, type Server } from "@llmkit/launcher";
import { openClient, type ServerDescription } from "@llmkit/load";
import { buildCase, type Case, type ResultDocument, saveResult, typicalMetric } from "@llmkit/results";
import { gpuOrderEnv } from "@llmkit/system";
import type { ExperimentEntry } from "../recording/manifest.js";
import { allFilesOf, logFile, resultFile } from "../recording/names.js";
import type { PlannedExperiment } from "../suite/types.js";
import { runClients } from "./clients.js";
import type { RunContext } from "./context.js";
import { standInFor } from "./server.js";

/** A start that fails for one of these says nothing of the flags under test, so it is never the expected failure. */
const INCIDENTAL_FAILURES: LauncherError["code"][] = [
  "port-in-use",
  "engine-missing",
  "timeout",
  "gpu-busy",
  "log-unwritable",
  "invalid-option",
];

/** An experiment that is under way, and what it has found so far. */
interface ExperimentRun {
  run: RunContext;
  experiment: PlannedExperiment;
  entry: ExperimentEntry;
  result: ResultDocument;
  /** What the server says of itself, once it has answered. */
  description?: ServerDescription;
}

/** Fills in `entry`, and describes the server. Whatever goes wrong is the experiment's failure; only an abort throws. */
export async function runExperiment(
  run: RunContext,
  experiment: PlannedExperiment,
  entry: ExperimentEntry,
): Promise<ServerDescription | undefined> {
  const { folder, settings } = run;
  const startMs = performance.now();
  const result: ResultDocument = {
    ...run.result,
    environment: { ...run.result.environment },
    cases: [],
    warnings: [],
  };
  const current: ExperimentRun = { run, experiment, entry, result };
  const fail = (error: unknown): string => {
    entry.status = "failed";
    entry.error ??= experiment.masker.mask(messageOf(error));
    return entry.error;
  };
  try {
    for (const name of allFilesOf(entry.name, entry.files)) await rm(join(folder, name), { force: true });
    const commandFile = experiment.files.find(({ kind }) => kind === "command");
    if (commandFile) await writeFileAtomic(join(folder, commandFile.name), `${entry.command}\n`);
    if (experiment.launch) await runOnOwnServer(current, experiment.launch);
    else await runOnServer(current, run.plan.baseUrl);
    entry.status = "passed";
  } catch (error) {
    settings.signal?.throwIfAborted();
    result.error = { code: "experiment-failed", message: fail(error) };
  } finally {
    await saveResult(join(folder, resultFile(entry.name)), result).catch(fail);
  }
  entry.durationS = secondsSince(startMs);
  return current.description;
}

function secondsSince(startMs: number): number {
  return Math.round(performance.now() - startMs) / 1000;
}

async function runOnOwnServer(current: ExperimentRun, launch: LaunchOptions): Promise<void> {
  const { experiment, entry, result } = current;
  const startedAt = new Date();
  const startMs = performance.now();
  const server = await startServer(current, launch);
  if (!server) return;

  entry.startupS = secondsSince(startMs);
  result.cases.push(startupCase(current, startedAt, entry.startupS));
  try {
    if (experiment.expect === "start-failure") {
      throw new Error("the server started, but it is expected to fail at its start");
    }
    await runOnServer(current, server.baseUrl, server);
  } finally {
    await server.stop();
  }
}

/** Gives undefined if the start failed in the way that the suite expects. */
async function startServer(
  { run, experiment }: ExperimentRun,
  launch: LaunchOptions,
): Promise<Server | undefined> {
  const { expect, startError } = experiment;
  const options = run.settings.simulate ? standInFor(launch, experiment) : launch;
  let hasLoggedStartError = false;
  try {
    return await launchServer({
      ...options,
      env: { ...(await gpuOrderEnv(options.env)), ...run.unrecordedEnv, ...options.env },
      logFile: join(run.folder, logFile(experiment.name)),
      signal: run.settings.signal,
      onLine(line) {
        if (startError !== undefined && line.includes(startError)) hasLoggedStartError = true;
      },
    });
  } catch (error) {
    const isEnginesFailure = error instanceof LauncherError && !INCIDENTAL_FAILURES.includes(error.code);
    if (expect !== "start-failure" || !isEnginesFailure) throw error;
    if (startError !== undefined && !hasLoggedStartError) {
      throw new Error(`the start failed, but without "${startError}" in the log: ${error.message}`);
    }
    return undefined;
  }
}

function startupCase({ run, entry }: ExperimentRun, startedAt: Date, startupS: number): Case {
  return buildCase({
    name: `${entry.name} start`,
    source: run.settings.simulate ? "simulated" : "measured",
    params: { experiment: entry.name, client: "log" },
    settings: { command: entry.command },
    metrics: { startup_s: { ...typicalMetric("s"), better: "lower" } },
    measurements: [{ startedAt, durationS: startupS, complete: true, values: { startup_s: startupS } }],
  }).case;
}

/** An engine that is not started with a model must be told it in each request. */
function requestedModel({ engine, model }: LaunchOptions): string | undefined {
  return findLaunchableEngine(engine)?.launch.modelArgs ? undefined : model;
}

/** Runs the clients, and throws if any failed. `server` is absent for a server that was running already. */
async function runOnServer(
  current: ExperimentRun,
  baseUrl: string | undefined,
  server?: Server,
): Promise<void> {
  const { run, experiment, entry, result } = current;
  const { launch } = experiment;
  const { apiKey, inheritedApiKey, model } = run.settings;
  const signal = server?.signal ?? run.settings.signal ?? new AbortController().signal;
  const target = launch
    ? { baseUrl, apiKey: apiKey ?? apiKeyOf(launch), model: requestedModel(launch) }
    : { baseUrl, apiKey, inheritedApiKey, model };
  const client = await openClient({ ...target, signal });

  const description = experiment.masker.maskData(client.server);
  const engine = description.engine ?? run.plan.suite.engine ?? "unknown engine";
  entry.engine = `${engine} ${description.version ?? "of unknown version"}`;
  current.description = description;
  result.environment.server = description;

  const { errors, lostAt } = await runClients(run, experiment, { client, target, signal }, result);
  const settings = experiment.masker.maskData(await client.readSettings().catch(() => ({})));
  result.environment.server = { ...description, settings };
  // The cause of a server's death is known only once it has been stopped.
  await server?.stop();
  run.settings.signal?.throwIfAborted();
  const hasCrashed = lostAt !== undefined || signal.aborted;
  if (hasCrashed && experiment.expect === "may-crash") {
    entry.crashed = true;
    // What a client had done by then is a matter of chance, so only the crash is a fact.
    const cutFile = entry.files.find(({ name }) => name === lostAt?.name);
    if (cutFile) cutFile.cut = true;
  } else if (hasCrashed) {
    const cause = signal.aborted ? messageOf(signal.reason) : "the server no longer answers";
    errors.push(lostAt ? `${lostAt.client}: ${cause}` : cause);
  }
  if (errors.length > 0) throw new Error(errors.join("; "));
}
