// One launch, from the start to the stopped server.
import { join } from "node:path";
import {
  apiKeyOf,
  createMask,
  describeCommand,
  LauncherError,
  launchServer,
  type Server,
} from "@llmkit/launcher";
import type { Point } from "../engines/adapter.js";
import { launchAt } from "../engines/command.js";
import { engines } from "../engines/index.js";
import { TunerError } from "../error.js";
import { freeBytes } from "../run/hardware.js";
import type { Job } from "../run/job.js";
import { standInFor } from "../simulate/launch.js";
import { Probe, promptLengths } from "./probe.js";
import type { Trial } from "./types.js";
import { TrialWatch } from "./watch.js";

const FAILED_GRACE_MS = 500;

export interface TrialOrder extends Point {
  number: number;
  folder: string;
  measuresSpeed: boolean;
}

/** Throws only if the run is stopped, or no log can be written. */
export async function runTrial(job: Job, order: TrialOrder): Promise<Trial> {
  const { settings, model, world } = job;
  const { number, step, poolTokens } = order;
  const adapter = engines[settings.engine];
  const launch = launchAt(job, order, true);
  const value = adapter.valueAt(step, model);
  const began = performance.now();
  const trial: Trial = {
    ...{ number, step, value, poolTokens, outcome: "passed", lines: [], figures: {}, doubts: [] },
    simulated: world !== undefined,
    startedAt: new Date().toISOString(),
    durationS: 0,
    log: `trial-${number}.log`,
  };
  const command = describeCommand(launch);
  settings.onProgress?.({ phase: "launching", number, flag: adapter.flag, value, poolTokens, command });

  const watch = new TrialWatch(job, order);
  let server: Server | undefined;
  let failure: unknown;
  try {
    server = await launchServer({
      ...(world ? standInFor(launch, world) : launch),
      logFile: join(order.folder, trial.log),
      startTimeoutMs: settings.startTimeoutMs,
      signal: watch.signal,
      onLine: (line, lineClass) => watch.read(line, lineClass),
    });
    const probe = new Probe(
      job,
      {
        baseUrl: server.baseUrl,
        apiKey: apiKeyOf(launch),
        signal: AbortSignal.any([server.signal, watch.decided]),
      },
      poolTokens,
    );
    await examine(job, order, probe, watch, trial);
  } catch (error) {
    failure = error;
  }
  // Why a server died is known only once it has been stopped.
  const unreleased = await server?.stop(failure === undefined ? {} : { stopTimeoutMs: FAILED_GRACE_MS }).then(
    () => undefined,
    (error) => error,
  );
  settings.signal?.throwIfAborted();
  const cause = unreleased ?? (server?.signal.aborted ? server.signal.reason : failure);
  if (cause instanceof LauncherError && ["log-unwritable", "unsupported-platform"].includes(cause.code))
    throw new TunerError("unwritable", cause.message, { option: "workDir", cause });

  const verdict = watch.verdict(cause);
  return {
    ...trial,
    ...verdict,
    message: verdict.message && createMask(launch)(verdict.message),
    doubts: verdict.outcome === "passed" ? [...trial.doubts, ...verdict.doubts] : [],
    durationS: Math.round(performance.now() - began) / 1000,
  };
}

async function examine(
  job: Job,
  order: TrialOrder,
  probe: Probe,
  watch: TrialWatch,
  trial: Trial,
): Promise<void> {
  const described = await probe.describe();
  trial.simulated ||= described.simulated;
  watch.ready(described.poolTokens);

  const context = Math.min(described.context ?? Infinity, job.model.maxContext ?? Infinity);
  const { needed, sent } = promptLengths(job, order.poolTokens, context);
  job.settings.onProgress?.({ phase: "probing", promptTokens: sent });
  trial.promptTokens = await probe.sendLongPrompt(sent, needed);
  if (trial.promptTokens < needed) trial.doubts.push("short-probe");
  await probe.sendBurst();
  if (order.measuresSpeed) trial.speed = await probe.measureSpeed();
  // The allocator keeps what it has taken, so this shows the peak.
  if (job.estimate.working) watch.found.freeAfterProbeBytes = await freeBytes(job.hardware);
}
