// Checks that replies obey a JSON schema, and measures what compiling a new schema costs.

import { NO_THINKING } from "@llmkit/load";
import { z } from "zod";
import { blindProbeWarning, type Fact, type FileKind, latency, type Timing } from "./kind.js";
import { nonNegative, readRows } from "./parse.js";
import { roundToTenth } from "./session.js";

/** A case with a new variant has a schema that the server has not compiled yet. */
const CASES = [
  { name: "no-schema" },
  { name: "new-schema", variant: "v1" },
  { name: "same-schema-again", variant: "v1" },
  { name: "same-schema-third", variant: "v1" },
  { name: "another-new-schema", variant: "v2" },
];

const prompt = [{ role: "user", content: "Describe one data-centre GPU as a small JSON object." }];
const rowSchema = z.object({ case: z.string(), valid: z.boolean().nullable(), latency_ms: nonNegative });

export const structured: FileKind = {
  async run(session) {
    // This warms up the server, and puts the prompt in its cache for every case alike.
    await session.ask({ prompt, maxTokens: 8, stream: false, extraBody: NO_THINKING });
    for (const { name, variant } of CASES) {
      const schema = variant === undefined ? undefined : gpuSchema(variant);
      const extraBody = { ...NO_THINKING, response_format: schema && responseFormatOf(schema) };
      const startedAt = new Date();
      const reply = await session.ask({ prompt, maxTokens: 128, stream: false, extraBody });
      const content = reply.text ?? "";
      const latencyMs = roundToTenth(reply.endedAtMs - reply.sentAtMs);
      session.printJson({
        case: name,
        latency_ms: latencyMs,
        completion_tokens: reply.outputTokens ?? null,
        valid: schema ? obeys(schema, content) : null,
        content,
      });
      session.addTimes(name, "e2e", [latencyMs], startedAt);
    }
  },

  async read(path) {
    const rows = await readRows(path, "case", rowSchema);
    const facts = new Map<string, Fact>();
    const timings = new Map<string, Timing>();
    for (const row of rows) {
      facts.set(`${row.case} valid`, { value: row.valid ?? "n/a" });
      timings.set(`${row.case} e2e_p50_ms`, latency(row.latency_ms, { primary: false }));
    }
    if (rows.some(({ valid }) => valid)) return { facts, timings };
    const message = "no reply fits its schema, so broken structured output would not show";
    return { facts, timings, warnings: [blindProbeWarning(message)] };
  },

  names: () => ({
    facts: CASES.map(({ name }) => `${name} valid`),
    timings: CASES.map(({ name }) => `${name} e2e_p50_ms`),
  }),
};

function gpuSchema(variant: string): z.ZodType {
  return z.strictObject({
    name: z.string(),
    memory_gb: z.int().min(1).max(1024),
    vendor: z.enum(["nvidia", "amd", "intel", "apple"]),
    variant: z.enum([variant]),
  });
}

function responseFormatOf(schema: z.ZodType): object {
  const jsonSchema = { ...z.toJSONSchema(schema), $schema: undefined };
  return { type: "json_schema", json_schema: { name: "gpu", schema: jsonSchema } };
}

function obeys(schema: z.ZodType, text: string): boolean {
  try {
    return schema.safeParse(JSON.parse(text)).success;
  } catch {
    return false;
  }
}
