// Runs one trial: starts the server with a flag set, asks the known questions, sends the loads, and stops it.
import { join } from "node:path";
import { messageOf } from "@llmkit/core";
import { findLaunchableEngine } from "@llmkit/engines";
import { apiKeyOf, createMask, LauncherError, type LaunchOptions, type Server } from "@llmkit/launcher";
import { LoadError, openClient } from "@llmkit/load";
import { servingOutcomes } from "@llmkit/results";
import { withServer } from "../../trial/with-server.js";
import type { ServingJob } from "../job.js";
import { findFlaw, type Reference } from "../search/judge.js";
import type { LaunchRequest } from "../search/search.js";
import { flagsOf, launchOf } from "../space/command.js";
import { askKnownQuestions } from "./answers.js";
import { isBadLoad, TrialLoads } from "./load.js";
import { type Measured, measureLoads } from "./measure.js";
import { simulatedLaunch } from "./simulate.js";
import type { SavedServingTrial } from "./trial.js";

const MAX_LINE_LENGTH = 2000;
/** Where a search for the rate starts, with no earlier trial and no rate from the user. */
const FIRST_RATE = 1;

export interface ServingTrialRequest extends LaunchRequest {
  number: number;
  /** The folder for the trial's log. */
  folder: string;
  reference: Reference;
  /** Whether the reference is the defaults', which no later trial changes. */
  isReferenceFinal: boolean;
  /** Stops the whole run. */
  signal: AbortSignal;
}

type Failure = Pick<SavedServingTrial, "outcome" | "message" | "lines">;
type Probed = Measured &
  Pick<SavedServingTrial, "rightAnswers" | "hasChat" | "simulated" | "params" | "doubts">;

/** Throws only if the run is stopped, no log can be written, or no server could take the load as it is described. */
export async function runServingTrial(
  job: ServingJob,
  request: ServingTrialRequest,
): Promise<SavedServingTrial> {
  const { settings } = job;
  const { number, phase, set, pair, signal } = request;
  const { startTimeoutMs, simulate = false } = settings;
  const shownLaunch = launchOf(job, set, "trial");
  const launch = simulate ? simulatedLaunch(shownLaunch) : shownLaunch;
  const flags = set === null ? null : flagsOf(job, set);
  const log = `trial-${number}.log`;
  const startedAt = new Date().toISOString();
  const startMs = performance.now();

  let probed: Probed = { simulated: simulate, doubts: [] };
  let isServing = false;
  let oomLine: string | undefined;
  const options: LaunchOptions = {
    ...launch,
    logFile: join(request.folder, log),
    startTimeoutMs,
    signal,
    onLine(line, lineClass) {
      settings.onProgress?.({ phase: "log", line });
      if (isServing && lineClass.startsWith("gpu-oom")) oomLine ??= line.slice(0, MAX_LINE_LENGTH);
    },
  };
  const cause = await withServer(options, signal, async (server) => {
    isServing = true;
    probed = await probeServer(job, request, server, settings.apiKey ?? apiKeyOf(launch));
  });
  if (isBadLoad(cause)) throw cause;

  const { failure: loadFailure, ...measures } = probed;
  let failure: Failure | undefined = loadFailure && { ...loadFailure, lines: [] };
  if (cause !== undefined) failure = failureOf(cause);
  // A server may answer a failed allocation with an error, and live on.
  if (failure?.outcome === "request-failed" && oomLine)
    failure = { ...failure, outcome: "gpu-oom", lines: [oomLine] };
  return {
    number,
    phase,
    set,
    pair,
    flags,
    outcome: failure?.outcome ?? "passed",
    message: failure?.message && createMask(shownLaunch)(failure.message),
    lines: failure?.lines ?? [],
    ...measures,
    score: failure ? undefined : measures.score,
    startedAt,
    durationS: Math.round(performance.now() - startMs) / 1000,
    startTimeoutMs,
    log,
  };
}

async function probeServer(
  job: ServingJob,
  request: ServingTrialRequest,
  server: Server,
  apiKey?: string,
): Promise<Probed> {
  const { settings } = job;
  const { set, pair = 0, rival, reference, isReferenceFinal } = request;
  // An engine that takes no model in its command loads the one that a request names.
  const isModelInRequest = settings.engine && !findLaunchableEngine(settings.engine).launch.modelArgs;
  const model =
    settings.servedModelName ?? (isModelInRequest && !settings.simulate ? settings.model : undefined);
  const target = { baseUrl: server.baseUrl, apiKey, headers: settings.headers, model, signal: server.signal };

  const client = await openClient({ ...target, timeoutMs: settings.timeoutMs });
  const defaults = isReferenceFinal ? reference : undefined;
  const answers = settings.simulate ? undefined : await askKnownQuestions(client, defaults);
  const rightAnswers = answers?.rightAnswers;
  if (answers?.failureMessage !== undefined) {
    return {
      failure: { outcome: "request-failed", message: answers.failureMessage },
      simulated: false,
      doubts: [],
    };
  }

  // Each pair has lengths and arrivals of its own, so that the gain does not rest on the one load that chose the winner.
  const loads = new TrialLoads({ ...job.load, ...target, seed: settings.seed + pair });
  const measured = await measureLoads({
    limits: job.limits,
    startRate: settings.searchRate
      ? request.expectedScore || (settings.requestRate ?? FIRST_RATE)
      : undefined,
    rival,
    isFlawed: ({ replies }) => set !== null && findFlaw({ rightAnswers, replies }, reference) !== undefined,
    runLoad(length, requestRate) {
      settings.onProgress?.({ phase: "loading", length });
      return loads.run(length, requestRate);
    },
  });
  return {
    ...measured,
    rightAnswers,
    hasChat: answers?.hasChat,
    simulated: loads.isSimulated,
    params: loads.params,
    doubts: loads.doubts,
  };
}

/** An error that is neither the server's nor a request's is a fault in llmkit, and must not pass for a finding. */
function failureOf(cause: unknown): Failure {
  const message = messageOf(cause);
  if (cause instanceof LoadError) return { outcome: "request-failed", message, lines: [] };
  if (!(cause instanceof LauncherError)) throw cause;
  const outcome = servingOutcomes.find((each) => each === cause.code) ?? "crashed";
  return { outcome, message, lines: [...cause.lines] };
}
