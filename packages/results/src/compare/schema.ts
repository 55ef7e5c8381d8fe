import type * as Zod from "zod";
import type { Comparison } from "./types.js";

export function comparisonSchema(z: typeof Zod): Zod.ZodType<Comparison> {
  const both = <Value extends Zod.ZodType>(value: Value) => z.looseObject({ base: value, new: value });
  const count = z.int().min(0);
  const maybe = z.number().optional();
  const verdict = z.enum(["better", "worse", "same", "cannot-tell"]);
  const side = z.looseObject({ label: z.string(), runIds: z.array(z.string()) });
  const differences = z.array(both(z.unknown().optional()).extend({ key: z.string() }));
  const metric = both(z.number()).extend({
    name: z.string(),
    unit: z.string(),
    better: z.enum(["higher", "lower"]).optional(),
    primary: z.boolean(),
    alarmOnly: z.boolean().optional(),
    repeats: both(count),
    runs: both(z.array(z.number())).optional(),
    ...{ change: maybe, low: maybe, high: maybe, pValue: maybe },
    verdict: verdict.optional(),
    reason: z.string().optional(),
    repeatsNeeded: count.optional(),
    worstCase: maybe,
    unchecked: z.boolean().optional(),
    repeatsToCheck: count.optional(),
  });
  const doubt = z.looseObject({ code: z.string(), message: z.string(), case: z.string().optional() });
  const workDifference = z.looseObject({
    kind: z.enum(["dataset", "truncated", "output-tokens", "input-tokens", "failures"]),
    message: z.string(),
    isCertain: z.boolean(),
  });
  return both(side).extend({
    verdict,
    unchecked: z.array(doubt).optional(),
    tolerance: z.number().min(0),
    confidence: z.number().min(0).max(1),
    cases: z.array(
      z.looseObject({
        tool: z.string(),
        name: z.string(),
        verdict,
        sources: both(z.string()),
        settings: differences,
        failures: both(count).extend({ isNew: z.boolean(), all: z.boolean().optional() }).optional(),
        workDifferences: z.array(workDifference).optional(),
        metrics: z.array(metric),
      }),
    ),
    onlyInBase: z.array(z.string()),
    onlyInNew: z.array(z.string()),
    environment: differences,
  });
}
