import type * as Zod from "zod";
import type { Comparison } from "./types.js";

export function comparisonSchema(z: typeof Zod): Zod.ZodType<Comparison> {
  const withBothSides = <Value extends Zod.ZodType>(value: Value) =>
    z.looseObject({ base: value, new: value });
  const count = z.int().min(0);
  const verdict = z.enum(["better", "worse", "same", "cannot-tell"]);
  const side = z.looseObject({ label: z.string(), runIds: z.array(z.string()) });
  const differences = z.array(withBothSides(z.unknown().optional()).extend({ key: z.string() }));

  const metric = withBothSides(z.number()).extend({
    name: z.string(),
    unit: z.string(),
    better: z.enum(["higher", "lower"]).optional(),
    primary: z.boolean(),
    alarmOnly: z.boolean().optional(),
    repeats: withBothSides(count),
    runs: withBothSides(z.array(z.number())).optional(),
    change: z.number().optional(),
    low: z.number().optional(),
    high: z.number().optional(),
    pValue: z.number().optional(),
    verdict: verdict.optional(),
    reason: z.string().optional(),
    repeatsNeeded: count.optional(),
    worstCase: z.number().optional(),
    unchecked: z.boolean().optional(),
    repeatsToCheck: count.optional(),
  });

  const doubt = z.looseObject({ code: z.string(), message: z.string(), case: z.string().optional() });
  const workDifference = z.looseObject({
    kind: z.enum(["dataset", "truncated", "output-tokens", "input-tokens", "failures"]),
    message: z.string(),
    isCertain: z.boolean(),
  });
  const comparedCase = z.looseObject({
    tool: z.string(),
    name: z.string(),
    verdict,
    sources: withBothSides(z.string()),
    settings: differences,
    failures: withBothSides(count).extend({ isNew: z.boolean(), all: z.boolean().optional() }).optional(),
    workDifferences: z.array(workDifference).optional(),
    metrics: z.array(metric),
  });

  return withBothSides(side).extend({
    verdict,
    unchecked: z.array(doubt).optional(),
    tolerance: z.number().min(0),
    confidence: z.number().min(0).max(1),
    cases: z.array(comparedCase),
    onlyInBase: z.array(z.string()),
    onlyInNew: z.array(z.string()),
    environment: differences,
  });
}
