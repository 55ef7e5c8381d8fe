// The ways in which a search ends without an answer, and what the user can do about each.

import { formatBytes } from "@llmkit/core";
import type { Adapter, Advice } from "../engines/adapter.js";
import { adapterOf } from "../engines/list.js";
import { REQUEST_FAILED } from "../trial/probe.js";
import { passesWith, type Trial } from "../trial/trial.js";
import type { TuningJob } from "./job.js";

/** A static memory fraction above this leaves the engine too little to work in, so it is never advised. */
const MAX_ADVISED_MEM_FRACTION = 0.98;

/** Ends the search. It never reaches the caller: it becomes the result's `error`, and its lines `tuning.lines`. */
export class SearchStop extends Error {
  readonly code: string;
  readonly option?: string;
  readonly lines: string[];

  constructor(
    code: string,
    message: string,
    { option, lines = [] }: { option?: string; lines?: string[] } = {},
  ) {
    super(message);
    this.code = code;
    this.option = option;
    this.lines = lines;
  }
}

/** For a trial that failed for a reason other than GPU memory. */
export function stopForTrial({ settings }: TuningJob, trial: Trial, logPath: string): SearchStop {
  const { outcome, message = "", lines } = trial;
  // The launcher's message already names the flag, which is the same for us as for the server.
  if (outcome === "needs-remote-code") {
    return new SearchStop(outcome, `${message}. The log is ${logPath}`, { lines });
  }
  const adapter = adapterOf(settings.engine);
  const { fix, option } = adapter.adviceFor?.(outcome, message) ?? generalAdvice(adapter, trial);
  return new SearchStop(outcome, `${withoutFullStop(message)}; ${fix}. The log is ${logPath}`, {
    option,
    lines,
  });
}

function generalAdvice(adapter: Adapter, { outcome, message = "" }: Trial): Advice {
  switch (outcome) {
    case "engine-missing":
      return { fix: adapter.installHint, option: adapter.programOption };
    case "bad-flag":
      return { fix: "change the server's arguments" };
    case "bad-model":
      return { fix: "check the model's files", option: "model" };
    case "host-oom":
      return { fix: "free host memory or take smaller weights, since the count is not to blame" };
    case "gpu-busy":
      return { fix: "end them and run again" };
    case "probe-refused":
      if (!/HTTP 40[13]/.test(message)) return { fix: "change the server's arguments" };
      return { fix: "give the server its key with --api-key, so that the probe has it too" };
    case "timeout":
      return {
        fix: "that happened twice, so allow more time",
        option: message.startsWith(REQUEST_FAILED) ? "probeTimeoutMs" : "startTimeoutMs",
      };
    case "crashed":
      return { fix: "that happened twice, and is no sign of too many experts" };
    case "request-failed":
      return { fix: "that happened twice while the server stayed up, and is no sign of too many experts" };
    default:
      return { fix: "run again" };
  }
}

/** For a search in which even step 0 failed. */
export function stopForNothingFits(job: TuningJob, trials: readonly Trial[]): SearchStop {
  const { maxTotalTokens } = job.settings;
  const atZero = trials.findLast(({ step, poolTokens }) => step === 0 && poolTokens === maxTotalTokens);
  if (passesWith(trials, maxTotalTokens).length > 0) {
    const message =
      "fewer experts lacked memory where more had passed, so something else runs out; read the logs";
    return new SearchStop("unsteady", message, { lines: atZero?.lines });
  }
  const failure = atZero?.message && withoutFullStop(atZero.message);
  const remedies = memoryRemedies(job, atZero).join("; or ");
  const message = `the model fits at no count. With no expert on the GPU, ${failure}. Try ${remedies}`;
  return new SearchStop("nothing-fits", message, { option: "maxTotalTokens", lines: atZero?.lines });
}

function memoryRemedies(job: TuningJob, trialAtZero: Trial | undefined): string[] {
  const { settings, model } = job;
  const adapter = adapterOf(settings.engine);
  const poolBytes = settings.maxTotalTokens * model.kvBytesPerToken;
  const poolSize = model.unreadLayers ? "" : `, which take ${formatBytes(poolBytes)}`;

  const remedies = [`a KV pool under ${settings.maxTotalTokens} tokens${poolSize}`];
  if (
    trialAtZero?.outcome === "pool-shrunk" &&
    (settings.memFractionStatic ?? 1) < MAX_ADVISED_MEM_FRACTION
  ) {
    remedies.push("a higher static memory fraction");
  }
  const engineRemedy = adapter.memoryRemedy?.(job);
  if (engineRemedy) remedies.push(engineRemedy);
  remedies.push(adapter.usesAllGpus ? "more GPUs" : "a higher tensor-parallel size on more GPUs");
  remedies.push(
    `a smaller or quantised model, since its other weights take ${formatBytes(model.otherBytes)}`,
  );
  return remedies;
}

function withoutFullStop(message: string): string {
  return message.replace(/\.$/, "");
}
