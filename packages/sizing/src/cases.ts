// Builds the case of an estimate or of a plan.
import { buildCase, type Case, type MetricDefinition, typicalMetric } from "@llmkit/results";

export interface EstimatedCase extends Pick<Case, "name" | "params" | "settings"> {
  metrics: Record<string, MetricDefinition>;
  /** A metric without a value is left out. */
  values: Record<string, number | undefined>;
}

export function estimatedCase({ values, ...rest }: EstimatedCase): Case {
  const measurements = [{ startedAt: new Date(), durationS: 0, complete: true, values }];
  return buildCase({ ...rest, source: "estimated", measurements }).case;
}

/** The same input always gives the same figure, so any change of it is real. */
export function exactMetric(unit: string, better?: "higher" | "lower"): MetricDefinition {
  return { ...typicalMetric(unit), ...(better && { better }), exact: true };
}
