import { resolve } from "node:path";
import { formatBytes, packageVersions } from "@llmkit/core";
import { describeCommand } from "@llmkit/launcher";
import { createResult, stopReason } from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import { launchAt } from "../engines/command.js";
import { TunerError } from "../error.js";
import type { TunerOptions } from "../options.js";
import { type Found, report, type TuningResult } from "../report/result.js";
import { findAnswer, findMax } from "../search/search.js";
import { type Trial, usedNoGpu } from "../trial/types.js";
import { Stop, searchOf } from "./attempts.js";
import { identifyJob, type Job, prepareJob } from "./job.js";
import { hardwareOf } from "./plan.js";
import { openState, type State } from "./state.js";

/**
 * Finds the most experts that fit on the GPU, and confirms a count that leaves a margin. What can be known
 * before a launch throws. Later, a failure or an abort gives the result so far, with its `error` set.
 */
export async function tuneExperts(options: TunerOptions = {}): Promise<TuningResult> {
  const job = await prepareJob(options);
  const { settings } = job;
  const { versions, fingerprint } = await identifyJob(job);
  const document = await createResult({ tool: "tune-experts", packages: packageVersions(manifestUrl) });
  document.environment.server = { engine: settings.engine, ...versions };
  const command = describeCommand(launchAt(job, { step: 0, poolTokens: settings.maxTotalTokens }, false));
  const folder = resolve(
    settings.workDir,
    `${settings.simulate ? "simulated" : settings.engine}-${fingerprint}`,
  );
  const state = await openState(folder, { command, versions, hardware: hardwareOf(job) }, settings.fresh);

  const found: Found = { resumed: state.trials.length, sweep: new Map() };
  try {
    for (const warning of job.warnings) settings.onProgress?.({ phase: "warning", ...warning });
    if (found.resumed > 0) settings.onProgress?.({ phase: "resumed", trials: found.resumed, folder });
    await search(job, state, found);
  } catch (error) {
    if (!(error instanceof Stop || error instanceof TunerError || settings.signal?.aborted)) throw error;
    document.error = stopReason(error, settings.signal);
    if (error instanceof Stop) found.lines = error.lines;
  } finally {
    state.close();
  }
  return report(document, job, state, found);
}

async function search(job: Job, state: State, found: Found): Promise<void> {
  const { maxTotalTokens, marginBytes, speedPoints, contextSweep, seed, repeat } = job.settings;
  const speedSteps = (recommended: number, lowest: number): number[] =>
    Array.from(
      { length: speedPoints },
      (_, at) => lowest + Math.round((at * (recommended - lowest)) / (speedPoints - 1)),
    );
  const isEnough = ({ speed }: Trial): boolean =>
    speedPoints === 0 || (speed?.[0].settings.seed === seed && speed[0].repeats.length === repeat);
  const main = searchOf(job, state, maxTotalTokens);
  if ((await findMax(main)) !== undefined)
    found.answer = await findAnswer(main, usedNoGpu(state.trials) ? 0 : marginBytes, speedSteps, isEnough);
  for (const poolTokens of contextSweep) {
    if (poolTokens !== maxTotalTokens)
      found.sweep.set(poolTokens, await findMax(searchOf(job, state, poolTokens)));
  }
  if (!found.answer) throw nothingFits(job, state);
}

function nothingFits({ settings, model }: Job, { trials }: State): Stop {
  const { engine, maxTotalTokens, memFractionStatic, ktGpuPrefillThreshold } = settings;
  const last = trials.findLast(({ step, poolTokens }) => step === 0 && poolTokens === maxTotalTokens);
  if (trials.some(({ outcome, poolTokens }) => outcome === "passed" && poolTokens === maxTotalTokens)) {
    const message =
      "fewer experts lacked memory where more had passed, so something else runs out; read the logs";
    return new Stop("unsteady", message, { lines: last?.lines });
  }
  const poolSize = model.unreadLayers
    ? ""
    : `, which take ${formatBytes(maxTotalTokens * model.kvBytesPerToken)}`;
  const remedies = [
    `a KV pool under ${maxTotalTokens} tokens${poolSize}`,
    last?.outcome === "pool-shrunk" && memFractionStatic < 0.98 && "a higher static memory fraction",
    ktGpuPrefillThreshold &&
      `a GPU prefill threshold of 0, which saves ${formatBytes(model.expertBytes / model.moeLayerIndices.length)}`,
    engine === "llama-server" ? "more GPUs" : "a higher tensor-parallel size on more GPUs",
    `a smaller or quantised model, since its other weights take ${formatBytes(model.otherBytes)}`,
  ];
  const message = `the model fits at no count. With no expert on the GPU, ${last?.message?.replace(/\.$/, "")}. Try ${remedies.filter(Boolean).join("; or ")}`;
  return new Stop("nothing-fits", message, { option: "maxTotalTokens", lines: last?.lines });
}
