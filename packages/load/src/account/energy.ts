// Works out the energy of a million output tokens from the power that nvidia-smi reports.
import { groupBy, sum } from "@llmkit/core";
import type { ServingValues } from "@llmkit/results";
import type { Snapshot } from "./sampler.js";

/** A GPU that serves is busier than this on average, and one that only drives a display is not. */
const MIN_BUSY_PERCENT = 10;
/** nvidia-smi averages the power over a second, so the first sample still holds some of the idle time. */
const MIN_SAMPLES = 3;

/** `statedGpus` is how many GPUs the server says it has. If another number are busy, they are not the server's. */
export function energyOf(
  during: readonly Snapshot[],
  outputTokensPerS: number | undefined,
  statedGpus: number | undefined,
): ServingValues {
  if (during.length < MIN_SAMPLES || !outputTokensPerS) return {};
  const states = during.flatMap(({ gpus }) => gpus);
  const busy = groupBy(states, ({ index }) => index)
    .map((ofOneGpu) => ofOneGpu.map(({ values }) => values))
    .filter((readings) => meanOf(readings, "utilization_percent") >= MIN_BUSY_PERCENT);
  const watts = sum(busy.map((readings) => meanOf(readings, "power_w")));
  if (!(watts > 0) || busy.length !== (statedGpus ?? busy.length)) return {};
  return { joules_per_million_tokens: (1e6 * watts) / outputTokensPerS, busy_gpus: busy.length };
}

/** NaN if the GPU does not report the field. */
function meanOf(readings: Record<string, number>[], field: string): number {
  return sum(readings.map((values) => values[field])) / readings.length;
}
