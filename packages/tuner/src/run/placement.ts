// Turns the search's steps into the counts that a user sees.
import type { Placement } from "@llmkit/results";
import { adapterOf, adapters } from "../engines/list.js";
import type { TuningJob } from "./job.js";

export function placementAt({ settings, model, estimate }: TuningJob, step: number): Placement {
  const adapter = adapterOf(settings.engine);
  const share = adapter.shareAt?.(step, model) ?? step / estimate.steps;
  return { gpuExperts: Number((model.experts * share).toFixed(2)), value: adapter.valueAt(step, model) };
}

/** The experts on the GPU, with the value of the searched `flag` where that is not the count itself. */
export function describePlacement(flag: string, { gpuExperts, value }: Placement): string {
  const flagIsCount = adapters.some((adapter) => adapter.flag === flag && !adapter.offloadMetric);
  return flagIsCount ? String(value) : `${gpuExperts} (${flag} ${value})`;
}
