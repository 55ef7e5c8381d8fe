import { formatBytes } from "@llmkit/core";
import { type Warning, warningsFrom } from "@llmkit/results";
import { adapterOf } from "../engines/list.js";
import type { TuningJob } from "../run/job.js";
import type { StepAnswer } from "../search/search.js";
import { passesWith, type Trial, usedNoGpu } from "../trial/trial.js";

/** What weakens an answer. `marginBytes` is what the recommended step leaves free. */
export function answerWarnings(
  { settings }: TuningJob,
  trials: readonly Trial[],
  { max, recommended }: StepAnswer,
  marginBytes: number,
): Warning[] {
  const doubtMessages: Record<string, string> = {
    "no-gpu": "the server used no GPU, so this count says nothing of one",
    "uneven-split":
      "the server used several GPUs that nvidia-smi does not show, and the last one took most of the experts; more may fit with --tensor-split among its arguments",
    "offload-unconfirmed": `the log never says "${adapterOf(settings.engine).offloadLine}", so the count may have had no effect`,
    "pool-unverified": "neither the log nor the server states the KV pool, so it may be smaller than asked",
    "short-probe":
      "the pool or the context is too small for a prompt that takes the GPU prefill path, so that path is untested",
  };
  const passes = passesWith(trials, settings.maxTotalTokens);
  // Only the doubts of the trials that prove the answer matter.
  const proofs = passes.filter(({ step }) => step === max || step === recommended);
  const gapsInProof: Record<string, string> = {};
  for (const code of proofs.flatMap(({ doubts }) => doubts)) gapsInProof[code] = doubtMessages[code];
  if (passes.some(({ step }) => step > max)) {
    gapsInProof.unsteady =
      "a count lacked memory though it, or a higher one, had passed; take a wider margin";
  }

  const notes: Record<string, string> = {};
  if (max === 0) notes["cpu-only"] = "no expert fits on the GPU, so the CPU's speed is the limit";
  if (!usedNoGpu(trials) && marginBytes < settings.marginBytes) {
    notes["margin-unmet"] =
      `even the lowest count that works may leave only ${formatBytes(marginBytes)} of the ${formatBytes(settings.marginBytes)} margin`;
  }
  return [...warningsFrom(gapsInProof, "inconclusive"), ...warningsFrom(notes, "note")];
}
