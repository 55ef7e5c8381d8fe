import { buildCase, type Case, type Measurement } from "@llmkit/results";
import { decodeMetrics } from "../metrics.js";

/** Decoding, if every MoE layer took as long as those measured and nothing else took any time. */
export function estimateDecode(
  measured: Case,
  measurements: readonly Measurement[],
  moeLayers: number,
  tokensInFlight: number,
): Case[] {
  if (!measured.metrics.latency_mean_ms) return [];
  const built = buildCase({
    name: `${measured.name} decode`,
    source: "estimated",
    params: { ...measured.params, moeLayers },
    settings: measured.settings,
    metrics: decodeMetrics,
    measurements: measurements.map(({ startedAt, durationS, complete, distributions }) => {
      const stepMs = moeLayers * Number(distributions?.latency_ms.mean);
      const values = { decode_step_ms: stepMs, decode_tokens_per_s: (1000 * tokensInFlight) / stepMs };
      return { startedAt, durationS, complete, values };
    }),
  });
  return [{ ...built.case, complete: measured.complete }];
}
