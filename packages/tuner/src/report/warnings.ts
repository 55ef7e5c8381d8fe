import { formatBytes } from "@llmkit/core";
import { type Warning, warningsFrom } from "@llmkit/results";
import type { Job } from "../run/job.js";
import type { Answer } from "../search/search.js";
import { type Trial, usedNoGpu } from "../trial/types.js";
import type { TuningAnswer } from "./result.js";

const doubts: Record<string, string> = {
  "no-gpu": "the server used no GPU, so this count says nothing of one",
  "offload-unconfirmed": `the log never says "Using kt_num_gpu_experts=", so the count may have had no effect`,
  "pool-unverified": "neither the log nor the server states the KV pool, so it may be smaller than asked",
  "short-probe":
    "the pool or the context is too small for a prompt that takes the GPU prefill path, so that path is untested",
};

export function warningsOf(
  { settings }: Job,
  all: Trial[],
  steps?: Answer,
  answer?: TuningAnswer,
): Warning[] {
  if (!steps || !answer) return [];
  const passes = all.filter(
    ({ outcome, poolTokens }) => outcome === "passed" && poolTokens === settings.maxTotalTokens,
  );
  const proofs = passes.filter(({ step }) => step === steps.max || step === steps.recommended);
  return warningsFrom({
    ...Object.fromEntries(proofs.flatMap((trial) => trial.doubts).map((code) => [code, doubts[code]])),
    unsteady:
      passes.some(({ step }) => step > steps.max) &&
      "a count lacked memory though it, or a higher one, had passed; take a wider margin",
    "cpu-only": steps.max === 0 && "no expert fits on the GPU, so the CPU's speed is the limit",
    "margin-unmet":
      !usedNoGpu(all) &&
      answer.marginBytes < settings.marginBytes &&
      `even the lowest count that works may leave only ${formatBytes(answer.marginBytes)} of the ${formatBytes(settings.marginBytes)} margin`,
  });
}
