// Which trials count, when one is tried again, and when the search must stop.
import { join } from "node:path";
import { formatBytes } from "@llmkit/core";
import { engines } from "../engines/index.js";
import type { Search } from "../search/search.js";
import { runTrial } from "../trial/run.js";
import { deservesRetry, lacksMemory, type Trial, type TrialOutcome } from "../trial/types.js";
import { GIB } from "../units.js";
import { usedBytes } from "./hardware.js";
import type { Job } from "./job.js";
import type { State } from "./state.js";

/** The most that CUDA and NCCL take before the weights. */
const OWN_BYTES = 2 * GIB;

/** Ends the search without an answer. */
export class Stop extends Error {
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

/** What others held when a trial started, beyond what is allowed, as far as the logs show it. */
function takenFrom({ figures }: Trial, trials: readonly Trial[], { settings, hardware }: Job): number {
  const { freeAtStartBytes = Infinity, capacityBytes = 0, usedBeforeBytes = 0 } = figures;
  const allowedBytes = settings.allowUsedBytes;
  const sinceEarlier = Math.max(
    Math.max(0, ...trials.map((trial) => trial.figures.freeAtStartBytes ?? 0)) - freeAtStartBytes,
    usedBeforeBytes - (hardware.usedBytes ?? Infinity),
  );
  const ofAll = capacityBytes - freeAtStartBytes - OWN_BYTES;
  return Math.max(sinceEarlier > allowedBytes / 4 ? sinceEarlier : 0, ofAll > allowedBytes ? ofAll : 0);
}

export function searchOf(job: Job, state: State, poolTokens: number): Search<Trial> {
  const { settings, hardware, estimate } = job;
  const takenIn = (trial: Trial): number => takenFrom(trial, state.trials, job);
  const launch = async (step: number): Promise<Trial> => {
    settings.signal?.throwIfAborted();
    const used = await usedBytes(hardware);
    if (used !== undefined && used > settings.allowUsedBytes)
      throw new Stop(
        "gpu-busy",
        `other processes hold ${formatBytes(used)} of a GPU; end them, or allow that much`,
        { option: "allowUsedBytes" },
      );
    const measuresSpeed = settings.speedPoints > 0 && poolTokens === settings.maxTotalTokens;
    const number = Math.max(0, ...state.trials.map((each) => each.number)) + 1;
    const trial = await runTrial(job, { step, poolTokens, number, folder: state.folder, measuresSpeed });
    trial.figures.usedBeforeBytes = used;
    // A pass shows that the engine does offload, whatever its log says.
    if (trial.outcome === "offload-inactive" && state.trials.some(({ outcome }) => outcome === "passed"))
      trial.outcome = "gpu-oom";
    await state.add(trial);
    settings.onProgress?.({ phase: "ended", trial });
    return trial;
  };

  return {
    estimate,
    poolTokens,
    // A trial that lacked memory while others held some of it proves nothing.
    trials: () =>
      state.trials.filter(
        (trial) => trial.outcome === "passed" || (lacksMemory(trial) && takenIn(trial) === 0),
      ),
    async attempt(step) {
      let trial = await launch(step);
      if (deservesRetry(trial)) trial = await launch(step);
      const taken = lacksMemory(trial) ? takenIn(trial) : 0;
      if (taken > 0) {
        const message = `the GPU had ${formatBytes(taken)} less free at the start than it should, so others are using it; end them, or allow more`;
        throw new Stop("gpu-busy", message, { option: "allowUsedBytes", lines: trial.lines });
      }
      if (trial.outcome === "passed" || lacksMemory(trial)) return trial;
      const stop = stopFor(job, trial, join(state.folder, trial.log));
      if (step > 0 || !deservesRetry(trial)) throw stop;
      if (state.trials.some((each) => each.outcome === "passed" && each.poolTokens === poolTokens))
        return trial;
      stop.message = `one step of experts lacks memory, which a smaller KV pool may mend; with none, ${stop.message}`;
      throw stop;
    },
  };
}

function stopFor({ settings }: Job, { outcome, message = "", lines }: Trial, log: string): Stop {
  // The launcher's message already names the flag, which is the same for us as for the server.
  if (outcome === "needs-remote-code") return new Stop(outcome, `${message}. The log is ${log}`, { lines });
  const { programOption, installHint } = engines[settings.engine];
  const notTheFork = outcome === "bad-flag" && /unrecognized arguments:.* --kt-num-gpu-experts/.test(message);
  const advice: Partial<Record<TrialOutcome, [string, string?]>> = {
    "engine-missing": [installHint, programOption],
    "bad-flag": notTheFork
      ? [`this SGLang is not the fork; ${installHint}`, "python"]
      : ["change the server's arguments"],
    "bad-model": ["check the model's files", "model"],
    "host-oom": ["free host memory or take smaller weights, since the count is not to blame"],
    "gpu-busy": ["end them and run again"],
    "offload-inactive": [
      `it never logged "Using kt_num_gpu_experts=", so the fork does not offload this model; upgrade it`,
    ],
    "probe-refused": [
      /HTTP 40[13]/.test(message)
        ? "give the server its key with --api-key, so that the probe has it too"
        : "change the server's arguments",
    ],
    "count-ignored": [
      "with these flags the fork does not take the count; for some models a GPU prefill threshold of 0 mends that",
      "ktGpuPrefillThreshold",
    ],
    timeout: [
      "that happened twice, so allow more time",
      message.startsWith("a request") ? "probeTimeoutMs" : "startTimeoutMs",
    ],
    crashed: ["that happened twice, and is no sign of too many experts"],
  };
  const [fix = "run again", option] = advice[outcome] ?? [];
  return new Stop(outcome, `${message.replace(/\.$/, "")}; ${fix}. The log is ${log}`, { option, lines });
}
