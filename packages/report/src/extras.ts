// The fields that single tools add to a result. Loading does not check them, so this does.
import type { ResultDocument } from "@llmkit/results";
import { z } from "zod";

const placement = z.object({ gpuExperts: z.number(), value: z.number() });
const pool = z.object({
  replicas: z.number(),
  gpus: z.number(),
  maxRequestRate: z.number(),
  ttftMs: z.number().optional(),
  itlMs: z.number().optional(),
});
const problems = z.array(z.object({ experiment: z.string(), message: z.string() }));

const schemas = {
  tuning: z.object({
    flag: z.string(),
    answer: z
      .object({
        max: placement,
        recommended: placement,
        failed: placement.optional(),
        marginBytes: z.number(),
        command: z.string(),
        trade: z.array(z.object({ poolTokens: z.number(), recommended: placement.nullable() })),
      })
      .optional(),
    trials: z.array(
      z.object({
        number: z.number(),
        value: z.number(),
        poolTokens: z.number(),
        outcome: z.string(),
        simulated: z.boolean(),
        durationS: z.number(),
        message: z.string().optional(),
        doubts: z.array(z.string()),
        figures: z.object({ freeWhenReadyBytes: z.number().optional() }),
      }),
    ),
  }),
  merge: z.object({
    worldSize: z.number(),
    missingRanks: z.array(z.number()),
    slowRanks: z.array(z.object({ rank: z.number(), host: z.string() })),
  }),
  profile: z.object({
    maxKvTokens: z.number().optional(),
    leaveOneOutError: z.number().optional(),
    maxRunningRequests: z.number().optional(),
    foundRunningLimit: z.boolean().optional(),
  }),
  sizing: z.object({
    percentile: z.number(),
    profileSource: z.string(),
    /** Of the prefill sweep and of the decode sweep. */
    profiles: z.array(z.object({ model: z.string().optional(), hardware: z.string().optional() })).optional(),
    maxBatch: z.number().optional(),
    unlike: z.array(z.string()).optional(),
    separate: z.object({ prefill: pool, decode: pool, gpus: z.number() }).optional(),
    colocated: pool.optional(),
    dynamo: z.object({ gpus: z.number() }).optional(),
    unreachable: z.array(z.string()),
    confirm: z.object({ deployment: z.string() }).optional(),
  }),
  checks: z.array(
    z.object({ name: z.string(), status: z.string(), detail: z.string(), fix: z.string().optional() }),
  ),
  capture: z.object({
    verdict: z.string(),
    inconclusive: z.boolean(),
    reason: z.string().optional(),
    recorded: z.object({ engine: z.string() }).optional(),
    now: z.object({ engine: z.string(), source: z.string() }).optional(),
    files: z.array(
      z.object({
        file: z.string(),
        status: z.string(),
        differences: z.array(z.object({ fact: z.string(), recorded: z.unknown(), now: z.unknown() })),
      }),
    ),
    failures: problems,
    limits: problems,
  }),
};

export type Extras = { [Name in keyof typeof schemas]?: z.infer<(typeof schemas)[Name]> };

/** A field that is damaged is left out, and named in `damage`. */
export function extrasOf(document: ResultDocument): Extras & { damage: string[] } {
  const extras: Record<string, unknown> = {};
  const damage: string[] = [];
  for (const [name, schema] of Object.entries(schemas)) {
    if (!(name in document)) continue;
    const { data, error } = schema.safeParse(Reflect.get(document, name));
    extras[name] = data;
    if (error)
      damage.push(
        `It is damaged at ${[name, ...error.issues[0].path].join(".")}, so its ${name} is not shown`,
      );
  }
  return { ...(extras as Extras), damage };
}
