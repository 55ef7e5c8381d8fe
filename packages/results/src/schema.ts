// The schema of a stored document. Every object in it is loose, so that fields of a later release are kept.
import { createRequire } from "node:module";
import type * as Zod from "zod";
import { comparisonSchema } from "./compare/schema.js";
import { RESULT_FORMAT } from "./document.js";
import type { StoredDocument } from "./migrate.js";

// Loading zod takes a tenth of a second, which a command must not spend before its first request.
const loadZod = (): typeof Zod => createRequire(import.meta.url)("zod");

let compiledSchema: Zod.ZodType<StoredDocument> | undefined;

/** The first way in which the value is not a document, if there is one. */
export function firstIssue(value: unknown): Zod.core.$ZodIssue | undefined {
  const z = loadZod();
  // A compiled schema checks a histogram's long lists several times faster. Only a fault needs the full parse.
  compiledSchema ??= z.compile(buildSchema(z));
  if (z.validate(compiledSchema, value)) return undefined;
  return compiledSchema.safeParse(value).error?.issues[0];
}

/** The content of the published `schema.json`. */
export function jsonSchema(): object {
  const z = loadZod();
  return z.toJSONSchema(buildSchema(z));
}

function buildSchema(z: typeof Zod): Zod.ZodType<StoredDocument> {
  const byName = <Value extends Zod.ZodType>(value: Value) => z.record(z.string(), value);
  const count = z.int().min(0);
  const time = z.iso.datetime({ offset: true });

  const histogram = z.looseObject({
    format: z.literal("llmkit-histogram/1"),
    relativeError: z.number().positive(),
    count,
    sum: z.number(),
    min: z.number().optional(),
    max: z.number().optional(),
    zeros: count,
    indexes: z.array(z.int()),
    counts: z.array(count),
  });

  const metric = z.looseObject({
    value: z.number(),
    unit: z.string(),
    better: z.enum(["higher", "lower"]).optional(),
    primary: z.boolean().optional(),
    exact: z.boolean().optional(),
    overRepeats: z.enum(["median", "mean", "sum", "max"]),
    overRanks: z.enum([
      "rate",
      "sum",
      "max",
      "median",
      "histogram",
      "mean",
      "spread",
      "peak",
      "span",
      "none",
    ]),
    of: z.string().optional(),
    sparse: z.boolean().optional(),
    distribution: z.string().optional(),
    percentile: z.number().min(0).max(100).optional(),
    series: z.string().optional(),
    runs: z.array(z.number()),
    runRepeats: z.array(count).optional(),
  });

  const repeat = z.looseObject({
    startedAt: time,
    durationS: z.number().min(0),
    complete: z.boolean().optional(),
    perSecond: byName(z.array(z.number())),
    spans: byName(z.tuple([z.number(), z.number()])).optional(),
    distributions: byName(histogram),
    samples: z.array(z.looseObject({ atS: z.number(), values: byName(z.number()) })).optional(),
    forMerge: z
      .looseObject({
        steps: byName(
          z.looseObject({ startS: z.number(), stepS: z.number().min(0), amounts: z.array(z.number()) }),
        ),
        weights: byName(z.number().min(0)),
        openLoop: z.boolean().optional(),
      })
      .optional(),
  });

  const launch = {
    launcher: z.string(),
    host: z.string(),
    clockOffsetMs: z.number(),
    clockErrorMs: z.number(),
  };
  const slowRank = z.looseObject({
    rank: count,
    host: z.string(),
    case: z.string(),
    metric: z.string(),
    value: z.number(),
    typical: z.number(),
  });
  const merge = z.looseObject({
    worldSize: z.int().min(1),
    ranks: z.array(z.looseObject({ rank: count, ...launch })),
    missingRanks: z.array(count),
    slowRanks: z.array(slowRank),
  });

  const resultCase = z.looseObject({
    name: z.string(),
    source: z.enum(["measured", "simulated", "estimated"]),
    complete: z.boolean(),
    params: byName(z.unknown()),
    settings: byName(z.unknown()),
    metrics: byName(metric),
    repeats: z.array(repeat),
    failures: z.array(z.looseObject({ cause: z.string(), count, messages: z.array(z.string()) })).optional(),
    tables: byName(z.array(byName(z.union([z.string(), z.number(), z.boolean()])))).optional(),
    limit: z
      .looseObject({
        kind: z.enum(["running", "kv", "prefill"]),
        running: count,
        setting: z.string().optional(),
        message: z.string(),
      })
      .optional(),
  });

  const warning = z.looseObject({
    code: z.string(),
    message: z.string(),
    // Earlier releases stored no severity. migrate.ts fills it in.
    severity: z.enum(["note", "inconclusive", "failure"]).optional(),
    case: z.string().optional(),
  });

  const stopReason = z.looseObject({
    code: z.string(),
    message: z.string(),
    option: z.string().optional(),
    problem: z.string().optional(),
  });

  return z
    .looseObject({
      format: z.literal(RESULT_FORMAT),
      tool: z.string().min(1),
      runId: z.string(),
      rank: count,
      worldSize: z.int().min(1),
      startedAt: time,
      environment: z.looseObject({
        cpu: z.string().optional(),
        gpus: z.array(z.looseObject({ name: z.string() })).optional(),
        node: z.string().optional(),
        packages: byName(z.string()).optional(),
      }),
      cases: z.array(resultCase),
      warnings: z.array(warning),
      error: stopReason.optional(),
      launch: z.looseObject(launch).optional(),
      merge: merge.optional(),
      importedFrom: z.string().optional(),
      comparison: comparisonSchema(z).optional(),
    })
    .meta({ title: "llmkit result document" });
}
