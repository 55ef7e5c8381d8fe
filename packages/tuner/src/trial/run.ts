// Runs one trial: starts the server, probes it, stops it, and says how it went.
import { join } from "node:path";
import { apiKeyOf, createMask, describeCommand } from "@llmkit/launcher";
import type { TrialPoint } from "../engines/adapter.js";
import { launchAt } from "../engines/command.js";
import { adapterOf } from "../engines/list.js";
import { readFreeBytes } from "../run/hardware.js";
import type { TuningJob } from "../run/job.js";
import { mostLaunches } from "../search/boundary.js";
import { standInFor } from "../simulate/launch.js";
import { longPromptLengths, Probe } from "./probe.js";
import type { Trial } from "./trial.js";
import { TrialWatch } from "./watch.js";
import { withServer } from "./with-server.js";

export interface TrialRequest extends TrialPoint {
  number: number;
  /** The folder for the trial's log. */
  folder: string;
  measuresSpeed: boolean;
}

/** Throws only if the run is stopped, or no log can be written. */
export async function runTrial(job: TuningJob, request: TrialRequest): Promise<Trial> {
  const { settings, model, world } = job;
  const { number, step, poolTokens } = request;
  const adapter = adapterOf(settings.engine);
  const launch = launchAt(job, request, "trial");
  const value = adapter.valueAt(step, model);
  const startMs = performance.now();
  const trial: Trial = {
    number,
    step,
    value,
    poolTokens,
    outcome: "passed",
    lines: [],
    figures: {},
    doubts: [],
    simulated: world !== undefined,
    startedAt: new Date().toISOString(),
    durationS: 0,
    log: `trial-${number}.log`,
  };
  const command = describeCommand(launch);
  settings.onProgress?.({
    phase: "launching",
    number,
    flag: adapter.flag,
    value,
    poolTokens,
    command,
    mostLaunches: mostLaunches(job.estimate.steps),
  });

  const watch = new TrialWatch(job, request);
  const options = {
    ...(world ? standInFor(launch, world) : launch),
    logFile: join(request.folder, trial.log),
    startTimeoutMs: settings.startTimeoutMs,
    signal: watch.launchSignal,
    onLine: watch.read.bind(watch),
  };
  const cause = await withServer(options, settings.signal, async (server) => {
    const target = {
      baseUrl: server.baseUrl,
      apiKey: apiKeyOf(launch),
      signal: AbortSignal.any([server.signal, watch.requestSignal]),
    };
    await probeServer(job, request, new Probe(job, target, poolTokens), watch, trial);
  });
  const verdict = watch.verdict(cause);
  return {
    ...trial,
    ...verdict,
    message: verdict.message && createMask(launch)(verdict.message),
    doubts: verdict.outcome === "passed" ? [...trial.doubts, ...verdict.doubts] : [],
    durationS: Math.round(performance.now() - startMs) / 1000,
  };
}

/** Sends the trial's requests, and notes in `trial` what they show. */
async function probeServer(
  job: TuningJob,
  request: TrialRequest,
  probe: Probe,
  watch: TrialWatch,
  trial: Trial,
): Promise<void> {
  const described = await probe.describe();
  trial.simulated ||= described.simulated;
  watch.markReady(described.poolTokens);

  const contextTokens = Math.min(described.contextTokens ?? Infinity, job.model.maxContext ?? Infinity);
  const lengths = longPromptLengths(job, request.poolTokens, contextTokens);
  job.settings.onProgress?.({ phase: "probing", promptTokens: lengths.sent });
  trial.promptTokens = await probe.sendLongPrompt(lengths);
  if (trial.promptTokens < lengths.needed) trial.doubts.push("short-probe");

  await probe.sendBurst();
  if (request.measuresSpeed) trial.speed = await probe.measureSpeed();
  // The server's allocator keeps what it has taken, so the free memory now shows the peak.
  if (job.estimate.working) watch.found.freeAfterProbeBytes = await readFreeBytes(job.machine.foundGpus);
}
