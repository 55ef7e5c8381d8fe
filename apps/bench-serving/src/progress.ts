// How bench-serving shows its progress.
import type { ProgressUpdate } from "@llmkit/cli-kit";
import type { ServingCase, ServingProgress } from "@llmkit/load";

/** With no total to count towards, the count is rounded down to this, so that a log gets few lines. */
const STATUS_STEP = 100;

type Measuring = Extract<ServingProgress, { phase: "measuring" }>;

export function describeProgress(
  plan: readonly ServingCase[],
  progress: ServingProgress,
): ProgressUpdate | undefined {
  if (progress.phase === "probing") return { note: `Probing ${progress.url}...` };
  if (progress.phase !== "measuring") return undefined;
  const { done, doneInPart, total, elapsedMs, durationMs } = progress;
  const label = progress.repeat === 0 ? progress.case : `${progress.case}, repeat ${progress.repeat + 1}`;
  const step = `Running ${label}${aboutCase(plan, progress)}...`;
  if (total !== undefined) return { step, bar: { label, done: doneInPart, total } };
  if (durationMs === undefined) {
    return { step, status: `${label}: ${Math.floor(done / STATUS_STEP) * STATUS_STEP}+ done` };
  }
  const elapsedS = Math.min(elapsedMs, durationMs) / 1000;
  return { step, bar: { label: `${label}, seconds`, done: elapsedS, total: Math.ceil(durationMs / 1000) } };
}

/** A search's trials are not in the plan. */
function aboutCase(plan: readonly ServingCase[], progress: Measuring): string {
  const index = plan.findIndex(({ name }) => name === progress.case);
  if (index < 0) return "";
  const place = plan.length > 1 ? `, case ${index + 1} of ${plan.length}` : "";
  // It is the default, and someone who gave only a URL may not expect it.
  const isBurst = progress.case === "rate=inf" && progress.total !== undefined;
  const burst = isBurst
    ? ` (${progress.total} requests, unpaced; --max-concurrency or --request-rate paces them)`
    : "";
  return place + burst;
}
